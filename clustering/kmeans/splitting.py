"""Which clusters to split, found by trying: a few steps of 2-means inside many clusters at once.

A cluster's error alone misleads in many dimensions, where it mostly counts the members.
"""

from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.kmeans.blocks import Block, Points, read_row
from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.lloyd import Descent, Visit, open_visit
from clustering.kmeans.tallies import (
    EXTRA_COLUMNS,
    WEIGHT,
    Tally,
    count_point,
    merge_tallies,
    number_marked,
    squared_gap,
)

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

    def offsets_from(centers: np.ndarray, by_error: bool) -> tuple[np.ndarray, np.ndarray]:
        totals = engine.reduce(partial(_tally_block, slots, centers, by_error), visits, merge_tallies)
        return _offsets(totals, len(centers))

    # Weighted by their errors, a cluster's points lean towards a far group among them, if there is one.
    lean, _ = offsets_from(middles, by_error=True)
    spread = np.sqrt(np.maximum(descent.errors[tried], 0) / weights / d)
    lean += NUDGE * spread[:, None] * rng.standard_normal(lean.shape)
    halves = np.concatenate([middles - lean, middles + lean])
    for _ in range(STEPS):
        offsets, half_weights = offsets_from(halves, by_error=False)
        halves += offsets
    first, second = halves.reshape(2, -1, d)
    gains = ((first - second) ** 2).sum(axis=1) * half_weights[: len(tried)] * (half_weights[len(tried) :] / weights)
    chosen = np.argsort(-gains)[:count]
    means[tried[chosen]] = first[chosen]
    return np.concatenate([means, second[chosen]])


@kernel
def _offsets(totals: Tally, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From each of `count` centres to the mean of its points, and their weight."""
    offsets, weights = np.zeros((count, totals.changes.shape[1] - EXTRA_COLUMNS)), np.zeros(count)
    for at, center in enumerate(totals.clusters):
        weights[center] = weight = totals.changes[at, WEIGHT]
        for j in range(offsets.shape[1] if weight > 0 else 0):
            offsets[center, j] = totals.changes[at, j] / weight
    return offsets, weights


def _tally_block(slots: np.ndarray, centers: np.ndarray, by_error: bool, visit: Visit) -> Tally:
    block, memo = open_visit(visit)
    return _tally_tried(block, memo.labels, slots, centers, by_error)


@kernel
def _tally_tried(block: Block, labels: np.ndarray, slots: np.ndarray, centers: np.ndarray, by_error: bool) -> Tally:
    """The points of the clusters that have a slot, in one reading of the rows.

    `by_error`, each slot has one centre, and its points count by their errors. Else it has two, and the nearer wins.
    """
    n_slots, d, flat = len(centers) if by_error else len(centers) // 2, centers.shape[1], labels.ravel()
    places = np.zeros(len(centers), np.int64)
    for label in flat:
        if slots[label] >= 0:
            places[slots[label]] = places[slots[label] + len(centers) - n_slots] = 1
    touched = number_marked(places)
    changes = np.zeros((len(touched), d + EXTRA_COLUMNS))
    _count_tried(block, flat, slots, by_error, centers, places, changes, np.empty(d))
    return Tally(touched, changes, 0)


@step
def _count_tried(
    block: Block,
    labels: np.ndarray,
    slots: np.ndarray,
    by_error: bool,
    centers: np.ndarray,
    places: np.ndarray,
    changes: np.ndarray,
    x: np.ndarray,
) -> None:
    n_slots = len(centers) // 2
    for row in range(len(block.weights)):
        center, weight = np.int64(slots[labels[row]]), block.weights[row]
        if center < 0:
            continue
        read_row(block, row, x)
        error = squared_gap(x, centers[center])
        if by_error:
            weight *= error
        else:
            center += n_slots * np.int64(squared_gap(x, centers[center + n_slots]) < error)
        count_point(x, centers[center], weight, changes[places[center]])
