"""Leave a local optimum by breathing (Fritzke, arXiv 2006.15666): add centres, settle, take as many away, settle."""

import numpy as np

from clustering.engines.base import Engine
from clustering.kmeans.blocks import Points
from clustering.kmeans.compiling import kernel
from clustering.kmeans.frame import Frame
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.pruning import Pruning
from clustering.kmeans.stepping import StopRule
from clustering.kmeans.tiles import distances_to_one, to_tiles
from clustering.kmeans.vectors import LANES, store

NUDGE = 0.01
MIN_DEPTH = 3
WORTHWHILE_GAIN = 1e-3


def breathe(
    engine: Engine,
    points: Points,
    best: Descent,
    breaths: int,
    rule: StopRule,
    pruning: Pruning,
    rng: np.random.Generator,
) -> Descent:
    """Keep each breath that lowers the cost. They get shallower as they stop paying."""
    k = len(best.centers)
    depth = min(max(MIN_DEPTH, k // 10), k, (points.count - k) // 2) if k > 1 else 0
    for _ in range(breaths):
        if depth == 0 or best.cost == 0:
            break
        wide = lloyd(engine, points, _split(best, depth, rng), rule, pruning, best)
        trial = lloyd(engine, points, _merge(wide, depth, points.frame), rule, pruning, wide)
        if trial.cost > best.cost * (1 - WORTHWHILE_GAIN):
            depth = depth * 2 // 3
        best, worse = sorted((best, trial), key=lambda descent: descent.cost)
        wide.discard()
        worse.discard()
    return best


def grow(
    engine: Engine,
    points: Points,
    centers: np.ndarray,
    k: int,
    rule: StopRule,
    pruning: Pruning,
    rng: np.random.Generator,
) -> Descent:
    """Split clusters until there are k, which is at most twice as many."""
    smaller = lloyd(engine, points, centers, StopRule(0), pruning)
    grown = lloyd(engine, points, _split(smaller, k - len(centers), rng), rule, pruning, smaller)
    smaller.discard()
    return grown


def _split(descent: Descent, count: int, rng: np.random.Generator) -> np.ndarray:
    """The means, then a new centre close to each of the `count` whose clusters have the largest error."""
    centers = descent.means
    worst = np.argsort(-descent.errors)[:count]
    spread = np.sqrt(np.maximum(descent.errors[worst], 0) / descent.weights[worst] / centers.shape[1])
    return np.concatenate(
        [centers, centers[worst] + NUDGE * spread[:, None] * rng.standard_normal((count, centers.shape[1]))]
    )


def _merge(descent: Descent, count: int, frame: Frame) -> np.ndarray:
    """Join `count` pairs of clusters, those first whose union raises the SSE least (Ward's criterion)."""
    centers, weights = descent.means, descent.weights.copy()
    keep = len(centers) - count
    while len(centers) > keep:
        partners, costs = _cheapest_partners(centers, weights, frame)
        absorbed = _join(centers, weights, partners, costs.argsort(), len(centers) - keep)
        # Filling the gaps from the end lets all other centres keep their numbers.
        left = len(centers) - np.count_nonzero(absorbed)
        order = np.arange(left)
        order[absorbed[:left]] = left + np.flatnonzero(~absorbed[left:])
        centers, weights = centers[order], weights[order]
    return centers


@kernel
def _cheapest_partners(centers: np.ndarray, weights: np.ndarray, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    k, d = centers.shape
    tiles = to_tiles(centers, np.arange(k), frame)
    partners, costs = np.empty(k, np.int64), np.full(k, np.inf)
    point, distances, lightness = np.empty(d, np.float32), np.empty(k + LANES, np.float32), 1 / weights
    for center in range(k):
        for j in range(d):
            point[j] = tiles[center // LANES, j, center % LANES]
        for tile in range(len(tiles)):
            store(distances, tile, distances_to_one(tiles[tile], point))
        partner, least = (center + 1) % k, np.inf
        for other in range(k):
            if distances[other] < least * (lightness[center] + lightness[other]) and other != center:
                partner, least = other, distances[other] / (lightness[center] + lightness[other])
        partners[center], costs[center] = partner, least
    return partners, costs


@kernel
def _join(centers: np.ndarray, weights: np.ndarray, partners: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """Join up to `count` disjoint pairs in place, and mark the centres that were absorbed."""
    taken, absorbed = np.zeros(len(centers), np.bool_), np.zeros(len(centers), np.bool_)
    for center in order:
        kept, gone = min(center, partners[center]), max(center, partners[center])
        if count and not taken[kept] and not taken[gone]:
            taken[kept] = taken[gone] = absorbed[gone] = True
            weights[kept] += weights[gone]
            for j in range(centers.shape[1]):
                centers[kept, j] += (centers[gone, j] - centers[kept, j]) * (weights[gone] / weights[kept])
            count -= 1
    return absorbed
