"""Each library's k-means as a function from rows to centres, and one judge for all."""

import faiss
import numpy as np
import sklearn.cluster
from superkmeans import SuperKMeans

from clustering import KMeans

ITERATIONS = 20


def sse(X: np.ndarray, centers: np.ndarray) -> float:
    """With faiss's nearest centres and float64 differences."""
    labels = faiss.knn(X, np.asarray(centers, np.float32), 1)[1].ravel()
    spans = [slice(start, start + 10_000) for start in range(0, len(X), 10_000)]
    return sum(float(((X[span].astype(float) - centers[labels[span]]) ** 2).sum()) for span in spans)


def ours_from(X: np.ndarray, start: np.ndarray, **switches: str) -> np.ndarray:
    return KMeans(len(start), init=start, max_iter=ITERATIONS, tol=0, **switches).fit(X).cluster_centers_


def faiss_from(X: np.ndarray, start: np.ndarray) -> np.ndarray:
    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
    model = faiss.Kmeans(X.shape[1], len(start), niter=ITERATIONS, **limits)
    model.train(X, init_centroids=start)
    return model.centroids


def scikit_learn_from(X: np.ndarray, start: np.ndarray) -> np.ndarray:
    return sklearn.cluster.KMeans(len(start), init=start, max_iter=ITERATIONS, tol=0).fit(X).cluster_centers_


def superkmeans_like(X: np.ndarray, start: np.ndarray) -> np.ndarray:
    """It takes no starting centres, so it starts from as many random rows of its own."""
    all_rows = {"sampling_fraction": 1.0, "max_points_per_cluster": len(X)}
    model = SuperKMeans(*start.shape, hierarchical=False, iters=ITERATIONS, early_termination=False, **all_rows)
    return model.train(X)


def ours_default(X: np.ndarray, k: int, **options: object) -> np.ndarray:
    return KMeans(k, random_state=0, **options).fit(X).cluster_centers_


def faiss_default(X: np.ndarray, k: int) -> np.ndarray:
    model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1)
    model.train(X)
    return model.centroids


def scikit_learn_default(X: np.ndarray, k: int, **options: object) -> np.ndarray:
    return sklearn.cluster.KMeans(k, random_state=0, **options).fit(X).cluster_centers_
