"""Which centres a group of rows need not be compared with (LSH paper, section 4.4).

Every test here may keep a centre that cannot win, but never drops one that can: see `Rounding`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.frame import Frame
from clustering.kmeans.tiles import (
    AT_ONCE,
    FAR,
    add_squared_gap,
    distances_to_four,
    distances_to_one,
    new_tiles,
    project,
    squared_distance,
    to_tiles,
)
from clustering.kmeans.vectors import LANES, add_product, fill, lanes_at_most, load, maximum, minimum, root, store


class Pruning(NamedTuple):
    theorem1: bool
    theorem2: bool


UNPRUNED = Pruning(False, False)


class Rounding(NamedTuple):
    """Bounds twice the error of a float32 distance D, on rows or on sketches, by `relative * D + absolute`."""

    relative: float
    absolute: float


class CenterTable(NamedTuple):
    """The centres, laid out for one pass. Row k of `rows` and `sketch` is a far-away filler."""

    exact: np.ndarray
    """(k, d) float64"""
    rows: np.ndarray
    """(k + 1, d) float32, in the frame's coordinates."""
    tiles: np.ndarray
    """The same by groups, for Theorem 1 on its own."""
    sketch: np.ndarray
    stage_starts: np.ndarray
    by_hash: np.ndarray
    """The centres' numbers by rising place on the first axis."""
    hashes: np.ndarray
    """Those places."""
    box_tiles: np.ndarray
    """The first stage of the sketches, in the order of `by_hash`."""
    moved: np.ndarray
    """(k,) whether the centre is new or has moved since the last pass."""
    drift: float
    """How much those moves can have narrowed any row's lead of its nearest centre over the next."""
    pruning: Pruning


