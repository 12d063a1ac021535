"""How each column is read, decided from the evidence of all its cells."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from clustering.sources.moments import MICROSECONDS_PER_HOUR
from clustering.sources.options import AmbiguousSourceError, DateOrder, DecimalMark, ImportOptions, Offsets
from clustering.sources.table import DATED, NUMERIC, Kind

FITTING_SHARE = 0.8
"""A type needs this share of a column's values; the others are reported as unreadable."""
STRAY_SHARE = 0.001


@dataclass
class Evidence:
    """Counts of a column's cells, which add up over blocks.

    "present" counts all but the markers of missing values. ".", ",", "dmy", "mdy", "ymd", "time" and "boolean" count
    those that can be read so, and "whole." and "whole," the integers among them. `weighing.py` explains the others.
    """

    counts: Counter[str] = field(default_factory=Counter)
    markers: set[str] = field(default_factory=set)
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The line and text of the first cell of some counts."""
    offsets: set[int] = field(default_factory=set)
    """From UTC, in microseconds, of the zones that times name."""

    def add(self, other: "Evidence") -> None:
        self.counts.update(other.counts)
        self.markers |= other.markers
        self.offsets |= other.offsets
        self.examples = other.examples | self.examples


@dataclass(frozen=True)
class Reading:
    kind: Kind
    decimal: DecimalMark = "."
    order: DateOrder = "dmy"
    keeps_na: bool = False
    is_stated: bool = False
    """Bare numbers count as dates only if the user says that the column holds dates."""
    to_utc: bool = False

    def agrees_with(self, other: "Reading", evidence: Evidence) -> bool:
        """Whether both give the same values for the cells behind `evidence`."""
        counts = evidence.counts
        if self.kind != other.kind or (self.to_utc != other.to_utc and any(evidence.offsets)):
            return False
        if self.kind in NUMERIC and self.decimal != other.decimal:
            return counts["."] == counts[","] and not counts["either mark"]
        if self.kind in DATED and self.order != other.order:
            return not counts["ordered"]
        return self.keeps_na == other.keeps_na or "NA" not in evidence.markers


def choose_readings(
    columns: Mapping[str, Evidence],
    options: ImportOptions,
    usual_decimal: DecimalMark | None,
    *,
    ask: bool,
    only: frozenset[str] | None,
) -> dict[str, Reading]:
    """A column that proves nothing follows the others. If they prove nothing either, `ask` raises the question.

    With `only`, in lower case, the other columns get no reading.
    """
    wanted = {name.casefold(): kind for name, kind in options.types.items()}
    kinds = {name: wanted.get(name.casefold()) or _likely_kind(found.counts) for name, found in columns.items()}
    numeric = [columns[name].counts for name, kind in kinds.items() if kind in NUMERIC]
    dated = [columns[name].counts for name, kind in kinds.items() if kind in DATED]
    marks = {mark for counts in numeric if (mark := _proven_decimal(counts))}
    orders = {order for counts in dated if (order := _proven_order(counts))}
    to_utc = (options.offsets or usual_offsets(zones_in(columns.values()))) == "utc"

    readings = {}
    for name, kind in kinds.items():
        if only is not None and name.casefold() not in only:
            continue
        evidence, counts = columns[name], columns[name].counts
        is_stated = name.casefold() in wanted
        if ask and not to_utc:
            _check_zone(name, evidence, options.precedent.zones.get(name.casefold(), ()))
        if kind in NUMERIC:
            decimal = options.decimal or _proven_decimal(counts) or (next(iter(marks)) if len(marks) == 1 else None)
            decimal = decimal or options.precedent.decimal or _assume_decimal(name, evidence, usual_decimal, ask)
            is_whole = 0 < counts[decimal] == counts["whole" + decimal] and not (is_stated and kind == "number")
            readings[name] = Reading("integer" if is_whole else "number", decimal=decimal)
        elif kind in DATED:
            order = options.date_order or _proven_order(counts)
            if not order and len(orders) == 1 and counts["dmy"] == counts["mdy"]:
                order = next(iter(orders))
            order = order or options.precedent.date_order
            order = order or _assume_order(name, evidence, ask)
            readings[name] = Reading(kind, order=order, is_stated=is_stated, to_utc=to_utc)
        elif kind == "time":
            readings[name] = Reading(kind, to_utc=to_utc)
        else:
            readings[name] = Reading(kind, keeps_na=counts["place code"] > 0 or options.precedent.has_na(name))
    return readings


def zones_in(columns: Iterable[Evidence]) -> tuple[float, ...]:
    return tuple(sorted({offset / MICROSECONDS_PER_HOUR for evidence in columns for offset in evidence.offsets}))


def usual_offsets(zones: Collection[float]) -> Offsets:
    """One zone keeps its clock, summer time and all, as a typed column does. Several are compared only in UTC."""
    return "utc" if zones and max(zones) - min(zones) > 1 else "local"


def _check_zone(name: str, evidence: Evidence, earlier: Sequence[float]) -> None:
    """They may be the same moments in other words, or the local times of another place."""
    for zone in zones_in([evidence]) if earlier else ():
        # An hour's difference is summer time, unless it leads to UTC.
        if min(abs(zone - known) for known in earlier) > (1 if zone else 0):
            raise AmbiguousSourceError(
                f"Column '{name}' has times in UTC{zone:+g}, and those of training were in UTC{earlier[0]:+g}. "
                "If these clocks are not the local ones, write the times in the zone of training.",
                "offsets",
                {"local": "they are the local clocks"},
            )


def _likely_kind(counts: Counter[str]) -> Kind:
    present = counts["present"]
    if not present:
        return "text" if counts["text marker"] else "number"
    enough = max(1, min(FITTING_SHARE * present, present - 1), present // 2 + 1)
    holds_codes = counts["digit code"] or counts["mixed code"] > max(1, STRAY_SHARE * present)
    if max(counts["."], counts[","]) >= enough and not holds_codes:
        return "number"
    if max(counts["dmy"], counts["mdy"], counts["ymd"]) >= enough or counts["any order"] >= enough:
        return "datetime" if counts["clock"] else "date"
    if counts["time"] >= enough:
        return "time"
    return "boolean" if counts["boolean"] == present else "text"


def _proven_decimal(counts: Counter[str]) -> DecimalMark | None:
    if counts["."] == counts[","]:
        return None
    return "." if counts["."] > counts[","] else ","


def _proven_order(counts: Counter[str]) -> DateOrder | None:
    """The order in which the column's dates exist. Evidence for both proves neither."""
    only_dmy, only_mdy = counts["any order"] - counts["mdy"], counts["any order"] - counts["dmy"]
    if counts["ymd"] > max(counts["dmy"], counts["mdy"]):
        return "ymd"
    if only_dmy > 20 * only_mdy:
        return "dmy"
    return "mdy" if only_mdy > 20 * only_dmy else None


