"""Each file that a finished run can be saved as, and comparing two runs. The scoring section has the SQL query.

In the library the script has its labelled rows in memory, where we read ours from the result's folder.
"""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.features.inputs import KS, Input
from benchmarks.features.race import Case, Interface, Race
from benchmarks.features.scripts import comparing
from benchmarks.features.scripts import exports as scripts
from benchmarks.features.shapes import MANY_CATEGORIES, TALL, TINY, WIDE, Shape, events, mixture, numbers
from clustering import sweep
from clustering.analysis.agreement import measure_agreement
from clustering.outcome import Outcome
from clustering.recipes.schema import Recipe
from clustering.reports.csv_text import csv_chunks
from clustering.reports.files import FILES, Export
from clustering.reports.labelled_rows import labelled_tables
from clustering.reports.parquet_bytes import parquet_chunks

K = KS[2]
ROOTS = {"API": "/api/v1", "page": ""}


def recipe(data: Input) -> Recipe:
    others = {"id": "id", "region": "describe"}
    roles = [{"names": [name], "role": role} for name, role in others.items() if name in data.frame.columns]
    return Recipe.parse({"columns": [{"names": data.features}, *roles]})


@cache
def outcome(data: Input) -> Outcome:
    return sweep(data.csv, KS, recipe(data), folder=data.new_folder())


@cache
def served_run(data: Input) -> str:
    return data.serve_run(recipe(data), KS)


@cache
def labelled(data: Input, in_memory: bool) -> pl.DataFrame | Path:
    rows = data.frame.hstack(pl.from_arrow(outcome(data).assignments).select(scripts.CLUSTERS))
    return rows if in_memory else data.written("-every-k.parquet", lambda _, file: rows.write_parquet(file))


def script_for(out: Path, rows: pl.DataFrame | Path, data: Input) -> partial:
    name, run = out.name, outcome(data)
    if name.startswith("rows."):
        return partial(scripts.labelled_rows, rows, out, K, run.model.solution(K).names)
    if name.endswith(".json"):
        return partial(scripts.settings, (run.model if name == "model.json" else run.recipe).model_dump(), out)
    if name == "report.html":
        return partial(scripts.report, rows, out, K)
    return partial(scripts.workbook if name == "workbook.xlsx" else scripts.table, rows, out)


def in_library(name: str, data: Input) -> Iterable[bytes]:
    run = outcome(data)
    if name.startswith("rows."):
        encode = csv_chunks if name == "rows.csv" else parquet_chunks
        return encode(labelled_tables(run.result, data.dataset.table, [K], None))
    return [run.model.to_json().encode()] if name == "model.json" else FILES[name](Export(run.result, KS))


def save(chunks: Iterable[bytes], out: Path) -> None:
    with out.open("wb") as file:
        file.writelines(chunks)


def same_rows(*files: Path) -> bool:
    read = pl.read_csv if files[0].suffix == ".csv" else pl.read_parquet
    ours, theirs = (read(file).select(scripts.CLUSTERS | scripts.NUMBERS) for file in files)
    return ours.equals(theirs)


def export(interface: Interface, name: str, data: Input) -> Race:
    ours, theirs = (data.new_folder() / name for _ in range(2))
    script = script_for(theirs, labelled(data, interface == "library"), data)
    agree = (lambda *_: same_rows(ours, theirs)) if name.startswith(("rows.", "assignments.")) else None
    if interface == "library":
        return Race(lambda: save(in_library(name, data), ours), script, agree)
    one_k = f"?k={K}" if name.startswith("rows.") else ""
    path = f"{ROOTS[interface]}/runs/{served_run(data)}/exports/{name}{one_k}"
    return Race(partial(data.served.download, path, ours), script, agree)


def grouped_rows(data: Input) -> Race:
    """Each row takes the cluster of its customer."""
    group = {"by": "customer", "aggregates": [{"name": "mean", "take": "mean", "of": "x1"}]}
    run = sweep(data.csv, K, {"group": group, "columns": [{"names": ["mean"]}]}, folder=data.new_folder())
    ours, theirs = (data.new_folder() / "rows.csv" for _ in range(2))
    groups = pl.from_arrow(run.assignments).drop("row")
    return Race(
        lambda: save(csv_chunks(labelled_tables(run.result, data.dataset.table, [K], None)), ours),
        partial(scripts.grouped_rows, data.frame, theirs, groups),
        lambda *_: same_rows(ours, theirs),
    )


def standard_files(data: Input) -> Race:
    run = outcome(data)
    script = partial(scripts.standard_files, labelled(data, True), data.new_folder(), K, run.model.model_dump())
    return Race(partial(run.write, data.new_folder()), script)


