"""The assignment kernel. Its labels equal those of a float64 search of all centres, with ties to the lower index."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from clustering.kmeans.blocks import Block, read_row
from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.pruning import (
    CenterTable,
    Rounding,
    close_set,
    keep_within,
    near_box,
    pad,
    rounding_for,
    winning_limit,
)
from clustering.kmeans.tiles import AT_ONCE, distances_to_four, squared_distance
from clustering.kmeans.vectors import (
    LANES,
    add_product,
    fill,
    lanes_at_most,
    largest,
    maximum,
    minimum,
    root,
    smallest,
    store,
    subtract,
    where_less,
)

UNKNOWN = -1
IDLE_GROUPS = 7
"""How many groups a test sits out after one for which it did not pay."""
WHOLE_GROUP = -1
"""The test of a whole group, among the stages that may sit out."""
FEW_CENTERS = 16


class Memo(NamedTuple):
    """What one pass over a block leaves for the next. Only `labels` can affect a result."""

    labels: np.ndarray
    """(g, LANES) int32"""
    leads: np.ndarray
    """(g,) every row of the group is at least this much nearer to its centre than to any other."""
    reaches: np.ndarray
    """(g,) no row of the group can be won from beyond this squared distance."""


class _Scratch(NamedTuple):
    own: np.ndarray
    ids: np.ndarray
    seen: np.ndarray
    gaps: np.ndarray
    winners: np.ndarray
    row: np.ndarray
    idle: np.ndarray


def blank_memo(block: Block) -> Memo:
    groups = len(block.tiles)
    return Memo(np.full((groups, LANES), UNKNOWN, np.int32), np.zeros(groups), np.full(groups, np.inf))


def nearest_labels(block: Block, table: CenterTable) -> np.ndarray:
    """(n,) for a single pass."""
    return assign(block, table, blank_memo(block))[0].labels.ravel()[: len(block.weights)]


@kernel
def assign(block: Block, table: CenterTable, before: Memo) -> tuple[Memo, int]:
    """Find every row's nearest centre. Also return how many row-to-centre distances were computed in full."""
    k, d = table.exact.shape
    memo = Memo(before.labels.copy(), before.leads.copy(), before.reaches.copy())
    scratch = _Scratch(
        np.empty(LANES + AT_ONCE, np.uint32),
        np.empty(k + AT_ONCE, np.uint32),
        np.full(k, UNKNOWN, np.int32),
        np.empty(k + LANES, np.float32),
        np.empty(LANES, np.float32),
        np.empty(d),
        np.zeros(len(table.stage_starts), np.int64),
    )
    return memo, _assign_groups(block, table, memo, scratch)


@step
def _assign_groups(block: Block, table: CenterTable, memo: Memo, scratch: _Scratch) -> int:
    computed = misses = 0
    for group in range(len(block.tiles)):
        # Theorem 1 with the centres moving instead of the row: a lead that outlasts the moves keeps every label.
        memo.leads[group] -= table.drift
        if table.pruning.theorem1 and memo.leads[group] > 0:
            continue
        memo.leads[group] = 0
        rounding = rounding_for(len(scratch.row), block.extents[group])
        scratch.idle[WHOLE_GROUP] -= 1
        if table.pruning.theorem2 and scratch.idle[WHOLE_GROUP] < 0:
            compared = _search_nearby(block, group, table, rounding, memo, scratch)
            misses = misses + 1 if compared > 0.9 * len(table.exact) else 0
            scratch.idle[WHOLE_GROUP] = min(misses - 1, 4 * IDLE_GROUPS)
        else:
            compared = _search_close_set(block, group, table, rounding, memo, scratch)
        computed += compared * min(LANES, len(block.weights) - group * LANES)
    return computed


@step
def _search_close_set(
    block: Block, group: int, table: CenterTable, rounding: Rounding, memo: Memo, scratch: _Scratch
) -> int:
    count = k = len(table.exact)
    memo.reaches[group] = np.inf
    if table.pruning.theorem1 and scratch.idle[WHOLE_GROUP] < 0:
        representative, radius = block.representatives[group], block.radii[group]
        count, lead = close_set(table, representative, radius, rounding, scratch.gaps, scratch.ids)
        if count == 1:
            for lane in range(LANES):
                memo.labels[group, lane] = scratch.ids[0]
            memo.leads[group] = lead
            return 0
        if count > 2 and k <= FEW_CENTERS:
            scratch.idle[WHOLE_GROUP] = IDLE_GROUPS
    # Among few centres, comparing all costs little more and measures the lead.
    if count == k or k <= FEW_CENTERS:
        count = k
        for center in range(k):
            scratch.ids[center] = center
    ranking = _rank(block.tiles[group], table, scratch.ids, count, _no_ranking())
    limit = _settle(block, group, table, rounding, ranking, memo, scratch, count, 0)
    if count == k:
        second = add_product(fill(np.float32(0)), root(minimum(ranking[1], 1e36)), 1 - rounding.relative)
        memo.leads[group] = smallest(subtract(second, root(limit)))
    return count


