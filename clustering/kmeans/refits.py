"""Many quick fits on one sample."""

from functools import cached_property
from operator import attrgetter

import numpy as np

from clustering.engines.local import LocalEngine
from clustering.engines.store import Held
from clustering.kmeans.arranging import arrange, array_blocks
from clustering.kmeans.arrays import nearest_centers
from clustering.kmeans.assigning import nearest_labels
from clustering.kmeans.blocks import Block, Points, pack_plainly
from clustering.kmeans.frame import fit_frame
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.pruning import UNPRUNED, Pruning, lay_out
from clustering.kmeans.refining import breathe
from clustering.kmeans.seeding import seed
from clustering.kmeans.stepping import StopRule

FRAME_ROWS = 32
MANY_CENTERS = 150
"""With fewer, the rows stay unordered and unpruned: arranging them would take longer than the fit."""
STARTS, BREATHS = 3, 1
STRICT = StopRule(100, tol=2.5e-5)
"""A refit that stopped early would stay near the centres that it began with."""
ROUGH = StopRule(30, tol=1e-4, cost_tol=1e-4)


class Refitter:
    """For (n, d) float64 rows."""

    def __init__(self, X: np.ndarray, k: int) -> None:
        self._X, self._k, self._has_many_centers, self._engine = X, k, k >= MANY_CENTERS, LocalEngine(1)
        self._frame = fit_frame(X[:: 1 + len(X) // FRAME_ROWS], float(max(X.max(), -X.min())), fits_float32=False)

    def refit(self, weights: np.ndarray, centers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row's label in the better of a fresh search and a descent from `centers`, under other weights.

        The rows are distinct. Where no more than k of them have a weight, each is a cluster.
        """
        rows, cost = np.flatnonzero(weights), attrgetter("cost")
        if len(rows) <= self._k:
            return nearest_centers(self._X, self._X[rows])
        points, pruning = self._points(self._X[rows], weights[rows])
        # Among many centres luck evens out, and further starts gain nothing.
        n_starts = 1 if self._has_many_centers else STARTS
        starts = [self._from_seeds(points, STRICT, pruning, rng) for _ in range(n_starts)]
        optima = breathe(self._engine, points, min(starts, key=cost).centers, BREATHS, STRICT, pruning, rng)
        best = min(*optima, lloyd(self._engine, points, centers, STRICT, pruning), key=cost).centers
        if self._has_many_centers:
            return nearest_centers(self._X, best)
        return nearest_labels(self._all_rows, lay_out(best, best[:0], self._frame, UNPRUNED))

    def rough_sse(self, rng: np.random.Generator) -> float:
        points, pruning = self._points(self._X, np.ones(len(self._X)))
        return self._from_seeds(points, ROUGH, pruning, rng).cost

    @cached_property
    def _all_rows(self) -> Block:
        return pack_plainly(self._X, self._frame)

    def _points(self, X: np.ndarray, weights: np.ndarray) -> tuple[Points, Pruning]:
        if self._has_many_centers:
            return arrange(self._engine, array_blocks(X, weights)).points, Pruning(True, True)
        return Points([Held(pack_plainly(X, self._frame)._replace(weights=weights))], [len(X)], self._frame), UNPRUNED

    def _from_seeds(self, points: Points, rule: StopRule, pruning: Pruning, rng: np.random.Generator) -> Descent:
        return lloyd(self._engine, points, seed(self._engine, points, self._k, "lsh", pruning, rng), rule, pruning)