def _assume_decimal(name: str, evidence: Evidence, usual: DecimalMark | None, ask: bool) -> DecimalMark:
    if not ask or not evidence.counts["either mark"]:
        return usual or "."
    line, text = evidence.examples["either mark"]
    # 950 beside 1.200 looks like grouped thousands, whatever is usual.
    looks_grouped = "." in text and evidence.counts["whole."] > 0 and not evidence.counts["typed"]
    if usual and not looks_grouped:
        return usual
    grouped, fraction = text.replace(".", "").replace(",", ""), text.replace(",", ".")
    under_point, under_comma = (fraction, grouped) if "." in text else (grouped, fraction)
    raise AmbiguousSourceError(
        f"Column '{name}' has '{text}' in line {line:,}, and no value shows which sign is the decimal mark.",
        "decimal",
        {".": f"decimal point: it is {under_point}", ",": f"decimal comma: it is {under_comma}"},
    )


def _assume_order(name: str, evidence: Evidence, ask: bool) -> DateOrder:
    counts = evidence.counts
    is_mixed = counts["any order"] > max(counts["dmy"], counts["mdy"])
    # Nobody writes the month first with dots.
    if not ask or (not is_mixed and (not counts["either order"] or counts["dotted"] >= counts["ordered"])):
        return "dmy"
    line, text = evidence.examples.get("either order") or evidence.examples["ordered"]
    finding = "its dates disagree on" if is_mixed else "no date shows"
    raise AmbiguousSourceError(
        f"Column '{name}' has '{text}' in line {line:,}, and {finding} whether the day or the month comes first.",
        "date_order",
        {"dmy": "day first", "mdy": "month first"},
    )
