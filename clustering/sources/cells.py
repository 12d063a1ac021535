"""One block of one column: the evidence for its type, and its values under a reading."""

import unicodedata
from dataclasses import replace
from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.cancelling import stop_if_cancelled
from clustering.sources import numerals
from clustering.sources.columns import kind_of
from clustering.sources.moments import DAY, MICROSECONDS_PER_DAY, Moments, numbered_moments, parse_clocks, parse_moments
from clustering.sources.options import DateOrder, DecimalMark
from clustering.sources.plain import Plain, cast_to, form_of
from clustering.sources.readings import Evidence, Reading
from clustering.sources.table import ARROW_TYPES, Kind

TEXT_MARKERS = ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")
MARKERS = (*TEXT_MARKERS, "na", "n.a.", "NAN", "Null", "None", "none", "missing", "-", "--", "–", "—", ".", "..")
"""Missing values in any column but text, where "None" or "-" may be an answer."""
TRUE, FALSE = ("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0")
PLACE_CODE = r"^([A-Z]{2}|EMEA|APAC|LATAM)$"
"""Beside these, NA is Namibia or North America."""
MIXED_CODE = r"^[A-Za-z0-9_-]*([A-Za-z][_-]?\d|\d[A-Za-z+])[A-Za-z0-9_-]*$"
"""Such as C536379 or 3+, which show that the numbers beside them are labels."""
WITH_UNIT = r"^[-+]?\d[\d.,]* ?[\pL°][\pL/²³]{0,5}$"
NUMBER_LIKE = r"^[^A-Za-z:]*\pN[^A-Za-z:]*([eE][-+]?\d+)?$"
LONGEST_WORD = 5
"""Of the place codes, true and false."""
FEWEST_ROWS_TO_ENCODE = 512
ANY_DATE = ("dmy", "mdy", "ymd", "any order")
PROOF_OF: dict[Kind, tuple[str, ...]] = {
    "integer": (".", ",", "whole.", "whole,"),
    "number": (".", ","),
    "boolean": ("boolean",),
    "date": ANY_DATE,
    "time": ("time",),
    "datetime": (*ANY_DATE, "clock"),
}
"""The counts of `Evidence` to which a cell of each kind adds."""


