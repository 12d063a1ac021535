"""The classic silhouette: exact on small data, and estimated from the stratified sample on large."""

from dataclasses import dataclass

import numpy as np

from clustering.analysis.distances import pair_distances, silhouette_of, weighted_distance_sums
from clustering.analysis.kernels import squared_distances_to
from clustering.analysis.sample import Sample, weighted_quantiles

MOST_EXACT_ROWS = 10_000
MOST_EXACT_WORK = 1e10
SCORED_ROWS = 2_000
REFERENCE_ROWS, REFERENCE_VALUES = 6_000, 600_000
"""In many dimensions distances vary less, so fewer rows give their mean."""
LEAST_REFERENCE_PER_CLUSTER = 100
BATCH_CELLS = 1 << 22
PLOT_LEVELS = np.linspace(1, 0, 21)


@dataclass(frozen=True)
class Spread:
    """From all rows: each cluster's mean (k, d), and its rows' mean and mean squared distance to that (k,)."""

    means: np.ndarray
    radius: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Silhouettes:
    by_cluster: np.ndarray
    plot: np.ndarray
    sampled: bool


def measure_silhouettes(sample: Sample, spread: Spread, simplified: np.ndarray, unit_weight: float) -> Silhouettes:
    """`simplified` is each cluster's simplified silhouette on all rows."""
    n_rows, d = len(sample), spread.means.shape[1]
    exact = sample.whole.all() and n_rows <= MOST_EXACT_ROWS and n_rows**2 * d <= MOST_EXACT_WORK
    if sample.k == 1:
        return Silhouettes(np.zeros(1), np.zeros((1, len(PLOT_LEVELS))), sampled=False)
    scored = reference = sample
    if not exact:
        scored = sample.thin_in_proportion(SCORED_ROWS)
        reference_rows = min(REFERENCE_ROWS, REFERENCE_VALUES // d)
        reference = sample.thin(max(LEAST_REFERENCE_PER_CLUSTER, reference_rows // sample.k))

    step = max(1, BATCH_CELLS // sample.k)
    batches = [np.arange(start, min(start + step, len(scored))) for start in range(0, len(scored), step)]
    values = np.concatenate([_row_silhouettes(scored, rows, reference, spread, unit_weight) for rows in batches])

    # The two silhouettes rise and fall together, so only their small difference needs to be estimated.
    difference = np.bincount(scored.labels, (values - scored.simplified_silhouette) * scored.weight)
    spans = map(scored.span, range(sample.k))
    plot = [weighted_quantiles(values[None, span], scored.weight[span] / unit_weight, PLOT_LEVELS)[0] for span in spans]
    return Silhouettes(np.clip(simplified + difference / sample.strata.weight, -1, 1), np.array(plot), not exact)


def _row_silhouettes(
    scored: Sample, rows: np.ndarray, reference: Sample, spread: Spread, unit_weight: float
) -> np.ndarray:
    X, labels = scored.X[rows], scored.labels[rows]
    origin = np.median(spread.means, axis=0)
    to_means = pair_distances(X - origin, spread.means - origin)
    to_means[np.arange(len(X)), labels] = np.inf
    # The mean distance to a cluster's rows is at least that to their mean, and at most their root mean square.
    ceiling = np.sqrt((to_means**2 + spread.variance).min(axis=1))
    needed = (to_means <= ceiling[:, None] * (1 + 1e-6)).T.copy()
    needed[labels, np.arange(len(X))] = True

    own, other = np.zeros(len(X)), np.full(len(X), np.inf)
    for label in np.flatnonzero(needed.any(axis=1)).tolist():
        asking = np.flatnonzero(needed[label])
        sums = _distance_sums(X[asking], reference, label, spread)
        inside = labels[asking] == label
        members, strangers = asking[inside], asking[~inside]
        total = reference.strata.weight[label]
        other[strangers] = np.minimum(other[strangers], sums[~inside] / total)
        own[members] = sums[inside] * _self_correction(scored, rows[members], reference, label)
    others_weight = reference.strata.weight[labels] - unit_weight
    alone = others_weight <= 0
    return np.where(alone, 0, silhouette_of(own / np.where(alone, 1, others_weight), other))


def _distance_sums(X: np.ndarray, reference: Sample, label: int, spread: Spread) -> np.ndarray:
    """Each row's weighted sum of distances to the rows of one cluster."""
    span = reference.span(label)
    members, weight = reference.X[span], reference.weight[span]
    sums = weighted_distance_sums(X, members, weight)
    if reference.whole[label]:
        return sums
    # A sample that is too wide or too narrow shows it in its radius. Near the mean that is the whole error.
    radius = spread.radius[label]
    of_members, of_rows = (
        squared_distances_to(A, np.full(len(A), label, np.int32), spread.means) for A in (members, X)
    )
    missed, reach = radius * weight.sum() - np.sqrt(of_members) @ weight, np.sqrt(of_rows + radius**2)
    return np.maximum(0, sums + missed * radius / np.where(reach > 0, reach, 1))


def _self_correction(scored: Sample, rows: np.ndarray, reference: Sample, label: int) -> np.ndarray:
    """A factor for a row's own cluster: in the reference its distance of 0 to itself stands for other rows too."""
    if reference.whole[label]:
        return np.ones(len(rows))
    ranks, weight = rows - scored.starts[label], reference.weight[reference.span(label)]
    itself = np.append(weight, 0)[np.minimum(ranks, len(weight))]
    rest = weight.sum() - itself
    return (weight.sum() - scored.own_weight[rows]) / np.where(rest > 0, rest, np.inf)
