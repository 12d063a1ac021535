"""New rows, from a frame or a file to their labels, and the query that does the same in a database."""

import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

from benchmarks.features.inputs import Input
from benchmarks.features.race import Case, Interface, Race, command
from benchmarks.features.scripts import scoring as scripts
from benchmarks.features.shapes import HEAVY_TAILED, MANY_CATEGORIES, MANY_FILES, SHUFFLED, TALL, TINY, WIDE, Shape
from clustering import score, sweep
from clustering.model import Model
from clustering.recipes.fitted import CategoryEncoding
from clustering.scoring.sql import model_sql

TRAINING_ROWS = 5_000
FEW, MANY = 6, 1_000
LEAST_AGREEMENT = 0.9999
"""scikit-learn rounds distances otherwise, which decides a near-tie."""


@cache
def trained(shape: Shape, k: int) -> Model:
    rows = shape.make(TRAINING_ROWS)
    numbers = [name for name in rows.columns if re.fullmatch(r"x\d+|spend", name)]
    roles = [
        {"names": numbers, "fill": "median"},
        {"names": [name for name in ("c1", "c2") if name in rows.columns]},
        {"names": [name for name in ("id",) if name in rows.columns], "role": "id"},
    ]
    return sweep(rows, k, {"columns": [role for role in roles if role["names"]]}).model


def expressions(model: Model) -> Iterator[pl.Expr]:
    """The model's rules, as the script has them."""
    for encoding in model.fitted.encodings:
        column = pl.col(encoding.name)
        if isinstance(encoding, CategoryEncoding):
            tests = [column == level for level in encoding.levels]
            tests += [~column.is_in(encoding.levels)] if encoding.rare else []
            yield from (
                (test * encoding.factor).alias(name) for test, name in zip(tests, encoding.dimensions, strict=True)
            )
        else:
            yield (column.fill_null(model.fitted.repairs[encoding.name].fill) - encoding.center) * encoding.factor


def estimator(model: Model) -> KMeans:
    centers = np.array(model.solution().centers)
    return KMeans(len(centers), init=centers, max_iter=1).fit(centers)


def saved(model: Model, data: Input) -> Path:
    (file := data.new_folder() / "model.json").write_text(model.to_json())
    return file


def uploaded(model: Model, data: Input) -> str:
    return data.served.api("POST", "models", files={"file": ("model.json", model.to_json())}).json()["id"]


def same_labels(ours: np.ndarray | Path, theirs: np.ndarray) -> bool:
    labels = scripts.scan(ours).collect()["cluster"].to_numpy() if isinstance(ours, Path) else ours
    return np.mean(labels == theirs) >= LEAST_AGREEMENT


def by_command(model_file: Path, source: Path, out: Path) -> Path:
    command("score", model_file, source, "--out", out)
    return out


def by_api(data: Input, model_id: str, source: Path, out: Path) -> Path:
    scoring = data.served.job("scorings", json={"model_id": model_id, "location": str(source)})
    return data.served.download(f"/api/v1/scorings/{scoring}/files/{out.name}", out)


def by_page(data: Input, model_id: str, source: Path, out: Path) -> Path:
    visitor = data.served.visitor
    page = visitor.post(f"/scoring/models/{model_id}/", {"location": str(source)}).headers["Location"]
    data.served.finish(data.served.api("GET", f"scorings/{Path(page).name}").json())
    visitor.get(page)
    return data.served.download(f"{page}files/{out.name}", out)


def labelling(interface: Interface, form: str, k: int, data: Input) -> Race:
    """The library leaves the labels in memory. The others write a file of the kind that they read."""
    model, source = trained(data.shape, k), getattr(data, form.lower())
    out, their_out = (data.new_folder() / f"scores.{form.lower()}" for _ in range(2))
    known = (list(model.fitted.id_columns), list(expressions(model)), estimator(model), model.solution().names)
    if interface == "library":
        return Race(lambda: score(model, source).labels, partial(scripts.label, source, *known, None), same_labels)
    if interface == "command":
        ours = partial(by_command, saved(model, data), source, out)
    else:
        ours = partial(by_api if interface == "API" else by_page, data, uploaded(model, data), source, out)
    return Race(ours, partial(scripts.label, source, *known, their_out), same_labels)


def query(interface: Interface, k: int, data: Input) -> Race:
    model = trained(data.shape, k)
    if interface == "library":
        ours = partial(model_sql, model)
    elif interface == "command":
        ours = partial(command, "sql", saved(model, data))
    elif interface == "API":
        ours = partial(data.served.api, "GET", f"models/{uploaded(model, data)}/sql")
    else:
        ours = partial(data.served.visitor.get, f"/scoring/models/{uploaded(model, data)}/query.sql")
    scaling = [[getattr(each, field) for each in model.fitted.encodings] for field in ("name", "center", "factor")]
    return Race(ours, partial(scripts.query, estimator(model), *scaling))


JOBS: list[tuple[Interface, str, int, list[Shape]]] = [
    ("library", "frame", FEW, [TINY, TALL, WIDE, MANY_CATEGORIES]),
    ("library", "Parquet", FEW, [TALL, WIDE, MANY_CATEGORIES, MANY_FILES]),
    ("library", "CSV", FEW, [TINY, TALL, WIDE, MANY_FILES]),
    ("library", "frame", MANY, [TINY, HEAVY_TAILED]),
    ("library", "Parquet", MANY, [SHUFFLED]),
    ("command", "CSV", FEW, [TINY, TALL]),
    ("command", "Parquet", MANY, [SHUFFLED]),
    ("API", "CSV", FEW, [TINY]),
    ("API", "Parquet", MANY, [SHUFFLED]),
    ("page", "CSV", FEW, [TALL]),
]
QUERIES: list[tuple[Interface, int, Shape]] = [
    ("library", FEW, WIDE),
    ("library", MANY, TINY),
    ("command", FEW, TINY),
    ("API", MANY, TINY),
    ("page", FEW, WIDE),
]
CASES = [
    *(
        Case(f"Score from {form}, k = {k}", shape, interface, partial(labelling, interface, form, k))
        for interface, form, k, shapes in JOBS
        for shape in shapes
    ),
    *(Case(f"SQL, k = {k}", shape, interface, partial(query, interface, k)) for interface, k, shape in QUERIES),
]
