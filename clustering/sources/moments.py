"""Dates and times as people write them."""

import re
from dataclasses import dataclass
from datetime import date
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.columns import borders_and_bytes, texts_between
from clustering.sources.options import DateOrder

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {name[:length]: at + 1 for at, name in enumerate(MONTHS) for length in (3, 4, 9)}
DAY = (
    r"(?:\d{1,4}(?:[-/]|\. ?)\d{1,2}(?:[-/]|\. ?)\d{1,4}"
    r"|\d{1,4}(?:st|nd|rd|th|\.)?[- /][A-Za-z]{3,9}[.,]?[- /]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2}(?:st|nd|rd|th)?,? \d{4})"
)
DAY_FIELD = re.compile(r"\d+|[A-Za-z]{3,}")
CLOCK = (
    r"^(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?\s?(?P<half>[AaPp][Mm])?"
    r" ?(?:Z|UTC|GMT|[+-]\d\d:?(?:\d\d)?)?$"
)
ZONE = r"(?:Z|UTC|GMT|(?P<sign>[+-])(?P<hour>\d\d):?(?P<minute>\d\d)?)$"
LONGEST_ZONE = len("+01:00")
MICROSECONDS_PER_HOUR = 3_600 * 10**6
MICROSECONDS_PER_DAY = 86_400 * 10**6
EPOCH = date(1970, 1, 1).toordinal()
SPREADSHEET_DAY_OF_EPOCH = 25_569
LAST_SHORT_YEAR = 68
"""As in POSIX, a two-digit year lies in 1969-2068."""


@dataclass(frozen=True)
class Moments:
    by_order: dict[DateOrder, pa.Array]
    """Microseconds since 1970 on the clock, or null.

    A leading four-digit year or a month's name reads the same in every order.
    """
    has_clock: pa.Array
    has_zone: pa.Array
    is_ordered: pa.Array
    """Whether the day or the month comes first."""
    is_dotted: pa.Array


def parse_moments(texts: pa.Array) -> Moments:
    """Days and times of day repeat far more than their pairs do, so each is parsed once."""
    days, clocks = (half.dictionary_encode() for half in _cut_before_the_hour(texts))
    clock_texts = pc.ascii_ltrim(clocks.dictionary, "T ")
    has_clock = pc.not_equal(clock_texts, "")
    since_midnight = parse_clocks(pc.if_else(has_clock, clock_texts, "0:00")).take(clocks.indices)
    (day_texts,) = pc.extract_regex(days.dictionary, rf"^(?P<day>{DAY})(?:T|,? *)$").flatten()
    listed = day_texts.to_pylist()
    by_order = {}
    for order in get_args(DateOrder):
        midnights = pa.array([text and _midnight(text, order) for text in listed], pa.int64())
        by_order[order] = pc.add(midnights.take(days.indices), since_midnight)
    is_ordered = pc.match_substring_regex(day_texts, r"^\d\d?\D")
    is_dotted = pc.match_substring_regex(day_texts, r"^\d\d?\.")
    has_clock = pc.and_(has_clock.take(clocks.indices), day_texts.is_valid().take(days.indices))
    has_zone = pc.and_(has_clock, pc.match_substring_regex(clock_texts, ZONE).take(clocks.indices))
    return Moments(by_order, has_clock, has_zone, is_ordered.take(days.indices), is_dotted.take(days.indices))


def _cut_before_the_hour(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each text up to two characters before its first colon, and the rest. A regex takes ten times as long."""
    texts = pc.if_else(pc.string_is_ascii(texts), texts, None).fill_null("")
    borders, content = borders_and_bytes(texts)
    colons = pc.find_substring(texts, ":").to_numpy()
    halved = np.repeat(borders, 2)[:-1]
    halved[1::2] = np.where(colons < 2, borders[1:], borders[:-1] + colons - 2)
    halves = texts_between(halved, content)
    firsts = np.arange(0, len(halves), 2)
    return halves.take(firsts), halves.take(firsts + 1)


def numbered_moments(texts: pa.Array) -> pa.Array:
    """Microseconds since 1970 from 20240131, from a spreadsheet's day number or from Unix seconds, else null."""

    def only(pattern: str) -> pa.Array:
        return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)

    dashed = pc.replace_substring_regex(only(r"^\d{8}$"), r"(....)(..)(..)", r"\1-\2-\3")
    days = pc.subtract(only(r"^\d{5}(\.\d+)?$").cast(pa.float64()), SPREADSHEET_DAY_OF_EPOCH)
    seconds = pc.coalesce(pc.round(pc.multiply(days, 86_400)), only(r"^\d{9,10}(\.\d+)?$").cast(pa.float64()))
    return pc.coalesce(parse_moments(dashed).by_order["ymd"], pc.round(pc.multiply(seconds, 1e6)).cast(pa.int64()))


def _midnight(text: str, order: DateOrder) -> int | None:
    first, second, third = DAY_FIELD.findall(text)
    if first.isalpha():
        month, day, year = first, second, third
    elif len(first) == 4 or (order == "ymd" and len(third) <= 2):
        year, month, day = first, second, third
    elif second.isalpha() or order == "dmy":
        day, month, year = first, second, third
    elif order == "mdy":
        month, day, year = first, second, third
    else:
        return None
    is_version = "." in text and len(year) == 2 and 1 in (len(day), len(month))
    if len(year) not in (2, 4) or is_version:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) <= LAST_SHORT_YEAR else 1900
    try:
        found = date(century + int(year), MONTH_NUMBERS.get(month.lower()) or int(month), int(day))
    except ValueError:
        return None
    return (found.toordinal() - EPOCH) * MICROSECONDS_PER_DAY


def parse_clocks(texts: pa.Array) -> pa.Array:
    """Microseconds since midnight, whatever the zone, or null."""
    hour, minute, second, half = pc.extract_regex(texts, CLOCK).flatten()
    hours, half = _amount(hour), pc.ascii_lower(half)
    is_valid = pc.less(hours, pc.if_else(pc.equal(half, ""), 24, 13))
    hours = pc.if_else(pc.and_(pc.not_equal(half, ""), pc.equal(hours, 12)), 0, hours)
    hours = pc.if_else(pc.equal(half, "pm"), pc.add(hours, 12), hours)
    return pc.if_else(is_valid, _microseconds(hours, _amount(minute), _amount(second)), None)


def zone_offsets(texts: pa.Array) -> pa.Array:
    """For texts that end with a time: the microseconds by which its zone is ahead of UTC, or null if it names none."""
    endings = pc.utf8_slice_codeunits(texts, -LONGEST_ZONE).dictionary_encode()
    sign, hour, minute = pc.extract_regex(endings.dictionary, ZONE).flatten()
    sizes = _microseconds(_amount(hour), _amount(minute), 0)
    return pc.if_else(pc.equal(sign, "-"), pc.negate(sizes), sizes).take(endings.indices)


def _microseconds(hours: pa.Array, minutes: pa.Array, seconds: pa.Array | int) -> pa.Array:
    total = pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60), seconds)
    return pc.round(pc.multiply(total, 1e6)).cast(pa.int64())


def _amount(digits: pa.Array) -> pa.Array:
    return pc.utf8_lpad(digits, 1, "0").cast(pa.float64())