@kernel
def lay_out(centers: np.ndarray, previous: np.ndarray, frame: Frame, pruning: Pruning) -> CenterTable:
    k = len(centers)
    tiles = to_tiles(centers, np.arange(k), frame)
    sketch = _to_rows(project(tiles, frame, len(frame.stage_axes)) if pruning.theorem2 else new_tiles(len(tiles), 1), k)
    stage_starts = np.zeros(len(frame.stage_axes) + 1, np.int64)
    for stage, count in enumerate(frame.stage_axes):
        stage_starts[stage + 1] = stage_starts[stage] + count + 1
    hashes = sketch[: k if pruning.theorem2 else 0, 0].copy()
    by_hash = np.argsort(hashes)
    box_tiles = new_tiles((len(by_hash) + LANES - 1) // LANES, stage_starts[1])
    box_tiles.fill(FAR)
    for at, center in enumerate(by_hash):
        hashes[at] = sketch[center, 0]
        for axis in range(stage_starts[1]):
            box_tiles[at // LANES, axis, at % LANES] = sketch[center, axis]
    moved = np.ones(k, np.bool_)
    drift = _measure_moves(centers, previous, moved) * frame.scale
    rows = _to_rows(tiles, k)
    tiles = new_tiles(0, 0) if pruning.theorem2 else tiles
    return CenterTable(centers, rows, tiles, sketch, stage_starts, by_hash, hashes, box_tiles, moved, drift, pruning)


@kernel
def _to_rows(tiles: np.ndarray, count: int) -> np.ndarray:
    rows = np.empty((count + 1, tiles.shape[1]), np.float32)
    rows[count].fill(FAR)
    for row in range(count):
        for j in range(tiles.shape[1]):
            rows[row, j] = tiles[row // LANES, j, row % LANES]
    return rows


@step
def _measure_moves(centers: np.ndarray, previous: np.ndarray, moved: np.ndarray) -> float:
    """Fill in `moved` and return the sum of the two longest moves."""
    longest = second = 0.0
    for center in range(min(len(centers), len(previous))):
        moved[center] = False
        for j in range(centers.shape[1]):
            moved[center] |= centers[center, j] != previous[center, j]
        if moved[center]:
            move = np.sqrt(squared_distance(centers[center], previous[center]))
            longest, second = max(longest, move), max(second, min(longest, move))
    return (longest + second) * (1 + 1e-9) if len(centers) == len(previous) else np.inf


@step
def rounding_for(d: int, extent: float) -> Rounding:
    """A sum of d squares errs with its length. Coordinates err with their size, which for a centre is at most
    extent + D: by float32 rounding, and by the square root of the float64 error in a sketch's last coordinate.
    """
    unit = 2.0**-24
    of_size = 8 * unit + 4 * np.sqrt((d + 100) * 2.0**-52)
    underflow = 1e-18 * np.sqrt(d)
    return Rounding(2 * ((d + 8) * unit + of_size), 2 * (of_size * extent + underflow))


@step
def winning_limit(squared: Any, rounding: Rounding) -> Any:
    """Per row, the largest computed squared distance of a centre that may be as near as the one at `squared`."""
    limit = add_product(fill(np.float32(rounding.absolute)), root(squared), 1 + rounding.relative)
    return add_product(fill(np.float32(0)), limit, limit)


@step
def close_set(
    table: CenterTable, representative: np.ndarray, radius: float, rounding: Rounding, gaps: np.ndarray, ids: np.ndarray
) -> tuple[int, float]:
    """Theorem 1: only centres within 2ε of the representative's nearest can win a row of its group.

    Put them in `ids`. Return their count and the least lead of the nearest over all others in any row.
    """
    k = len(table.exact)
    for tile in range(len(table.tiles)):
        store(gaps, tile, root(distances_to_one(table.tiles[tile], representative)))
    nearest = np.inf
    for center in range(k):
        nearest = min(nearest, gaps[center])
    # Beyond this, a centre's distance may have overflowed.
    limit = (nearest + 2 * radius) * (1 + 2 * rounding.relative) + 2 * rounding.absolute
    count, next_nearest = 0, 1e18
    for center in range(k):
        close = min(gaps[center], 1e18) <= limit
        ids[count] = center
        count += close
        next_nearest = next_nearest if close else min(next_nearest, gaps[center])
    return count, next_nearest * (1 - rounding.relative) - limit


@step
def near_box(
    table: CenterTable, box: np.ndarray, reach: float, only_moved: bool, seen: np.ndarray, group: int, ids: np.ndarray
) -> int:
    """Theorem 2 for a whole group: put in `ids` the unseen centres within squared distance `reach` of its box."""
    # As in the paper, a binary search on one hash finds the buckets worth looking at.
    radius = np.sqrt(reach) * (1 + 1e-6)
    start, stop = _count_below(table.hashes, box[0, 0] - radius), _count_below(table.hashes, box[1, 0] + radius)
    count = 0
    for tile in range(start // LANES, min(stop // LANES + 1, len(table.box_tiles))):
        gaps = fill(np.float32(0))
        for axis in range(box.shape[1]):
            x = load(table.box_tiles[tile], axis)
            gaps = add_squared_gap(gaps, x, minimum(maximum(x, box[0, axis]), box[1, axis]))
        lanes = lanes_at_most(gaps, reach) & (1 << min(LANES, len(table.by_hash) - tile * LANES)) - 1
        while lanes:
            center = np.uint32(table.by_hash[np.uint64(tile * LANES + trailing_zeros(lanes))])
            ids[np.uint64(count)] = center
            count += (seen[center] != group) & (table.moved[center] | (not only_moved))
            lanes &= lanes - 1
    return count


@step
def _count_below(rising: np.ndarray, value: float) -> int:
    low, size = 0, len(rising)
    while size > 1:
        half = size // 2
        low += half * (rising[np.uint64(low + half - 1)] < value)
        size -= half
    return low + (rising[low] < value)


@step
def pad(ids: np.ndarray, count: int, filler: int) -> None:
    for extra in range(AT_ONCE - 1):
        ids[count + extra] = filler


@step
def keep_within(
    tile: np.ndarray, points: np.ndarray, start: int, stop: int, limit: Any, ids: np.ndarray, count: int
) -> int:
    """Theorem 2 row by row: keep in `ids` the centres within `limit` of some row on coordinates `start:stop`."""
    pad(ids, count, len(points) - 1)
    kept = 0
    for at in range(0, count, AT_ONCE):
        distances = distances_to_four(tile, points, ids, at, start, stop)
        for offset in range(AT_ONCE):
            ids[np.uint64(kept)] = ids[np.uint64(at + offset)]
            kept += (lanes_at_most(distances[offset], limit) != 0) & (at + offset < count)
    return kept
