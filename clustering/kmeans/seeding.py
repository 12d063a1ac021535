"""Starting centres, drawn by block sums (LSH paper, section 4.3)."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.local import LocalEngine
from clustering.engines.store import Ref, Store, discard
from clustering.kmeans.arranging import arrange, array_blocks
from clustering.kmeans.assigning import assign, blank_memo
from clustering.kmeans.blocks import Block, Points, read_rows
from clustering.kmeans.frame import Frame
from clustering.kmeans.greedy import greedy_draws, greedy_seeds
from clustering.kmeans.options import Seeding
from clustering.kmeans.pruning import CenterTable, Pruning, lay_out
from clustering.kmeans.refining import breathe
from clustering.kmeans.stepping import StopRule
from clustering.kmeans.tallies import row_errors

PARALLEL_ROUNDS, PARALLEL_DRAWS_PER_CENTER = 5, 2
"""The setting that Bahmani et al. recommend for k-means||."""
ROUNDS, BREATHS = 4, 2
"""Ours draws fewer candidates, and clusters them with more care."""
CANDIDATE_SHARE = 0.2
MIN_DRAWS = 50
SAMPLE_ROWS, SAMPLE_ROWS_PER_CENTER = 10_000, 10
RECLUSTER_RULE = StopRule(10, cost_tol=1e-3)


class _Nearest(NamedTuple):
    """Per point of a block: its nearest candidate so far, and its weight times its squared distance from it."""

    candidates: np.ndarray
    errors: np.ndarray


class _Weighing(NamedTuple):
    candidate_weights: np.ndarray
    nearest: list[Ref[_Nearest]]
    block_sums: list[float]


def seed(
    engine: Engine, points: Points, k: int, method: Seeding, pruning: Pruning, rng: np.random.Generator
) -> np.ndarray:
    """k starting centres. Some may be equal, which `lloyd` mends."""
    if method == "random":
        X, _ = _draw_by_weight(engine, points, k, rng)
    elif method == "sample":
        sample = _draw_by_weight(engine, points, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CENTER * k), rng)
        X = _recluster(*sample, k, pruning, rng)
    elif method == "k-means++":
        X, _ = _draw_by_error(engine, points, k, k - 1, 1, pruning, rng)
    elif method == "k-means||":
        draws = PARALLEL_DRAWS_PER_CENTER * k
        X = _recluster(*_draw_by_error(engine, points, k, PARALLEL_ROUNDS, draws, pruning, rng), k, pruning, rng)
    elif len(points.blocks) == 1:
        # One task can take every point as a candidate.
        X = engine.map(partial(_seed_block, points.frame, greedy_draws(k, rng)), points.blocks)[0]
    else:
        draws = max(MIN_DRAWS, k // ROUNDS, min(k, int(CANDIDATE_SHARE * points.count) // ROUNDS))
        X = _recluster(*_draw_by_error(engine, points, k, ROUNDS, draws, pruning, rng), k, pruning, rng, BREATHS)
    return X if len(X) == k else X[np.arange(k) % len(X)]


def _seed_block(frame: Frame, draws: np.ndarray, block: Ref[Block]) -> np.ndarray:
    return greedy_seeds(block.get(), frame, draws)


def _recluster(
    X: np.ndarray, weights: np.ndarray, k: int, pruning: Pruning, rng: np.random.Generator, breaths: int = 0
) -> np.ndarray:
    """Algorithm 2, line 8: cluster a few weighted rows in this process."""
    if len(X) <= k:
        return X
    alone = LocalEngine(1)
    points = arrange(alone, array_blocks(X, weights), parts=1).points
    centers = greedy_seeds(points.blocks[0].get(), points.frame, greedy_draws(k, rng))
    optima = breathe(alone, points, centers, breaths if len(X) > 2 * k else 0, RECLUSTER_RULE, pruning, rng)
    return min(optima, key=lambda descent: descent.cost).centers


def _draw_by_weight(
    engine: Engine, points: Points, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    return _draw(engine, points, [None] * len(points.blocks), engine.map(_total_weight, points.blocks), count, rng)


def _total_weight(block: Ref[Block]) -> float:
    return float(block.get().weights.sum())


def _draw(
    engine: Engine,
    points: Points,
    nearest: Sequence[Ref[_Nearest] | None],
    block_sums: Sequence[float],
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `count` times: a block by its sum, then a point in it by its error, or by its weight where there is none.

    Return the distinct points that were drawn and how often each was.
    """
    per_block = rng.multinomial(count, np.divide(block_sums, sum(block_sums)))
    orders = [(points.blocks[at], nearest[at], rng.random(draws)) for at, draws in enumerate(per_block) if draws]
    X, times = zip(*engine.map(_draw_in_block, orders), strict=True)
    return np.concatenate(X), np.concatenate(times, dtype=np.float64)


def _draw_in_block(order: tuple[Ref[Block], Ref[_Nearest] | None, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    ref, nearest, fractions = order
    block = ref.get()
    running = np.cumsum(nearest.get().errors if nearest else block.weights)
    rows, times = np.unique(running.searchsorted((1 - fractions) * running[-1]), return_counts=True)
    return read_rows(block, rows), times


def _draw_by_error(
    engine: Engine, points: Points, k: int, rounds: int, draws: int, pruning: Pruning, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 2, lines 1 to 7: k or more candidates that spread out, and the weight of the points nearest each."""
    drawn = candidates = _draw_by_weight(engine, points, 1, rng)[0]
    nearest: Sequence[Ref[_Nearest] | None] = [None] * len(points.blocks)
    while True:
        task = partial(_weigh, engine.store, lay_out(drawn, drawn[:0], points.frame, pruning), len(candidates))
        weights, updated, block_sums = engine.reduce(task, list(zip(points.blocks, nearest, strict=True)), _merge)
        discard(nearest)
        nearest = updated
        if not any(block_sums) or (rounds <= 0 and len(candidates) >= k):
            discard(nearest)
            return (candidates, weights) if weights.all() else (candidates[weights > 0], weights[weights > 0])
        drawn, _ = _draw(engine, points, nearest, block_sums, draws, rng)
        candidates, rounds = np.concatenate([candidates, drawn]), rounds - 1


def _weigh(store: Store, newest: CenterTable, total: int, item: tuple[Ref[Block], Ref[_Nearest] | None]) -> _Weighing:
    """Step 3: update a block's points for the newest of `total` candidates."""
    block = item[0].get()
    labels = assign(block, newest, blank_memo(block))[0].labels
    errors = row_errors(block, newest.exact, labels)
    candidates = labels.ravel()[: len(errors)] + (total - len(newest.exact))
    if item[1]:
        before = item[1].get()
        candidates = np.where(errors < before.errors, candidates, before.candidates)
        errors = np.minimum(errors, before.errors)
    weights = np.bincount(candidates, block.weights, total)
    return _Weighing(weights, [store.put(_Nearest(candidates, errors))], [float(errors.sum())])


def _merge(left: _Weighing, right: _Weighing) -> _Weighing:
    return _Weighing(
        left.candidate_weights + right.candidate_weights,
        left.nearest + right.nearest,
        left.block_sums + right.block_sums,
    )
