"""Distances between many rows at once, in chunks that stay in the cache."""

from collections.abc import Iterator

import numpy as np

from clustering.analysis.kernels import distance_sums, products_to_distances
from clustering.engines.sharing import side_by_side
from clustering.kmeans.tiles import new_tiles
from clustering.kmeans.vectors import LANES

CHUNK_CELLS = 1 << 17
LEAST_CHUNK_ROWS = 128
PRODUCTS_PAY_FROM_WIDTH = 150


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(LEAST_CHUNK_ROWS, CHUNK_CELLS // width)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def pair_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(len(A), len(B)). Both should be centred nearby: the product loses the digits of a common offset."""
    distances = A @ B.T
    products_to_distances(distances, np.vecdot(A, A), np.vecdot(B, B))
    return distances


def weighted_distance_sums(X: np.ndarray, members: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(len(X),) of each row's distances to all members."""
    if X.shape[1] < PRODUCTS_PAY_FROM_WIDTH:
        tiles, padded = _as_tiles(members), np.append(weight, np.zeros(-len(weight) % LANES))
        pieces = (X[chunk] for chunk in chunks(len(X), len(tiles) * 8))
        return np.concatenate(side_by_side(lambda piece: distance_sums(piece, tiles, padded), pieces))
    middle = members.mean(axis=0)
    centered, spans = members - middle, chunks(len(X), len(members))
    return np.concatenate(side_by_side(lambda span: pair_distances(X[span] - middle, centered) @ weight, spans))


def _as_tiles(X: np.ndarray) -> np.ndarray:
    """(groups, d, LANES) float64, whose vectors do not straddle cache lines. The last row repeats to fill its group."""
    groups, d = -(-len(X) // LANES), X.shape[1]
    tiles = new_tiles(groups, 2 * d).reshape(groups, d, -1).view(np.float64)
    tiles[:] = X.take(np.arange(groups * LANES), axis=0, mode="clip").reshape(groups, LANES, d).transpose(0, 2, 1)
    return tiles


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
