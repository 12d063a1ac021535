"""The engine as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted, validate_data

from clustering.engines.blas import one_blas_thread
from clustering.engines.local import LocalEngine
from clustering.errors import ClusteringError, TooFewRowsError
from clustering.kmeans.arranging import array_blocks
from clustering.kmeans.arrays import joined, nearest_centers
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.options import KMeansOptions, Switch
from clustering.precompiling import precompile
from clustering.validating import validated

FLOATS = [np.float64, np.float32]
CANCELLATION = 1e-3


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means with LSH seeding, exact pruning and a search that leaves local optima.

    Parameters
    ----------
    n_clusters : int
    init : "lsh", "k-means++", "k-means||", "sample", "random" or array of shape (n_clusters, n_features)
        From an array, plain Lloyd iterations run and its order is kept. Otherwise clusters go by falling size.
    max_iter, tol, random_state
        As in `sklearn.cluster.KMeans`.
    n_init : "auto" or int
        The number of restarts.
    refine, cost_tol, skeleton, bucket_width, epsilon, rounds, theorem1, theorem2
        See `KMeansOptions`.
    threads : int, default all cores
        It never changes a result.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, n_features)
    labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in `sklearn.cluster.KMeans`. `n_iter_` counts the last iterations, those on all rows.
    trace_, data_trace_ : FitTrace, DataTrace
        What the algorithm did.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "lsh",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        n_init: int | str = "auto",
        refine: bool = True,
        cost_tol: float | None = None,
        skeleton: Switch = "auto",
        bucket_width: float | None = None,
        epsilon: float | None = None,
        rounds: int | None = None,
        theorem1: Switch = "auto",
        theorem2: Switch = "auto",
        threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_init = n_init
        self.refine = refine
        self.cost_tol = cost_tol
        self.skeleton = skeleton
        self.bucket_width = bucket_width
        self.epsilon = epsilon
        self.rounds = rounds
        self.theorem1 = theorem1
        self.theorem2 = theorem2
        self.threads = threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X (n_samples, n_features). A weight counts as that many copies of its row."""
        k = check_scalar(self.n_clusters, "n_clusters", (int, np.integer), min_val=1)
        options = self._options()
        X = validate_data(self, X, dtype=FLOATS, order="C")
        if len(X) < k:
            raise TooFewRowsError(f"n_samples={len(X)} should be >= n_clusters={k}.")
        weights = _checked_weights(sample_weight, len(X))
        counted = slice(None) if weights is None or weights.all() else weights > 0
        precompile()
        with self._engine() as engine, one_blas_thread():
            blocks = array_blocks(X[counted], None if weights is None else weights[counted])
            fitter = Fitter(engine, blocks, options, self._seed(), largest_k=int(k))
            possible = min(int(k), fitter.n_distinct)
            if possible < k:
                message = f"The data has only {possible} distinct rows, so {k - possible} of {k} clusters are empty."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
            if isinstance(self.init, str):
                (fit,) = fitter.fit_each([possible])
            else:
                fit = fitter.fit_from(self._starting_centers(X.shape[1])[:possible])
            all_counted = isinstance(counted, slice)
            self.labels_ = joined(fit.labels) if all_counted else nearest_centers(X, fit.centers, engine)
        self.cluster_centers_ = fit.centers[np.arange(k) % possible]
        self.inertia_, self.trace_, self.data_trace_ = fit.sse, fit.trace, fitter.trace
        # scikit-learn counts the pass that finds no change as an iteration.
        self.n_iter_ = min(self.max_iter, len(fit.trace.costs) - (fit.trace.stop_reason != "converged"))
        self._n_features_out = k
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre, from 0."""
        return self._nearest(self._checked(X))

    def transform(self, X: Any) -> np.ndarray:
        """The (n_samples, n_clusters) distances to the centres."""
        X = self._checked(X)
        centers, middle = self.cluster_centers_, np.median(self.cluster_centers_, axis=0)
        distances = euclidean_distances(X - middle, centers - middle)
        # Dot products lose the distances that are small beside the centre's own distance from the middle.
        doubtful = distances < CANCELLATION * row_norms(centers - middle)
        for center in np.flatnonzero(doubtful.any(axis=0)):
            distances[doubtful[:, center], center] = row_norms(X[doubtful[:, center]] - centers[center])
        return distances.astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The SSE of X about its nearest centres, negated so that higher is better."""
        X = self._checked(X)
        errors = row_norms(X - self.cluster_centers_[self._nearest(X)], squared=True)
        weights = _checked_weights(sample_weight, len(X))
        return -float(errors.sum() if weights is None else errors @ weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _options(self) -> KMeansOptions:
        settings = {name: value for name, value in vars(self).items() if name in KMeansOptions.model_fields}
        settings["init"] = self.init if isinstance(self.init, str) else "lsh"
        settings["restarts"] = None if self.n_init == "auto" else self.n_init

        def quoted(name: str) -> str:
            return f"{'n_init' if name == 'restarts' else name}={settings[name]!r} is invalid"

        return validated(KMeansOptions, settings, quoted)

    def _starting_centers(self, n_features: int) -> np.ndarray:
        centers = check_array(self.init, dtype=np.float64, input_name="init")
        if centers.shape != (self.n_clusters, n_features):
            raise ClusteringError(f"init has the shape {centers.shape}, not {(self.n_clusters, n_features)}.")
        return centers

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(check_scalar(self.random_state, "random_state", (int, np.integer), min_val=0))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _engine(self) -> LocalEngine:
        return LocalEngine(None if self.threads is None else check_scalar(self.threads, "threads", int, min_val=1))

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, order="C", reset=False)

    def _nearest(self, X: np.ndarray) -> np.ndarray:
        with self._engine() as engine:
            return nearest_centers(X, self.cluster_centers_, engine)


def _checked_weights(sample_weight: Any, n_samples: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, ensure_non_negative=True, input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ClusteringError(f"sample_weight has the shape {weights.shape}, not {(n_samples,)}.")
    if not weights.any():
        raise ClusteringError("All sample weights are zero.")
    return weights
