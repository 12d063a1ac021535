"""k-means on arrays in this process. The callers have checked them: (n, d), finite, and weights above zero."""

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.blas import one_blas_thread
from clustering.engines.local import LocalEngine
from clustering.engines.store import Held, Ref
from clustering.kmeans.arranging import arrange, array_blocks
from clustering.kmeans.assigning import nearest_labels
from clustering.kmeans.blocks import pack_plainly
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.frame import fit_frame
from clustering.kmeans.options import KMeansOptions
from clustering.kmeans.pruning import UNPRUNED, Pruning, lay_out
from clustering.kmeans.vectors import LANES

ORDERING_PAYS_FROM_K, ORDERING_PAYS_FROM_PRODUCTS = 512, 5e7
"""For a single pass. With fewer centres or rows, comparing all takes less time than ordering the rows."""
CHUNK_VALUES = 400_000


def fit_array(
    X: np.ndarray, k: int, sample_weight: np.ndarray | None = None, seed: int = 0, options: KMeansOptions | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Centres (k, d), labels (n,) and SSE, on one thread, as befits a task."""
    with one_blas_thread():
        (fit,) = Fitter(LocalEngine(1), array_blocks(_as_floats(X), sample_weight), options, seed).fit_each([k])
    return fit.centers, joined(fit.labels), fit.sse


def nearest_centers(X: np.ndarray, centers: np.ndarray, engine: Engine | None = None) -> np.ndarray:
    """Each row's nearest centre, with ties to the lower index. On one thread, unless a local `engine` is given."""
    if len(X) == 0:
        return np.empty(0, np.int32)
    X, engine, centers = _as_floats(X), engine or LocalEngine(1), np.array(centers, np.float64, order="C")
    if len(centers) < ORDERING_PAYS_FROM_K or X.size * len(centers) < ORDERING_PAYS_FROM_PRODUCTS:
        frame = fit_frame(centers, float(np.abs(centers).max()), X.dtype == np.float32)
        table = lay_out(centers, centers[:0], frame, UNPRUNED)
        size = max(LANES, CHUNK_VALUES // X.shape[1])
        chunks = [X[start : start + size] for start in range(0, len(X), size)]
        return np.concatenate(engine.map(lambda chunk: nearest_labels(pack_plainly(chunk, frame), table), chunks))
    arrangement = arrange(engine, array_blocks(X, None))
    table = lay_out(centers, centers[:0], arrangement.points.frame, Pruning(True, True))
    labels = engine.map(lambda block: Held(nearest_labels(block.get(), table)), arrangement.points.blocks)
    return joined(arrangement.row_labels(engine, engine.store, labels))


def joined(labels: list[Ref[np.ndarray]]) -> np.ndarray:
    return np.concatenate([block.get() for block in labels])


def _as_floats(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)
