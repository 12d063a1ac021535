"""The evidence that one block of a column gives for its type.

Besides the counts that `Evidence` names, it has cells that read differently with "either mark" or in "either order",
dates that are "ordered" (the year is not first), "dotted" or have a "clock", numbers that are "signed" with a currency
or come "with unit", cells that their file has "typed", and the codes described below.
"""

from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.cancelling import stop_if_cancelled
from clustering.sources import numerals
from clustering.sources.cells import TEXT_MARKERS, TextCells, TypedCells
from clustering.sources.moments import DAY
from clustering.sources.options import DateOrder, DecimalMark
from clustering.sources.readings import Evidence
from clustering.sources.table import Kind

PLACE_CODE = r"^([A-Z]{2}|EMEA|APAC|LATAM)$"
"""Beside these, NA is Namibia or North America."""
MIXED_CODE = r"^[A-Za-z0-9_-]*([A-Za-z][_-]?\d|\d[A-Za-z+])[A-Za-z0-9_-]*$"
"""Such as C536379 or 3+, which show that the numbers beside them are labels."""
WITH_UNIT = r"^[-+]?\d[\d.,]* ?[\pL°][\pL/²³]{0,5}$"
NUMBER_LIKE = r"^[^A-Za-z:]*\pN[^A-Za-z:]*([eE][-+]?\d+)?$"
LONGEST_WORD = 5
"""Of the place codes, true and false."""
ANY_DATE = ("dmy", "mdy", "ymd", "any order")
PROOF_OF: dict[Kind, tuple[str, ...]] = {
    "integer": (".", ",", "any mark", "whole.", "whole,"),
    "number": (".", ",", "any mark"),
    "boolean": ("boolean",),
    "date": ANY_DATE,
    "time": ("time",),
    "datetime": (*ANY_DATE, "clock"),
}
"""The counts of `Evidence` to which a cell of each kind adds."""


def evidence_of(cells: TextCells | TypedCells) -> Evidence:
    stop_if_cancelled()
    if isinstance(cells, TextCells):
        return _of_text(cells)
    evidence = Evidence()
    present = len(cells.column) - cells.column.null_count
    evidence.counts.update(dict.fromkeys(("present", "typed", *PROOF_OF[cells.kind]), present))
    return evidence


def _of_text(cells: TextCells) -> Evidence:
    evidence = Evidence()
    counts = evidence.counts
    counts["present"] = len(cells.column) - cells.column.null_count
    if not cells.plain_as_written and cells.present.null_count > cells.raw.null_count:
        counts["present"] = cells.count(cells.present.is_valid())
        evidence.markers = set(cells.trimmed.filter(cells.present.is_null()).unique().to_pylist()) - {"", None}
        # A column of nothing but "-" or "None" is a text that says so.
        counts["text marker"] = len(evidence.markers - set(cells.markers or TEXT_MARKERS))
    present = counts["present"]
    if cells.plain:
        form = cells.plain.form
        _weigh_zones(cells.offsets, evidence)
        counts.update(dict.fromkeys([form.decimal, "any mark"] if form.decimal else PROOF_OF[form.kind], present))
        return evidence
    # Most text starts with a letter, which spares it half of the patterns.
    may_be_figures = cells.any_matches("^[^A-Za-z]")
    if cells.any_matches(rf"^{DAY}"):
        _weigh_dates(cells, evidence)
    if may_be_figures and counts["any order"] < present and cells.any_matches(NUMBER_LIKE):
        _weigh_numbers(cells, evidence)
    if max(counts["."], counts[","], counts["any order"]) < present:
        _weigh_words(cells, evidence)
        if may_be_figures:
            _weigh_other_figures(cells, evidence)
    return evidence


def _weigh_numbers(cells: TextCells, evidence: Evidence) -> None:
    counts = evidence.counts
    by_mark = {mark: cells.numerals_with(mark) for mark in get_args(DecimalMark)}
    for mark, texts in by_mark.items():
        counts[mark] = cells.count(texts.is_valid())
        counts["whole" + mark] = cells.count(pc.match_substring_regex(texts, numerals.INTEGER))
    is_number = pc.coalesce(*by_mark.values()).is_valid()
    counts["any mark"] = cells.count(is_number)
    _note(cells, evidence, "either mark", pc.not_equal(by_mark["."], by_mark[","]))
    if counts["any mark"] < counts["present"]:
        _note(cells, evidence, "no number", pc.and_not(cells.present.is_valid(), is_number))
    _note(cells, evidence, "signed", cells.matches(numerals.SIGNS))
    if not cells.any_matches("[.,]"):
        counts["digit code"] = cells.count(cells.matches(numerals.DIGIT_CODE))


def _weigh_dates(cells: TextCells, evidence: Evidence) -> None:
    counts, moments = evidence.counts, cells.moments.by_order
    for order in get_args(DateOrder):
        counts[order] = cells.count(moments[order].is_valid())
    counts["any order"] = cells.count(pc.coalesce(moments["dmy"], moments["mdy"]).is_valid())
    counts["clock"] = cells.count(cells.moments.has_clock)
    _note(cells, evidence, "either order", pc.not_equal(moments["dmy"], moments["mdy"]))
    _note(cells, evidence, "ordered", cells.moments.is_ordered)
    _weigh_zones(cells.offsets, evidence)
    counts["dotted"] = cells.count(cells.moments.is_dotted)


def _weigh_zones(offsets: pa.Array | None, evidence: Evidence) -> None:
    if offsets is not None:
        evidence.offsets |= set(offsets.unique().to_pylist()) - {None}


def _weigh_words(cells: TextCells, evidence: Evidence) -> None:
    counts = evidence.counts
    counts["mixed code"] = cells.count(cells.matches(MIXED_CODE))
    if pc.min(pc.binary_length(cells.present)).as_py() <= LONGEST_WORD:
        counts["boolean"] = cells.count(cells.matches(r"^(?i:true|false)$"))
        counts["place code"] = cells.count(cells.matches(PLACE_CODE))


def _weigh_other_figures(cells: TextCells, evidence: Evidence) -> None:
    counts = evidence.counts
    if cells.any_matches(r"^\d\d?:"):
        counts["time"] = cells.count(cells.times.is_valid())
        _weigh_zones(cells.time_offsets, evidence)
    if counts["mixed code"]:
        counts["mixed code"] -= cells.count(cells.matches(r"^-?\d+[eE]-?\d{1,3}$"))  # Exponents are no codes.
    if counts["time"] < counts["present"]:
        _note(cells, evidence, "with unit", cells.matches(WITH_UNIT))


def _note(cells: TextCells, evidence: Evidence, key: str, mask: pa.Array) -> None:
    evidence.counts[key] = cells.count(mask)
    if evidence.counts[key]:
        row = pc.index(cells.per_row(mask), True).as_py()
        evidence.examples[key] = (int(cells.lines[row]), cells.column[row].as_py()[:60])
