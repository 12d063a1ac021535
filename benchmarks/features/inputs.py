"""One shape at one size, in each form that a case may start from. Each form is made once, on first use."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from benchmarks.features.served import Served
from benchmarks.features.shapes import Shape
from clustering import sweep
from clustering.engines.local import LocalEngine
from clustering.outcome import Outcome
from clustering.recipes.schema import Recipe
from clustering.sources.dataset import Dataset
from clustering.sources.importing import import_dataset

KS = list(range(3, 8))
ONE_K = 4


class Input:
    def __init__(self, shape: Shape, rows: int, served: Served, engine: LocalEngine) -> None:
        self.shape, self.rows, self.served, self.engine = shape, rows, served, engine
        self.folder = Path(mkdtemp(dir=served.root))

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.shape.make(self.rows)

    @property
    def features(self) -> list[str]:
        return [name for name in self.frame.columns if re.fullmatch(r"x\d+", name)]

    @property
    def recipe(self) -> Recipe:
        """The features, standardised."""
        return Recipe.from_features(self.features)

    def written(self, suffix: str, write: Callable[[pl.DataFrame, Path], object]) -> Path:
        """The file or, for a shape of many files, their folder."""
        path = self.folder / f"rows{suffix}"
        if path.exists():
            return path
        if not self.shape.rows_per_file:
            write(self.frame, path)
            return path
        path.mkdir()
        for number, part in enumerate(self.frame.iter_slices(self.shape.rows_per_file)):
            write(part, path / f"{number:04}{suffix}")
        return path

    @property
    def csv(self) -> Path:
        return self.written(".csv", lambda frame, path: frame.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S"))

    @property
    def parquet(self) -> Path:
        return self.written(".parquet", pl.DataFrame.write_parquet)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    @cached_property
    def dataset(self) -> Dataset:
        return import_dataset([self.csv], self.folder / "dataset", self.engine)

    @cached_property
    def outcome(self) -> Outcome:
        return sweep(self.csv, KS, self.recipe, folder=self.folder / "result")

    @cached_property
    def served_dataset(self) -> str:
        return self.served.job("datasets", json={"location": str(self.csv)})

    @cached_property
    def served_run(self) -> str:
        return self.serve_run(self.recipe, KS)

    def serve_run(self, recipe: Recipe, ks: list[int]) -> str:
        """A new, finished run on the server."""
        rules = recipe.model_dump(mode="json")
        body = {"dataset_id": self.served_dataset, "recipe": rules, "k": ",".join(map(str, ks))}
        return self.served.job("runs", json=body)
