"""Each file that a finished run can be saved as, and comparing two runs. The scoring section has the SQL query.

Beside a step or the library, the script has its labelled rows in memory, where we read ours from the result's folder.
"""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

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


def in_process(name: str, data: Input) -> Iterable[bytes]:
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
    script = script_for(theirs, labelled(data, interface == "step"), data)
    agree = (lambda *_: same_rows(ours, theirs)) if name.startswith(("rows.", "assignments.")) else None
    if interface == "step":
        return Race(lambda: save(in_process(name, data), ours), script, agree)
    one_k = f"?k={K}" if name.startswith("rows.") else ""
    root = "/api/v1" if interface == "API" else ""
    path = f"{root}/runs/{served_run(data)}/exports/{name}{one_k}"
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
NO_IDS = Shape("no ids", 3_500, lambda rows: numbers(mixture(rows, 8)))


@cache
def shuffled(data: Input) -> Input:
    """The same rows as another dataset."""
    shape = Shape("", data.rows, lambda _: data.frame.sample(fraction=1, shuffle=True, seed=0))
    return Input(shape, data.rows, data.served, data.engine)


@cache
def served_solution(data: Input, k: int, seed: int) -> tuple[str, pl.Series]:
    """A run's id, and its labels."""
    body = {"dataset_id": data.served_dataset, "recipe": recipe(data).to_dict(), "k": k, "seed": seed}
    run = data.served.job("runs", json=body)
    return run, pl.read_csv(data.served.api("GET", f"runs/{run}/exports/assignments.csv").content)[f"cluster_k{k}"]


def comparison_alone(data: Input) -> Race:
    sides = (data, shuffled(data))
    left, right = (sweep(side.frame, K, recipe(side), seed=seed) for seed, side in enumerate(sides))
    rows = (side.frame.select("id", cluster=run.labels()) for side, run in zip(sides, (left, right), strict=True))
    return Race(
        lambda: measure_agreement(left.result, K, right.result, K, same_data=False).ari,
        partial(comparing.by_rows, *rows),
        math.isclose,
    )


def served_comparison(interface: Interface, pairing: str, k: int, data: Input) -> Race:
    columns = {"place": [], "id": ["id"], "profile": data.features}[pairing]
    runs, files = [], []
    for seed, side in enumerate((data, data if pairing == "place" else shuffled(data))):
        run, labels = served_solution(side, k, seed)
        runs.append(run)
        files.append(data.new_folder() / "rows.parquet")
        side.frame.select(*columns, cluster=labels).write_parquet(files[-1])
    paths = {
        "API": f"/api/v1/runs/{runs[1]}/solutions/{k}/comparison?other_run_id={runs[0]}&other_k={k}",
        "page": f"/runs/{runs[1]}/against/?run={runs[0]}",
    }
    script = partial(comparing.by_profile if pairing == "profile" else comparing.by_rows, *files)
    return Race(partial(data.served.download, paths[interface], data.new_folder() / "answer"), script)


# The API and the page share their code, so each takes another of the shapes that strain a file.
EXPORTS: dict[str, dict[Interface, list[Shape]]] = {
    "metrics.csv": {"API": [TINY], "page": [TALL]},
    "clusters.csv": {"API": [WIDE], "page": [TALL]},
    "profiles.csv": {"step": [WIDE], "API": [WIDE], "page": [TALL]},
    "profiles_wide.csv": {"step": [WIDE], "API": [WIDE], "page": [TALL]},
    "categories.csv": {"API": [TINY], "page": [TALL]},
    "assignments.csv": {"step": [TALL], "API": [TINY], "page": [TALL]},
    "rows.csv": {"step": [TALL, WIDE, MANY_CATEGORIES], "API": [WIDE], "page": [TALL]},
    "rows.parquet": {"step": [TALL, WIDE, MANY_CATEGORIES], "API": [WIDE], "page": [TALL]},
    "workbook.xlsx": {"step": [TINY], "API": [WIDE], "page": [TINY]},
    "report.html": {"step": [WIDE], "API": [WIDE], "page": [TALL]},
    "model.json": {"step": [WIDE], "API": [WIDE], "page": [TINY]},
    "recipe.json": {"API": [WIDE], "page": [TINY]},
    "record.json": {"API": [WIDE], "page": [TINY]},
}
COMPARISONS: list[tuple[str, int, Shape, Interface]] = [
    ("place", K, NUMBER_IDS, "API"),
    ("id", K, NUMBER_IDS, "page"),
    ("place", 3000, NO_IDS, "page"),
    ("profile", 3000, NO_IDS, "API"),
]
CASES = [
    *(Case("The command's files", shape, "library", standard_files) for shape in (TINY, TALL)),
    Case("rows.csv after a group-by", TALL, "step", grouped_rows),
    *(
        Case(name, shape, interface, partial(export, interface, name))
        for name, interfaces in EXPORTS.items()
        for interface, shapes in interfaces.items()
        for shape in shapes
    ),
    Case(f"Compare by id, k = {K}", TEXT_IDS, "step", comparison_alone),
    *(
        Case(f"Compare by {pairing}, k = {k}", shape, interface, partial(served_comparison, interface, pairing, k))
        for pairing, k, shape, interface in COMPARISONS
    ),
]
