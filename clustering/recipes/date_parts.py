"""The parts of dates and times, and their SQL for a model that is exported as a query."""

import datetime
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.recipes.rows import with_gaps_of
from clustering.recipes.schema import DatePart
from clustering.sources.table import DATED, TIMED, Kind

EPOCH = datetime.date(1970, 1, 1)
FARTHEST_DAY = 1e12
SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND

DAYS = "(extract(epoch from {of}) / 86400)"
DATE_PARTS: dict[DatePart, tuple[str, tuple[Kind, ...], Kind]] = {
    # The SQL, the kinds that it accepts and the kind that it gives.
    "year": ("extract(year from {of})", DATED, "integer"),
    "quarter": ("extract(quarter from {of})", DATED, "integer"),
    "month": ("extract(month from {of})", DATED, "integer"),
    "week": ("extract(week from {of})", DATED, "integer"),
    "day": ("extract(day from {of})", DATED, "integer"),
    "day_of_year": ("extract(doy from {of})", DATED, "integer"),
    "weekday": ("extract(isodow from {of})", DATED, "integer"),
    "hour": ("extract(hour from {of})", TIMED, "integer"),
    "minute": ("extract(minute from {of})", TIMED, "integer"),
    "time_of_day": ("extract(hour from {of}) + extract(minute from {of}) / 60.0", TIMED, "number"),
    "days_since": (f"{DAYS} - extract(epoch from DATE '{{date}}') / 86400", DATED, "number"),
    "days_until": (f"extract(epoch from DATE '{{date}}') / 86400 - {DAYS}", DATED, "number"),
}
CALENDAR: dict[DatePart, Callable[[pa.Array], pa.Array]] = {
    "year": pc.year,
    "quarter": pc.quarter,
    "month": pc.month,
    "week": pc.iso_week,
    "day": pc.day,
    "day_of_year": pc.day_of_year,
    "weekday": partial(pc.day_of_week, count_from_zero=False),
}


def date_part(moments: pa.ChunkedArray, part: DatePart, date: datetime.date | None = None) -> pa.ChunkedArray:
    """Days are counted since or until `date`, which by default is the start of 1970."""
    if part in CALENDAR:
        return for_each_day(CALENDAR[part], moments)
    ticks = _ticks(moments)
    if part not in ("days_since", "days_until"):
        return with_gaps_of(moments, _on_the_clock(part, ticks))
    days = ticks.astype(np.float64) if pa.types.is_date(moments.type) else ticks / SECOND / 86_400
    origin = ((date or EPOCH) - EPOCH).days
    return with_gaps_of(moments, days - origin if part == "days_since" else origin - days)


def for_each_day(function: Callable[[pa.Array], pa.Array], moments: pa.ChunkedArray) -> pa.ChunkedArray:
    """A function of dates, none of them missing. Where rows outnumber their days, it is worked out once a day."""
    days = _ticks(moments) if pa.types.is_date(moments.type) else _ticks(moments) // DAY
    first, last = (int(days.min()), int(days.max())) if len(days) else (0, 0)
    if last - first < len(days):
        spanned, places = np.arange(first, last + 1), days - first
    else:
        spanned, places = days, np.arange(len(days))
    values = function(pa.array(spanned.astype(np.int32), pa.date32()))
    return with_gaps_of(moments, pc.take(values, places, boundscheck=False))


def _ticks(moments: pa.ChunkedArray) -> np.ndarray:
    """The days of a date and the microseconds of a time, with 0 for a gap."""
    ticks = moments.cast(pa.int32() if pa.types.is_date(moments.type) else pa.int64())
    return (ticks.fill_null(0) if ticks.null_count else ticks).to_numpy()


def _on_the_clock(part: DatePart, ticks: np.ndarray) -> np.ndarray:
    if part == "hour":
        return _remainder(ticks // HOUR, 24)
    if part == "minute":
        return _remainder(ticks // MINUTE, 60)
    return _on_the_clock("hour", ticks) + _on_the_clock("minute", ticks) / 60


def _remainder(counts: np.ndarray, period: int) -> np.ndarray:
    """NumPy's // by a constant is vectorised, and its % is not."""
    whole_periods = counts // period
    whole_periods *= period
    return np.subtract(counts, whole_periods, out=whole_periods)


def spell_day(day: float) -> str:
    """Of a day since 1970, to the minute. NumPy's dates, unlike Python's, go beyond the year 9999."""
    minutes = round(min(max(day, -FARTHEST_DAY), FARTHEST_DAY) * 86_400) // 60
    return str(np.datetime64(minutes, "m")).replace("T", " ").removesuffix(" 00:00")
