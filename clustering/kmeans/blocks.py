"""Weighted points, packed for the assignment kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Held, Ref, Store, discard
from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.frame import Frame
from clustering.kmeans.tiles import distances_to_one, new_tiles, project, squared_distance, to_tiles
from clustering.kmeans.vectors import LANES, lane_sum, largest, load, smallest

MIN_BLOCK_ROWS = 8192
MAX_BLOCK_VALUES = 4_000_000
ONE_BLOCK_ROWS, ONE_BLOCK_VALUES = 32_768, 1_000_000
"""In one block a search runs without merges, which for so few points gains more than a second thread."""

WeightedRows = tuple[np.ndarray, np.ndarray]


class Block(NamedTuple):
    """n points in g groups of neighbours. Lengths are in the frame's coordinates."""

    weights: np.ndarray
    """(n,)"""
    tiles: np.ndarray
    """(g, d, LANES)"""
    exact: np.ndarray
    """(n, d) float64 as given, or no rows where the tiles are lossless."""
    extents: np.ndarray
    """(g,) no row is farther from zero or from the frame's mean. Rounding errors grow with this."""
    sketch: np.ndarray
    """(g, width, LANES), see `tiles.project`; of width 0 where it would be hardly shorter than the rows."""
    boxes: np.ndarray
    """(g, 2, width of the first stage): the lowest and the highest sketch values."""
    representatives: np.ndarray
    """(g, d)"""
    radii: np.ndarray
    """(g,) the ε of Theorem 1: no row is farther from its group's representative."""


@dataclass(frozen=True)
class Points:
    """The distinct rows of a table, or a skeleton of them."""

    blocks: Sequence[Ref[Block]]
    sizes: Sequence[int]
    frame: Frame
    wide: Frame | None = None
    """If the points are rows on their leading axes: the frame of those rows."""

    @property
    def count(self) -> int:
        return sum(self.sizes)

    @property
    def n_features(self) -> int:
        return len(self.frame.origin)

    def opened(self) -> "Points":
        """The same points, opened once for many passes in this process."""
        return replace(self, blocks=[Held(block.get()) for block in self.blocks])


def block_count(rows: int, n_features: int) -> int:
    """Both the number of blocks and their size grow with the rows, so that neither overheads nor tasks get large."""
    if rows <= ONE_BLOCK_ROWS and rows * n_features <= ONE_BLOCK_VALUES:
        return 1
    size = max(LANES, min(max(MIN_BLOCK_ROWS, 40 * sqrt(rows)), MAX_BLOCK_VALUES / n_features))
    return 2 * ceil(rows / size / 2)  # Cores come in even numbers.


def packed_in_order(
    engine: Engine, store: Store, frame: Frame, pieces: Sequence[Ref[WeightedRows]], sizes: Sequence[int]
) -> Points:
    """From pieces of neighbours, which are joined into fewer blocks in `store`, and discarded."""
    ends, d = np.cumsum(sizes), len(frame.origin)
    parts = 1 if ends[-1] * d <= ONE_BLOCK_VALUES else block_count(int(ends[-1]), d)
    borders = np.unique([0, *(ends.searchsorted(np.arange(1, parts + 1) * ends[-1] / parts) + 1)])
    runs = [pieces[start:stop] for start, stop in pairwise(borders)]
    blocks, block_sizes = zip(*engine.map(partial(_pack_run, store, frame), runs), strict=True)
    discard(pieces)
    return Points(blocks, block_sizes, frame)


def _pack_run(store: Store, frame: Frame, run: Sequence[Ref[WeightedRows]]) -> tuple[Ref[Block], int]:
    X, weights = (np.concatenate(column) for column in zip(*(piece.get() for piece in run), strict=True))
    return store.put(pack(X, weights, frame)), len(X)


def pack(X: np.ndarray, weights: np.ndarray, frame: Frame) -> Block:
    """The block may keep X itself."""
    d = X.shape[1]
    tiles = to_tiles(X, np.arange(len(X)), frame)
    exact = np.empty((0, d)) if frame.lossless else X.astype(np.float64, copy=False)
    sketch = project(tiles, frame, len(frame.stage_axes))
    box_width = min(d, frame.stage_axes[0] + 1)
    bounds = _bound_groups(tiles, sketch, box_width)
    sketch = sketch if 2 * box_width <= d else new_tiles(len(tiles), 0)
    return Block(weights, tiles, exact, _extents(tiles, frame.mean), sketch, *bounds)


def pack_plainly(X: np.ndarray, frame: Frame) -> Block:
    """The block of X without what pruning needs."""
    tiles = to_tiles(X, np.arange(len(X)), frame)
    exact = np.empty((0, X.shape[1])) if frame.lossless else np.require(X, np.float64, "W")
    nothing = tiles[:0]
    return Block(
        np.ones(len(X)), tiles, exact, _extents(tiles, frame.mean), nothing, *_bound_groups(nothing, nothing, 0)
    )


@kernel
def _bound_groups(tiles: np.ndarray, sketch: np.ndarray, box_width: int) -> tuple[np.ndarray, ...]:
    groups, d = tiles.shape[:2]
    boxes, representatives = np.empty((groups, 2, box_width), np.float32), np.empty((groups, d), np.float32)
    radii = np.empty(groups)
    for group in range(groups):
        for axis in range(box_width):
            x = load(sketch[group], axis)
            boxes[group, 0, axis], boxes[group, 1, axis] = smallest(x), largest(x)
        for j in range(d):
            representatives[group, j] = lane_sum(load(tiles[group], j)) / LANES
        radii[group] = np.sqrt(largest(distances_to_one(tiles[group], representatives[group])))
    return boxes, representatives, radii


@kernel
def _extents(tiles: np.ndarray, mean: np.ndarray) -> np.ndarray:
    extents, zero = np.empty(len(tiles)), np.zeros(len(mean), np.float32)
    mean_size = np.sqrt(squared_distance(mean, zero))
    for group in range(len(tiles)):
        extents[group] = np.sqrt(largest(distances_to_one(tiles[group], zero))) + mean_size
    return extents


@step
def read_row(block: Block, row: int, out: np.ndarray) -> None:
    """Copy a point's values, as they were given, into a float64 array."""
    if len(block.exact):
        for j in range(len(out)):
            out[j] = block.exact[row, j]
    else:
        tile, lane = block.tiles[row // LANES], row % LANES
        for j in range(len(out)):
            out[j] = tile[j, lane]


@kernel
def read_rows(block: Block, rows: np.ndarray) -> np.ndarray:
    X = np.empty((len(rows), block.tiles.shape[1]))
    for at in range(len(rows)):
        read_row(block, rows[at], X[at])
    return X