class TextCells:
    """Works on the distinct texts where they repeat, which most do.

    Besides the counts that `Evidence` names, it finds cells that read differently with "either mark" or in "either
    order", dates that are "ordered" (the year is not first), "dotted" or have a "clock", numbers that are "signed"
    with a currency or come "with unit", and the codes described above.
    """

    def __init__(self, column: pa.Array, lines: np.ndarray, markers: tuple[str, ...] | None) -> None:
        self.column, self.lines, self.markers = column, lines, markers
        self._numerals: dict[DecimalMark, pa.Array] = {}
        self.raw, self.indices = column, None
        form = form_of(column) if not markers else None
        is_short = len(column) < FEWEST_ROWS_TO_ENCODE
        self._whole = cast_to(form, column) if form and (form.is_varied or is_short) else None
        if not self._whole and not is_short:
            encoded = column.dictionary_encode()
            self.raw, self.indices = encoded.dictionary, encoded.indices

    @cached_property
    def _weights(self) -> np.ndarray:
        assert self.indices is not None
        return np.bincount(self.indices.drop_null().to_numpy(), minlength=len(self.raw))

    @cached_property
    def _cast(self) -> Plain | None:
        """Of the cells as they are, or else of those that are left after trimming and without the markers."""
        if self._whole:
            return self._whole
        form = form_of(self._present)
        return cast_to(form, self._present) if form else None

    @cached_property
    def _trimmed(self) -> pa.Array:
        texts = pc.utf8_trim_whitespace(self.raw)
        if (is_foreign := pc.invert(pc.string_is_ascii(texts)).fill_null(False)).true_count:
            foreign = [unicodedata.normalize("NFC", text) for text in texts.filter(is_foreign).to_pylist()]
            texts = pc.replace_with_mask(texts, is_foreign, pa.array([text.replace("\xa0", " ") for text in foreign]))
        return texts

    @cached_property
    def _present(self) -> pa.Array:
        return self._without(MARKERS if self.markers is None else self.markers)

    @cached_property
    def _undecorated(self) -> pa.Array:
        return numerals.undecorated(self._present)

    @cached_property
    def _moments(self) -> Moments:
        return parse_moments(self._present)

    def _without(self, markers: tuple[str, ...]) -> pa.Array:
        is_marker = pc.is_in(self._trimmed, pa.array(("", *markers)))
        return pc.if_else(is_marker, None, self._trimmed) if is_marker.true_count else self._trimmed

    def _matches(self, pattern: str) -> pa.Array:
        return pc.match_substring_regex(self._present, pattern)

    def _numerals_with(self, decimal: DecimalMark) -> pa.Array:
        if decimal not in self._numerals:
            self._numerals[decimal] = numerals.plain_numerals(self._undecorated, decimal)
        return self._numerals[decimal]

    def _per_row(self, values: pa.Array) -> pa.Array:
        return values if self.indices is None else values.take(self.indices)

    def _count(self, mask: pa.Array) -> int:
        if self.indices is None or not mask.true_count:
            return int(mask.true_count)
        return int(self._weights[pc.indices_nonzero(mask).to_numpy()].sum())

    def _note(self, evidence: Evidence, key: str, mask: pa.Array) -> None:
        evidence.counts[key] = self._count(mask)
        if evidence.counts[key]:
            row = pc.index(self._per_row(mask), True).as_py()
            evidence.examples[key] = (int(self.lines[row]), self.column[row].as_py()[:60])

    def evidence(self) -> Evidence:
        stop_if_cancelled()
        evidence = Evidence()
        counts = evidence.counts
        counts["present"] = len(self.column) - self.column.null_count
        if not self._whole and self._present.null_count > self.raw.null_count:
            counts["present"] = self._count(self._present.is_valid())
            evidence.markers = set(self._trimmed.filter(self._present.is_null()).unique().to_pylist()) - {"", None}
            # A column of nothing but "-" or "None" is a text that says so.
            counts["text marker"] = len(evidence.markers - set(self.markers or TEXT_MARKERS))
        present = counts["present"]
        if self._cast:
            form = self._cast.form
            counts.update(dict.fromkeys([form.decimal] if form.decimal else PROOF_OF[form.kind], present))
            return evidence
        # Most text starts with a letter, which spares it half of the patterns.
        may_be_figures = bool(self._matches("^[A-Za-z]").false_count)
        if self._matches(rf"^{DAY}").true_count:
            self._weigh_dates(evidence)
        if may_be_figures and counts["any order"] < present and self._matches(NUMBER_LIKE).true_count:
            self._weigh_numbers(evidence)
        if max(counts["."], counts[","], counts["any order"]) < present:
            self._weigh_words(evidence)
            if may_be_figures:
                self._weigh_other_figures(evidence)
        return evidence

    def _weigh_numbers(self, evidence: Evidence) -> None:
        counts = evidence.counts
        by_mark = {mark: self._numerals_with(mark) for mark in get_args(DecimalMark)}
        for mark, texts in by_mark.items():
            counts[mark] = self._count(texts.is_valid())
            counts["whole" + mark] = self._count(pc.match_substring_regex(texts, numerals.INTEGER))
        self._note(evidence, "either mark", pc.not_equal(by_mark["."], by_mark[","]))
        self._note(evidence, "signed", self._matches(numerals.SIGNS))
        if not self._matches("[.,]").true_count:
            counts["digit code"] = self._count(self._matches(numerals.DIGIT_CODE))

    def _weigh_dates(self, evidence: Evidence) -> None:
        counts, moments = evidence.counts, self._moments.by_order
        for order in get_args(DateOrder):
            counts[order] = self._count(moments[order].is_valid())
        counts["any order"] = self._count(pc.coalesce(moments["dmy"], moments["mdy"]).is_valid())
        counts["clock"] = self._count(self._moments.has_clock)
        self._note(evidence, "either order", pc.not_equal(moments["dmy"], moments["mdy"]))
        self._note(evidence, "ordered", self._moments.is_ordered)
        counts["dotted"] = self._count(self._moments.is_dotted)

    def _weigh_words(self, evidence: Evidence) -> None:
        counts = evidence.counts
        counts["mixed code"] = self._count(self._matches(MIXED_CODE))
        if pc.min(pc.binary_length(self._present)).as_py() <= LONGEST_WORD:
            counts["boolean"] = self._count(self._matches(r"^(?i:true|false)$"))
            counts["place code"] = self._count(self._matches(PLACE_CODE))

    def _weigh_other_figures(self, evidence: Evidence) -> None:
        counts = evidence.counts
        if self._matches(r"^\d\d?:").true_count:
            counts["time"] = self._count(self._times.is_valid())
        if counts["mixed code"]:
            counts["mixed code"] -= self._count(self._matches(r"^-?\d+[eE]-?\d{1,3}$"))  # Exponents are no codes.
        if counts["time"] < counts["present"]:
            self._note(evidence, "with unit", self._matches(WITH_UNIT))

    @cached_property
    def _times(self) -> pa.Array:
        clocks = parse_clocks(self._present)
        return pc.if_else(pc.and_(pc.greater_equal(clocks, 0), pc.less(clocks, MICROSECONDS_PER_DAY)), clocks, None)

    def values(self, reading: Reading) -> tuple[pa.Array, np.ndarray]:
        """The typed column, and the positions of the cells that do not fit."""
        stop_if_cancelled()
        nowhere = np.empty(0, int)
        if reading.kind == "text":
            usual = tuple(marker for marker in TEXT_MARKERS if not (marker == "NA" and reading.keeps_na))
            return self._per_row(self._without(usual if self.markers is None else self.markers)), nowhere
        unreadable = nowhere
        typed = self._cast.read_as(reading) if self._cast else None
        if typed is None:
            typed = self._typed(reading)
            if typed.null_count > self._present.null_count:
                unreadable = pc.indices_nonzero(self._per_row(pc.and_(typed.is_null(), self._present.is_valid())))
        if reading.kind in ("integer", "number"):
            typed = _without_codes(typed, self.markers, reading.decimal)
        return self._per_row(typed), np.asarray(unreadable, int)

    def _typed(self, reading: Reading) -> pa.Array:
        if reading.kind == "integer":
            return numerals.as_integers(self._numerals_with(reading.decimal))
        if reading.kind == "number":
            return numerals.as_floats(self._numerals_with(reading.decimal))
        if reading.kind == "boolean":
            position = pc.index_in(pc.utf8_lower(self._present), pa.array(TRUE + FALSE))
            return pc.less(position, len(TRUE))
        if reading.kind == "time":
            return self._times.cast(ARROW_TYPES["time"])
        moments = self._moments.by_order[reading.order]
        if reading.is_stated and moments.null_count > self._present.null_count:
            moments = pc.coalesce(moments, numbered_moments(self._present))
        return moments.cast(ARROW_TYPES["datetime"]).cast(ARROW_TYPES[reading.kind], safe=False)


