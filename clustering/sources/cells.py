"""One block of one column, and its values under a reading."""

import unicodedata
from dataclasses import replace
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.cancelling import stop_if_cancelled
from clustering.sources import numerals
from clustering.sources.columns import kind_of
from clustering.sources.moments import Moments, numbered_moments, parse_clocks, parse_moments, zone_offsets
from clustering.sources.options import DecimalMark
from clustering.sources.packing import take, whole
from clustering.sources.plain import PROBE_CELLS, Plain, cast_to, form_of
from clustering.sources.readings import Reading
from clustering.sources.table import ARROW_TYPES, NUMERIC

TEXT_MARKERS = ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")
MARKERS = (
    *TEXT_MARKERS,
    *("na", "n.a.", "NAN", "Null", "None", "none", "missing", "-", "--", "–", "—", ".", "..", "...", "…", ":"),
    *("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"),  # Excel and SPSS
    *(f".{letter}" for letter in ascii_lowercase[:-3]),  # Stata. R names columns .x and .y.
)
"""Missing values in any column but text, where "None" or "-" may be an answer."""
TRUE, FALSE = ("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0")
FEWEST_ROWS_TO_ENCODE = 512


class TextCells:
    """Works on the distinct texts where they repeat, which most do."""

    def __init__(self, column: pa.Array, lines: np.ndarray, markers: tuple[str, ...] | None) -> None:
        self.column, self.lines, self.markers = column, lines, markers
        self._numerals: dict[DecimalMark, pa.Array] = {}
        self.raw, self.indices = column, None
        form = form_of(column) if not markers else None
        is_short = len(column) < FEWEST_ROWS_TO_ENCODE
        self.plain_as_written = cast_to(form, column) if form and (form.is_varied or is_short) else None
        if not self.plain_as_written and not is_short:
            encoded = column.dictionary_encode()
            self.raw, self.indices = encoded.dictionary, encoded.indices

    @cached_property
    def _weights(self) -> np.ndarray:
        assert self.indices is not None
        return np.bincount(self.indices.drop_null().to_numpy(), minlength=len(self.raw))

    @cached_property
    def plain(self) -> Plain | None:
        """Of the cells as they are, or else of those that are left after trimming and without the markers."""
        if self.plain_as_written:
            return self.plain_as_written
        form = form_of(self.present)
        return cast_to(form, self.present) if form else None

    @cached_property
    def trimmed(self) -> pa.Array:
        texts = pc.utf8_trim_whitespace(pc.ascii_rtrim(self.raw, "\0"))
        if (is_foreign := pc.invert(pc.string_is_ascii(texts)).fill_null(False)).true_count:
            foreign = [unicodedata.normalize("NFC", text) for text in texts.filter(is_foreign).to_pylist()]
            texts = pc.replace_with_mask(texts, is_foreign, pa.array([text.replace("\xa0", " ") for text in foreign]))
        return texts

    @cached_property
    def present(self) -> pa.Array:
        return self._without(MARKERS if self.markers is None else self.markers)

    @cached_property
    def _undecorated(self) -> pa.Array:
        return numerals.undecorated(self.present)

    @cached_property
    def moments(self) -> Moments:
        return parse_moments(self.present)

    def _without(self, markers: tuple[str, ...]) -> pa.Array:
        is_marker = pc.is_in(self.trimmed, pa.array(("", *markers)))
        return pc.if_else(is_marker, None, self.trimmed) if is_marker.true_count else self.trimmed

    def matches(self, pattern: str) -> pa.Array:
        return pc.match_substring_regex(self.present, pattern)

    def any_matches(self, pattern: str) -> bool:
        """Where some text matches, one of the first nearly always does."""
        parts = (self.present[:PROBE_CELLS], self.present) if len(self.present) > PROBE_CELLS**2 else (self.present,)
        return any(pc.match_substring_regex(part, pattern).true_count for part in parts)

    def numerals_with(self, decimal: DecimalMark) -> pa.Array:
        if decimal not in self._numerals:
            self._numerals[decimal] = numerals.plain_numerals(self._undecorated, decimal)
        return self._numerals[decimal]

    def per_row(self, values: pa.Array) -> pa.Array:
        return values if self.indices is None else take(values, self.indices)

    def _as_column(self, values: pa.Array) -> pa.Array:
        return values if self.indices is None else pa.DictionaryArray.from_arrays(self.indices, values, safe=False)

    def count(self, mask: pa.Array) -> int:
        if self.indices is None or not mask.true_count:
            return int(mask.true_count)
        return int(self._weights[pc.indices_nonzero(mask).to_numpy()].sum())

    @cached_property
    def times(self) -> pa.Array:
        return parse_clocks(self.present)

    @cached_property
    def time_offsets(self) -> pa.Array:
        return zone_offsets(pc.if_else(self.times.is_valid(), self.present, None))

    @cached_property
    def offsets(self) -> pa.Array | None:
        """Of the dates with times: see `zone_offsets`. `None` if no time names its zone."""
        if self.plain:
            is_zoned = self.plain.form.has_zone
            return zone_offsets(self.raw if self.plain_as_written else self.present) if is_zoned else None
        if not self.moments.has_zone.true_count:
            return None
        return zone_offsets(pc.if_else(self.moments.has_zone, self.present, None))

    def values(self, reading: Reading) -> tuple[pa.Array, np.ndarray]:
        """The typed column, to be `packed`, and the positions of the cells that do not fit."""
        stop_if_cancelled()
        nowhere = np.empty(0, int)
        if reading.kind == "text":
            return self._as_column(self._texts(reading.keeps_na)), nowhere
        unreadable = nowhere
        typed = self.plain.read_as(reading) if self.plain else None
        if typed is not None and self.offsets is not None and not reading.to_utc:
            typed = pc.add(typed, self.offsets.cast(pa.duration("us")))
        if typed is None:
            typed = self._typed(reading)
            if typed.null_count > self.present.null_count:
                unreadable = pc.indices_nonzero(self.per_row(pc.and_(typed.is_null(), self.present.is_valid())))
        if reading.kind in NUMERIC:
            typed = _without_codes(typed, self.markers, reading.decimal)
        return self._as_column(typed), np.asarray(unreadable, int)

    def _texts(self, keeps_na: bool) -> pa.Array:
        if self.markers is not None or self.present.null_count == self.raw.null_count:
            return self.present
        return self._without(tuple(marker for marker in TEXT_MARKERS if not (marker == "NA" and keeps_na)))

    def _typed(self, reading: Reading) -> pa.Array:
        if reading.kind == "integer":
            return numerals.as_integers(self.numerals_with(reading.decimal))
        if reading.kind == "number":
            return numerals.as_floats(self.numerals_with(reading.decimal))
        if reading.kind == "boolean":
            position = pc.index_in(pc.utf8_lower(self.present), pa.array(TRUE + FALSE))
            return pc.less(position, len(TRUE))
        if reading.kind == "time":
            clocks = pc.subtract(self.times, self.time_offsets.fill_null(0)) if reading.to_utc else self.times
            return clocks.cast(ARROW_TYPES["datetime"]).cast(ARROW_TYPES["time"])  # This wraps around midnight.
        moments = self.moments.by_order[reading.order]
        if reading.to_utc and self.offsets is not None:
            moments = pc.subtract(moments, self.offsets.fill_null(0))
        if reading.is_stated and moments.null_count > self.present.null_count:
            moments = pc.coalesce(moments, numbered_moments(self.present))
        return moments.cast(ARROW_TYPES["datetime"]).cast(ARROW_TYPES[reading.kind], safe=False)


