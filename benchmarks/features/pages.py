"""Each page that shows data or results, and the API's answers that hold the same."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import polars as pl

from benchmarks.features.inputs import KS, Input
from benchmarks.features.race import Case, Interface, Race
from benchmarks.features.scripts import pages as scripts
from benchmarks.features.shapes import MANY_CATEGORIES, TALL, WIDE

K, LARGE_K = KS[-1], 3000
PAGES = {
    "Dataset list": ("/datasets/", scripts.members),
    "Dataset": ("/datasets/{dataset}/", scripts.columns),
    "Rules editor": ("/recipes/for/{dataset}/", scripts.columns),
    "Run list": ("/runs/", scripts.members),
    "Compare k": ("/runs/{run}/compare/", scripts.compare),
    "Side by side": (f"/runs/{{run}}/compare/pair/?a={KS[0]}&b={K}", scripts.heat_map),
    "Solution": (f"/runs/{{run}}/k/{K}/", scripts.heat_map),
    "Cluster": (f"/runs/{{run}}/k/{K}/clusters/1/", scripts.members),
    "Cluster, last members": (f"/runs/{{run}}/k/{K}/clusters/{K}/?page=1000000", scripts.members),
    "Algorithm": ("/runs/{run}/algorithm/", scripts.compare),
    "Exports": ("/runs/{run}/exports/", scripts.members),
    "Record": ("/runs/{run}/record/", scripts.members),
}
LARGE_PAGES = {
    f"Compare k, to {LARGE_K}": (f"/runs/{{run}}/compare/?k={LARGE_K}", scripts.compare),
    f"Solution, k = {LARGE_K}": (f"/runs/{{run}}/k/{LARGE_K}/", scripts.heat_map),
}
ANSWERS = {
    "Columns": ("datasets/{dataset}/columns", scripts.columns),
    "Metrics": ("runs/{run}/metrics", scripts.profiles),
    "Profiles": (f"runs/{{run}}/solutions/{K}/profiles", scripts.profiles),
    "Members": (f"runs/{{run}}/solutions/{K}/clusters/1/members", scripts.members),
}


def look(interface: Interface, path: str, script: Callable[[Path], object], data: Input) -> Race:
    def write_labelled(frame: pl.DataFrame, file: Path) -> None:
        frame.with_columns(cluster=data.outcome.labels(K)).write_parquet(file)

    get = data.served.visitor.get if interface == "page" else partial(data.served.api, "GET")
    run = run_with_large_k(data) if str(LARGE_K) in path else data.served_run
    ours = partial(get, path.format(dataset=data.served_dataset, run=run))
    return Race(ours, partial(script, data.written("-labelled.parquet", write_labelled)))


@cache
def run_with_large_k(data: Input) -> str:
    return data.serve_run(data.recipe, [K, LARGE_K])


CASES = [
    *(
        Case(feature, shape, interface, partial(look, interface, *target))
        for interface, targets in (("page", PAGES), ("API", ANSWERS))
        for feature, target in targets.items()
        for shape in ((TALL,) if feature.endswith("list") else (TALL, WIDE))
    ),
    *(
        Case(feature, MANY_CATEGORIES, "page", partial(look, "page", *target))
        for feature, target in LARGE_PAGES.items()
    ),
]
