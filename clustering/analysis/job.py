"""The one job behind the worker, the command and `sweep`: prepare, fit each k, describe it, publish it."""

import operator
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from clustering.analysis import storage
from clustering.analysis.brief import fill_folder
from clustering.analysis.evidence import weigh_evidence
from clustering.analysis.ks import check_ks
from clustering.analysis.result import Result
from clustering.analysis.selection import Selection
from clustering.analysis.solving import Sweep, refuse_passed_ks, solve
from clustering.analysis.split_job import share_evidence, solve_parts
from clustering.analysis.storage import Publisher, Publishing
from clustering.engines.base import Engine
from clustering.errors import ClusteringError
from clustering.kmeans.options import KMeansOptions
from clustering.precompiling import precompile
from clustering.progress import Progress, silent
from clustering.recipes.pipeline import prepare
from clustering.recipes.schema import Recipe
from clustering.recipes.splitting import find_parts
from clustering.sources.table import Table

LARGEST_K_WITH_EVIDENCE = 100
LARGEST_MATCHED_K = 3_000
EVIDENCE_TASKS_PER_SLOT = 4
DEFAULT_OPTIONS = KMeansOptions()


def run_sweep(
    table: Table,
    recipe: Recipe,
    ks: Iterable[int],
    *,
    engine: Engine,
    folder: Path,
    options: KMeansOptions = DEFAULT_OPTIONS,
    seed: int = 0,
    selection: Selection | None = None,
    progress: Progress = silent,
    publishing: Publishing = nullcontext,
    scratch: Path | None = None,
) -> Result:
    """Add to `folder` the solutions that it lacks, so the same call resumes a run and more k extend it upward.

    Parts are written in `scratch`, which is on the folder's file system, and renamed inside `publishing()`.
    """
    ks, folder = check_ks(ks), folder.resolve()
    if seed < 0:
        raise ClusteringError(f"The seed must be 0 or more, not {seed}.")
    refuse_passed_ks(ks, folder)
    if recipe.split and recipe.split.fit == "each" and ks[-1] > LARGEST_MATCHED_K:
        raise ClusteringError(f"Parts can be matched up to k = {LARGEST_MATCHED_K:,}. For more clusters, fit once.")
    if selection:
        selection.check(table.n_rows)

    publisher = Publisher(folder, publishing, scratch)
    prepared = prepare(table, recipe, engine, seed=seed, progress=progress, only=selection)
    precompile(progress)
    parts = find_parts(prepared, engine)
    work = partial(solve_parts, recipe.split, parts) if recipe.split else solve
    fill_folder(work, Sweep(engine, ks, options, seed, progress), prepared, publisher, max(len(parts), 1))

    routine = [k for k in Result(folder).ks if k in ks and k <= LARGEST_K_WITH_EVIDENCE]
    add_evidence(folder, routine, engine=engine, progress=progress, publishing=publishing, scratch=scratch)
    return Result(folder)


def add_evidence(
    folder: Path,
    ks: Iterable[int],
    *,
    engine: Engine,
    progress: Progress = silent,
    publishing: Publishing = nullcontext,
    scratch: Path | None = None,
) -> None:
    """Measure stability and the gap statistic for the solutions that lack them, from their stored samples."""
    result, publisher = Result(folder.resolve()), Publisher(folder, publishing, scratch)
    ks, split = [result.solution(k).k for k in ks], result.split
    fits = [Result(split.fitted_folder)] if split and split.is_fitted_once else result.parts or [result]
    wanted = [(fit.folder, k) for fit in fits for k in ks if k in fit.ks and fit.solution(k).evidence is None]
    step = EVIDENCE_TASKS_PER_SLOT * engine.slots
    for start in range(0, len(wanted), step):
        progress("Testing stability", start, len(wanted))
        batch = wanted[start : start + step]
        found = engine.map(operator.call, [partial(weigh_evidence, *solution) for solution in batch])
        for (own_folder, k), evidence in zip(batch, found, strict=True):
            replace(publisher, folder=own_folder).add(storage.EVIDENCE.format(k), evidence)
    if split and split.is_fitted_once:
        share_evidence(split, ks, publisher)
