"""Which clusters to split, found by trying: a few steps of 2-means inside every cluster at once.

A cluster's error alone misleads in many dimensions, where it mostly counts the members.
"""

from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.kmeans.blocks import Block, Points, read_row
from clustering.kmeans.compiling import kernel
from clustering.kmeans.lloyd import Descent, Visit, open_visit
from clustering.kmeans.tallies import EXTRA_COLUMNS, WEIGHT, Tally, merge_tallies, row_errors, squared_gap, tally

STEPS = 2
NUDGE = 0.1


def split(engine: Engine, points: Points, descent: Descent, count: int, rng: np.random.Generator) -> np.ndarray:
    """The means, with the `count` clusters that gain most replaced by one half and followed by the other."""
    means, visits = descent.means, list(zip(points.blocks, descent.memos, strict=True))
    k, d = means.shape
    # Weighted by their errors, a cluster's points lean towards a far group among them, if there is one.
    lean, _ = _offsets(engine.reduce(partial(_tally_errors, means), visits, merge_tallies), k)
    spread = np.sqrt(np.maximum(descent.errors, 0) / descent.weights / d)
    lean += NUDGE * spread[:, None] * rng.standard_normal((k, d))
    halves = np.stack([means - lean, means + lean], axis=1).reshape(2 * k, d)
    for _ in range(STEPS):
        offsets, weights = _offsets(engine.reduce(partial(_tally_halves, halves), visits, merge_tallies), 2 * k)
        halves = halves + offsets
    first, second = halves[0::2], halves[1::2]
    gains = ((first - second) ** 2).sum(axis=1) * weights[0::2] * (weights[1::2] / descent.weights)
    chosen = np.argsort(-gains)[:count]
    means[chosen] = first[chosen]
    return np.concatenate([means, second[chosen]])


def _offsets(totals: Tally, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From each of `count` centres to the mean of its points, and their weight."""
    dense = np.zeros((count, totals.changes.shape[1]))
    dense[totals.clusters] = totals.changes
    weights = dense[:, WEIGHT]
    return dense[:, :-EXTRA_COLUMNS] / np.where(weights > 0, weights, 1)[:, None], weights


def _tally_errors(means: np.ndarray, visit: Visit) -> Tally:
    block, memo = open_visit(visit)
    errors = row_errors(block, means, memo.labels)
    return tally(block._replace(weights=errors), means, memo.labels, memo.labels, True)


def _tally_halves(halves: np.ndarray, visit: Visit) -> Tally:
    block, memo = open_visit(visit)
    labels = _nearer_halves(block, halves, memo.labels)
    return tally(block, halves, labels, labels, True)


@kernel
def _nearer_halves(block: Block, halves: np.ndarray, labels: np.ndarray) -> np.ndarray:
    nearer, x = labels.copy(), np.empty(halves.shape[1])
    flat = nearer.ravel()
    for row in range(len(block.weights)):
        read_row(block, row, x)
        first = 2 * flat[row]
        flat[row] = first + (squared_gap(x, halves[first + 1]) < squared_gap(x, halves[first]))
    return nearer
