"""What an analyst would notice about a column at first sight."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.summary import ColumnSummary, Hint

NINES = tuple(sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (1, -1))
USUAL_CODES = frozenset((*NINES, -1, -9, -100, -200, -1000, -99.9, -999.9, -9999.9, -99.99, 99.9, 999.9, 9999.9, 99.99))
ID_WORDS = frozenset({"id", "uuid", "guid", "key", "index", "idx", "identifier"})
SERIAL_WORDS = frozenset({"no", "nr", "num", "number", "code"})
CATEGORY_WORDS = frozenset(
    {"region", "type", "channel", "code", "category", "class", "group", "segment", "status", "zone", "kind", "id"}
)
HEAVY_SKEW = 2.0
DUPLICATE_CORRELATION = 0.995
FEWEST_ROWS_TO_JUDGE = 10
MOST_COLUMNS_TO_COMPARE = 2_000


def missing_codes(ordered: np.ndarray) -> tuple[float, ...]:
    """Those ends of the sorted values that are customary codes and lie far outside the others."""
    if USUAL_CODES.isdisjoint((ordered[0], ordered[-1])):
        return ()
    values, counts = np.unique(ordered, return_counts=True)
    codes = []
    for end, inward in ((0, slice(1, None)), (-1, slice(None, -1))):
        code, others = float(values[end]), values[inward]
        if code not in USUAL_CODES or len(others) < 5 or (code < 0) != (end == 0):
            continue
        gap, span = abs(code - others[end]), others[-1] - others[0]
        if code == -1:
            # One step below zero is ordinary, unless it is far commoner than the values above it.
            is_code = others[0] >= 0 and len(others) >= 20 and counts[0] >= 10 * counts[1:6].max()
        elif code < 0 <= others[0]:
            is_code = code <= -99 or gap > span
        else:
            is_code = gap > span / 2 and (counts[end] > 1 or gap > 3 * span)
        if is_code:
            codes.append(code)
    return tuple(codes)


def hints_for(summary: ColumnSummary, sample: pa.Array, unique_share: float, marked: Hint | None) -> tuple[Hint, ...]:
    """`sample` holds the column's sampled values, without nulls, and `unique_share` is distinct ones per value.

    `marked` is the source's own hint, which keeps whole numbers from being taken for measurements.
    """
    if summary.count == 0:
        return ("empty",)
    if summary.distinct == 1:
        return ("constant",)
    is_grade = marked == "id" and summary.distinct <= 12 and unique_share < 1
    if marked and not is_grade and _is_whole(summary, sample):
        return (marked,)
    words = _words(summary.name)
    if summary.kind == "text" and words[-1] == "quality" and _mean_length(sample) == 1 and _has_digits(sample):
        return ("quality_flag",)
    if _is_id(summary, sample, words, unique_share):
        return ("id",)
    found: dict[Hint, bool] = {
        "missing_code": bool(summary.missing_codes),
        "skewed": summary.distinct > 2 and abs(summary.skew or 0) >= HEAVY_SKEW,
        "free_text": summary.kind == "text" and _is_free_text(summary, sample, unique_share),
        "duplicate": summary.duplicate_of is not None,
        "coded_category": 3 <= summary.distinct <= 12 and words[-1] in CATEGORY_WORDS and _is_whole(summary, sample),
    }
    return tuple(hint for hint, applies in found.items() if applies)


def near_duplicates(columns: Mapping[str, np.ndarray]) -> dict[str, str]:
    """For each column that all but repeats an earlier one, that one's name. Missing values are NaN."""
    names = list(columns)[:MOST_COLUMNS_TO_COMPARE]
    if len(names) < 2 or len(columns[names[0]]) < FEWEST_ROWS_TO_JUDGE:
        return {}
    standardised = _unit_length(np.stack([columns[name] for name in names])).astype(np.float32)
    alike = np.tril(np.abs(standardised @ standardised.T) >= DUPLICATE_CORRELATION, k=-1)
    pairs = [(names[later], names[alike[later].argmax()]) for later in np.flatnonzero(alike.any(axis=1))]
    return {later: earlier for later, earlier in pairs if _agree_in_the_bulk(columns[later], columns[earlier])}


def _unit_length(rows: np.ndarray) -> np.ndarray:
    """Centres and scales each row in place. Gaps, and rows that are nearly all gaps, become 0."""
    is_missing = np.isnan(rows)
    counts = rows.shape[1] - is_missing.sum(axis=1, keepdims=True)
    is_missing |= counts < FEWEST_ROWS_TO_JUDGE
    rows[is_missing] = 0
    rows /= _or_one(np.maximum(rows.max(axis=1, initial=0), -rows.min(axis=1, initial=0)))
    rows -= rows.sum(axis=1, keepdims=True) / np.maximum(counts, 1)
    rows[is_missing] = 0
    rows /= _or_one(np.sqrt(np.einsum("ij,ij->i", rows, rows)))
    return rows


def _or_one(divisors: np.ndarray) -> np.ndarray:
    return np.where(divisors > 0, divisors, 1)[:, None]


def _agree_in_the_bulk(first: np.ndarray, second: np.ndarray) -> bool:
    """One shared outlier, or two far groups, make any columns correlate; their ranks must agree too."""
    both = ~np.isnan(first + second)
    ranks = [np.searchsorted(np.sort(values[both]), values[both]) for values in (first, second)]
    first_ranks, second_ranks = _unit_length(np.array(ranks, float))
    return bool(abs(first_ranks @ second_ranks) >= 0.98)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)] or [""]


def _mean_length(texts: pa.Array) -> float:
    return pc.mean(pc.utf8_length(texts)).as_py() or 0.0


def _has_digits(texts: pa.Array) -> bool:
    return bool(pc.any(pc.utf8_is_digit(texts)).as_py())


def _is_whole(summary: ColumnSummary, sample: pa.Array) -> bool:
    """pandas writes 17850.0 as soon as a column of integers has a gap."""
    if summary.kind != "number":
        return summary.kind == "integer"
    values = sample.to_numpy()
    return bool((values == np.floor(values)).all())


def _is_id(summary: ColumnSummary, sample: pa.Array, words: list[str], unique_share: float) -> bool:
    if not len(sample) or not (summary.kind == "text" or _is_whole(summary, sample)):
        return False
    if words[-1] in ID_WORDS - {"index", "key"} or words[0] == "id":
        # A key that repeats, as a customer's does among transactions, is still no measurement.
        return unique_share > 0.9 or summary.distinct > 12
    if len(sample) < FEWEST_ROWS_TO_JUDGE:
        return summary.kind == "text" and unique_share == 1
    if summary.kind == "text":
        return unique_share >= 0.98 and summary.missing_share < 0.05 and not _reads_as_prose(sample)
    if unique_share == 1 and (" ".join(words) in ID_WORDS or words[-1] in SERIAL_WORDS):
        return True
    assert summary.minimum is not None
    assert summary.maximum is not None
    slots = summary.maximum - summary.minimum + 1
    is_rising = bool((np.diff(sample.to_numpy()) > 0).all())
    return unique_share == 1 and (slots == summary.count or (is_rising and slots <= 1.5 * summary.count))


def _reads_as_prose(texts: pa.Array) -> bool:
    return _mean_length(texts) >= 25 and pc.mean(pc.count_substring(texts, " ")).as_py() >= 3


def _is_free_text(summary: ColumnSummary, sample: pa.Array, unique_share: float) -> bool:
    if unique_share > 0.5 and summary.distinct > 50:
        return True
    return unique_share > 0.1 and summary.distinct > 5 and _reads_as_prose(sample)