def with_id(make_id: Callable[[pl.Expr], pl.Expr], rows: int) -> pl.DataFrame:
    return events(rows).select(make_id(pl.col("id")).alias("id"), "x1", "x2")


NUMBER_IDS = Shape("number ids", 200_000, partial(with_id, lambda number: number * 7919))
TEXT_IDS = Shape("text ids", 200_000, partial(with_id, lambda number: "C" + number.cast(pl.String)))
NO_IDS = Shape("no ids", 6_000, lambda rows: numbers(mixture(rows, 8)))


@cache
def shuffled(data: Input) -> Input:
    """The same rows as another dataset."""
    shape = Shape("", data.rows, lambda _: data.frame.sample(fraction=1, shuffle=True, seed=0))
    return Input(shape, data.rows, data.served, data.engine)


@cache
def solved(data: Input, k: int, seed: int, is_served: bool) -> Any:
    """An outcome, or the id of a run."""
    if not is_served:
        return sweep(data.parquet, k, recipe(data), seed=seed, folder=data.new_folder())
    rules = recipe(data).to_dict()
    return data.served.job("runs", json={"dataset_id": data.served_dataset, "recipe": rules, "k": k, "seed": seed})


def comparison(interface: Interface, pairing: str, k: int, data: Input) -> Race:
    sides = [(data, k, 0), (data if pairing == "place" else shuffled(data), k, 1)]
    columns = {"place": [], "id": ["id"], "profile": data.features}[pairing]
    frames = [side[0].frame.with_columns(cluster=solved(*side, False).labels()) for side in sides]
    rows: list[Any] = [frame.select(*columns, "cluster") for frame in frames]
    script = comparing.by_profile if pairing == "profile" else comparing.by_rows
    left, right = (solved(*side, interface != "library") for side in sides)
    if interface == "library":
        ours = partial(measure_agreement, left.result, k, right.result, k, same_data=pairing == "place")
        return Race(ours, partial(script, *rows), lambda found, ari: found.ari == ari or math.isclose(found.ari, ari))
    files = [data.new_folder() / "rows.parquet" for _ in rows]
    for frame, file in zip(rows, files, strict=True):
        frame.write_parquet(file)
    path = f"solutions/{k}/comparison?other_run_id={left}&other_k={k}" if interface == "API" else f"against/?run={left}"
    ours = partial(data.served.download, f"{ROOTS[interface]}/runs/{right}/{path}", data.new_folder() / "answer")
    return Race(ours, partial(script, *files))


# The API and the page share their code, so each takes another of the shapes that strain a file.
EXPORTS: dict[str, dict[Interface, list[Shape]]] = {
    "metrics.csv": {"API": [TINY], "page": [TALL]},
    "clusters.csv": {"API": [WIDE], "page": [TALL]},
    "profiles.csv": {"library": [WIDE], "API": [WIDE], "page": [TALL]},
    "profiles_wide.csv": {"library": [WIDE], "API": [WIDE], "page": [TALL]},
    "categories.csv": {"API": [TINY], "page": [TALL]},
    "assignments.csv": {"library": [TALL], "API": [TINY], "page": [TALL]},
    "rows.csv": {"library": [TALL, WIDE, MANY_CATEGORIES], "API": [WIDE], "page": [TALL]},
    "rows.parquet": {"library": [TALL, WIDE, MANY_CATEGORIES], "API": [WIDE], "page": [TALL]},
    "workbook.xlsx": {"library": [TINY], "API": [WIDE], "page": [TINY]},
    "report.html": {"library": [WIDE], "API": [WIDE], "page": [TALL]},
    "model.json": {"library": [WIDE], "API": [WIDE], "page": [TINY]},
    "recipe.json": {"API": [WIDE], "page": [TINY]},
    "record.json": {"API": [WIDE], "page": [TINY]},
}
COMPARISONS: list[tuple[str, int, Shape, list[Interface]]] = [
    ("place", K, NUMBER_IDS, ["library", "API"]),
    ("id", K, NUMBER_IDS, ["library", "page"]),
    ("id", K, TEXT_IDS, ["library", "API"]),
    ("place", 3000, NO_IDS, ["library", "page"]),
    ("profile", 3000, NO_IDS, ["library", "page"]),
]
CASES = [
    *(Case("The command's files", shape, "library", standard_files) for shape in (TINY, TALL)),
    Case("rows.csv after a group-by", TALL, "library", grouped_rows),
    *(
        Case(name, shape, interface, partial(export, interface, name))
        for name, interfaces in EXPORTS.items()
        for interface, shapes in interfaces.items()
        for shape in shapes
    ),
    *(
        Case(f"Compare by {pairing}, k = {k}", shape, interface, partial(comparison, interface, pairing, k))
        for pairing, k, shape, interfaces in COMPARISONS
        for interface in interfaces
    ),
]
