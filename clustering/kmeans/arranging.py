"""From blocks of rows to blocks of distinct, weighted neighbours, and the way back for their labels.

One exchange by locality key puts equal rows, and most near ones, in the same block, wherever they came from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.blas import one_blas_thread
from clustering.engines.store import Held, Ref, Store, discard
from clustering.errors import TooFewRowsError
from clustering.kmeans.blocks import MAX_BLOCK_VALUES, Block, Points, block_count, pack
from clustering.kmeans.compiling import kernel
from clustering.kmeans.frame import Frame, fit_frame
from clustering.kmeans.hashing import Grid, find_equal_rows, fit_grid, hash_rows, locality_keys

SAMPLE_ROWS = 8192
SAMPLE_VALUES = 1_500_000
MIN_SAMPLE_ROWS = 1200
STEP_ROWS = 256
ARRAY_BLOCK_ROWS = 131_072


class Rows(Protocol):
    @property
    def X(self) -> np.ndarray:
        """(m, d) finite, C-ordered float32 or float64."""

    @property
    def sample_weight(self) -> np.ndarray | None:
        """(m,) positive."""


class ArrayRows(NamedTuple):
    X: np.ndarray
    sample_weight: np.ndarray | None


class _Distinct(NamedTuple):
    """The distinct rows of one input block."""

    firsts: np.ndarray
    hashes: np.ndarray
    weights: np.ndarray
    numbers: np.ndarray


class _Source(NamedTuple):
    rows: Ref[Rows]
    distinct: Ref[_Distinct]
    n_rows: int
    n_distinct: int
    n_features: int
    largest: float
    fits_float32: bool


class _Piece(NamedTuple):
    X: np.ndarray
    rows: np.ndarray
    keys: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class _Outbox:
    """`X[rows]` by rising key, cut at `borders`. The rows are copied only to be written to a file."""

    X: np.ndarray
    rows: np.ndarray
    keys: np.ndarray
    weights: np.ndarray
    borders: np.ndarray

    def piece(self, part: int) -> _Piece:
        span = slice(self.borders[part], self.borders[part + 1])
        return _Piece(self.X, self.rows[span], self.keys[span], self.weights[span])

    def __reduce__(self) -> tuple[Any, ...]:
        return _Outbox, (self.X[self.rows], np.arange(len(self.rows)), self.keys, self.weights, self.borders)


class _Arrivals(NamedTuple):
    """For the pieces that made one block, end to end: each row's place in the block."""

    places: np.ndarray
    borders: np.ndarray


@dataclass(frozen=True)
class Arrangement:
    points: Points
    n_rows: int
    has_steps: bool
    """Whether some feature has far fewer values than there are points."""
    departures: Sequence[Ref[np.ndarray]]
    """Per input block, each row's place in its outbox."""
    arrivals: Sequence[Ref[_Arrivals]]

    def row_labels(self, engine: Engine, store: Store, labels: Sequence[Ref[np.ndarray]]) -> list[Ref[np.ndarray]]:
        """Turn labels per block of points into labels per block of input rows, which go to `store`."""
        return engine.map(partial(_fetch_labels, store, self.arrivals, labels), list(enumerate(self.departures)))


