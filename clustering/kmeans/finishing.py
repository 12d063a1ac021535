"""From the candidates for one k to its solution: no worse than the k before it, and numbered by size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.kmeans.assigning import Memo
from clustering.kmeans.blocks import Points
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.refining import SAME_COST
from clustering.kmeans.search import Candidate, Search, settle, timed, warm_start
from clustering.kmeans.stepping import CONVERGED, ITERATION_LIMIT, SMALL_GAIN, SMALL_MOVE, StopRule
from clustering.kmeans.trace import FitTrace, StopReason

WARM_START_STEP = 1.25
"""Splitting a much smaller k does no better than seeding afresh."""
LABEL_ONLY = StopRule(0)
STOP_REASONS: dict[int, StopReason] = {
    CONVERGED: "converged",
    SMALL_MOVE: "small move",
    SMALL_GAIN: "small gain",
    ITERATION_LIMIT: "iteration limit",
}


@dataclass(frozen=True)
class Solution:
    descent: Descent
    """A fresh count of all points, without its labels."""
    labels: list[Ref[np.ndarray]]
    trace: FitTrace


def finish(
    engine: Engine,
    levels: Sequence[Points],
    search: Search,
    candidate: Candidate,
    smaller: Descent | None,
) -> Solution:
    """`levels` run from the search level to all rows, where `candidate` has settled. Labels follow their blocks."""
    rows, seconds = levels[-1], candidate.seconds
    if smaller is not None and search.given is None:
        rivals = []
        if search.options.refine and search.k <= WARM_START_STEP * len(smaller.centers) + 1:
            warm = warm_start(engine, levels[0], search, smaller.centers)
            seconds |= warm.seconds
            if warm.search_cost < candidate.search_cost * (1 - SAME_COST):
                rivals += settle(engine, levels, search, [replace(warm, seconds=seconds)], True)
        if min(each.cost for each in [candidate, *rivals]) >= smaller.cost_about_means:
            # Repeated centres are empty, so they move to the worst-served rows: the cost can only fall.
            centers = smaller.means[np.arange(search.k) % len(smaller.centers)]
            extended = Candidate(centers, f"the centres of k = {len(smaller.centers)}", 0.0, seconds)
            rivals += settle(engine, [rows], search, [extended], True)
        candidate = min([candidate, *rivals], key=lambda each: each.cost)
    assert candidate.descent is not None
    with timed(seconds, "Labelling"):
        final = label(engine, rows, search, candidate.descent)
        labels = engine.map(partial(_keep_labels, engine.store), final.memos)
        final.discard()
    iterated = candidate.descent
    trace = FitTrace(
        start=candidate.start,
        search_points=levels[0].count,
        seconds=seconds,
        costs=np.maximum(iterated.costs, 0).tolist(),
        skipped_share=1 - iterated.distances / (iterated.passes * rows.count * search.k),
        stop_reason=STOP_REASONS[iterated.outcome],
    )
    return Solution(replace(final, memos=()), labels, trace)


def label(engine: Engine, rows: Points, search: Search, descent: Descent) -> Descent:
    """Count all points afresh. Renumbering can move tied points, always to a larger cluster, so it is repeated."""
    order = np.argsort(-descent.weights, kind="stable") if search.by_size else np.arange(search.k)
    while True:
        descent = lloyd(engine, rows, descent.centers[order], LABEL_ONLY, search.pruning)
        if not search.by_size or np.all(np.diff(descent.weights) <= 0):
            return descent
        descent.discard()
        order = np.argsort(-descent.weights, kind="stable")


def _keep_labels(store: Store, memo: Ref[Memo]) -> Ref[np.ndarray]:
    return store.put(memo.get().labels.ravel())
