"""k-means for a list of k on one engine: what is shared between them, and where each part runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.errors import ClusteringError, TooFewRowsError
from clustering.kmeans.arranging import Arrangement, Rows, arrange
from clustering.kmeans.blocks import Points
from clustering.kmeans.finishing import LABEL_ONLY, Solution, finish
from clustering.kmeans.flattening import flatten, may_flatten
from clustering.kmeans.ladder import Ladder
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.options import MAX_K, KMeansOptions
from clustering.kmeans.search import Candidate, Search, propose, settle, timed
from clustering.kmeans.skeleton import SkeletonSettings, build_skeleton
from clustering.kmeans.trace import DataTrace, FitTrace, SkeletonRound
from clustering.progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")

ONE_TASK_VALUES = 50_000_000
"""Up to this many values, one task makes all the passes. It decides where work runs, never its result."""


@dataclass(frozen=True)
class Fit:
    centers: np.ndarray
    """(k, d) float64"""
    sse: float
    labels: list[Ref[np.ndarray]]
    """Per input block, each row's nearest centre."""
    trace: FitTrace

    @property
    def k(self) -> int:
        return len(self.centers)


class Fitter:
    """Arranges the rows once. The candidates for a k then depend only on the rows, the options, the seed and k."""

    def __init__(
        self,
        engine: Engine,
        blocks: Sequence[Ref[Rows]],
        options: KMeansOptions | None = None,
        seed: int = 0,
        progress: Progress = silent,
        largest_k: int = MAX_K,
    ) -> None:
        """A low `largest_k` saves work that only many centres need."""
        self.engine, self.options, self.seed, self.progress = engine, options or KMeansOptions(), seed, progress
        seconds: dict[str, float] = {}
        progress("Grouping equal and near rows", 0, 1)
        with timed(seconds, "Grouping equal and near rows"):
            self._arrangement = arrange(engine, blocks, is_deep=Search(largest_k, self.options, seed).pruning.theorem2)
        self._rows = self._arrangement.points
        self._ladder = Ladder(self._rows, self.options)
        self.n_rows, self.n_distinct = self._arrangement.n_rows, self._arrangement.points.count
        self.trace = DataTrace(rows=self.n_rows, distinct_rows=self.n_distinct, skeleton_rounds=[], seconds=seconds)

    def fit_each(self, ks: Iterable[int], after: np.ndarray | None = None) -> Iterator[Fit]:
        """Yield solutions by rising k, each with a lower SSE than the one before, or than the centres `after`."""
        given = None if self.options.centers is None else np.array(self.options.centers)
        has_steps = given is None and self._arrangement.has_steps
        return self._fit(
            [Search(k, self.options, self.seed, given, has_steps=has_steps) for k in sorted(set(ks))], after
        )

    def fit_from(self, centers: np.ndarray) -> Fit:
        """Run plain Lloyd iterations from (k, d) centres, keeping their order."""
        (fit,) = self._fit([Search(len(centers), self.options, self.seed, centers, by_size=False)], None)
        return fit

    def _fit(self, searches: Sequence[Search], after: np.ndarray | None) -> Iterator[Fit]:
        for search in searches:
            self._check(search)
        plans = [(search, self._levels_for(search)) for search in searches]
        smaller = None if after is None or not searches else self._measure(after, searches[0])
        proposals = self._propose_each(plans)
        for done, (search, levels) in enumerate(plans):
            stage = f"Clustering k = {search.k:,}"
            self.progress(stage, done, len(plans))
            solution = self._finish(search, levels, next(proposals), smaller, (stage, done, len(plans)))
            smaller = solution.descent
            yield Fit(smaller.centers, smaller.cost, solution.labels, solution.trace)

    def _check(self, search: Search) -> None:
        k, d, given = search.k, self._rows.n_features, search.given
        if not 1 <= k <= MAX_K:
            raise ClusteringError(f"k must be between 1 and {MAX_K:,}, not {k:,}.")
        if k > self.n_distinct:
            rows = "row" if self.n_distinct == 1 else "rows"
            raise TooFewRowsError(f"The data has only {self.n_distinct:,} distinct {rows}, too few for k = {k:,}.")
        if given is not None and given.shape != (k, d):
            raise ClusteringError(
                f"There are {len(given)} starting centres of {given.shape[1]} values, but k = {k} with {d} features."
            )

    def _levels_for(self, search: Search) -> list[Points]:
        """From the level to search on, to all rows."""
        if search.given is not None or self.options.init != "lsh":
            return [self._rows]
        if may_flatten(self._rows, search.k) and not self.options.asks_for_skeleton and self._flat_ladder:
            return [*self._flat_ladder.levels_for(search.k, self._condense), self._rows]
        return self._ladder.levels_for(search.k, self._condense)

    @cached_property
    def _flat_ladder(self) -> Ladder | None:
        with timed(self.trace.seconds, "Projecting on the leading axes"):
            flat = self._run(partial(flatten, self.engine.store), self._rows, self._rows)
        return Ladder(flat, self.options) if flat else None

    def _condense(self, points: Points, settings: SkeletonSettings, depth: int) -> Points:
        self.progress("Building the skeleton", 0, 1)
        with timed(self.trace.seconds, "Building the skeleton"):
            job = partial(_build_level, self.engine.store, settings, [self.seed, 0, depth])
            level, rounds = self._run(job, points, points)
        self.trace.skeleton_rounds += rounds
        return level

    def _measure(self, centers: np.ndarray, search: Search) -> Descent:
        return self._run(partial(_measure, centers, search), self._rows, self._rows)

    def _propose_each(self, plans: Sequence[tuple[Search, list[Points]]]) -> Iterator[list[Candidate]]:
        """Each k's search is a task, and takes its candidates through the levels that fit one."""
        tasks = [
            (search, list(filter(_fits_one_task, levels)), _fits_one_task(levels[-1]))
            for search, levels in plans
            if _fits_one_task(levels[0])
        ]
        found = self.engine.spread(_propose_in_task, tasks)
        for search, levels in plans:
            yield next(found) if _fits_one_task(levels[0]) else propose(self.engine, levels[0], search)

    def _finish(
        self,
        search: Search,
        levels: list[Points],
        candidates: list[Candidate],
        smaller: Descent | None,
        place: tuple[str, int, int],
    ) -> Solution:
        def report(iteration: int) -> None:
            self.progress(f"{place[0]}, iteration {iteration}", *place[1:])

        large = [points for points in levels if not _fits_one_task(points)]
        best = settle(self.engine, large, search, candidates, True, report)[0]
        job = partial(_finish, self.engine.store, self._arrangement, search, best, smaller)
        return self._run(job, levels, levels[-1]) if self.n_rows <= ONE_TASK_VALUES else job(self.engine, levels)

    def _run(self, job: Callable[[Engine, T], R], item: T, largest: Points) -> R:
        return next(self.engine.spread(job, [item])) if _fits_one_task(largest) else job(self.engine, item)


