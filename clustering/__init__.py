"""K-means on real data: `sweep` does the whole job, `score` labels new rows, and `KMeans` suits scikit-learn."""

from typing import TYPE_CHECKING, Any

# Bound at once, or importing the module of the same name would hide a function.
from clustering.score import score
from clustering.sweep import sweep

if TYPE_CHECKING:
    from clustering.kmeans.estimator import KMeans

__all__ = ["KMeans", "score", "sweep"]


def __getattr__(name: str) -> Any:
    if name != "KMeans":
        raise AttributeError(f"module 'clustering' has no attribute {name!r}")
    from clustering.kmeans.estimator import KMeans

    return KMeans