@step
def _search_nearby(
    block: Block, group: int, table: CenterTable, rounding: Rounding, memo: Memo, scratch: _Scratch
) -> int:
    ids, box, tile = scratch.ids, block.boxes[group], block.tiles[group]
    n_own, at_rest = _own_centers(group, table, memo, scratch)
    # Rows whose centres stayed put can only be won by centres that moved.
    at_rest &= table.pruning.theorem1
    if at_rest and near_box(table, box, memo.reaches[group], True, scratch.seen, group, ids) == 0:
        return 0
    ranking = _rank(tile, table, scratch.own, n_own, _no_ranking())
    limit = winning_limit(ranking[0], rounding)
    count = near_box(table, box, largest(limit), at_rest, scratch.seen, group, ids)
    for stage in range(len(table.stage_starts) - 1 if block.sketch.shape[1] else 0):
        scratch.idle[stage] -= 1
        if scratch.idle[stage] < 0 and count > AT_ONCE:
            start, stop = table.stage_starts[stage], table.stage_starts[stage + 1]
            kept = keep_within(block.sketch[group], table.sketch, start, stop, limit, ids, count)
            if (count - kept) * len(tile) < count * (stop - start) // 2:
                scratch.idle[stage] = IDLE_GROUPS
            count = kept
    ranking = _rank(tile, table, ids, count, ranking)
    memo.reaches[group] = largest(_settle(block, group, table, rounding, ranking, memo, scratch, count, n_own))
    return n_own + count


@step
def _own_centers(group: int, table: CenterTable, memo: Memo, scratch: _Scratch) -> tuple[int, bool]:
    """Put the centres that the rows last had in `scratch.own`: they give the first upper bounds.

    Return their count and whether every row has one that has not moved.
    """
    k = len(table.exact)
    at_rest = memo.labels[group, 0] != UNKNOWN
    # On a first pass, the group before is the best guess.
    labels = memo.labels[group if at_rest else max(group - 1, 0)]
    count = 0
    for label in labels:
        center = np.uint32(label if 0 <= label < k else 0)
        at_rest &= (center == label) & (not table.moved[center])
        scratch.own[np.uint64(count)] = center
        count += scratch.seen[center] != group
        scratch.seen[center] = group
    return count, at_rest


@step
def _no_ranking() -> Any:
    return fill(np.float32(np.inf)), fill(np.float32(np.inf)), fill(np.float32(0))


@step
def _rank(tile: np.ndarray, table: CenterTable, ids: np.ndarray, count: int, ranking: Any) -> Any:
    """Bring more centres into each row's (least squared distance, second least, nearest centre)."""
    best, second, winner = ranking
    pad(ids, count, len(table.exact))
    for at in range(0, count, AT_ONCE):
        distances = distances_to_four(tile, table.rows, ids, at, 0, len(tile))
        for offset in range(AT_ONCE):
            distance = distances[offset]
            winner = where_less(distance, best, ids[np.uint64(at + offset)], winner)
            second = minimum(second, maximum(distance, best))
            best = minimum(distance, best)
    return best, second, winner


@step
def _settle(
    block: Block,
    group: int,
    table: CenterTable,
    rounding: Rounding,
    ranking: Any,
    memo: Memo,
    scratch: _Scratch,
    count: int,
    n_own: int,
) -> Any:
    """Write the labels, deciding in float64 where float32 shows no clear winner. Return the winning limits."""
    best, second, winner = ranking
    limit = winning_limit(best, rounding)
    store(scratch.winners, 0, winner)
    for lane in range(LANES):
        memo.labels[group, lane] = scratch.winners[lane]
    close_calls = lanes_at_most(second, limit)
    if close_calls:
        for at in range(n_own):
            scratch.ids[count + at] = scratch.own[at]
        tile, close_limit = block.tiles[group], where_less(limit, second, -1.0, limit)
        count = keep_within(tile, table.rows, 0, len(tile), close_limit, scratch.ids, count + n_own)
    while close_calls:
        lane = trailing_zeros(close_calls)
        read_row(block, min(group * LANES + lane, len(block.weights) - 1), scratch.row)
        memo.labels[group, lane] = _nearest_exactly(scratch.row, table.exact, scratch.ids[:count])
        close_calls &= close_calls - 1
    return limit


@step
def _nearest_exactly(row: np.ndarray, centers: np.ndarray, ids: np.ndarray) -> int:
    least, nearest = np.inf, len(centers)
    for center in ids:
        distance = squared_distance(row, centers[center])
        if distance < least or (distance == least and center < nearest):
            least, nearest = distance, int(center)
    return nearest