def arrange(engine: Engine, blocks: Sequence[Ref[Rows]], parts: int | None = None, is_deep: bool = True) -> Arrangement:
    """Unless `is_deep`, the frame lacks the last stage, which only speeds up Theorem 2."""
    sources = engine.map(partial(_collapse, engine.store), blocks)
    count = sum(source.n_distinct for source in sources)
    if count == 0:
        raise TooFewRowsError("There are no rows to cluster.")
    d = sources[0].n_features
    sample, sample_hashes = _sample(engine, sources, max(MIN_SAMPLE_ROWS, min(SAMPLE_ROWS, SAMPLE_VALUES // d)))
    with one_blas_thread():
        largest = max(source.largest for source in sources)
        frame = fit_frame(sample, largest, all(source.fits_float32 for source in sources), is_deep)
    grid = fit_grid(sample, frame)
    cuts = _cut_keys(sample, sample_hashes, frame, grid, parts or block_count(count, d))
    outboxes, departures = zip(*engine.map(partial(_send, engine.store, frame, grid, cuts), sources), strict=True)
    received = engine.map(partial(_receive, engine.store, frame, outboxes), range(len(cuts) + 1))
    discard([*outboxes, *(source.distinct for source in sources)])
    packed, sizes, arrivals = zip(*received, strict=True)
    n_rows = sum(source.n_rows for source in sources)
    return Arrangement(Points(packed, sizes, frame), n_rows, _has_steps(sample), departures, arrivals)


def array_blocks(X: np.ndarray, sample_weight: np.ndarray | None) -> list[Ref[Rows]]:
    """Views of an array in this process."""
    size = max(1, min(ARRAY_BLOCK_ROWS, MAX_BLOCK_VALUES // X.shape[1]))
    spans = [slice(start, start + size) for start in range(0, len(X), size)]
    return [Held(ArrayRows(X[span], None if sample_weight is None else sample_weight[span])) for span in spans]


def _collapse(store: Store, block: Ref[Rows]) -> _Source:
    rows = block.get()
    X = rows.X
    hashes = hash_rows(X)
    firsts, numbers = find_equal_rows(X, hashes)
    weights = np.bincount(numbers, rows.sample_weight).astype(np.float64)
    distinct = store.put(_Distinct(firsts, hashes[firsts], weights, numbers))
    return _Source(block, distinct, len(X), len(firsts), X.shape[1], *_survey(X, firsts))


@kernel
def _survey(X: np.ndarray, rows: np.ndarray) -> tuple[float, bool]:
    """The size of the largest value, and whether float32 holds every value exactly."""
    largest, fits = np.zeros(X.shape[1], X.dtype), True
    for row in rows:
        for j in range(X.shape[1]):
            largest[j] = max(largest[j], abs(X[row, j]))
            fits &= np.float32(X[row, j]) == X[row, j]
    return float(largest.max()), fits


def _sample(engine: Engine, sources: Sequence[_Source], size: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows and their hashes, taken evenly from each block's distinct rows."""
    stride = -(-sum(source.n_distinct for source in sources) // size)
    starts = np.cumsum([0] + [source.n_distinct for source in sources[:-1]])
    picks = [(source, slice(-start % stride, None, stride)) for source, start in zip(sources, starts, strict=True)]
    rows, hashes = zip(*engine.map(_pick, picks), strict=True)
    return np.concatenate(rows, dtype=np.float64), np.concatenate(hashes)


def _has_steps(sample: np.ndarray) -> bool:
    ranked = np.sort(sample[:: 1 + len(sample) // STEP_ROWS], axis=0)
    return bool(((ranked[1:] == ranked[:-1]).mean(axis=0) > 0.5).any()) if len(ranked) > 1 else False


def _pick(item: tuple[_Source, slice]) -> tuple[np.ndarray, np.ndarray]:
    source, chosen = item
    distinct = source.distinct.get()
    return source.rows.get().X[distinct.firsts[chosen]], distinct.hashes[chosen]


def _cut_keys(sample: np.ndarray, hashes: np.ndarray, frame: Frame, grid: Grid, parts: int) -> np.ndarray:
    """The first key of every part but the first. Each is a row's key above the lowest, so no part is empty."""
    if parts == 1:
        return np.empty(0, np.uint64)
    keys = np.unique(locality_keys(sample, np.arange(len(sample)), hashes, frame, grid))
    positions = np.unique(np.arange(parts) * len(keys) // parts)
    return keys[positions[1:]]


def _send(
    store: Store, frame: Frame, grid: Grid, cuts: np.ndarray, source: _Source
) -> tuple[Ref[_Outbox], Ref[np.ndarray]]:
    X, distinct = source.rows.get().X, source.distinct.get()
    keys = locality_keys(X, distinct.firsts, distinct.hashes, frame, grid)
    order = keys.argsort()
    keys = keys[order]
    borders = np.concatenate([[0], keys.searchsorted(cuts), [len(keys)]])
    outbox = _Outbox(X, distinct.firsts[order], keys, distinct.weights[order], borders)
    return store.put(outbox), store.put(_ranks(order)[distinct.numbers])


def _receive(
    store: Store, frame: Frame, outboxes: Sequence[Ref[_Outbox]], part: int
) -> tuple[Ref[Block], int, Ref[_Arrivals]]:
    pieces = [outbox.get().piece(part) for outbox in outboxes]
    keys, weights = np.concatenate([each.keys for each in pieces]), np.concatenate([each.weights for each in pieces])
    order, borders = keys.argsort(kind="stable"), np.cumsum([0] + [len(piece.keys) for piece in pieces])
    places = _ranks(order)
    X = np.empty((len(keys), len(frame.origin)), np.result_type(*(piece.X for piece in pieces)))
    for piece, start in zip(pieces, borders, strict=False):
        _copy_rows(piece.X, piece.rows, X, places[start:])
    firsts, numbers = find_equal_rows(X, keys[order])
    block = pack(X if len(firsts) == len(X) else X[firsts], np.bincount(numbers, weights[order]), frame)
    return store.put(block), len(firsts), store.put(_Arrivals(numbers[places], borders))


@kernel
def _copy_rows(X: np.ndarray, rows: np.ndarray, target: np.ndarray, places: np.ndarray) -> None:
    for at in range(len(rows)):
        source, copy = X[rows[at]], target[places[at]]
        for j in range(len(source)):
            copy[j] = source[j]


def _ranks(order: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def _fetch_labels(
    store: Store,
    arrivals: Sequence[Ref[_Arrivals]],
    labels: Sequence[Ref[np.ndarray]],
    item: tuple[int, Ref[np.ndarray]],
) -> Ref[np.ndarray]:
    source, departures = item
    pieces = []
    for arrived, block_labels in zip(arrivals, labels, strict=True):
        places, borders = arrived.get()
        pieces.append(block_labels.get().take(places[borders[source] : borders[source + 1]]))
    return store.put(np.concatenate(pieces).take(departures.get()))
