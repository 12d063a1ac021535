"""Hashes that bring rows together: equal rows exactly, and near rows along a Z curve through their LSH buckets."""

from typing import NamedTuple

import numpy as np

from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.frame import Frame
from clustering.kmeans.tiles import project, to_tiles
from clustering.kmeans.vectors import LANES

BUCKET_BITS = 48
TIE_BITS = 16
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
OUTLYING_SHARE = 0.002


@step
def scramble(bits: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def hash_rows(X: np.ndarray) -> np.ndarray:
    """One hash per row, equal for equal values whatever their type or the sign of their zeros."""
    factors = np.empty(X.shape[1], np.uint64)
    for j in range(len(factors)):
        factors[j] = scramble(np.uint64(j + 1) * GOLDEN) | np.uint64(1)
    hashes = np.empty(len(X), np.uint64)
    for row in range(len(X)):
        total = np.uint64(0)
        for j in range(len(factors)):
            bits = np.float64(np.float64(X[row, j]) + 0.0).view(np.uint64)
            total += (bits ^ (bits >> np.uint64(32))) * factors[j]
        hashes[row] = scramble(total)
    return hashes


@kernel
def find_equal_rows(X: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first occurs, and each row's number among them. Equal rows have equal `hashes`."""
    size = 16
    while size < 2 * len(X):
        size *= 2
    table = np.full(size, -1, np.int32)
    firsts, numbers, count = np.empty(len(X), np.int64), np.empty(len(X), np.int32), 0
    for row in range(len(X)):
        slot = np.int64(scramble(hashes[row]) >> np.uint64(1)) & (size - 1)
        while table[slot] >= 0 and not _equal(X, hashes, firsts[table[slot]], row):
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], firsts[count] = count, row
            count += 1
        numbers[row] = table[slot]
    return firsts[:count].copy(), numbers


@step
def _equal(X: np.ndarray, hashes: np.ndarray, one: int, other: int) -> bool:
    if hashes[one] != hashes[other]:
        return False
    same = True
    for j in range(X.shape[1]):
        same &= X[one, j] == X[other, j]
    return same


class Grid(NamedTuple):
    """One hash `floor((a·v + b) / r)` per coordinate of the sketch (LSH paper, equation 2)."""

    lows: np.ndarray
    """-b"""
    widths: np.ndarray
    """r"""
    last_buckets: np.ndarray
    spread: np.ndarray
    """(coordinates, bytes, 256): where each byte of a bucket number goes in the key."""


def fit_grid(sample: np.ndarray, frame: Frame) -> Grid:
    """Cover all but the outlying rows of a sample with buckets of about equal width on every axis."""
    sketch = project(to_tiles(sample, np.arange(len(sample)), frame), frame, 1)
    values = np.sort(sketch.transpose(1, 0, 2).reshape(sketch.shape[1], -1)[: sample.shape[1]]).astype(np.float64)
    outlying = int(OUTLYING_SHARE * len(sample))
    lows = values[:, outlying].copy()
    return Grid(lows, *_deal_bits(np.maximum(values[:, -1 - outlying] - lows, 1e-20)))


@kernel
def _deal_bits(widths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each bit of the key, from the highest, to the axis whose buckets are widest, halving them."""
    owners = np.empty(BUCKET_BITS, np.int64)
    for bit in range(BUCKET_BITS - 1, -1, -1):
        owners[bit] = widths.argmax()
        widths[owners[bit]] /= 2
    dealt = np.zeros(len(widths), np.int64)
    spread = np.zeros((len(widths), BUCKET_BITS // 8, 256), np.uint64)
    for bit in range(BUCKET_BITS):
        axis = owners[bit]
        byte, value = spread[axis, dealt[axis] // 8], 1 << dealt[axis] % 8
        for lower in range(value):
            byte[value + lower] = byte[lower] | np.uint64(1) << np.uint64(bit + TIE_BITS)
        dealt[axis] += 1
    return widths, (1 << dealt) - 1, spread


def locality_keys(X: np.ndarray, rows: np.ndarray, hashes: np.ndarray, frame: Frame, grid: Grid) -> np.ndarray:
    """A key for each of `X[rows]`. Its lowest bits come from the row's hash, so that a crowded bucket can be cut."""
    return _interleave(project(to_tiles(X, rows, frame), frame, 1), hashes, grid)


@kernel
def _interleave(sketch: np.ndarray, hashes: np.ndarray, grid: Grid) -> np.ndarray:
    keys = hashes >> np.uint64(64 - TIE_BITS)
    for axis in range(len(grid.lows)):
        low, per_width, last, spread = (
            grid.lows[axis],
            1 / grid.widths[axis],
            grid.last_buckets[axis],
            grid.spread[axis],
        )
        for row in range(len(keys)):
            bucket = np.int64(min(max((sketch[row // LANES, axis, row % LANES] - low) * per_width, 0.0), last))
            byte = 0
            while last >> 8 * byte:
                keys[row] |= spread[byte, bucket >> 8 * byte & 255]
                byte += 1
    return keys
