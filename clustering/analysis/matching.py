"""Pairs the clusters of two solutions one to one, by optimal assignment. Their k may differ."""

from dataclasses import dataclass

import numpy as np

from clustering.analysis.records import Flows

POOR_BELOW = 0.5
UNMOVED_SHARE = 0.25
"""A centre that lies within this share of the way to a neighbouring centre has no other candidate."""


@dataclass(frozen=True)
class Matching:
    """Pairs of clusters, numbered from 1, by rising `source`. A cluster without a partner is not listed."""

    source: np.ndarray
    target: np.ndarray
    quality: np.ndarray
    """From 0 to 1, which is a perfect match."""

    @property
    def poor(self) -> np.ndarray:
        return self.quality < POOR_BELOW


def match_centers(source: np.ndarray, target: np.ndarray) -> Matching:
    """For (k, d) centres in one space. Those that have hardly moved pair up, the rest by least squared distance.

    Least squares alone would shift a whole row of clusters along to make room for one newcomer. The quality is 1
    less the distance between the two centres, as a share of the way from either to its nearest neighbour.
    """
    # SciPy takes a third of a second to load, which most readers of a result never need.
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    source_gap, target_gap = _gaps(cdist(source, source)), _gaps(cdist(target, target))
    distance = cdist(source, target)
    nearest = distance.argmin(axis=1)
    gap = np.minimum(source_gap, target_gap[nearest])
    unmoved = np.isfinite(gap) & (distance.min(axis=1) < UNMOVED_SHARE * gap)
    partners = np.where(unmoved, nearest, -1)
    free_sources, free_targets = np.flatnonzero(~unmoved), np.setdiff1d(np.arange(len(target)), partners)
    rows, columns = linear_sum_assignment(distance[np.ix_(free_sources, free_targets)] ** 2)
    partners[free_sources[rows]] = free_targets[columns]
    rows = np.flatnonzero(partners >= 0)
    columns = partners[rows]
    quality = 1 - distance[rows, columns] / np.minimum(source_gap[rows], target_gap[columns])
    return Matching(rows + 1, columns + 1, quality.clip(min=0))


def match_members(flows: Flows) -> Matching:
    """For two solutions of the same rows: the pairs that keep most rows together. Each pair shares at least one row.

    The quality is the Jaccard overlap: of the rows in either cluster, the share that is in both.
    """
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(flows.rows):
        return Matching(flows.source, flows.target, np.empty(0))
    shared = csr_array((flows.rows.astype(np.float64), (flows.source - 1, flows.target - 1)))
    n_sources, n_targets = shared.shape
    # Each source may also stay single, which is worth less than one shared row.
    choices = hstack([shared, eye_array(n_sources) / (n_sources + 1)], format="csr")
    rows, columns = min_weight_full_bipartite_matching(choices, maximize=True)
    rows, columns = rows[columns < n_targets], columns[columns < n_targets]
    both = shared[rows, columns]
    either = shared.sum(axis=1)[rows] + shared.sum(axis=0)[columns] - both
    return Matching(rows + 1, columns + 1, both / either)


def _gaps(distances: np.ndarray) -> np.ndarray:
    """From each centre to the nearest other one; infinite for a single centre."""
    np.fill_diagonal(distances, np.inf)
    return distances.min(axis=1)
