"""Two clusterings against each other. Each is a frame, or its Parquet file, with a column `cluster`."""

from pathlib import Path

import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

Rows = pl.DataFrame | Path


def read(rows: Rows) -> pl.DataFrame:
    return pl.read_parquet(rows) if isinstance(rows, Path) else rows


def by_rows(left: Rows, right: Rows) -> float:
    """Pairs the rows by their `id`, if they have one, and matches the clusters. Returns the ARI."""
    left, right = read(left), read(right)
    both = left.join(right, "id", validate="1:1") if "id" in left else left.with_columns(cluster_right=right["cluster"])
    clusters = both["cluster"].to_numpy(), both["cluster_right"].to_numpy()
    linear_sum_assignment(contingency_matrix(*clusters), maximize=True)
    return adjusted_rand_score(*clusters)


def by_profile(left: Rows, right: Rows) -> None:
    means = (read(rows).group_by("cluster").mean().sort("cluster").drop("cluster") for rows in (left, right))
    linear_sum_assignment(cdist(*means, "sqeuclidean"))
