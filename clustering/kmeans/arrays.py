"""k-means on arrays in this process. The callers have checked them: (n, d), finite, and weights above zero."""

from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.local import LocalEngine
from clustering.engines.store import Ref
from clustering.kmeans.arranging import arrange, array_blocks
from clustering.kmeans.assigning import assign, blank_memo
from clustering.kmeans.blocks import Block
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.options import KMeansOptions
from clustering.kmeans.pruning import CenterTable, lay_out
from clustering.kmeans.search import Search


def fit_array(
    X: np.ndarray, k: int, sample_weight: np.ndarray | None = None, seed: int = 0, options: KMeansOptions | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Centres (k, d), labels (n,) and SSE, on one thread, as befits a task."""
    (fit,) = Fitter(LocalEngine(1), array_blocks(_as_floats(X), sample_weight), options, seed).fit_each([k])
    return fit.centers, joined(fit.labels), fit.sse


def nearest_centers(X: np.ndarray, centers: np.ndarray, engine: Engine | None = None) -> np.ndarray:
    """Each row's nearest centre, with ties to the lower index. On one thread, unless a local `engine` is given."""
    if len(X) == 0:
        return np.empty(0, np.int32)
    engine, centers = engine or LocalEngine(1), np.array(centers, np.float64, order="C")
    arrangement = arrange(engine, array_blocks(_as_floats(X), None))
    table = lay_out(centers, centers[:0], arrangement.points.frame, Search(len(centers), KMeansOptions(), 0).pruning)
    labels = engine.map(partial(_label_block, engine, table), arrangement.points.blocks)
    return joined(arrangement.row_labels(engine, labels))


def joined(labels: list[Ref[np.ndarray]]) -> np.ndarray:
    return np.concatenate([block.get() for block in labels])


def _label_block(engine: Engine, table: CenterTable, ref: Ref[Block]) -> Ref[np.ndarray]:
    block = ref.get()
    return engine.store.put(assign(block, table, blank_memo(block))[0].labels.ravel())


def _as_floats(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64)
