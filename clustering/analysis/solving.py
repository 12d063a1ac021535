"""Fills one result folder from prepared rows: an ordinary run's, or that of one part of a split run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustering.analysis import storage
from clustering.analysis.describe import write_solution
from clustering.analysis.ks import format_ks
from clustering.analysis.records import RunInfo
from clustering.analysis.result import Result
from clustering.analysis.solution import Solution
from clustering.analysis.storage import Publisher
from clustering.analysis.survey import describe_run, take_census, write_run
from clustering.engines.base import Engine
from clustering.engines.store import Ref
from clustering.errors import ClusteringError, TooFewRowsError
from clustering.kmeans.fitter import Fit, Fitter
from clustering.kmeans.options import KMeansOptions
from clustering.progress import Progress
from clustering.recipes.prepared import Prepared, PreparedBlock

IDENTITY = {"seed", "options", "fitted", "fingerprint", "blocks"}
Writer = Callable[[Engine, Sequence[Ref[PreparedBlock]], Fit, Result, Path], None]


@dataclass(frozen=True)
class Sweep:
    engine: Engine
    ks: list[int]
    options: KMeansOptions
    seed: int
    progress: Progress
    is_one_task: bool = False


def solve(prepared: Prepared, sweep: Sweep, publisher: Publisher, write: Writer = write_solution) -> None:
    """Publish the solutions that the folder lacks. Raises `TooFewRowsError` if no k is possible."""
    engine, ks, progress = sweep.engine, sweep.ks, sweep.progress
    refuse_passed_ks(ks, publisher.folder)
    fitter = Fitter(engine, prepared.blocks, sweep.options, sweep.seed, progress, largest_k=ks[-1])
    if ks[0] > fitter.n_distinct:
        rows = "1 distinct row" if fitter.n_distinct == 1 else f"{fitter.n_distinct:,} distinct rows"
        raise TooFewRowsError(f"The data has only {rows} in the chosen features, too few for k = {ks[0]:,}.")
    progress("Profiling all rows", 0, 1)
    open_run(sweep, prepared, publisher)
    mark_skipped([k for k in ks if k > fitter.n_distinct], publisher)

    result = Result(publisher.folder)
    wanted = [k for k in ks if k <= fitter.n_distinct and k not in result.ks]
    after = _centers_as_fitted(result.solution(result.ks[-1])) if result.ks else None
    for done, fit in enumerate(fitter.fit_each(wanted, after=after)):
        progress(f"Describing k = {fit.k}", done, len(wanted))
        publisher.add(storage.SEARCH, fitter.trace)
        with publisher.part(storage.SOLUTION.format(fit.k)) as part:
            write(engine, prepared.blocks, fit, Result(publisher.folder), part)


def refuse_passed_ks(ks: Sequence[int], folder: Path) -> None:
    finished = Result(folder).ks
    if late := [k for k in ks if k < max(finished, default=0) and k not in finished]:
        raise ClusteringError(f"This run has passed k = {format_ks(late)} already. Start a new run for a smaller k.")


def mark_skipped(ks: Sequence[int], publisher: Publisher) -> None:
    for k in ks:
        publisher.add(storage.SKIPPED.format(k))


def open_run(sweep: Sweep, prepared: Prepared, publisher: Publisher) -> None:
    census = take_census(sweep.engine, prepared, sweep.seed)
    info = describe_run(prepared, census, sweep.options, sweep.seed)
    if not is_resumed(publisher.folder, info):
        with publisher.part(storage.RUN) as part:
            write_run(sweep.engine, prepared.blocks, census, info, part)


def is_resumed(folder: Path, info: RunInfo) -> bool:
    """Whether the folder holds this run already. Raises if it holds another."""
    if not (folder / storage.RUN).exists():
        return False
    if Result(folder).overall.model_dump(include=IDENTITY) != info.model_dump(include=IDENTITY):
        raise ClusteringError("The folder holds a run with other data, rules, options or seed. Start a new run.")
    return True


def _centers_as_fitted(solution: Solution) -> np.ndarray:
    """In the fitter's order, so that a resumed run goes on exactly as an unbroken one."""
    return solution.centers[np.argsort(solution.match.order)] if solution.match else solution.centers.copy()
