"""Many quick fits on one small table. Its rows stay unordered and unpruned: arranging them takes longer than a fit."""

from operator import attrgetter

import numpy as np

from clustering.engines.local import LocalEngine
from clustering.engines.store import Held
from clustering.kmeans.assigning import nearest_labels
from clustering.kmeans.blocks import Block, Points, pack_plainly
from clustering.kmeans.frame import fit_frame
from clustering.kmeans.greedy import greedy_seeds
from clustering.kmeans.lloyd import Descent, lloyd
from clustering.kmeans.pruning import UNPRUNED, lay_out
from clustering.kmeans.refining import breathe
from clustering.kmeans.stepping import StopRule

FRAME_ROWS = 32
STARTS, BREATHS = 3, 1
STRICT = StopRule(100, tol=2.5e-5)
"""A refit that stopped early would stay near the centres that it began with."""
ROUGH = StopRule(30, tol=1e-4, cost_tol=1e-4)


class Refitter:
    """For (n, d) float64 rows."""

    def __init__(self, X: np.ndarray) -> None:
        self._X, self._engine = X, LocalEngine(1)
        self._frame = fit_frame(X[:: 1 + len(X) // FRAME_ROWS], float(max(X.max(), -X.min())), fits_float32=False)
        self._all_rows = pack_plainly(X, self._frame)

    def refit(self, weights: np.ndarray, centers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row's label in the better of a fresh search and a descent from `centers`, under other weights.

        The rows are distinct. Where fewer than k of them have a weight, each is a cluster.
        """
        rows = np.flatnonzero(weights)
        if len(rows) > len(centers):
            block = pack_plainly(self._X[rows], self._frame)._replace(weights=weights[rows])
            points, cost = self._points(block), attrgetter("cost")
            start = min((self._from_seeds(block, len(centers), STRICT, rng) for _ in range(STARTS)), key=cost)
            optima = breathe(self._engine, points, start.centers, BREATHS, STRICT, UNPRUNED, rng)
            centers = min(*optima, lloyd(self._engine, points, centers, STRICT, UNPRUNED), key=cost).centers
        else:
            centers = self._X[rows]
        return nearest_labels(self._all_rows, lay_out(centers, centers[:0], self._frame, UNPRUNED))

    def rough_sse(self, k: int, rng: np.random.Generator) -> float:
        return self._from_seeds(self._all_rows, k, ROUGH, rng).cost

    def _from_seeds(self, block: Block, k: int, rule: StopRule, rng: np.random.Generator) -> Descent:
        return lloyd(self._engine, self._points(block), greedy_seeds(block, self._frame, k, rng), rule, UNPRUNED)

    def _points(self, block: Block) -> Points:
        return Points([Held(block)], [len(block.weights)], self._frame)
