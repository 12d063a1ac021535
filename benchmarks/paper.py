"""The LSH paper's comparison, and what each of its ideas is worth, both on our own engine."""

from functools import partial

import numpy as np

from benchmarks.arrays import load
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
        ours, our_costs = _phases(X, k, refine=False, skeleton="on")
        for phase, *seconds in zip(["seeding", "an iteration", "overall"], every_row, collapsed, ours, strict=True):
            savings = [1 - seconds[1] / seconds[0], 1 - seconds[2] / seconds[1], 1 - seconds[2] / seconds[0]]
            times.append([name, k, phase, *map(duration, seconds), *(f"{saving:.0%}" for saving in savings)])
        costs.append([name, k, *(f"{a / b:.3f}" for a, b in zip(our_costs, baseline_costs, strict=True))])
    header = ["Data", "k", "Phase", "Baseline", "Baseline, equal rows collapsed", "LSH"]
    show("The paper's comparison", [*header, "Saved by equal rows", "Then by LSH", "Together"], times)
    steps = [f"Iteration {number}" for number in range(1, PAPER_ITERATIONS + 1)]
    show("Cost of LSH over that of the baseline", ["Data", "k", "After seeding", *steps], costs)


def switches() -> None:
    rows = []
    for name, k in [("birch1", 10), ("birch1", 100), ("music", 4), ("music", 1500), ("KDD", 3000)]:
        X = load(name)
        variants = [{}, {"skeleton": "off"}, {"theorem1": "off"}, {"theorem2": "off"}]
        results = [timed_fairly(partial(KMeans(k, random_state=0, **off).fit, X), budget=1) for off in variants]
        (default, model), (_, no_skeleton) = results[:2]
        ratios = [f"{seconds / default:.2f}×" for seconds, _ in results[1:]]
        rows.append([name, k, duration(default), *ratios, f"{no_skeleton.inertia_ / model.inertia_:.4f}"])
    header = ["Data", "k", "Default", "No skeleton", "No Theorem 1", "No Theorem 2", "SSE with no skeleton"]
    show("A whole fit with one idea turned off, relative to the default", header, rows)
