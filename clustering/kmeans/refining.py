"""Leave a local optimum by breathing (Fritzke, arXiv 2006.15666): add centres, settle, take as many away, settle."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.kmeans.blocks import Points
from clustering.kmeans.compiling import kernel
from clustering.kmeans.frame import Frame
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.pruning import Pruning
from clustering.kmeans.splitting import split
from clustering.kmeans.stepping import StopRule
from clustering.kmeans.tallies import squared_gap
from clustering.kmeans.tiles import distances_to_one, rough_tiles, to_tiles
from clustering.kmeans.transfers import transfer
from clustering.kmeans.vectors import LANES, store

SMALL_CLUSTER = 300
TRANSFER_PRODUCTS = 1e7
MIN_DEPTH = 3
DEAR = 1.25
SHAKE = 0.1
ROUNDS = 10
"""About how often a refinement looks for pairs to join."""
WORTHWHILE_GAIN = 1e-3
SAME_COST = 1e-4


def is_same_cost(one: float, other: float) -> bool:
    """Costs this close are taken for the same optimum."""
    return abs(one - other) <= SAME_COST * other


def breathe(
    engine: Engine,
    points: Points,
    centers: np.ndarray,
    breaths: int,
    rule: StopRule,
    pruning: Pruning,
    rng: np.random.Generator,
    dead_ends: Sequence[float] = (),
) -> Iterator[Descent]:
    """Yield each local optimum on the way. A breath starts from the best so far; they get shallower as they fail.

    `dead_ends` are the costs of optima from which all breaths have failed before.
    """
    best = lloyd(engine, points, centers, rule, pruning)
    yield best
    k = len(best.centers)
    depth = min(max(MIN_DEPTH, k // 10), k, (points.count - k) // 2) if k > 1 else 0
    for _ in range(breaths):
        if depth == 0 or best.cost == 0 or any(is_same_cost(best.cost, cost) for cost in dead_ends):
            break
        trial = _breath(engine, points, best, depth, rule, pruning, rng)
        yield trial
        if trial.cost > best.cost * (1 - WORTHWHILE_GAIN):
            depth = depth * 2 // 3
        best, trial = sorted((best, trial), key=lambda descent: descent.cost)
        trial.discard()
        del trial
    best.discard()


def _breath(
    engine: Engine,
    points: Points,
    start: Descent,
    depth: int,
    rule: StopRule,
    pruning: Pruning,
    rng: np.random.Generator,
) -> Descent:
    wide = lloyd(engine, points, split(engine, points, start, depth, rng), rule, pruning, start)
    narrow = _settle(engine, points, _merge(wide, depth, points.frame), rule, pruning, wide)
    wide.discard()
    return narrow


def shake(
    engine: Engine, points: Points, centers: np.ndarray, rule: StopRule, pruning: Pruning, rng: np.random.Generator
) -> Descent:
    """Nudge each centre towards or away from its nearest, and settle.

    On whole numbers, such as hours or ratings, borders stick between two values, often one value off their best place.
    """
    tiles = to_tiles(centers, np.arange(len(centers)), points.frame)
    nearest, _ = _cheapest_partners(tiles, centers, np.ones(len(centers)))
    nudges = rng.normal(0, SHAKE, (len(centers), 1)) * (centers[nearest] - centers)
    descent = lloyd(engine, points, centers + nudges, rule, pruning)
    descent.discard()
    return descent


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
    grown = _settle(engine, points, split(engine, points, smaller, k - len(centers), rng), rule, pruning, smaller)
    smaller.discard()
    return grown


def _settle(
    engine: Engine, points: Points, centers: np.ndarray, rule: StopRule, pruning: Pruning, after: Descent | None
) -> Descent:
    """Lloyd iterations and, where clusters are small and the points few, Hartigan's transfers."""
    descent, k = lloyd(engine, points, centers, rule, pruning, after), len(centers)
    if len(points.blocks) > 1 or points.count > SMALL_CLUSTER * k or points.count * centers.size > TRANSFER_PRODUCTS:
        return descent
    (centers,) = engine.map(partial(transfer, descent.means, descent.weights), [(points.blocks[0], descent.memos[0])])
    improved = lloyd(engine, points, centers, rule, pruning, descent)
    descent.discard()
    return improved


def _merge(descent: Descent, count: int, frame: Frame) -> np.ndarray:
    """Join `count` pairs of clusters, those first whose union raises the SSE least (Ward's criterion)."""
    centers, weights = descent.means, descent.weights.copy()
    keep = len(centers) - count
    while len(centers) > keep:
        tiles = rough_tiles(to_tiles(centers, np.arange(len(centers)), frame), frame, ROUNDS * len(centers))
        partners, costs = _cheapest_partners(tiles, centers, weights)
        order, surplus = costs.argsort(), len(centers) - keep
        # A dear pair waits: a cluster that was just joined may be cheaper to join again.
        absorbed = _join(centers, weights, partners, order[costs[order] <= DEAR * costs[order[surplus - 1]]], surplus)
        # Filling the gaps from the end lets all other centres keep their numbers.
        left = len(centers) - np.count_nonzero(absorbed)
        order = np.arange(left)
        order[absorbed[:left]] = left + np.flatnonzero(~absorbed[left:])
        centers, weights = centers[order], weights[order]
    return centers


@kernel
def _cheapest_partners(tiles: np.ndarray, centers: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    k, d = len(centers), tiles.shape[1]
    partners, costs = np.empty(k, np.int64), np.empty(k)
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
        partners[center] = partner
        costs[center] = squared_gap(centers[center], centers[partner]) / (lightness[center] + lightness[partner])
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