class TypedCells:
    """A column whose file states its type."""

    def __init__(self, column: pa.Array, lines: np.ndarray, markers: tuple[str, ...] | None) -> None:
        self.column, self.lines, self.markers = column, lines, markers
        self.kind = kind_of(column.type)

    def values(self, reading: Reading) -> tuple[pa.Array, np.ndarray]:
        column = self.column
        if (self.kind, reading.kind) in (("integer", "number"), ("date", "datetime"), ("datetime", "date")):
            column = column.cast(ARROW_TYPES[reading.kind], safe=False)
        elif self.kind != reading.kind:
            return TextCells(column.cast(pa.string()), self.lines, self.markers).values(replace(reading, decimal="."))
        if reading.kind in NUMERIC:
            column = _without_codes(column, self.markers, ".")
        return column, np.empty(0, int)


def _without_codes(numbers: pa.Array, markers: tuple[str, ...] | None, decimal: DecimalMark) -> pa.Array:
    """A stated marker of -200 also stands for -200.0."""
    if not markers:
        return numbers
    codes = numerals.as_floats(numerals.plain_numerals(pa.array(markers), decimal)).drop_null()
    return pc.if_else(pc.is_in(numbers.cast(pa.float64(), safe=False), codes), None, numbers)


def cells_of(column: pa.ChunkedArray, lines: np.ndarray, markers: tuple[str, ...] | None) -> TextCells | TypedCells:
    array = whole(column)
    return (TextCells if pa.types.is_string(array.type) else TypedCells)(array, lines, markers)
