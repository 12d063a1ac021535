"""The search for one k: seed and refine on the coarsest skeleton that suits it, then settle level by level."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from clustering.engines.base import Engine
from clustering.kmeans.blocks import Points
from clustering.kmeans.flattening import lifted, lowered
from clustering.kmeans.ladder import SEARCH_POINTS
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.options import KMeansOptions, Seeding
from clustering.kmeans.pruning import Pruning
from clustering.kmeans.refining import SAME_COST, breathe, grow, is_same_cost, shake
from clustering.kmeans.seeding import seed
from clustering.kmeans.stepping import StopRule

THEOREM2_FROM_K = 48
"""With fewer centres, comparing them all is quicker than ruling some out."""
BYTES_PER_CENTER_VALUE, SPARE_BYTES = 100, 400e6
SEARCH_MARGIN, FINER_MARGIN = 0.015, 0.0003
"""A skeleton ranks solutions only roughly, so those within this share of the best go on to the next level."""
LUCK, SPARE_RESTARTS = 0.005, 5
"""Where starts end this share apart, as they do among heavy tails, luck decides, and more of them pay."""
RETURNS = 7
"""After this many shakes in a row that end where they began, there is no other optimum nearby."""
STARTS: dict[Seeding, str] = {
    "lsh": "weighted seeding",
    "k-means++": "k-means++ on all rows",
    "k-means||": "k-means|| on all rows",
    "sample": "the clusters of a sample",
    "random": "random rows",
}


class Effort(NamedTuple):
    restarts: int
    breaths: int
    shakes: int
    finalists: int
    rule: StopRule
    """For the iterations between two moves of the search."""
    spare_restarts: int = 0
    """Made only if the others end far apart."""


@dataclass(frozen=True)
class Candidate:
    """Centres on their way from the search level to all rows, always in the space of the rows."""

    centers: np.ndarray
    start: str
    search_cost: float
    seconds: dict[str, float] = field(default_factory=dict)
    descent: Descent | None = None
    """The outline of that on the last level reached."""

    @property
    def cost(self) -> float:
        """On the last level reached."""
        return self.descent.cost if self.descent else self.search_cost


@dataclass(frozen=True)
class Search:
    """What the search for one k depends on, besides the data."""

    k: int
    options: KMeansOptions
    seed: int
    given: np.ndarray | None = None
    """Starting centres, from which only plain Lloyd iterations run."""
    by_size: bool = True
    """Whether the solution's clusters are numbered by falling size."""
    has_steps: bool = False
    """Whether some feature repeats its values, so that borders can stick between two of them."""

    @property
    def pruning(self) -> Pruning:
        theorem2 = self.options.theorem2 == "on" or (self.options.theorem2 == "auto" and self.k >= THEOREM2_FROM_K)
        return Pruning(self.options.theorem1 != "off", theorem2)

    @property
    def final_rule(self) -> StopRule:
        options = self.options
        if self.given is not None or not options.refine:
            return StopRule(options.max_iter, options.tol, options.cost_tol or 0.0)
        # `tol` bounds a sum over all centres: too loose for a few, and all but out of reach for thousands.
        cost_tol = min(5e-5, 1e-7 * self.k) if options.cost_tol is None and options.tol else options.cost_tol or 0.0
        return StopRule(options.max_iter, options.tol / 4, cost_tol)

    def effort(self, points: Points) -> Effort:
        """Search harder where a pass is cheap.

        With few centres a pass costs what reading the values does, and pruning caps it from a few hundred.
        """
        values = points.count * points.n_features
        work = values * min(self.k, 300)
        if work > 5e9:
            effort = Effort(1, 2, 0, 1, StopRule(3))
        elif work > 2e8 or values > 5e6:
            effort = Effort(1, 5, 0, 1, StopRule(3))
        elif work > 1e7:
            effort = Effort(2, 12, 0, 3, StopRule(15, cost_tol=3e-4))
        else:
            effort = Effort(3, 20, 24, 4, StopRule(50, cost_tol=5e-5), SPARE_RESTARTS * (points.count >= SEARCH_POINTS))
        restarts = self.options.restarts or (effort.restarts if self.options.init == "lsh" and self.k > 1 else 1)
        # Breathing holds several solutions at once, which for huge centres would outweigh the rows.
        affordable = (BYTES_PER_CENTER_VALUE * self.k - 4 * points.count) * points.n_features < SPARE_BYTES
        effort = effort if self.options.refine and affordable else effort._replace(breaths=0, shakes=0)
        is_chosen = self.options.restarts or restarts == 1 or not effort.breaths
        return effort._replace(restarts=restarts, spare_restarts=0 if is_chosen else effort.spare_restarts)

    def rng(self, attempt: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.k, attempt])


