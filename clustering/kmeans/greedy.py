"""Greedy k-means++ (Arthur and Vassilvitskii, 2007) on one block: of a few draws, keep the one that helps most."""

from math import log
from typing import NamedTuple

import numpy as np

from clustering.kmeans.blocks import Block, read_rows
from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.frame import Frame
from clustering.kmeans.tiles import AT_ONCE, distances_to_four, distances_to_one, rough_tiles
from clustering.kmeans.vectors import (
    LANES,
    add_product,
    fill,
    lane_sum,
    load,
    maximum,
    minimum,
    store,
    subtract,
)


class _Field(NamedTuple):
    """Per group: the rows' weights and squared distances from the chosen centres, and the sum of their products."""

    weights: np.ndarray
    nearest: np.ndarray
    masses: np.ndarray


def greedy_draws(k: int, rng: np.random.Generator) -> np.ndarray:
    """(k, trials) in (0, 1]."""
    return 1 - rng.random((k, AT_ONCE * -(-int(2 + log(k)) // AT_ONCE)))


def greedy_seeds(block: Block, frame: Frame, draws: np.ndarray) -> np.ndarray:
    """k of the block's points. They repeat only where float32 tells no more apart; `lloyd` mends that."""
    tiles = rough_tiles(block.tiles, frame, draws.size)
    return read_rows(block, _choose(tiles, block.weights / block.weights.max(), draws))


@kernel
def _choose(tiles: np.ndarray, weights: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    (k, trials), (groups, d), n = fractions.shape, tiles.shape[:2], len(weights)
    field = _Field(np.zeros((groups, LANES)), np.ones((groups, LANES), np.float32), np.empty(groups))
    for row in range(n):
        field.weights[row // LANES, row % LANES] = weights[row]
    for group in range(groups):
        field.masses[group] = field.weights[group].sum()
    chosen, rows = np.empty(k, np.int64), np.empty(trials, np.int64)
    candidates, ids = np.empty((trials, d), np.float32), np.arange(trials)
    gains, running = np.empty((trials, LANES)), np.empty(groups)
    for center in range(k):
        total = 0.0
        for group in range(groups):
            total += field.masses[group]
            running[group] = total
        for trial in range(trials):
            rows[trial] = row = min(_draw(field, running, fractions[center, trial] * total), n - 1)
            for j in range(d):
                candidates[trial, j] = tiles[row // LANES, j, row % LANES]
        if center == 0:
            field.nearest.fill(np.inf)
        best = _most_helpful(tiles, field, candidates, ids, gains) if center else 0
        _adopt(tiles, field, candidates[best])
        chosen[center] = rows[best]
    return chosen


@step
def _draw(field: _Field, running: np.ndarray, target: float) -> int:
    group = 0
    for total in running[:-1]:
        group += total < target
    target -= running[group - 1] if group else 0.0
    for lane in range(LANES):
        target -= field.weights[group, lane] * field.nearest[group, lane]
        if target <= 0:
            break
    return group * LANES + lane


@step
def _most_helpful(tiles: np.ndarray, field: _Field, candidates: np.ndarray, ids: np.ndarray, gains: np.ndarray) -> int:
    gains.fill(0.0)
    for group in range(len(tiles)):
        nearest, weights = load(field.nearest, group), load(field.weights, group)
        for at in range(0, len(ids), AT_ONCE):
            distances = distances_to_four(tiles[group], candidates, ids, at, 0, candidates.shape[1])
            for offset in range(AT_ONCE):
                gain = maximum(subtract(nearest, distances[offset]), 0.0)
                store(gains, at + offset, add_product(load(gains, at + offset), weights, gain))
    best = 0
    for trial in range(len(ids)):
        if lane_sum(load(gains, trial)) > lane_sum(load(gains, best)):
            best = trial
    return best


@step
def _adopt(tiles: np.ndarray, field: _Field, center: np.ndarray) -> None:
    for group in range(len(tiles)):
        nearest = minimum(load(field.nearest, group), distances_to_one(tiles[group], center))
        store(field.nearest, group, nearest)
        field.masses[group] = lane_sum(add_product(fill(0.0), load(field.weights, group), nearest))
