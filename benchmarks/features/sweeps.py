"""Fits, profiles, stability, periods, and the whole job."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.preprocessing import StandardScaler

from benchmarks.features.inputs import KS, Input
from benchmarks.features.race import Case, Interface, Race, command
from benchmarks.features.scripts import sweeps as scripts
from benchmarks.features.shapes import HEAVY_TAILED, MANY_FILES, SHUFFLED, TALL, TINY, WIDE, Shape, events
from clustering import KMeans, sweep
from clustering.analysis import storage
from clustering.analysis.describe import write_solution
from clustering.analysis.job import add_evidence
from clustering.analysis.result import Result
from clustering.kmeans.fitter import Fitter
from clustering.recipes.pipeline import prepare
from clustering.recipes.schema import Recipe

SSE_MARGIN = 1.002
MONTHS = Shape("60 months", 30_000, events)


def matrix(data: Input) -> np.ndarray:
    return StandardScaler().fit_transform(data.frame.select(data.features).to_numpy(order="c"))


def no_worse(ours: list[float], theirs: list[float]) -> bool:
    return all(our_sse <= SSE_MARGIN * their_sse for our_sse, their_sse in zip(ours, theirs, strict=True))


def fits(ks: list[int], starts: int, data: Input) -> Race:
    X = matrix(data)
    script = partial(scripts.fits, X, ks, starts)
    return Race(lambda: [KMeans(k, random_state=0).fit(X).inertia_ for k in ks], script, no_worse)


def profiles(data: Input) -> Race:
    """Of the smallest k, as the first solution of a run."""
    folder, blocks = data.new_folder(), prepare(data.dataset.table, data.recipe, data.engine).blocks
    shutil.copytree(data.outcome.result.folder / storage.RUN, folder / storage.RUN)
    (fit,) = Fitter(data.engine, blocks).fit_each(KS[:1])

    def ours() -> Path:
        write_solution(data.engine, blocks, fit, Result(folder), part := data.new_folder())
        return part

    labels = np.concatenate([block.get() for block in fit.labels])
    return Race(ours, partial(scripts.describe, data.frame.select(data.features), matrix(data), labels))


def stability(data: Input) -> Race:
    k, folder = KS[2], data.outcome.result.folder

    def ours() -> None:
        shutil.rmtree(folder / storage.EVIDENCE.format(k))
        add_evidence(folder, [k], engine=data.engine)

    return Race(ours, partial(scripts.stability, matrix(data), data.outcome.labels(k), k))


def job(interface: Interface, recipe: Recipe, ks: list[int], data: Input) -> list[float] | None:
    """From the CSV file to what this interface shows at the end."""
    listed, served, rules = ",".join(map(str, ks)), data.served, recipe.model_dump(mode="json")
    if interface == "library":
        return [row["sse"] for row in sweep(data.csv, ks, recipe).result.metrics]
    if interface == "command":
        (file := data.folder / "recipe.json").write_text(recipe.to_json())
        command("cluster", data.csv, "--k", listed, "--recipe", file, "--out", data.new_folder())
    elif interface == "API":
        dataset = served.job("datasets", json={"location": str(data.csv)})
        run = served.job("runs", json={"dataset_id": dataset, "recipe": rules, "k": listed})
        served.api("GET", f"runs/{run}/metrics")
    else:
        visitor = served.visitor
        visitor.wait_until_done(dataset := visitor.point_to(data.csv))
        visitor.wait_until_done(run := visitor.start_run(dataset, rules, listed))
        visitor.get(f"/runs/{run}/compare/")
    return None


def whole_job(interface: Interface, ks: list[int], data: Input) -> Race:
    script = partial(scripts.sweep, data.csv, data.features, ks, data.new_folder())
    return Race(partial(job, interface, data.recipe, ks, data), script, no_worse if interface == "library" else None)


def periods(interface: Interface, every: str, ks: list[int], data: Input) -> Race:
    recipe = Recipe.parse(data.recipe.model_dump() | {"split": {"by": "time", "every": every}})
    script = partial(scripts.periods, data.csv, data.features, {"year": "1y", "month": "1mo"}[every], ks)
    return Race(partial(job, interface, recipe, ks, data), script)


OTHER_INTERFACES: tuple[Interface, ...] = ("command", "API", "page")
CASES = [
    *(Case("KMeans, k = 3 to 7", shape, "library", partial(fits, KS, 1)) for shape in (TINY, TALL, WIDE, HEAVY_TAILED)),
    *(Case("KMeans, against ten starts", shape, "library", partial(fits, KS, 10)) for shape in (TINY, HEAVY_TAILED)),
    *(Case("KMeans, k = 200", shape, "library", partial(fits, [200], 1)) for shape in (SHUFFLED, HEAVY_TAILED)),
    *(Case("Metrics and profiles", shape, "step", profiles) for shape in (TINY, TALL, WIDE)),
    *(Case("Stability", shape, "step", stability) for shape in (TINY, TALL, WIDE)),
    *(
        Case("Sweep, k = 3 to 7", shape, "library", partial(whole_job, "library", KS))
        for shape in (TINY, TALL, SHUFFLED, MANY_FILES, WIDE, HEAVY_TAILED)
    ),
    Case("Sweep, k = 500", MANY_FILES, "library", partial(whole_job, "library", [500])),
    *(
        Case("Sweep, k = 3 to 7", shape, interface, partial(whole_job, interface, KS))
        for interface in OTHER_INTERFACES
        for shape in (TINY, SHUFFLED)
    ),
    Case("Periods by month, k = 4", MONTHS, "library", partial(periods, "library", "month", [4])),
    *(
        Case("Periods by year, k = 3 to 5", MONTHS, interface, partial(periods, interface, "year", [3, 4, 5]))
        for interface in ("library", *OTHER_INTERFACES)
    ),
]
