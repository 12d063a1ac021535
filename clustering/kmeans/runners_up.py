"""Each row's second nearest centre, for the simplified silhouette."""

import numpy as np

from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.frame import fit_frame
from clustering.kmeans.pruning import UNPRUNED, lay_out
from clustering.kmeans.tiles import AT_ONCE, distances_to_four, to_tiles
from clustering.kmeans.vectors import LANES, fill, load, minimum, store, where_less


def runners_up(X: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """(m,) the nearest centre apart from a row's own, by float32 distances; its own if there is no other."""
    largest = float(np.abs(centers).max())
    # A far cluster of outliers would pull the mean away from the rest, and cost them their digits.
    frame = fit_frame(centers[:1], largest, fits_float32=False)._replace(origin=np.median(centers, axis=0))
    tiles = to_tiles(X, np.arange(len(X)), frame)
    found = np.zeros(len(tiles) * LANES, np.float32)
    found[: len(X)] = labels
    _replace_by_runners_up(tiles, lay_out(centers, centers[:0], frame, UNPRUNED).rows, found)
    return found[: len(X)].astype(np.int32)


@kernel
def _replace_by_runners_up(tiles: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> None:
    """The last of `centers` is a far-away filler."""
    k = len(centers) - 1
    ids = np.empty(k + AT_ONCE, np.uint32)
    for at in range(len(ids)):
        ids[at] = min(at, k)
    for group in range(len(tiles)):
        _search_group(tiles[group], centers, ids, labels, group)


@step
def _search_group(tile: np.ndarray, centers: np.ndarray, ids: np.ndarray, labels: np.ndarray, group: int) -> None:
    own = winner = load(labels, group)
    best = fill(np.float32(np.inf))
    for at in range(0, len(centers) - 1, AT_ONCE):
        distances = distances_to_four(tile, centers, ids, at, 0, len(tile))
        for offset in range(AT_ONCE):
            center, distance = at + offset, distances[offset]
            distance = where_less(own, center, distance, where_less(own, center + 1, np.inf, distance))
            winner = where_less(distance, best, center, winner)
            best = minimum(distance, best)
    store(labels, group, winner)
