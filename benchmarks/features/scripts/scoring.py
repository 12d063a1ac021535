"""Labelling new rows with a fitted scikit-learn estimator, after rules written as Polars expressions."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans


def scan(source: Path | pl.DataFrame) -> pl.LazyFrame:
    if isinstance(source, pl.DataFrame):
        return source.lazy()
    files = source / f"*{source.suffix}" if source.is_dir() else source
    return pl.scan_csv(files) if source.suffix == ".csv" else pl.scan_parquet(files)


def label(
    source: Path | pl.DataFrame, ids: list[str], rules: list[pl.Expr], model: KMeans, names: list[str], out: Path | None
) -> np.ndarray:
    """Gives each row its number, ids, cluster, name and distance. Returns the clusters."""
    rows = scan(source).select(*ids, *rules).collect()
    X = rows.drop(ids).to_numpy(order="c")
    labels = model.predict(X)
    offsets = X - model.cluster_centers_.take(labels, axis=0)
    columns = {
        **rows.select(ids).to_dict(),
        "cluster": labels + 1,
        "name": pl.Series(names, dtype=pl.Categorical).gather(labels),
        "distance": np.sqrt(np.einsum("ij,ij->i", offsets, offsets)),
    }
    scores = pl.DataFrame(columns).with_row_index("row", 1)
    if out:
        scores.write_csv(out) if out.suffix == ".csv" else scores.write_parquet(out, compression="snappy")
    return columns["cluster"]


def query(model: KMeans, features: list[str], means: list[float], factors: list[float]) -> str:
    """SQL that adds the nearest centre to each row."""
    scaled = [f"({name} - {mean}) * {factor}" for name, mean, factor in zip(features, means, factors, strict=True)]
    squares = [
        " + ".join(f"pow({value} - {at}, 2)" for value, at in zip(scaled, center, strict=True))
        for center in model.cluster_centers_.tolist()
    ]
    distances = f"SELECT *, [{', '.join(squares)}] AS squares FROM my_table"
    return f"SELECT *, list_position(squares, list_min(squares)) AS cluster FROM ({distances})"
