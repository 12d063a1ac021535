"""K-means on real data: `sweep` does the whole job, and `KMeans` is a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any

# Bound at once, or importing the module of the same name would hide the function.
from clustering.sweep import sweep

if TYPE_CHECKING:
    from clustering.kmeans.estimator import KMeans

__all__ = ["KMeans", "sweep"]


def __getattr__(name: str) -> Any:
    if name != "KMeans":
        raise AttributeError(f"module 'clustering' has no attribute {name!r}")
    from clustering.kmeans.estimator import KMeans

    return KMeans
