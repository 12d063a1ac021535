"""One pass over a table for its columns' totals, a sample of its rows and the hash of its content."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.sharing import side_by_side
from clustering.sources.packing import encoded, take, unpacked, whole
from clustering.sources.table import Block, Table

MOST_SAMPLE_ROWS = 20_000
FEWEST_SAMPLE_ROWS = 1_000
SAMPLE_CELLS = 2_000_000
HEAD_ROWS = 100
SKETCH_SIZE = 2_048
CODED_TYPES = (pa.string(), pa.uint8(), pa.int8())
"""Finding their distinct values takes less time than hashing every row."""


@dataclass(frozen=True)
class Totals:
    """One column over some blocks."""

    count: int
    minimum: float
    maximum: float
    """As `stored_numbers` gives them."""
    sketch: np.ndarray
    """The smallest hashes of its distinct values (Bar-Yossef et al.)."""
    checksum: int
    """The sum of each value's hash times that of its row's number, so it adds up over any cut into blocks."""


@dataclass(frozen=True)
class Scan:
    totals: list[Totals]
    sample: pa.Table
    """Uniform, in row order, and the same for any block borders."""
    head: pa.Table


_Found = tuple[list[Totals], pa.Table]


def scan(table: Table, engine: Engine) -> Scan:
    size = min(table.n_rows, max(FEWEST_SAMPLE_ROWS, min(MOST_SAMPLE_ROWS, SAMPLE_CELLS // len(table.columns))))
    sampled = np.random.default_rng(0).choice(table.n_rows, size, replace=False)
    head_only = np.setdiff1d(np.arange(min(HEAD_ROWS, table.n_rows)), sampled[sampled < HEAD_ROWS])
    chosen = np.sort(np.append(sampled, head_only))
    shares = np.split(chosen, np.searchsorted(chosen, [block.first_row for block in table.blocks[1:]]))
    items = [(block, rows - block.first_row) for block, rows in zip(table.blocks, shares, strict=True)]
    totals, rows = engine.reduce(partial(_scan_block, [column.name for column in table.columns]), items, _merge)
    sample = rows.take(np.delete(np.arange(len(chosen)), head_only)) if len(head_only) else rows
    return Scan(totals, sample.combine_chunks(), rows.slice(0, HEAD_ROWS))


def content_hash(table: Table, scanned: Scan) -> str:
    """Of the names, kinds and values alone. Runs' records hold it, so it must never change for the same table."""
    columns = zip(table.columns, scanned.totals, strict=True)
    facts = [table.n_rows, [[column.name, column.kind, totals.checksum] for column, totals in columns]]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def stored_numbers(values: pa.Array) -> np.ndarray:
    """Of a column without nulls or text: floats, or else integers, with dates in days and times in microseconds."""
    if pa.types.is_floating(values.type):
        return np.add(values.to_numpy(), 0.0, dtype=np.float64)  # This turns -0.0 into 0.0.
    if pa.types.is_temporal(values.type):
        values = values.view(pa.int32() if pa.types.is_date(values.type) else pa.int64())
    return values.to_numpy(zero_copy_only=False).astype(np.int64, copy=False)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before. Sorting and this are several times as fast as `np.unique`."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first


def _scan_block(names: list[str], item: tuple[Block, np.ndarray]) -> _Found:
    block, sampled = item
    rows, is_all_sampled = block.read_packed(names), len(sampled) == block.n_rows
    # An odd factor loses no bit of the other.
    row_hashes = _mixed(np.arange(block.first_row, block.first_row + block.n_rows, dtype=np.uint64)) | 1
    totals = side_by_side(partial(_totals, row_hashes), rows.columns, block.n_rows)
    return totals, unpacked(rows if is_all_sampled else take(rows, sampled))


def _totals(row_hashes: np.ndarray, chunks: pa.ChunkedArray) -> Totals:
    column = encoded(chunks) if chunks.type in CODED_TYPES else whole(chunks)
    if column.null_count:
        row_hashes = row_hashes[column.is_valid().to_numpy(zero_copy_only=False)]
        column = column.drop_null()
    if not len(column):
        return Totals(0, np.inf, -np.inf, np.empty(0, np.uint64), 0)
    if not isinstance(column, pa.DictionaryArray):
        hashes, low, high = _hashes_and_range(column)
        return Totals(len(column), low, high, _sketch(hashes), int(hashes @ row_hashes))
    # Each value is hashed once, and stands for the sum of its rows' hashes.
    factors, is_used = np.zeros(len(column.dictionary), np.uint64), np.zeros(len(column.dictionary), bool)
    places = column.indices.to_numpy().astype(np.intp)
    np.add.at(factors, places, row_hashes)
    is_used[places] = True
    hashes, low, high = _hashes_and_range(column.dictionary if is_used.all() else column.dictionary.filter(is_used))
    return Totals(len(column), low, high, _sketch(hashes), int(hashes @ factors[is_used]))


def _hashes_and_range(values: pa.Array) -> tuple[np.ndarray, float, float]:
    if values.type == pa.string():
        codes = np.fromiter(map(zlib.crc32, values.view(pa.binary()).to_pylist()), np.uint64, len(values))
        return _mixed(codes), np.inf, -np.inf
    numbers = stored_numbers(values)
    return _mixed(numbers.view(np.uint64)), float(numbers.min()), float(numbers.max())


def _mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64, which maps different keys to different hashes."""
    keys = keys + 0x9E3779B97F4A7C15
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> shift
        keys *= factor
    keys ^= keys >> 31
    return keys


def _sketch(hashes: np.ndarray) -> np.ndarray:
    """Hashes are uniform, so where most are distinct, the few that are needed lie below a bound."""
    if len(hashes) > 8 * SKETCH_SIZE:
        low = _distinct(hashes.compress(hashes < np.uint64(2**64 // len(hashes) * 4 * SKETCH_SIZE)))
        if len(low) >= SKETCH_SIZE:
            return low[:SKETCH_SIZE].copy()
        hashes = pc.unique(hashes).to_numpy()
    return _distinct(hashes)[:SKETCH_SIZE].copy()


def _distinct(hashes: np.ndarray) -> np.ndarray:
    ordered = np.sort(hashes)
    return ordered.compress(run_starts(ordered))


def _merge(left: _Found, right: _Found) -> _Found:
    totals = [
        Totals(
            first.count + second.count,
            min(first.minimum, second.minimum),
            max(first.maximum, second.maximum),
            _sketch(np.concatenate([first.sketch, second.sketch])),
            (first.checksum + second.checksum) % 2**64,
        )
        for first, second in zip(left[0], right[0], strict=True)
    ]
    return totals, pa.concat_tables([left[1], right[1]])