def _fits_one_task(points: Points) -> bool:
    return points.count * points.n_features <= ONE_TASK_VALUES


def _build_level(
    store: Store, settings: SkeletonSettings, entropy: list[int], engine: Engine, points: Points
) -> tuple[Points, list[SkeletonRound]]:
    return build_skeleton(engine, store, points, settings, np.random.default_rng(entropy))


def _measure(centers: np.ndarray, search: Search, engine: Engine, points: Points) -> Descent:
    descent = lloyd(engine, points, centers, LABEL_ONLY, search.pruning)
    descent.discard()
    return replace(descent, memos=())


def _propose_in_task(engine: Engine, task: tuple[Search, list[Points], bool]) -> list[Candidate]:
    search, levels, reaches_rows = task
    levels = [points.opened() for points in levels]
    return settle(engine, levels, search, propose(engine, levels[0], search), reaches_rows)


def _finish(
    store: Store,
    arrangement: Arrangement,
    search: Search,
    best: Candidate,
    smaller: Descent | None,
    engine: Engine,
    levels: list[Points],
) -> Solution:
    """The solution, with its labels per block of input rows."""
    solution = finish(engine, levels, search, best, smaller)
    labels = arrangement.row_labels(engine, store, solution.labels)
    discard(solution.labels)
    return replace(solution, labels=labels)
