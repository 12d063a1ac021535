"""Rules and their live preview, beside the Polars and scikit-learn that an analyst would write.

Both sides start from the imported Parquet files and end with the matrix to cluster.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, RobustScaler, StandardScaler

from benchmarks.harness import DATA, begin, duration, show, timed
from clustering.engines.local import LocalEngine
from clustering.recipes.pipeline import prepare
from clustering.recipes.preview import preview
from clustering.recipes.schema import Recipe
from clustering.sources.dataset import Dataset
from clustering.sources.importing import import_dataset

HOUSEHOLD, KDD, FASHION = "household_power_consumption.txt.gz", "kddcup.data_10_percent.gz", "fashion_mnist.npz"
METERS = ["Sub_metering_1", "Sub_metering_2", "Sub_metering_3"]
READINGS = ["Global_active_power", "Global_reactive_power", "Voltage", *METERS]
CATEGORIES = ["x2", "x3", "x4"]
PIXELS = [f"x{at}" for at in range(1, 785)]
STUDY = Recipe.read(Path(__file__).parents[1] / "docs/recipes/household.json")
BY_DAY = {"by": "Date", "aggregates": [{"name": f"sum {name}", "take": "sum", "of": name} for name in METERS]}

Peer = Callable[[pl.LazyFrame], np.ndarray]


def matrix(rows: pl.LazyFrame, *columns: object) -> np.ndarray:
    return rows.select(*columns).collect().to_numpy(order="c")


def study(rows: pl.LazyFrame) -> np.ndarray:
    return matrix(rows, pl.col("Date").dt.weekday(), pl.col("Time").dt.hour(), pl.col(METERS).fill_null(0))


def median_and_robust(rows: pl.LazyFrame) -> np.ndarray:
    return RobustScaler().fit_transform(SimpleImputer(strategy="median").fit_transform(matrix(rows, READINGS)))


def days(rows: pl.LazyFrame) -> np.ndarray:
    return StandardScaler().fit_transform(matrix(rows.group_by("Date").agg(pl.col(METERS).sum()), METERS))


def distinct(rows: pl.LazyFrame) -> np.ndarray:
    return StandardScaler().fit_transform(matrix(rows.unique(keep="first", maintain_order=True).drop_nulls(), METERS))


def one_hot(rows: pl.LazyFrame) -> np.ndarray:
    return OneHotEncoder(min_frequency=0.01, sparse_output=False).fit_transform(rows.select(CATEGORIES).collect())


def standardised(rows: pl.LazyFrame) -> np.ndarray:
    return StandardScaler().fit_transform(matrix(rows, PIXELS))


def components(rows: pl.LazyFrame) -> np.ndarray:
    return PCA(50).fit_transform(matrix(rows, PIXELS))


def features(names: list[str], fill: str | int | None = None, **rules: object) -> Recipe:
    return Recipe.parse({"columns": [{"names": names, "fill": fill}], **rules})


CASES: list[tuple[str, str, Recipe, Peer]] = [
    ("Household: the study", HOUSEHOLD, STUDY, study),
    ("Household: median, robust", HOUSEHOLD, features(READINGS, "median", scale="robust"), median_and_robust),
    ("Household: group by day", HOUSEHOLD, features([f"sum {name}" for name in METERS], 0, group=BY_DAY), days),
    ("Household: duplicates", HOUSEHOLD, features(METERS, drop_duplicates=True), distinct),
    ("KDD: three categories", KDD, features(CATEGORIES), one_hot),
    ("Fashion-MNIST: standard", FASHION, features(PIXELS), standardised),
    ("Fashion-MNIST: PCA", FASHION, features(PIXELS, scale="none", pca=50), components),
]


def compare(dataset: Dataset, recipe: Recipe, peer: Peer, engine: LocalEngine) -> list[str]:
    rows = pl.scan_parquet([dataset.folder / block.file for block in dataset.manifest.blocks])
    ours, n_kept = timed(lambda: prepare(dataset.table, recipe, engine).n_kept, repeats=2)
    theirs, n_theirs = timed(lambda: len(peer(rows)), repeats=2)
    assert n_kept == n_theirs
    first, again = (timed(partial(preview, dataset, recipe))[0] for _ in range(2))
    return [duration(ours), duration(theirs), f"{theirs / ours:.1f}×", duration(first), duration(again)]


def main() -> None:
    begin("polars", "scikit-learn")
    with tempfile.TemporaryDirectory() as folder, LocalEngine() as engine:
        datasets = {
            name: import_dataset([DATA / name], Path(folder, name), engine) for name in (HOUSEHOLD, KDD, FASHION)
        }
        rows = [[title, *compare(datasets[name], recipe, peer, engine)] for title, name, recipe, peer in CASES]
    show("Rules", ["Recipe", "Ours", "Polars and scikit-learn", "Speed-up", "First preview", "Next preview"], rows)


if __name__ == "__main__":
    main()
