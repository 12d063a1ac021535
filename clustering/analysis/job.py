"""The one job behind the worker, the command and `sweep`: prepare, fit each k, describe it, publish it."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from clustering.analysis import storage
from clustering.analysis.describe import write_solution
from clustering.analysis.evidence import weigh_evidence
from clustering.analysis.ks import check_ks, format_ks
from clustering.analysis.result import Result
from clustering.analysis.selection import Selection
from clustering.analysis.storage import Publisher, Publishing
from clustering.analysis.survey import describe_run, take_census, write_run
from clustering.engines.base import Engine
from clustering.errors import ClusteringError, TooFewRowsError
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.options import KMeansOptions
from clustering.progress import Progress, silent
from clustering.recipes.pipeline import prepare
from clustering.recipes.prepared import Prepared
from clustering.recipes.schema import Recipe
from clustering.sources.table import Table

LARGEST_K_WITH_EVIDENCE = 100
EVIDENCE_TASKS_PER_SLOT = 4
DEFAULT_OPTIONS = KMeansOptions()
IDENTITY = {"seed", "options", "fitted", "fingerprint", "blocks"}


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
    finished = Result(folder).ks
    if late := [k for k in ks if k < max(finished, default=0) and k not in finished]:
        raise ClusteringError(f"This run has passed k = {format_ks(late)} already. Start a new run for a smaller k.")
    if selection:
        selection.check(table.n_rows)

    publisher = Publisher(folder, publishing, scratch)
    prepared = prepare(table, recipe, engine, seed=seed, progress=progress, only=selection)
    fitter = Fitter(engine, prepared.blocks, options=options, seed=seed, progress=progress)
    if ks[0] > fitter.n_distinct:
        rows = "1 distinct row" if fitter.n_distinct == 1 else f"{fitter.n_distinct:,} distinct rows"
        raise TooFewRowsError(f"The data has only {rows} in the chosen features, too few for k = {ks[0]:,}.")
    progress("Profiling all rows", 0, 1)
    _open_run(engine, prepared, options, seed, publisher)
    for k in ks:
        if k > fitter.n_distinct:
            publisher.add(storage.SKIPPED.format(k))
    possible = [k for k in ks if k <= fitter.n_distinct]
    _solve(engine, prepared, fitter, [k for k in possible if k not in finished], publisher, progress)

    routine = [k for k in possible if k <= LARGEST_K_WITH_EVIDENCE]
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
    wanted = [k for k in ks if result.solution(k).evidence is None]
    step = EVIDENCE_TASKS_PER_SLOT * engine.slots
    for start in range(0, len(wanted), step):
        progress("Testing stability", start, len(wanted))
        batch = wanted[start : start + step]
        for k, evidence in zip(batch, engine.map(partial(weigh_evidence, result.folder), batch), strict=True):
            publisher.add(storage.EVIDENCE.format(k), evidence)


def _open_run(engine: Engine, prepared: Prepared, options: KMeansOptions, seed: int, publisher: Publisher) -> None:
    census = take_census(engine, prepared, seed)
    info = describe_run(prepared, census, options, seed)
    if not (publisher.folder / storage.RUN).exists():
        with publisher.part(storage.RUN) as part:
            write_run(engine, prepared.blocks, census, info, part)
    elif Result(publisher.folder).info.model_dump(include=IDENTITY) != info.model_dump(include=IDENTITY):
        raise ClusteringError("The folder holds a run with other data, rules, options or seed. Start a new run.")


def _solve(
    engine: Engine, prepared: Prepared, fitter: Fitter, ks: list[int], publisher: Publisher, progress: Progress
) -> None:
    if not ks:
        return
    result = Result(publisher.folder)
    after = result.solution(result.ks[-1]).centers.copy() if result.ks else None
    for done, fit in enumerate(fitter.fit_each(ks, after=after)):
        progress(f"Describing k = {fit.k}", done, len(ks))
        publisher.add(storage.SEARCH, fitter.trace)
        with publisher.part(storage.SOLUTION.format(fit.k)) as part:
            write_solution(engine, prepared.blocks, fit, Result(publisher.folder), part)
