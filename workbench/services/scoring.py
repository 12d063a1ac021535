"""Uploading models, and scoring data with a run's model or an uploaded one."""

import datetime
import shutil
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.model import MAX_MODEL_BYTES, MODEL_FILE, Model
from clustering.recipes.columns import in_words
from clustering.recipes.frozen import plan_for_table, scoring_plan
from clustering.reports.csv_text import csv_chunks
from clustering.scoring.files import only_flagged, read_scores
from clustering.scoring.from_result import model_from_result
from workbench.job_kinds import SCORE
from workbench.models import Dataset, Run, Scoring, UploadedModel, User
from workbench.services.datasets import LONGEST_NAME, check_location, filling, keep_uploads, location_name
from workbench.services.deletion import remove_on_commit
from workbench.services.jobs import job_submit
from workbench.services.reserve import reserve_lent
from workbench.services.results import cover_of, names_of

Origin = Run | UploadedModel
SCORE_FILES = ("scores.csv", "scores.parquet", "flagged.csv")
CHUNK_BYTES = 2**20


def model_upload(*, owner: User, file: UploadedFile) -> UploadedModel:
    model = Model.parse(file.read(MAX_MODEL_BYTES + 1))
    name = (file.name or "").removesuffix(".json")
    if name in ("", "model"):
        name = f"Model of {in_words(model.fitted.feature_names)}"
    uploaded = UploadedModel(owner=owner, name=name[:LONGEST_NAME], ks=model.ks)
    with filling(uploaded.folder):
        (uploaded.folder / MODEL_FILE).write_bytes(model.to_json().encode())
        uploaded.save()
    return uploaded


@reserve_lent()
@transaction.atomic
def model_delete(*, uploaded: UploadedModel) -> None:
    remove_on_commit(uploaded.folder)
    uploaded.delete()


def model_of(origin: Origin) -> Model:
    """A run's has its edited names, and every k that is finished."""
    if isinstance(origin, UploadedModel):
        return Model.read(origin.folder)
    result = Result(origin.folder)
    if not result.ks:
        raise ClusteringError("The run has no solution yet.")
    return model_from_result(result, names_of(origin), origin.dataset.stored().manifest.options)


def solution_k(origin: Origin, model: Model, asked: int | None) -> int:
    """The k that was asked for, or else the chosen or the recommended one. A k that the model lacks is refused."""
    if asked is None and isinstance(origin, Run):
        asked = cover_of(origin).chosen_k
    return model.solution(asked).k


def scoring_create(
    *,
    owner: User,
    origin: Origin,
    data: Dataset | Sequence[UploadedFile] | str,
    k: int | None = None,
    as_of: datetime.date | None = None,
) -> Scoring:
    """`data` is a dataset, uploaded files, or a path or address. What can be refused now is, and not in the job."""
    model = model_of(origin)
    solution = model.solution(solution_k(origin, model, k))
    scoring_plan(model.fitted, as_of=as_of)
    scoring = Scoring(owner=owner, model_name=origin.name, k=solution.k, as_of=as_of)
    scoring.run, scoring.uploaded_model = (origin, None) if isinstance(origin, Run) else (None, origin)
    with filling(scoring.folder):
        if isinstance(data, Dataset):
            if not data.is_ready:
                raise ClusteringError(f"“{data.name}” has not been imported yet.")
            plan_for_table(model.fitted, data.table().columns)
            scoring.name, scoring.dataset = data.name, data
        elif isinstance(data, str):
            check_location(data)
            scoring.name, scoring.location = location_name(data), data
        else:
            scoring.name = keep_uploads(data, scoring.uploads)
        own_model = model.model_copy(update={"recommended_k": solution.k, "solutions": [solution]})
        scoring.model_file.write_bytes(own_model.to_json().encode())
        with transaction.atomic():
            scoring.job = job_submit(kind=SCORE, owner=owner)
            scoring.save()
    return scoring


def scoring_publish(*, scoring: Scoring, folder: Path) -> None:
    """Within a transaction. The uploads are no longer needed."""
    shutil.rmtree(scoring.results, ignore_errors=True)
    folder.rename(scoring.results)
    remove_on_commit(scoring.uploads)


def scoring_stream(*, scoring: Scoring, name: str) -> Iterable[bytes]:
    """One of `SCORE_FILES`. A refusal comes now, before the first byte."""
    if not scoring.is_ready:
        raise ClusteringError("The rows have not been labelled yet.")
    path = scoring.results / Scoring.SCORES
    if name == Scoring.SCORES:
        return _chunks(path)
    return csv_chunks(map(only_flagged, read_scores(path)) if name == "flagged.csv" else read_scores(path))


@reserve_lent()
@transaction.atomic
def scoring_delete(*, scoring: Scoring) -> None:
    remove_on_commit(scoring.folder)
    scoring.job.delete()


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
