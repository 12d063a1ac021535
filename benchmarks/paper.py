"""The LSH paper's comparison, and what each of its ideas is worth, both on our own engine."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.arrays import distinct_start, load
from benchmarks.harness import duration, show, timed, timed_fairly
from clustering import KMeans

PAPER_ITERATIONS = 6
UNPRUNED = {"theorem1": "off", "theorem2": "off"}
BASELINE = {"init": "k-means||", "refine": False, **UNPRUNED}


def _all_distinct(X: np.ndarray) -> np.ndarray:
    """Shift each value by a few float32 steps, so that no rows collapse."""
    return X * (1 + np.random.default_rng(0).uniform(-1e-6, 1e-6, X.shape)).astype(np.float32)


def _phases(X: np.ndarray, k: int, **options: object) -> tuple[np.ndarray, list[float]]:
    """Seconds up to the first iteration on all rows, per such iteration, and in all; and the costs."""
    total, model = timed(partial(KMeans(k, max_iter=PAPER_ITERATIONS, tol=0, random_state=0, **options).fit, X))
    seconds, costs = model.trace_.seconds, model.trace_.costs
    iterating = seconds["Iterating on all rows"]
    return np.array([total - iterating - seconds["Labelling"], iterating / len(costs), total]), costs


def paper() -> None:
    times, costs = [], []
    for name, k in [("KDD", 1500), ("KDD", 3000), ("music", 1500), ("music", 3000)]:
        X = load(name)
        every_row, _ = _phases(_all_distinct(X), k, **BASELINE)
        collapsed, baseline_costs = _phases(X, k, **BASELINE)
        ours, our_costs = _phases(X, k, refine=False)
        for phase, *seconds in zip(["seeding", "an iteration", "overall"], every_row, collapsed, ours, strict=True):
            savings = [1 - seconds[1] / seconds[0], 1 - seconds[2] / seconds[1], 1 - seconds[2] / seconds[0]]
            times.append([name, k, phase, *map(duration, seconds), *(f"{saving:.0%}" for saving in savings)])
        costs.append([name, k, *(f"{a / b:.3f}" for a, b in zip(our_costs, baseline_costs, strict=True))])
    header = ["Data", "k", "Phase", "Baseline", "Baseline, equal rows collapsed", "LSH"]
    show("The paper's comparison", [*header, "Saved by equal rows", "Then by LSH", "Together"], times)
    steps = [f"Iteration {number}" for number in range(1, PAPER_ITERATIONS + 1)]
    show("Cost of LSH over that of the baseline", ["Data", "k", "After seeding", *steps], costs)


def _slowdowns(fit: Callable[..., KMeans], ideas: list[str]) -> tuple[list[str], list[KMeans]]:
    """The default's time, then the time with each idea turned off over that; and the fitted models."""
    variants = [{}, *({idea: "off"} for idea in ideas)]
    seconds, models = zip(*(timed_fairly(partial(fit, **off), budget=1) for off in variants), strict=True)
    return [duration(seconds[0]), *(f"{each / seconds[0]:.2f}×" for each in seconds[1:])], list(models)


def _fit(X: np.ndarray, k: int, **options: object) -> KMeans:
    return KMeans(k, random_state=0, **options).fit(X)


def switches() -> None:
    rows = []
    for name, k in [("birch1", 10), ("music", 4), ("music", 12), ("music", 1500)]:
        cells, (default, without) = _slowdowns(partial(_fit, load(name), k), ["skeleton"])
        rows.append([name, k, *cells, f"{without.inertia_ / default.inertia_:.4f}"])
    show("A whole fit without the skeleton", ["Data", "k", "Default", "Time without", "SSE without"], rows)
    rows = []
    for name, k in [("music", 3), ("KDD", 10), ("birch1", 1000), ("KDD", 3000), ("music", 500)]:
        X = load(name)
        fit = partial(_fit, X, k, init=distinct_start(X, k), tol=0, max_iter=50)
        rows.append([name, k, *_slowdowns(fit, ["theorem1", "theorem2"])[0]])
    show("Up to 50 iterations without a theorem", ["Data", "k", "Default", "No Theorem 1", "No Theorem 2"], rows)
