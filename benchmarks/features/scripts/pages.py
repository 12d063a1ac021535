"""Looking at rows and at their clusters, from a Parquet file with a column `cluster`."""

from pathlib import Path

import polars as pl
import polars.selectors as cs


def columns(source: Path) -> None:
    pl.read_parquet(source).describe()


def compare(source: Path) -> None:
    import plotly.express as px

    spread = pl.scan_parquet(source).group_by("cluster").agg(pl.len(), pl.col("x1").var()).collect()
    px.bar(spread, x="cluster", y="len").to_html(include_plotlyjs=False)


def profiles(source: Path) -> pl.DataFrame:
    return pl.scan_parquet(source).group_by("cluster").agg(cs.float().mean()).sort("cluster").collect()


def heat_map(source: Path) -> None:
    import plotly.express as px

    px.imshow(profiles(source).drop("cluster").to_numpy()).to_html(include_plotlyjs=False)


def members(source: Path) -> None:
    pl.scan_parquet(source).filter(pl.col("cluster") == 1).head(50).collect()
