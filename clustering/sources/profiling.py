"""One pass over a table for its column summaries and a sample of its rows."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.blas import one_blas_thread
from clustering.sources.hints import hints_for, missing_codes, near_duplicates
from clustering.sources.summary import ColumnSummary, Level
from clustering.sources.table import Block, Column, Table

MOST_SAMPLE_ROWS = 20_000
FEWEST_SAMPLE_ROWS = 1_000
SAMPLE_CELLS = 2_000_000
SKETCH_SIZE = 2_048
PERCENTS = (1, 5, 25, 50, 75, 95, 99)
BINS = 24
MOST_LEVELS = 20
MEASURE_LEVELS = 3
LONGEST_LEVEL = 200
LARGEST_MAGNITUDE = 1e150


@dataclass(frozen=True)
class _Totals:
    """One column over some blocks. `sketch` has the smallest hashes of its distinct values (Bar-Yossef et al.)."""

    count: int
    minimum: float
    maximum: float
    sketch: np.ndarray


_Scan = tuple[list[_Totals], pa.Table]


def summarise(table: Table, engine: Engine) -> tuple[tuple[ColumnSummary, ...], pa.Table]:
    """Each column's summary, and a uniform sample in row order that does not depend on the block borders."""
    n_rows = table.n_rows
    size = min(n_rows, max(FEWEST_SAMPLE_ROWS, min(MOST_SAMPLE_ROWS, SAMPLE_CELLS // len(table.columns))))
    chosen = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    shares = np.split(chosen, np.searchsorted(chosen, [block.first_row for block in table.blocks[1:]]))
    items = [(block, rows - block.first_row) for block, rows in zip(table.blocks, shares, strict=True)]
    totals, sample = engine.reduce(partial(_scan, [column.name for column in table.columns]), items, _merge)
    sample = sample.combine_chunks()

    summaries = [
        _summary(column, total, sample[column.name].chunk(0).drop_null(), n_rows, size)
        for column, total in zip(table.columns, totals, strict=True)
    ]
    measures = [summary for summary in summaries if summary.sd]
    with one_blas_thread():
        originals = near_duplicates({summary.name: _without_codes(summary, sample) for summary in measures})
    for at, summary in enumerate(summaries):
        summary = summary.model_copy(update={"duplicate_of": originals.get(summary.name)})
        hints = hints_for(summary, sample[summary.name].chunk(0).drop_null())
        summaries[at] = summary.model_copy(update={"hints": hints})
    return tuple(summaries), sample


def _scan(names: list[str], item: tuple[Block, np.ndarray]) -> _Scan:
    block, sampled = item
    rows = block.read(names)
    return [_totals(column.drop_null()) for column in rows.columns], rows.take(sampled)


def _totals(present: pa.ChunkedArray) -> _Totals:
    if pa.types.is_string(present.type) or not len(present):
        texts = present.unique().cast(pa.string()).cast(pa.binary()).to_pylist()
        keys = np.fromiter(map(zlib.crc32, texts), np.uint64, len(texts))
        return _Totals(len(present), np.inf, -np.inf, _sketch(keys))
    # Adding zero turns -0.0 into 0.0. Integers stay as they are, since floats would merge long ids.
    values = present.to_numpy() if pa.types.is_integer(present.type) else _as_numbers(present) + 0.0
    distinct = _sorted_distinct(values)
    return _Totals(len(present), float(distinct[0]), float(distinct[-1]), _sketch(distinct.view(np.uint64)))


def _sorted_distinct(values: np.ndarray) -> np.ndarray:
    """Several times as fast as `np.unique`, which builds a hash table for integers."""
    ordered = np.sort(values)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def _sketch(keys: np.ndarray) -> np.ndarray:
    # SplitMix64's finaliser maps different keys to different hashes.
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return _sorted_distinct(keys ^ (keys >> 31))[:SKETCH_SIZE].copy()


def _merge(left: _Scan, right: _Scan) -> _Scan:
    totals = [
        _Totals(
            first.count + second.count,
            min(first.minimum, second.minimum),
            max(first.maximum, second.maximum),
            _sorted_distinct(np.concatenate([first.sketch, second.sketch]))[:SKETCH_SIZE],
        )
        for first, second in zip(left[0], right[0], strict=True)
    ]
    return totals, pa.concat_tables([left[1], right[1]])


def _as_numbers(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Floats, with dates and times in seconds and NaN for null."""
    if pa.types.is_date(values.type):
        return _as_numbers(values.cast(pa.int32())) * 86_400
    if pa.types.is_temporal(values.type):
        return _as_numbers(values.cast(pa.int64())) / 1e6
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _without_codes(summary: ColumnSummary, sample: pa.Table) -> np.ndarray:
    values = _as_numbers(sample[summary.name])
    return np.where(np.isin(values, summary.missing_codes), np.nan, values)


def _summary(column: Column, totals: _Totals, sample: pa.Array, n_rows: int, sample_rows: int) -> ColumnSummary:
    frequencies = pc.value_counts(sample)
    distinct, exact = len(totals.sketch), True
    if sample_rows == n_rows:
        distinct = len(frequencies)
    elif distinct == SKETCH_SIZE:
        estimate = round((SKETCH_SIZE - 1) * 2.0**64 / float(totals.sketch[-1]))
        distinct, exact = min(totals.count, max(estimate, len(frequencies))), False
    has_levels = column.kind == "text" or distinct <= MOST_LEVELS
    figures: dict[str, object] = {}
    if column.kind != "text" and totals.count:
        figures = {"minimum": totals.minimum, "maximum": totals.maximum}
        if len(sample):
            figures |= _distribution(column, _as_numbers(sample), totals, sample_rows)
    return ColumnSummary.model_validate(
        {
            "name": column.name,
            "kind": column.kind,
            "count": totals.count,
            "missing": n_rows - totals.count,
            "distinct": distinct,
            "distinct_exact": exact,
            "levels": _levels(frequencies, len(sample), MOST_LEVELS if has_levels else MEASURE_LEVELS),
            **figures,
        }
    )


def _levels(frequencies: pa.StructArray, n_present: int, most: int) -> list[Level]:
    counts = frequencies.field("counts").to_numpy()
    commonest = np.argsort(-counts, kind="stable")[:most]
    texts = frequencies.field("values").take(commonest).cast(pa.string()).to_pylist()
    return [
        Level(value=text[:LONGEST_LEVEL], share=count / n_present)
        for text, count in zip(texts, counts[commonest].tolist(), strict=True)
    ]


def _distribution(column: Column, values: np.ndarray, totals: _Totals, sample_rows: int) -> dict[str, object]:
    # Squares of still larger values would overflow.
    values = np.sort(values).clip(-LARGEST_MAGNITUDE, LARGEST_MAGNITUDE)
    low, high = np.clip([totals.minimum, totals.maximum], -LARGEST_MAGNITUDE, LARGEST_MAGNITUDE)
    bins, width = BINS, (high - low) / BINS or 1
    if column.kind in ("integer", "boolean"):
        # Bins that held now two and now three whole numbers would look like a comb.
        width = np.ceil((high - low + 1) / BINS)
        bins = int((high - low) // width) + 1
    positions = ((values - low) / width).astype(int).clip(0, bins - 1)
    figures: dict[str, object] = {"histogram": np.bincount(positions, minlength=bins).tolist()}
    if column.kind in ("integer", "number"):
        codes = missing_codes(*np.unique(values, return_counts=True))
        is_code = np.isin(values, codes)
        values = values[~is_code]
        mean = values.mean()
        sd = values.std() if values[0] != values[-1] else 0.0
        scores = (values - mean) / (sd or np.inf)
        figures |= {"mean": mean, "sd": sd, "skew": (scores * scores * scores).mean()}
        figures |= {"missing_codes": codes, "missing_code_share": is_code.sum() / sample_rows}
    quantiles = np.interp(np.array(PERCENTS) / 100 * (len(values) - 1), np.arange(len(values)), values)
    return figures | {"quantiles": dict(zip(PERCENTS, quantiles.tolist(), strict=True))}