class TypedCells:
    """A column whose file states its type."""

    def __init__(self, column: pa.Array, lines: np.ndarray, markers: tuple[str, ...] | None) -> None:
        self.column, self.lines, self.markers = column, lines, markers
        self.kind = kind_of(column.type)

    def evidence(self) -> Evidence:
        evidence = Evidence()
        present = len(self.column) - self.column.null_count
        evidence.counts.update(dict.fromkeys(("present", "typed", *PROOF_OF[self.kind]), present))
        return evidence

    def values(self, reading: Reading) -> tuple[pa.Array, np.ndarray]:
        column = self.column
        if (self.kind, reading.kind) in (("integer", "number"), ("date", "datetime"), ("datetime", "date")):
            column = column.cast(ARROW_TYPES[reading.kind], safe=False)
        elif self.kind != reading.kind:
            return TextCells(column.cast(pa.string()), self.lines, self.markers).values(replace(reading, decimal="."))
        if reading.kind in ("integer", "number"):
            column = _without_codes(column, self.markers, ".")
        return column, np.empty(0, int)


def _without_codes(numbers: pa.Array, markers: tuple[str, ...] | None, decimal: DecimalMark) -> pa.Array:
    """A stated marker of -200 also stands for -200.0."""
    if not markers:
        return numbers
    codes = numerals.as_floats(numerals.plain_numerals(pa.array(markers), decimal)).drop_null()
    return pc.if_else(pc.is_in(numbers.cast(pa.float64(), safe=False), codes), None, numbers)


def cells_of(column: pa.ChunkedArray, lines: np.ndarray, markers: tuple[str, ...] | None) -> TextCells | TypedCells:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return (TextCells if pa.types.is_string(array.type) else TypedCells)(array, lines, markers)
