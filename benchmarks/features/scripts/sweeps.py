"""Clustering for several k with scikit-learn's defaults, which make one start."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

SILHOUETTE_ROWS = 3_500
"""As many distances as our sampled silhouette takes."""
PROBE_ROWS, RESAMPLES, NOISE_SETS = 2_000, 12, 5
FIGURES = ("mean", "std", "min", "max", "median")


def fits(X: np.ndarray, ks: list[int], starts: int) -> list[float]:
    return [KMeans(k, n_init=starts, random_state=0).fit(X).inertia_ for k in ks]


def describe(rows: pl.DataFrame, X: np.ndarray, labels: np.ndarray) -> float:
    """The metrics and profiles of one solution. Returns its Calinski-Harabasz score."""
    metrics.silhouette_score(X, labels, sample_size=min(len(X), SILHOUETTE_ROWS), random_state=0)
    metrics.davies_bouldin_score(X, labels)
    figures = [getattr(pl.all(), figure)().name.suffix(f" {figure}") for figure in FIGURES]
    rows.group_by(pl.Series("cluster", labels)).agg(pl.len(), *figures)
    return metrics.calinski_harabasz_score(X, labels)


def stability(X: np.ndarray, labels: np.ndarray, k: int) -> tuple[float, float]:
    """The mean bootstrap ARI and the gap statistic, on a sample."""
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(X), min(len(X), PROBE_ROWS), replace=False)
    X, labels = X[chosen], labels[chosen]
    refits = [KMeans(k, random_state=seed).fit(rng.choice(X, len(X))) for seed in range(RESAMPLES)]
    noise = [KMeans(k).fit(rng.uniform(X.min(axis=0), X.max(axis=0), X.shape)).inertia_ for _ in range(NOISE_SETS)]
    agreement = np.mean([metrics.adjusted_rand_score(labels, refit.predict(X)) for refit in refits])
    return agreement, np.log(noise).mean() - np.log(refits[0].inertia_)


def solve(rows: pl.DataFrame, X: np.ndarray, k: int) -> KMeans:
    model = KMeans(k, random_state=0).fit(X)
    describe(rows, X, model.labels_)
    if k <= 100:
        stability(X, model.labels_, k)
    return model


def cluster(make_matrix: Callable[[], np.ndarray], k: int, profiled: pl.DataFrame | None = None) -> int:
    """Returns the number of rows. The profiles are of the matrix, unless other columns are to be `profiled`."""
    X = make_matrix().astype(float, copy=False)
    solve(pl.DataFrame(X) if profiled is None else profiled, X, k)
    return len(X)


def standardised(read: Callable[[Any], pl.DataFrame], source: Any, features: str | list[str]) -> np.ndarray:
    return StandardScaler().fit_transform(read(source).select(features).drop_nulls().to_numpy(order="c"))


def read(source: Path, columns: list[str]) -> pl.DataFrame:
    return pl.scan_csv(source / "*.csv" if source.is_dir() else source, try_parse_dates=True).select(columns).collect()


def sweep(source: Path, features: list[str], ks: list[int], out: Path) -> list[float]:
    rows = read(source, features)
    X = StandardScaler().fit_transform(rows.to_numpy(order="c"))
    models = {k: solve(rows, X, k) for k in ks}
    pl.DataFrame({f"cluster_k{k}": model.labels_ for k, model in models.items()}).write_csv(out / "assignments.csv")
    return [model.inertia_ for model in models.values()]


def periods(source: Path, features: list[str], every: str, ks: list[int]) -> int:
    rows = read(source, ["time", *features])
    X = StandardScaler().fit_transform(rows.select(features).to_numpy(order="c"))
    parts = rows.with_row_index().with_columns(pl.col("time").dt.truncate(every)).partition_by("time")
    for part in parts:
        for k in ks:
            solve(part.select(features), X[part["index"].to_numpy()], k)
    return len(parts)
