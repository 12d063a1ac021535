"""Downloads: a run's files, some of which need its dataset or its model, and a dataset's rejects."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

import pyarrow as pa

from clustering.analysis.result import Result
from clustering.reports.csv_text import csv_chunks
from clustering.reports.files import FILES, Export
from clustering.reports.labelled_rows import labelled_tables, untraceable_keys
from clustering.reports.parquet_bytes import parquet_chunks
from clustering.sources.dataset import REJECT_COLUMNS
from workbench.models import Dataset, Run
from workbench.services.records import record_of
from workbench.services.results import cover_of, names_of
from workbench.services.scoring import model_of

REJECTS_PER_CHUNK = 10_000


@dataclass(frozen=True)
class Download:
    name: str
    group: str
    title: str
    contents: str


DOWNLOADS = (
    Download("report.html", "To present", "Report", "The clusters, their profiles and the evidence. Opens offline."),
    Download("workbook.xlsx", "To present", "Excel workbook", "The recommendation and the tables, a sheet for each."),
    Download("rows.csv", "Rows", "Your rows with their cluster", "All columns of the dataset, with cluster and name."),
    Download("rows.parquet", "Rows", "The same as Parquet", "Smaller and typed; best for large data."),
    Download("assignments.csv", "Rows", "Assignments", "Each row’s number, id and cluster."),
    Download("profiles.csv", "Tables", "Profiles", "Mean, SD, range and quartiles of each cluster, in your units."),
    Download("profiles_wide.csv", "Tables", "Profiles, wide", "One row for each cluster, with features side by side."),
    Download("categories.csv", "Tables", "Categories", "Each value’s share and lift in each cluster."),
    Download("clusters.csv", "Tables", "Clusters", "Name, size, cohesion, description and rule of each cluster."),
    Download("metrics.csv", "Tables", "Metrics", "Every metric and the verdict for each k."),
    Download("recipe.json", "To use again", "Recipe", "The rules of this run."),
    Download("model.json", "To use again", "Model", "The fitted rules, centres and names of every k, to score with."),
    Download("record.json", "To use again", "Record", "The data’s hash, recipe, seed and versions, to repeat the run."),
)


def downloads_of(run: Run, result: Result) -> list[Download]:
    """Those that this run can give."""
    lacking = set()
    if not result.info.categories:
        lacking.add("categories.csv")
    # Only a grouped run needs its dataset opened.
    if result.info.fitted.recipe.group and untraceable_keys(result, run.dataset.table()):
        lacking |= {"rows.csv", "rows.parquet"}
    return [download for download in DOWNLOADS if download.name not in lacking]


def saved_name(name: str, k: int | None) -> str:
    """A file for one k says so in its name. The JSON files always hold every k."""
    path = PurePath(name)
    return f"{path.stem}_k{k}{path.suffix}" if k and path.suffix != ".json" else name


def export_stream(*, run: Run, result: Result, name: str, k: int | None = None) -> Iterable[bytes]:
    """One of `DOWNLOADS`, for one k or for all. A refusal comes now, before the first byte."""
    ks = result.ks if k is None else [result.solution(k).k]
    names = names_of(run)
    if name in ("rows.csv", "rows.parquet"):
        encode = csv_chunks if name == "rows.csv" else parquet_chunks
        return encode(labelled_tables(result, run.dataset.table(), ks, names))
    if name == "recipe.json":
        return [result.info.fitted.recipe.to_json().encode()]
    if name == "record.json":
        return [record_of(run, result).to_json().encode()]
    if name == "model.json":
        return [model_of(run).to_json().encode()]
    return FILES[name](Export(result, ks, names, cover_of(run)))


def rejects_stream(*, dataset: Dataset) -> Iterable[bytes]:
    """The rejected rows and unreadable cells of a dataset that is ready, as CSV."""
    return csv_chunks(_reject_tables(dataset.stored().rejects()))


def _reject_tables(rows: Iterator[list[str]]) -> Iterator[pa.Table]:
    yield pa.table({name: [] for name in REJECT_COLUMNS})  # The header, should there be no rejects.
    while batch := list(islice(rows, REJECTS_PER_CHUNK)):
        yield pa.Table.from_pylist([dict(zip(REJECT_COLUMNS, row, strict=True)) for row in batch])
