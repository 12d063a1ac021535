"""Tells groups from cuts: do the rows thin out between a cluster and each of its neighbours?

The silhouette cannot say. It is highest of all when k-means cuts the long tail off a single skewed cloud.
"""

from dataclasses import dataclass

import numpy as np

from clustering.analysis.choice import LEAST_ROWS
from clustering.analysis.distances import nearest_others
from clustering.analysis.sample import Sample

ROWS_PER_CLUSTER = 1_000
NEIGHBORS = 3
STEPS = 16
WINDOW_STEPS = (4, 8)
"""A narrow window finds the valley between close clusters, and a wide one has the rows to prove it for small ones."""
DEEPEST_SHARE = 0.5
"""A valley holds at most this share of the lower peak. Two normal clouds reach it at about 3.5 SDs apart."""
LEAST_Z = 3.0
MOST_UNJUDGED_SHARE = 0.05
JITTER_STREAM = 102


@dataclass(frozen=True)
class Separation:
    by_cluster: np.ndarray
    complete: bool
    """All clusters stand apart, except for a few stray rows."""


def measure_separation(sample: Sample, means: np.ndarray, one_hot: np.ndarray, seed: int) -> Separation:
    """`one_hot` (d,) marks the dimensions that encode categories."""
    strata = sample.strata
    judged = np.flatnonzero(strata.size >= LEAST_ROWS)
    apart = np.zeros(sample.k, bool)
    if len(judged) < 2:
        return Separation(apart, False)
    sample = sample.thin(ROWS_PER_CLUSTER)
    X = _fill_steps(sample.X, one_hot, np.random.default_rng([seed, JITTER_STREAM]))
    apart[judged] = True
    for first, second in judged[_neighboring_pairs(means[judged])]:
        if (apart[first] or apart[second]) and not _has_valley(X, sample, means, first, second):
            apart[first] = apart[second] = False
    judged_share = strata.weight[judged].sum() / strata.weight.sum()
    return Separation(apart, bool(apart[judged].all() and judged_share >= 1 - MOST_UNJUDGED_SHARE))


def _neighboring_pairs(means: np.ndarray) -> np.ndarray:
    nearest = nearest_others(means, NEIGHBORS)
    pairs = np.column_stack([np.repeat(np.arange(len(means)), nearest.shape[1]), nearest.ravel()])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _fill_steps(X: np.ndarray, one_hot: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Spread repeated values halfway to the next ones: the room between two whole numbers is no valley."""
    columns = X.T.copy()
    ranked, ranks = np.sort(columns, axis=1), np.arange(len(X)) + 0.5
    # Values that each occur a few times leave no gap that could pass for one.
    lag = min(LEAST_ROWS, max(2, len(X) // 100)) - 1
    for axis in np.flatnonzero((ranked[:, lag:] == ranked[:, :-lag]).any(axis=1) & (ranked[:, 0] < ranked[:, -1])):
        starts = np.flatnonzero(np.diff(ranked[axis], prepend=-np.inf))
        values, counts = ranked[axis, starts], np.diff(starts, append=len(X))
        # A change of level moves two dimensions at once, which takes twice the room to fill.
        halves = np.diff(values) * (1.0 if one_hot[axis] else 0.5)
        below, above = np.append(halves[0], halves) * (counts > 1), np.append(halves, halves[-1]) * (counts > 1)
        # Evenly, in a random order: random amounts would now and then leave a valley of their own.
        order = np.argsort(columns[axis] + random.random(len(X)) * (halves.min() / 2))
        steps = ((below + above) / counts).repeat(counts)
        columns[axis, order] = (values - below).repeat(counts) + (ranks - starts.repeat(counts)) * steps
    return columns.T


def _has_valley(X: np.ndarray, sample: Sample, means: np.ndarray, first: int, second: int) -> bool:
    """Slide a window from one cluster's median to the other's, along the line through their means."""
    direction = means[second] - means[first]
    near, far = _positions(X, sample, means, first, direction), -_positions(X, sample, means, second, -direction)
    start, stop = np.median(near), np.median(far)
    if stop <= start:
        return False
    margin = max(WINDOW_STEPS) // 2
    steps = (np.concatenate([near, far]) - start) / (stop - start) * STEPS + margin
    weight = np.concatenate([sample.weight[sample.span(first)], sample.weight[sample.span(second)]])
    seen = (steps >= 0) & (steps < STEPS + 2 * margin)
    mass, variance = (
        np.bincount(steps[seen].astype(int), weight[seen] ** power, STEPS + 2 * margin) for power in (1, 2)
    )
    for width in WINDOW_STEPS:
        window, spare = np.ones(width), margin - width // 2
        if _dips(*(np.convolve(totals[spare : len(totals) - spare], window, "valid") for totals in (mass, variance))):
            return True
    return False


def _dips(mass: np.ndarray, variance: np.ndarray) -> bool:
    """Whether some window has one on each side that holds far more, and not by chance."""
    excess = mass[:, None] - mass
    towers = (mass < DEEPEST_SHARE * mass[:, None]) & (excess**2 >= LEAST_Z**2 * (variance[:, None] + variance))
    return bool((np.triu(towers).any(axis=0) & np.tril(towers).any(axis=0)).any())


def _positions(X: np.ndarray, sample: Sample, means: np.ndarray, label: int, direction: np.ndarray) -> np.ndarray:
    """How far a cluster's rows lie past the border, in a direction away from it."""
    span = sample.span(label)
    offsets = sample.X[span] - means[label]
    # Each row pulls its own mean towards itself. With many features and few rows, that alone opens a gap.
    rest = sample.strata.weight[label] - sample.own_weight[span]
    stretch = sample.strata.weight[label] / np.maximum(rest, sample.own_weight[span])
    pull = (stretch**2 - 1) * np.einsum("ij,ij->i", offsets, offsets) / 2
    return (X[span] - means[label]) @ direction + pull - direction @ direction / 2