@contextmanager
def timed(seconds: dict[str, float], phase: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    seconds[phase] = seconds.get(phase, 0.0) + time.perf_counter() - began


def propose(engine: Engine, points: Points, search: Search) -> list[Candidate]:
    """The best few results of seeding and refining on one level, best first."""
    if search.given is not None:
        return [Candidate(search.given, "the given centres", 0.0)]
    effort, found = search.effort(points), []
    seconds: dict[str, float] = {}
    dead_ends: list[float] = []
    for attempt in range(effort.restarts + effort.spare_restarts):
        if attempt >= effort.restarts and max(dead_ends) < (1 + LUCK) * min(dead_ends):
            break
        rng = search.rng(attempt + 1)
        with timed(seconds, "Seeding"):
            centers = seed(engine, points, search.k, search.options.init, search.pruning, rng)
        start = STARTS[search.options.init]
        if effort.restarts == 1 and not effort.breaths and search.options.init != "lsh":
            return [Candidate(centers, start, 0.0, seconds)]
        with timed(seconds, "Refining" if effort.breaths else "Seeding"):
            reached = np.inf
            for optimum in breathe(
                engine, points, centers, effort.breaths, effort.rule, search.pruning, rng, dead_ends
            ):
                reached = min(reached, optimum.cost)
                found.append(Candidate(lifted(optimum.centers, points), start, optimum.cost, seconds))
                found = _contenders(found, SEARCH_MARGIN)[: effort.finalists]
            dead_ends.append(reached)
    return found


def warm_start(engine: Engine, points: Points, search: Search, smaller: np.ndarray) -> Candidate:
    """Split the clusters of a smaller k, on one level."""
    seconds: dict[str, float] = {}
    with timed(seconds, "Warm start"):
        rule = search.effort(points).rule
        descent = grow(engine, points, lowered(smaller, points), search.k, rule, search.pruning, search.rng(0))
        descent.discard()
    return Candidate(lifted(descent.centers, points), f"a split of k = {len(smaller)}", descent.cost, seconds)


def settle(
    engine: Engine,
    levels: Sequence[Points],
    search: Search,
    candidates: list[Candidate],
    reaches_rows: bool,
    report: Callable[[int], None] | None = None,
) -> list[Candidate]:
    """Iterate on each level in turn, coarse to fine, dropping the candidates that fall behind."""
    for at, points in enumerate(levels, 1):
        on_rows = reaches_rows and at == len(levels)
        rule = search.final_rule if on_rows else search.final_rule._replace(cost_tol=min(2e-3, 2e-6 * search.k))
        settled = []
        for candidate in candidates:
            with timed(candidate.seconds, "Iterating on all rows" if on_rows else "Iterating on the skeleton"):
                descent = lloyd(engine, points, lowered(candidate.centers, points), rule, search.pruning, report=report)
                descent.discard()
            settled.append(replace(candidate, centers=lifted(descent.centers, points), descent=descent.outline()))
        candidates = _contenders(settled, SEARCH_MARGIN if at == 1 else FINER_MARGIN)
        if points.wide:
            # On wide rows, each further candidate would take longer than the whole search did.
            del candidates[1:]
        if on_rows and search.has_steps:
            with timed(candidates[0].seconds, "Iterating on all rows"):
                return [_shaken(engine, points, search, candidates[0])]
    return candidates


def _shaken(engine: Engine, rows: Points, search: Search, best: Candidate) -> Candidate:
    """Shake the best solution for as long as that leads to other optima."""
    rng, returns = search.rng(0), 0
    for _ in range(search.effort(rows).shakes):
        descent = shake(engine, rows, best.centers, search.final_rule, search.pruning, rng)
        returns = returns + 1 if is_same_cost(descent.cost, best.cost) else 0
        if descent.cost < best.cost:
            best = replace(best, centers=descent.centers, descent=descent.outline())
        if returns == RETURNS:
            break
    return best


def _contenders(candidates: list[Candidate], margin: float) -> list[Candidate]:
    best, *others = sorted(candidates, key=lambda candidate: candidate.cost)
    kept = [best]
    for candidate in others:
        if kept[-1].cost * (1 + SAME_COST) < candidate.cost < best.cost * (1 + margin):
            kept.append(candidate)
    return kept
