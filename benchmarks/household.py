"""The household sweep beside its peers, and what the analysis adds: `python -m benchmarks.household [SECTION...]`."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from sklearn.cluster import KMeans

from benchmarks import mllib
from benchmarks.harness import DATA, begin, duration, show, timed
from clustering.analysis.blocks import row_weights
from clustering.analysis.job import run_sweep
from clustering.analysis.moments import Moments
from clustering.analysis.records import RunInfo
from clustering.analysis.result import Result
from clustering.engines.base import Engine
from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.engines.store import Ref
from clustering.kmeans.fitter import Fitter
from clustering.recipes.pipeline import prepare
from clustering.recipes.prepared import PreparedBlock
from clustering.recipes.schema import Recipe
from clustering.sources.importing import import_dataset
from clustering.sources.table import Table

RECIPE = Recipe.read(Path(__file__).parents[1] / "docs" / "recipes" / "household.json")
BEST_SSE = {3: 1.86517e8, 4: 1.26364e8, 5: 7.45845e7, 6: 5.97296e7, 7: 5.21361e7}
KS = list(BEST_SSE)
REPEATS = 3


def whole_job(engine: Engine, table: Table, folder: Path) -> Result:
    return run_sweep(table, RECIPE, KS, engine=engine, folder=Path(mkdtemp(dir=folder)))


def fit_with_moments(engine: Engine, blocks: Sequence[Ref[PreparedBlock]], info: RunInfo) -> list[float]:
    costs = []
    for fit in Fitter(engine, blocks).fit_each(KS):
        engine.reduce(partial(_moments, fit.k, info), list(zip(blocks, fit.labels, strict=True)), Moments.merge)
        costs.append(fit.sse)
    return costs


def _moments(k: int, info: RunInfo, item: tuple[Ref[PreparedBlock], Ref[np.ndarray]]) -> Moments:
    block = item[0].get()
    return Moments.of(block.profile, item[1].get(), row_weights(block), k, info)


def as_array(blocks: Sequence[Ref[PreparedBlock]]) -> np.ndarray:
    return np.concatenate([block.get().X for block in blocks], dtype=np.float64)


def show_race(title: str, results: dict[str, tuple[float, list[float]]]) -> None:
    """The first contender is ours."""
    ours, rows = next(iter(results.values()))[0], []
    for library, (seconds, costs) in results.items():
        excess = max(cost / best - 1 for cost, best in zip(costs, BEST_SSE.values(), strict=True))
        rows.append([library, duration(seconds), f"{seconds / ours:.1f}×", f"{excess:z.2%}"])
    show(title, ["Library", "Time", "Time over ours", "Worst SSE above the best known"], rows)


def arrays(table: Table, folder: Path) -> None:
    def scikit_learn(n_init: int) -> list[float]:
        return [KMeans(k, n_init=n_init, random_state=0).fit(X).inertia_ for k in KS]

    with LocalEngine() as engine:
        info, blocks = whole_job(engine, table, folder).info, prepare(table, RECIPE, engine).blocks
        results = {"ours, with moments": timed(partial(fit_with_moments, engine, blocks, info), REPEATS)}
    X = as_array(blocks)
    results |= {f"scikit-learn, n_init={n_init}": timed(partial(scikit_learn, n_init)) for n_init in (10, 1)}
    show_race("Household, k = 3 to 7, on arrays", results)


def spark(table: Table, folder: Path) -> None:
    session = mllib.session()
    with SparkEngine(session.sparkContext) as engine:
        info, blocks = whole_job(engine, table, folder).info, prepare(table, RECIPE, engine).blocks
        results = {"ours, with moments": timed(partial(fit_with_moments, engine, blocks, info), REPEATS)}
        frame = mllib.cached_vectors(session, as_array(blocks), folder)
        mllib.mllib_costs(frame.limit(20_000), KS[:1])
        results["MLlib"] = timed(partial(mllib.mllib_costs, frame, KS))
    show_race("Household, k = 3 to 7, on a warm Spark session", results)


def analysis(table: Table, folder: Path) -> None:
    def rules_and_fits(engine: Engine) -> list[float]:
        return [fit.sse for fit in Fitter(engine, prepare(table, RECIPE, engine).blocks).fit_each(KS)]

    rows = []
    for start in (LocalEngine, lambda: SparkEngine(mllib.session().sparkContext)):
        with start() as engine:
            whole = timed(partial(whole_job, engine, table, folder), REPEATS)[0]
            bare = timed(partial(rules_and_fits, engine), REPEATS)[0]
            rows.append([engine.name, duration(bare), duration(whole), duration(whole - bare)])
    header = ["Engine", "Rules and fits", "With all metrics, profiles and per-row files", "Added"]
    show("Household, k = 3 to 7: what the analysis adds", header, rows)


def main() -> None:
    sections = {section.__name__: section for section in (arrays, spark, analysis)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}; default: all")
    chosen = parser.parse_args().sections or list(sections)
    if unknown := set(chosen) - sections.keys():
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    begin("scikit-learn", "pyspark")
    with TemporaryDirectory() as folder, LocalEngine() as engine:
        table = import_dataset([DATA / "household_power_consumption.txt.gz"], Path(folder, "dataset"), engine).table
        for name in chosen:
            sections[name](table, Path(folder))


if __name__ == "__main__":
    main()
