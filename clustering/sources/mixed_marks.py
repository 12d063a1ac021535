"""Refuses a set of files in which 1.234 is a fraction here and a thousand there."""

from collections.abc import Mapping, Sequence

from clustering.errors import SourceError
from clustering.sources.options import DecimalMark, ImportOptions
from clustering.sources.readings import FITTING_SHARE, Evidence, Reading, choose_readings
from clustering.sources.table import NUMERIC

FEWEST_CELLS = 5
STRAY_ODDS = 20
"""A mark that is this much rarer than the other is a slip, whose cells are reported as unreadable."""

Pooled = Mapping[str, Evidence]


def check_one_mark(
    readings: Mapping[str, Reading],
    evidence: Pooled,
    by_habit: Sequence[tuple[DecimalMark | None, Pooled]],
    options: ImportOptions,
) -> None:
    """`by_habit` has the evidence of the files with each usual mark. They must read as they would on their own."""
    if options.decimal:
        return
    for name in readings:
        counts = evidence[name].counts
        fewer, more = sorted(counts["any mark"] - counts[mark] for mark in ".,")
        is_mixed = fewer >= FEWEST_CELLS and STRAY_ODDS * fewer > more
        is_doubtful = counts["either mark"] and readings[name].kind in NUMERIC
        if is_mixed and (is_doubtful or len(by_habit) > 1) and counts["any mark"] >= FITTING_SHARE * counts["present"]:
            raise _refusal(name)
    numeric = {name.casefold(): reading for name, reading in readings.items() if reading.kind in NUMERIC}
    for usual, own in by_habit if len(by_habit) > 1 else ():
        # Files without a habit, where they prove nothing, follow the others.
        for name, alone in choose_readings(own, options, usual, ask=False, only=frozenset(numeric)).items():
            together, counts = Reading(alone.kind, numeric[name.casefold()].decimal), own[name].counts
            has_own_mark = usual or counts["."] != counts[","]
            if has_own_mark and alone.kind in NUMERIC and not alone.agrees_with(together, own[name]):
                raise _refusal(name)


def _refusal(name: str) -> SourceError:
    return SourceError(
        f"The files write '{name}' both with a decimal point and with a decimal comma. "
        "Save them alike, or import each kind on its own."
    )
