"""Float64 totals per cluster, taken about its centre so that large offsets cost no precision.

A row of totals holds the weighted sum of `x - center`, then the columns below. Only rows that changed their cluster
are counted, and a block reports only the clusters that it touched.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from clustering.kmeans.blocks import Block, read_row
from clustering.kmeans.compiling import kernel, reordered_step, step
from clustering.kmeans.vectors import LANES, add, add_product, fill, lane_sum, load, subtract

ERROR, WEIGHT, MEMBERS = -3, -2, -1
EXTRA_COLUMNS = 3
FEWEST_AT_ONCE = 3


class Tally(NamedTuple):
    clusters: np.ndarray
    """Rising cluster numbers."""
    changes: np.ndarray
    """(clusters, d + 3)"""
    moved: int
    """Rows whose label changed."""


@kernel
def tally(block: Block, centers: np.ndarray, old_labels: np.ndarray, labels: np.ndarray, afresh: bool) -> Tally:
    """The change in the totals from `old_labels` to `labels`, or with `afresh` the totals themselves.

    Points with a negative label are left out.
    """
    (k, d), old, new = centers.shape, old_labels.ravel(), labels.ravel()
    rows, slots = np.empty(len(block.weights), np.uint32), np.zeros(k, np.int64)
    count, moved = _list_rows(old, new, afresh, rows)
    for row in rows[:count]:
        slots[new[row]] = 1
        slots[new[row] if afresh else old[row]] = 1
    clusters = number_marked(slots)
    changes, x = np.zeros((len(clusters), d + EXTRA_COLUMNS)), np.empty(max(d, LANES))
    if afresh and count == len(rows) and not len(block.exact):
        count = _count_tiles(block, centers, new, slots, changes, x, rows)
    _count_rows(block, centers, rows[:count], old, new, afresh, slots, changes, x[:d])
    return Tally(clusters, changes, moved)


@step
def _list_rows(old: np.ndarray, new: np.ndarray, afresh: bool, rows: np.ndarray) -> tuple[int, int]:
    """Put the rows to count in `rows`. Return their number, and that of the rows whose label changed."""
    count = moved = 0
    for start in range(0, len(rows), LANES):
        differences = 0
        for row in range(np.uint64(start), np.uint64(start) + np.uint64(LANES)):
            differences |= old[row] ^ new[row]
        for row in range(np.uint64(start), np.uint64(min(start + LANES, len(rows)) if differences or afresh else 0)):
            changed = old[row] != new[row]
            rows[np.uint64(count)] = row
            count += (changed | afresh) & (new[row] >= 0)
            moved += changed
    return count, moved


@step
def _count_tiles(
    block: Block,
    centers: np.ndarray,
    labels: np.ndarray,
    slots: np.ndarray,
    changes: np.ndarray,
    weights: np.ndarray,
    others: np.ndarray,
) -> int:
    """Count at once the rows of a group that share a cluster, as reading one row from a tile is slow.

    Put the rest in `others`, and return their number.
    """
    n_others, n_groups = 0, len(block.weights) // LANES
    for group in range(n_groups):
        start, pending = group * LANES, (1 << LANES) - 1
        while pending:
            label, members, n_members = labels[start + trailing_zeros(pending)], 0, 0
            for lane in range(LANES):
                is_member = labels[np.uint64(start + lane)] == label
                weights[lane] = block.weights[np.uint64(start + lane)] * is_member
                members, n_members = members | int(is_member) << lane, n_members + is_member
            pending &= ~members
            if n_members >= FEWEST_AT_ONCE:
                _count_lanes(block.tiles[group], centers[label], load(weights, 0), n_members, changes[slots[label]])
                continue
            # The group is mixed, as most are among many centres.
            members, pending = members | pending, 0
            while members:
                others[n_others] = start + trailing_zeros(members)
                members, n_others = members & members - 1, n_others + 1
    for row in range(n_groups * LANES, len(block.weights)):
        others[n_others] = row
        n_others += 1
    return n_others


@step
def _count_lanes(tile: np.ndarray, center: np.ndarray, weights: Any, n_members: int, totals: np.ndarray) -> None:
    squared = zero = fill(0.0)
    for j in range(len(center)):
        gap = subtract(add(zero, load(tile, j)), center[j])
        totals[j] += lane_sum(add_product(zero, weights, gap))
        squared = add_product(squared, gap, gap)
    totals[ERROR] += lane_sum(add_product(zero, weights, squared))
    totals[WEIGHT] += lane_sum(weights)
    totals[MEMBERS] += n_members


@kernel
def number_marked(marks: np.ndarray) -> np.ndarray:
    """The places that are not 0, rising. Each of those marks becomes its number among them."""
    marked = np.nonzero(marks)[0]
    for number, place in enumerate(marked):
        marks[place] = number
    return marked


@step
def _count_rows(
    block: Block,
    centers: np.ndarray,
    rows: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    afresh: bool,
    slots: np.ndarray,
    changes: np.ndarray,
    x: np.ndarray,
) -> None:
    for row in rows:
        read_row(block, row, x)
        count_point(x, centers[new[row]], block.weights[row], changes[slots[new[row]]])
        if not afresh:
            count_point(x, centers[old[row]], -block.weights[row], changes[slots[old[row]]])


@reordered_step
def count_point(x: np.ndarray, center: np.ndarray, weight: float, totals: np.ndarray) -> None:
    squared = 0.0
    for j in range(len(x)):
        gap = x[j] - center[j]
        totals[j] += weight * gap
        squared += gap * gap
    totals[ERROR] += weight * squared
    totals[WEIGHT] += weight
    totals[MEMBERS] += 1 if weight > 0 else -1


@reordered_step
def squared_gap(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for j in range(len(x)):
        gap = x[j] - y[j]
        total += gap * gap
    return total


@kernel
def merge_tallies(left: Tally, right: Tally) -> Tally:
    clusters = np.empty(len(left.clusters) + len(right.clusters), np.int64)
    changes = np.empty((len(clusters), left.changes.shape[1]))
    count = i = j = 0
    while i < len(left.clusters) or j < len(right.clusters):
        from_left = j == len(right.clusters) or (i < len(left.clusters) and left.clusters[i] <= right.clusters[j])
        from_right = i == len(left.clusters) or (j < len(right.clusters) and right.clusters[j] <= left.clusters[i])
        clusters[count] = left.clusters[i] if from_left else right.clusters[j]
        for column in range(changes.shape[1]):
            changes[count, column] = (left.changes[i, column] if from_left else 0.0) + (
                right.changes[j, column] if from_right else 0.0
            )
        count, i, j = count + 1, i + from_left, j + from_right
    return Tally(clusters[:count], changes[:count], left.moved + right.moved)


@kernel
def row_errors(block: Block, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each point's weight times its squared distance from its centre, or 0 where its label is negative."""
    errors, x, flat = np.zeros(len(block.weights)), np.empty(centers.shape[1]), labels.ravel()
    for row in range(len(errors)):
        if flat[row] >= 0:
            read_row(block, row, x)
            errors[row] = block.weights[row] * squared_gap(x, centers[flat[row]])
    return errors
