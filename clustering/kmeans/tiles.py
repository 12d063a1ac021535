"""Rows in groups of 32, one row per vector lane, and the distance loop over them."""

from typing import Any

import numpy as np

from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.frame import Frame
from clustering.kmeans.vectors import (
    HAS_WIDE_REGISTERS,
    LANES,
    add,
    add_product,
    fill,
    interleave,
    load,
    maximum,
    minimum,
    root,
    store,
    subtract,
)

FAR = 1e30
"""A finite float32 whose square is infinite."""
AT_ONCE = 4
CACHE_LINE = 64
ROUGH_FROM_PRODUCTS = 4e10


@kernel
def new_tiles(groups: int, width: int) -> np.ndarray:
    """An empty (groups, width, LANES) float32 array whose vectors do not straddle cache lines."""
    size = groups * width * LANES
    space = np.empty(size + CACHE_LINE, np.float32)
    start = (CACHE_LINE - np.int64(space.ctypes.data) % CACHE_LINE) // 4
    return space[start : start + size].reshape((groups, width, LANES))


@kernel
def to_tiles(X: np.ndarray, rows: np.ndarray, frame: Frame) -> np.ndarray:
    """`X[rows]` as (groups, d, LANES) in the frame's coordinates. The last row repeats to fill its group."""
    d = X.shape[1]
    tiles, squares = new_tiles((len(rows) + LANES - 1) // LANES, d), new_tiles(2, LANES if d >= LANES else 0)
    turned = np.empty((d if d < LANES else 0, LANES), X.dtype)
    for group in range(len(tiles)):
        if d < LANES:
            _fill_by_values(tiles[group], X, rows[group * LANES :], frame, turned)
        else:
            _fill_by_squares(tiles[group], X, rows[group * LANES :], frame, squares)
    return tiles


@step
def _in_frame(x: Any, origin: Any, scale: float) -> Any:
    moved = subtract(add(fill(0.0), x), origin)
    return minimum(maximum(add_product(fill(0.0), moved, scale), -FAR), FAR)


@step
def _fill_by_values(tile: np.ndarray, X: np.ndarray, rows: np.ndarray, frame: Frame, turned: np.ndarray) -> None:
    for lane in range(LANES):
        row = np.uint64(rows[min(lane, len(rows) - 1)])
        for j in range(len(tile)):
            turned[j, lane] = X[row, j]
    for j in range(len(tile)):
        store(tile, j, _in_frame(load(turned, j), frame.origin[j], frame.scale))


@step
def _fill_by_squares(tile: np.ndarray, X: np.ndarray, rows: np.ndarray, frame: Frame, squares: np.ndarray) -> None:
    for wanted in range(0, len(tile), LANES):
        start = min(wanted, len(tile) - LANES)  # The last square overlaps the one before.
        origin = load(frame.origin[start:], 0)
        for lane in range(LANES):
            row = X[rows[min(lane, len(rows) - 1)]]
            store(squares[0], lane, _in_frame(load(row[start:], 0), origin, frame.scale))
        _transpose(squares, tile[start:])


@step
def _transpose(squares: np.ndarray, target: np.ndarray) -> None:
    """Five perfect shuffles of the first square's halves turn it over its diagonal."""
    for turn in range(5):
        source, result = squares[turn % 2], squares[1 - turn % 2] if turn < 4 else target
        for at in range(LANES // 2):
            first, second = interleave(load(source, at), load(source, at + LANES // 2))
            store(result, 2 * at, first)
            store(result, 2 * at + 1, second)


@step
def squared_distance(x: np.ndarray, y: np.ndarray) -> float:
    """The float64 distance that defines the nearest centre."""
    total = 0.0
    for j in range(len(x)):
        gap = x[j] - y[j]
        total += gap * gap
    return total


@step
def add_squared_gap(total: Any, x: Any, y: Any) -> Any:
    gap = subtract(x, y)
    return add_product(total, gap, gap)


@step
def distances_to_four(tile: np.ndarray, points: np.ndarray, ids: np.ndarray, at: int, start: int, stop: int) -> Any:
    """Squared distances on coordinates `start:stop` from a tile's rows to `points[ids[at:at + 4]]`.

    Four independent sums keep the multiply-add units full. With narrower registers two do, and four would spill.
    """
    p, q, r, s = points[ids[at]], points[ids[at + 1]], points[ids[at + 2]], points[ids[at + 3]]
    to_p = to_q = to_r = to_s = fill(np.float32(0))
    # Unsigned indices spare Numba's check for negative ones.
    coordinates = range(np.uint64(start), np.uint64(stop))
    for j in coordinates:
        to_p, to_q = _add_two(to_p, to_q, load(tile, j), p[j], q[j])
        if HAS_WIDE_REGISTERS:
            to_r, to_s = _add_two(to_r, to_s, load(tile, j), r[j], s[j])
    if not HAS_WIDE_REGISTERS:
        for j in coordinates:
            to_r, to_s = _add_two(to_r, to_s, load(tile, j), r[j], s[j])
    return to_p, to_q, to_r, to_s


@step
def _add_two(to_p: Any, to_q: Any, x: Any, p: float, q: float) -> Any:
    return add_squared_gap(to_p, x, p), add_squared_gap(to_q, x, q)


@step
def distances_to_one(tile: np.ndarray, point: np.ndarray) -> Any:
    total = fill(np.float32(0))
    for j in range(len(point)):
        total = add_squared_gap(total, load(tile, j), point[j])
    return total


@kernel
def project(tiles: np.ndarray, frame: Frame, stages: int) -> np.ndarray:
    """The sketch of each row: for each stage, its place on the leading axes, then its distance from their span.

    Theorem 2 holds for any direction. The gaps along orthonormal ones add in squares, and so does the gap between
    the two distances from their span: within a stage, sketches are never farther apart than their rows.
    """
    counts, d = frame.stage_axes[:stages], tiles.shape[1]
    sketch = new_tiles(len(tiles), counts.sum() + stages)
    centered, along = np.empty((d, LANES)), np.empty((counts[-1] + AT_ONCE, LANES))
    for group in range(len(tiles)):
        rest = fill(0.0)
        for j in range(d):
            x = subtract(add_product(fill(0.0), load(tiles[group], j), 1.0), frame.mean[j])
            store(centered, j, x)
            rest = add_product(rest, x, x)
        for first in range(0, counts[-1], AT_ONCE):
            _project_on_four(centered, frame.axes, first, along)
        row = 0
        for count in counts:
            covered = fill(0.0)
            for axis in range(count):
                x = load(along, axis)
                store(sketch[group], row + axis, x)
                covered = add_product(covered, x, x)
            store(sketch[group], row + count, root(maximum(subtract(rest, covered), 0.0)))
            row += count + 1
    return sketch


def rough_tiles(tiles: np.ndarray, frame: Frame, comparisons: int) -> np.ndarray:
    """For a heuristic that compares each row with many others: the longest sketch if wide rows would take too long."""
    if len(frame.stage_axes) == 1 or tiles.size * comparisons < ROUGH_FROM_PRODUCTS:
        return tiles
    return project(tiles, frame._replace(stage_axes=frame.stage_axes[-1:]), 1)


@step
def _project_on_four(centered: np.ndarray, axes: np.ndarray, first: int, along: np.ndarray) -> None:
    last = len(axes) - 1
    p, q, r, s = axes[first], axes[min(first + 1, last)], axes[min(first + 2, last)], axes[min(first + 3, last)]
    on_p = on_q = on_r = on_s = fill(0.0)
    for j in range(len(centered)):
        x = load(centered, j)
        on_p, on_q = add_product(on_p, x, p[j]), add_product(on_q, x, q[j])
        on_r, on_s = add_product(on_r, x, r[j]), add_product(on_s, x, s[j])
    store(along, first, on_p)
    store(along, first + 1, on_q)
    store(along, first + 2, on_r)
    store(along, first + 3, on_s)
