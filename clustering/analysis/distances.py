"""Distances between many rows at once, by matrix products, in chunks that stay in the cache."""

from collections.abc import Iterator

import numpy as np

from clustering.analysis.kernels import products_to_distances

CHUNK_CELLS = 1 << 17
LEAST_CHUNK_ROWS = 128


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(LEAST_CHUNK_ROWS, CHUNK_CELLS // width)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def pair_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(len(A), len(B)). Both should be centred nearby: the product loses the digits of a common offset."""
    distances = A @ B.T
    products_to_distances(distances, np.vecdot(A, A), np.vecdot(B, B))
    return distances


def nearest_others(points: np.ndarray, count: int) -> np.ndarray:
    """(k, up to `count`) places of the nearest other points, nearest first."""
    k, centered = len(points), points - np.median(points, axis=0)
    nearest = np.empty((k, min(count, k - 1)), np.int32)
    for chunk in chunks(k, k):
        apart = pair_distances(centered[chunk], centered)
        rows = np.arange(len(apart))
        apart[rows, rows + chunk.start] = np.inf
        for place in range(nearest.shape[1]):
            nearest[chunk, place] = apart.argmin(axis=1)
            apart[rows, nearest[chunk, place]] = np.inf
    return nearest


def silhouette_of(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The metrics paper's equation 6, from the distances to a row's own cluster and to the next."""
    larger = np.maximum(own, other)
    return (other - own) / np.where(larger > 0, larger, 1)
