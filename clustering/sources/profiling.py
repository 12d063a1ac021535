"""Each column's summary, from the totals and the sample of a scan."""

from typing import Any

import numpy as np
import pyarrow as pa

from clustering.engines.base import Engine
from clustering.engines.blas import one_blas_thread
from clustering.engines.sharing import side_by_side
from clustering.sources.hints import hints_for, missing_codes, near_duplicates
from clustering.sources.scanning import SKETCH_SIZE, Scan, Totals, run_starts, scan, stored_numbers
from clustering.sources.summary import ColumnSummary, Level
from clustering.sources.table import NUMERIC, Column, Kind, Table

PERCENTS = (1, 5, 25, 50, 75, 95, 99)
SHARES = np.array(PERCENTS) / 100
BINS = 24
MOST_LEVELS = 20
MEASURE_LEVELS = 3
LONGEST_LEVEL = 200
LARGEST_MAGNITUDE = 1e150


def summarise(table: Table, engine: Engine) -> tuple[tuple[ColumnSummary, ...], pa.Table]:
    """Each column's summary, and the sample."""
    scanned = scan(table, engine)
    return summaries_from(table, scanned), scanned.sample


def summaries_from(table: Table, scanned: Scan) -> tuple[ColumnSummary, ...]:
    n_rows, samples = table.n_rows, [column.chunk(0) for column in scanned.sample.columns]
    with one_blas_thread():
        columns = zip(table.columns, scanned.totals, samples, strict=True)
        found = side_by_side(lambda column: _summary(*column, n_rows), columns, len(scanned.sample))
        measures = [(summary, sample) for (summary, _), sample in zip(found, samples, strict=True) if summary.sd]
        originals = near_duplicates({summary.name: _without_codes(summary, sample) for summary, sample in measures})
    summaries, marked = [], dict(table.hints)
    for (summary, unique_share), sample in zip(found, samples, strict=True):
        if summary.name in originals:
            summary = summary.model_copy(update={"duplicate_of": originals[summary.name]})
        hints = hints_for(summary, sample.drop_null(), unique_share, marked.get(summary.name))
        summaries.append(summary.model_copy(update={"hints": hints}) if hints else summary)
    return tuple(summaries)


def _without_codes(summary: ColumnSummary, sample: pa.Array) -> np.ndarray:
    values = sample.to_numpy(zero_copy_only=False).astype(float, copy=False)
    return np.where(np.isin(values, summary.missing_codes), np.nan, values) if summary.missing_codes else values


def _summary(column: Column, totals: Totals, sample: pa.Array, n_rows: int) -> tuple[ColumnSummary, float]:
    """Without hints. Also returns the distinct values per value in the sample."""
    present = sample.drop_null()
    figures: dict[str, Any] = {}
    if column.kind == "text":
        values, frequencies = present.value_counts().flatten()
        counts = frequencies.to_numpy()
    else:
        ordered = np.sort(stored_numbers(present))
        starts = np.flatnonzero(run_starts(ordered))
        counts = np.append(starts[1:], len(ordered))[: len(starts)] - starts
        values = _as_arrow(ordered[starts], sample.type)
        if totals.count:
            low, high = _in_our_units(np.array([totals.minimum, totals.maximum]), column.kind).tolist()
            figures = {"minimum": low, "maximum": high}
            if len(present):
                figures |= _distribution(column.kind, _in_our_units(ordered, column.kind), low, high, len(sample))
    distinct, is_exact = (len(counts), True) if len(sample) == n_rows else _distinct(totals, len(counts))
    most_levels = MOST_LEVELS if column.kind == "text" or distinct <= MOST_LEVELS else MEASURE_LEVELS
    summary = ColumnSummary(
        name=column.name,
        kind=column.kind,
        count=totals.count,
        missing=n_rows - totals.count,
        distinct=distinct,
        distinct_exact=is_exact,
        levels=_levels(values, counts, most_levels),
        **figures,
    )
    return summary, len(counts) / max(1, len(present))


def _as_arrow(numbers: np.ndarray, arrow_type: pa.DataType) -> pa.Array:
    """Undoes `stored_numbers`."""
    if pa.types.is_boolean(arrow_type):
        return pa.array(numbers.astype(bool))
    return pa.array(numbers.astype(np.int32) if pa.types.is_date(arrow_type) else numbers).view(arrow_type)


def _in_our_units(numbers: np.ndarray, kind: Kind) -> np.ndarray:
    """Floats, with dates and times in seconds."""
    if kind in ("time", "datetime"):
        return numbers / 1e6
    return numbers * (86_400.0 if kind == "date" else 1.0)


def _distinct(totals: Totals, in_sample: int) -> tuple[int, bool]:
    """The number of distinct values, and whether it is exact."""
    if len(totals.sketch) < SKETCH_SIZE:
        return len(totals.sketch), True
    estimate = round((SKETCH_SIZE - 1) * 2.0**64 / float(totals.sketch[-1]))
    return min(totals.count, max(estimate, in_sample)), False


def _levels(values: pa.Array, counts: np.ndarray, most: int) -> tuple[Level, ...]:
    # Samples are small enough for 16 bits, which NumPy sorts without comparing.
    commonest = np.argsort(-counts.astype(np.int16), kind="stable")[:most]
    texts = values.take(commonest).cast(pa.string()).to_pylist()
    shares = (counts[commonest] / counts.sum()).tolist()
    return tuple(Level(value=text[:LONGEST_LEVEL], share=share) for text, share in zip(texts, shares, strict=True))


def _distribution(kind: Kind, values: np.ndarray, low: float, high: float, sample_rows: int) -> dict[str, Any]:
    """Of sorted values, whose column ranges from `low` to `high`."""
    if max(-low, high) > LARGEST_MAGNITUDE:
        # Their squares would overflow.
        values = values.clip(-LARGEST_MAGNITUDE, LARGEST_MAGNITUDE)
        low, high = np.clip([low, high], -LARGEST_MAGNITUDE, LARGEST_MAGNITUDE)
    figures: dict[str, Any] = {"histogram": _histogram(kind, values, low, high)}
    if kind in NUMERIC:
        if codes := missing_codes(values):
            is_code = np.isin(values, codes)
            values = values[~is_code]
            figures |= {"missing_codes": codes, "missing_code_share": is_code.sum() / sample_rows}
        figures |= _moments(values)
    quantiles = np.interp(SHARES * (len(values) - 1), np.arange(len(values), dtype=float), values)
    return figures | {"quantiles": dict(zip(PERCENTS, quantiles.tolist(), strict=True))}


def _histogram(kind: Kind, values: np.ndarray, low: float, high: float) -> list[int]:
    bins, width = BINS, (high - low) / BINS or 1
    if kind in ("integer", "boolean"):
        # Bins that held now two and now three whole numbers would look like a comb.
        width = np.ceil((high - low + 1) / BINS)
        bins = int((high - low) // width) + 1
    positions = np.minimum(((values - low) / width).astype(int), bins - 1)
    return np.bincount(positions, minlength=bins).tolist()


def _moments(values: np.ndarray) -> dict[str, float]:
    mean = values.sum() / len(values)
    gaps = values - mean
    sd = np.sqrt((gaps * gaps).sum() / len(values)) if values[0] != values[-1] else 0.0
    scores = gaps / (sd or np.inf)
    return {"mean": mean, "sd": sd, "skew": (scores * scores * scores).sum() / len(values)}
