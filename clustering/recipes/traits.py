"""What a column's name and summary tell about its use as a feature."""

import datetime
import math
import re
from collections.abc import Sequence

from clustering.recipes.date_parts import EPOCH
from clustering.recipes.schema import DatePart
from clustering.sources.summary import ColumnSummary
from clustering.sources.table import DATED, NUMERIC, TIMED

FEW_VALUES = 12
ENOUGH_ROWS = 30
LOPSIDED = 4
"""How many times as far as the lower tail the upper one must reach to call for a log."""
FAR_OUT = 6
"""In standard deviations."""
SIMILAR_RANGES = 4
TINY_RANGE = 0.001
"""As a share of the values' size."""
SECONDS_A_DAY = 86_400
YEAR_2100 = 4_102_444_800

SERIAL_NAME = re.compile(r"([ _.](?i:number|no|nr)|[a-z](Number|No|Nr))\.?$")
CODE_NAME = re.compile(r"(?i)(tele)?phone|plz|.*(zip|code)")
AMOUNT_NAME = re.compile(r"(?i).*of[ _.]?code")
LABEL_NAME = re.compile(r"(?i)labels?|target|class|cluster|outcome")
CALENDAR_NAME = re.compile(r"(?i)date|day|datum|fecha|.*time[ _]?(stamp)?")


def is_whole(column: ColumnSummary) -> bool:
    """By its ends and commonest values: pandas writes 17850.0 as soon as a column of integers has a gap."""
    if column.kind != "number":
        return column.kind == "integer"
    known = (column.minimum or 0, column.maximum or 0, *(level.value for level in column.levels))
    return all(float(value).is_integer() for value in known)


def is_serial(column: ColumnSummary) -> bool:
    return is_whole(column) and column.distinct > FEW_VALUES and bool(SERIAL_NAME.search(column.name))


def is_code(column: ColumnSummary) -> bool:
    """A postcode, say: digits that measure nothing, and are too many for a category."""
    is_named_so = bool(CODE_NAME.fullmatch(column.name)) and not AMOUNT_NAME.fullmatch(column.name)
    return is_whole(column) and column.distinct > FEW_VALUES and is_named_so


def is_label(column: ColumnSummary) -> bool:
    return bool(LABEL_NAME.fullmatch(column.name))


def is_direction(column: ColumnSummary) -> bool:
    is_named = column.kind in NUMERIC and "direction" in column.name.casefold()
    return is_named and bool(column.quantiles) and column.quantiles[1] >= 0 and 300 < column.quantiles[99] <= 360


def is_nearly_constant(column: ColumnSummary) -> bool:
    """As is the latitude of a station that was surveyed twice. Years are close together too, but are whole."""
    is_close = span(column) < TINY_RANGE * abs(column.mean or 0)
    return not is_whole(column) and column.distinct <= FEW_VALUES and column.count >= ENOUGH_ROWS and is_close


def is_far_out(column: ColumnSummary) -> bool:
    return max(abs(extreme - (column.mean or 0)) for extreme in _extremes(column)) > FAR_OUT * (column.sd or 0)


def telling_parts(column: ColumnSummary) -> list[DatePart]:
    """Of a date or time. That of a reading or an event has rhythms; another, such as a birth date, has an age."""
    if column.kind in DATED and not CALENDAR_NAME.fullmatch(column.name):
        # 9999-12-31 often stands for "not yet", and there is nothing to count up to.
        return ["days_until"] if abs(column.maximum or 0) < YEAR_2100 else []
    days = ((column.maximum or 0) - (column.minimum or 0)) / SECONDS_A_DAY
    varies: dict[DatePart, bool] = {
        "month": days >= 60 and column.distinct > days / 45,
        "weekday": days >= 7 and column.distinct > days / 2,
        "hour": column.kind in TIMED and days >= 1 / 12 and column.distinct > 1.5 * days + 1,
    }
    return [part for part, does in varies.items() if does]


def last_day(column: ColumnSummary) -> datetime.date:
    """The first midnight that no value is after."""
    return EPOCH + datetime.timedelta(days=math.ceil((column.maximum or 0) / SECONDS_A_DAY))


def wants_log(column: ColumnSummary) -> bool:
    """Judged by percentiles, which one wild value cannot sway. Below 10, ln(1 + x) changes little."""
    low, middle, high = (column.quantiles[percent] for percent in (1, 50, 99))
    is_lopsided = high - middle > LOPSIDED * (middle - low) and (column.skew or 0) > 1
    return is_lopsided and low >= 0 and high >= max(10, 2 * middle)


def all_want_log(numbers: Sequence[ColumnSummary]) -> bool:
    """Numbers of one unit are logged together or not at all. Pixels are lopsided too, but span little."""
    return sum(map(wants_log, numbers)) > len(numbers) / 2 and max(map(span, numbers)) > 1000


def span(column: ColumnSummary) -> float:
    low, high = _extremes(column)
    return high - low


def gap_share(column: ColumnSummary) -> float:
    return column.missing_share + column.missing_code_share


def is_flag(column: ColumnSummary) -> bool:
    return column.kind in NUMERIC and column.distinct == 2 and span(column) == 1 and column.minimum in (0, 1)


def measures_among(columns: Sequence[ColumnSummary]) -> list[ColumnSummary]:
    """The numbers that are no flags or coded categories. Any two values make a flag, unless little else is left."""
    numbers = [column for column in columns if column.kind in NUMERIC]
    uncoded = [column for column in numbers if not is_flag(column) and "coded_category" not in column.hints]
    graded = [column for column in uncoded if column.distinct > 2 or column.count < ENOUGH_ROWS]
    return graded if len(graded) >= 2 else uncoded


def is_spoilt_number(column: ColumnSummary) -> bool:
    """A measurement that was read as text, for the flags or unknown markers among its values."""
    if column.kind != "text" or column.distinct <= 12:
        return False
    fractions = sum(bool(re.fullmatch(r"-?\d+[.,]\d+( \w)?", level.value)) for level in column.levels)
    return 2 * fractions > len(column.levels)


def share_a_unit(numbers: Sequence[ColumnSummary]) -> bool:
    """Whether these are years, or pixels, coordinates or an embedding: numbered, and of like ranges."""
    matches = [re.fullmatch(r"(\D*)\d+\]?", column.name) for column in numbers]
    stems = {match and match[1] for match in matches}
    if len(numbers) < 2 or len(stems) > 1 or stems == {None}:
        return False
    if all(re.fullmatch(r"(19|20)\d\d", column.name) for column in numbers):
        return True
    spans = sorted(map(span, numbers))
    tenth = len(spans) // 10
    return spans[-1] <= SIMILAR_RANGES * spans[tenth]


def _extremes(column: ColumnSummary) -> tuple[float, float]:
    """The minimum and maximum, or a percentile in place of one that is a missing code."""
    low, high = column.minimum or 0, column.maximum or 0
    return (
        column.quantiles[1] if low in column.missing_codes else low,
        column.quantiles[99] if high in column.missing_codes else high,
    )
