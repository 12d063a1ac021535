"""The scoring job."""

from clustering.errors import ClusteringError
from clustering.model import Model
from clustering.scoring.files import write_scores
from clustering.scoring.labelling import label
from clustering.scoring.reading import is_read_alike, options_like_training, read_new_files
from clustering.sources.importing import Imported
from clustering.sources.options import AmbiguousSourceError
from workbench.models import Job, Scoring
from workbench.services.datasets import dataset_options, dataset_sources, own_files_access, user_access
from workbench.services.scoring import scoring_publish
from worker.context import JobContext


def score_rows(job: Job, context: JobContext) -> None:
    scoring, aside = job.scoring, context.scratch / "results"
    if scoring.is_ready:
        return  # An earlier attempt published, and was lost before it could say so.
    model = Model.read(scoring.model_file)
    try:
        new = _new_rows(scoring, model, context)
    except AmbiguousSourceError as error:
        raise ClusteringError(f"{error.question} Add the file as a dataset, answer that, and score it.") from error
    labelled = label(new, model, scoring.k, context.engine, scoring.as_of, context.progress)
    context.progress("Saving the labels", 0, 0)
    write_scores(labelled.tables(), aside / Scoring.SCORES)
    (aside / Scoring.REPORT).write_bytes(labelled.report.model_dump_json().encode())
    with context.publishing():
        job.result = labelled.report.model_dump(include={"n_rows", "n_scored", "n_far"})
        scoring_publish(scoring=scoring, folder=aside)


def _new_rows(scoring: Scoring, model: Model, context: JobContext) -> Imported:
    options = options_like_training(model, dataset_options(scoring.dataset) if scoring.dataset else None)
    if scoring.dataset:
        stored = scoring.dataset.stored()
        if is_read_alike(stored, options):
            return Imported(stored.table, stored.manifest.notes)
        locations, access = dataset_sources(scoring.dataset)
    elif scoring.location:
        locations, access = [scoring.location], user_access()
    elif scoring.uploads.exists():
        locations, access = [*sorted(scoring.uploads.iterdir())], own_files_access()
    else:
        raise ClusteringError("The dataset has been deleted.")
    folder = context.scratch / "rows"
    return read_new_files(model, locations, options, folder, context.engine, context.progress, access)
