"""The jobs of a run."""

from typing import cast

from clustering.analysis.job import add_evidence, run_sweep
from clustering.analysis.result import Result
from clustering.analysis.selection import Selection
from clustering.errors import ClusteringError
from clustering.kmeans.options import KMeansOptions
from clustering.recipes.schema import Recipe
from workbench.models import Job, Run
from workbench.services.records import run_note_versions
from worker.context import JobContext


def sweep_run(job: Job, context: JobContext) -> None:
    """After an interruption, or with a longer list, it goes on from the k that the run's folder holds."""
    run = cast(Run, job.run)
    run_note_versions(run=run)
    result = run_sweep(
        run.dataset.table(),
        Recipe.parse(run.recipe),
        run.ks,
        options=KMeansOptions.model_validate(run.options),
        seed=run.seed,
        selection=_selection(run),
        folder=run.folder,
        engine=context.engine,
        progress=context.progress,
        publishing=context.publishing,
        scratch=context.scratch,
    )
    job.result = _headline(result)


def check_stability(job: Job, context: JobContext) -> None:
    run = cast(Run, job.run)
    add_evidence(
        run.folder,
        [job.arguments["k"]],
        engine=context.engine,
        progress=context.progress,
        publishing=context.publishing,
        scratch=context.scratch,
    )
    job.result = _headline(Result(run.folder))


def _selection(run: Run) -> Selection | None:
    if run.selection is None:
        return None
    if run.parent is None:
        raise ClusteringError("The run whose clusters chose these rows has been deleted.")
    return Selection(run.parent.folder, run.selection["k"], tuple(run.selection["clusters"]), run.selection["mode"])


def _headline(result: Result) -> dict[str, int | str]:
    """What the list of runs shows, so that it need not open every folder."""
    k = result.recommendation.k
    return {"recommended_k": k, "verdict": result.solution(k).verdict}
