"""Which clusters to split, found by trying: a few steps of 2-means inside many clusters at once.

A cluster's error alone misleads in many dimensions, where it mostly counts the members.
"""

from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.kmeans.blocks import Block, Points, read_row
from clustering.kmeans.compiling import kernel
from clustering.kmeans.lloyd import Descent, Visit, open_visit
from clustering.kmeans.tallies import EXTRA_COLUMNS, WEIGHT, Tally, merge_tallies, row_errors, squared_gap, tally

MIN_TRIED, TRIED_PER_SPLIT = 64, 3
STEPS = 2
NUDGE = 0.1


def split(engine: Engine, points: Points, descent: Descent, count: int, rng: np.random.Generator) -> np.ndarray:
    """The means, with the `count` clusters that gain most replaced by one half and followed by the other."""
    means, visits = descent.means, list(zip(points.blocks, descent.memos, strict=True))
    tried = np.argsort(-descent.errors)[: max(MIN_TRIED, TRIED_PER_SPLIT * count)]
    slots = np.full(len(means), -1, np.int32)
    slots[tried] = np.arange(len(tried))
    middles, weights, d = means[tried], descent.weights[tried], means.shape[1]
    # Weighted by their errors, a cluster's points lean towards a far group among them, if there is one.
    lean, _ = _offsets(engine.reduce(partial(_tally_errors, slots, middles), visits, merge_tallies), len(tried))
    spread = np.sqrt(np.maximum(descent.errors[tried], 0) / weights / d)
    lean += NUDGE * spread[:, None] * rng.standard_normal(lean.shape)
    halves = np.stack([middles - lean, middles + lean], axis=1).reshape(-1, d)
    for _ in range(STEPS):
        totals = engine.reduce(partial(_tally_halves, slots, halves), visits, merge_tallies)
        offsets, half_weights = _offsets(totals, len(halves))
        halves += offsets
    first, second = halves[0::2], halves[1::2]
    gains = ((first - second) ** 2).sum(axis=1) * half_weights[0::2] * (half_weights[1::2] / weights)
    chosen = np.argsort(-gains)[:count]
    means[tried[chosen]] = first[chosen]
    return np.concatenate([means, second[chosen]])


def _offsets(totals: Tally, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From each of `count` centres to the mean of its points, and their weight."""
    dense = np.zeros((count, totals.changes.shape[1]))
    dense[totals.clusters] = totals.changes
    weights = dense[:, WEIGHT]
    return dense[:, :-EXTRA_COLUMNS] / np.where(weights > 0, weights, 1)[:, None], weights


def _tally_errors(slots: np.ndarray, middles: np.ndarray, visit: Visit) -> Tally:
    block, memo = open_visit(visit)
    labels = slots[memo.labels]
    return tally(block._replace(weights=row_errors(block, middles, labels)), middles, labels, labels, True)


def _tally_halves(slots: np.ndarray, halves: np.ndarray, visit: Visit) -> Tally:
    block, memo = open_visit(visit)
    labels = slots[memo.labels]
    _choose_halves(block, halves, labels.ravel())
    return tally(block, halves, labels, labels, True)


@kernel
def _choose_halves(block: Block, halves: np.ndarray, labels: np.ndarray) -> None:
    x = np.empty(halves.shape[1])
    for row in range(len(block.weights)):
        if labels[row] >= 0:
            read_row(block, row, x)
            first = 2 * labels[row]
            labels[row] = first + (squared_gap(x, halves[first + 1]) < squared_gap(x, halves[first]))
