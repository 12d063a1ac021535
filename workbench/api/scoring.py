"""Scoring new data with a run or an uploaded model, and the same as SQL."""

from datetime import date, datetime
from typing import Literal
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile
from pydantic import BaseModel

from clustering.errors import ClusteringError
from clustering.scoring.dialects import DEFAULT_TABLE, DIALECTS
from clustering.scoring.report import Report
from clustering.scoring.sql import model_sql
from workbench.access import accessible, fetch, fetch_with_jobs, signed_in
from workbench.api.common import FILE_RESPONSE, Input, Location, Name, Page, Row, Search
from workbench.api.datasets import imported
from workbench.api.jobs import JobOut, not_ready
from workbench.models import Dataset, Run, Scoring, UploadedModel
from workbench.services import scoring as services
from workbench.views.common import attachment

router = Router(tags=["Scoring"])
ScoreFile = Literal[tuple(services.SCORE_FILES)]  # type: ignore[valid-type]
Dialect = Literal[tuple(DIALECTS)]  # type: ignore[valid-type]


class ScoringBasis(Input):
    run_id: UUID | None = None
    model_id: UUID | None = None
    k: int | None = Field(None, description="By default the chosen one, or else the recommended.")
    as_of: date | None = Field(None, description="The day that a recency is counted up to.")

    def origin(self, request: HttpRequest) -> Run | UploadedModel:
        if self.run_id and not self.model_id:
            return fetch(request, Run, self.run_id)
        if self.model_id and not self.run_id:
            return fetch(request, UploadedModel, self.model_id)
        raise ClusteringError("Give either a run_id or a model_id.")


class NewScoring(ScoringBasis):
    dataset_id: UUID | None = None
    location: Location | None = None

    def data(self, request: HttpRequest) -> Dataset | str:
        if self.dataset_id and not self.location:
            return imported(fetch(request, Dataset, self.dataset_id))
        if self.location and not self.dataset_id:
            return self.location
        raise ClusteringError("Give either a dataset_id or a location.")


class SqlQuery(BaseModel):
    k: int | None = None
    dialect: Dialect = "duckdb"  # type: ignore[valid-type]
    table: Name = DEFAULT_TABLE


class SqlOut(BaseModel):
    sql: str


class ScoringOut(Schema):
    id: UUID
    name: str
    model_name: str
    k: int
    as_of: date | None
    is_ready: bool
    created_at: datetime
    job: JobOut


class ModelOut(Schema):
    id: UUID
    name: str
    ks: list[int]
    created_at: datetime


@router.get("/scorings", response=Page[ScoringOut])
def list_scorings(request: HttpRequest, search: Query[Search]) -> Row:
    """The newest first."""
    return search.of(accessible(signed_in(request), Scoring).filter(name__icontains=search.q).select_related("job"))


@router.post("/scorings", response={202: ScoringOut})
def start_scoring(request: HttpRequest, body: NewScoring) -> Scoring:
    """Give `run_id` or `model_id`, and `dataset_id` or `location`."""
    origin, data = body.origin(request), body.data(request)
    return services.scoring_create(owner=signed_in(request), origin=origin, data=data, k=body.k, as_of=body.as_of)


@router.post("/scoring-uploads", response={202: ScoringOut})
def score_upload(request: HttpRequest, form: Form[ScoringBasis], files: File[list[UploadedFile]]) -> Scoring:
    """Give `run_id` or `model_id`."""
    origin = form.origin(request)
    return services.scoring_create(owner=signed_in(request), origin=origin, data=files, k=form.k, as_of=form.as_of)


@router.get("/scorings/{scoring_id}", response=ScoringOut)
def get_scoring(request: HttpRequest, scoring_id: UUID) -> Scoring:
    return fetch_with_jobs(request, Scoring, scoring_id)


@router.delete("/scorings/{scoring_id}", response={204: None})
def delete_scoring(request: HttpRequest, scoring_id: UUID) -> None:
    services.scoring_delete(scoring=fetch(request, Scoring, scoring_id))


@router.get("/scorings/{scoring_id}/report", response=Report)
def get_scoring_report(request: HttpRequest, scoring_id: UUID) -> Report:
    """The clusters' shares beside those in training, rows far from every centre, and unseen categories."""
    return _finished(request, scoring_id).report()


@router.get("/scorings/{scoring_id}/files/{score_file}", openapi_extra=FILE_RESPONSE)
def download_scores(request: HttpRequest, scoring_id: UUID, score_file: ScoreFile) -> object:  # type: ignore[valid-type]
    return attachment(services.scoring_stream(scoring=_finished(request, scoring_id), name=score_file), score_file)


@router.get("/models", response=Page[ModelOut])
def list_models(request: HttpRequest, search: Query[Search]) -> Row:
    """Those that you uploaded. A run's own is its export `model.json`."""
    return search.of(accessible(signed_in(request), UploadedModel).filter(name__icontains=search.q))


@router.post("/models", response={201: ModelOut})
def upload_model(request: HttpRequest, file: File[UploadedFile]) -> UploadedModel:
    return services.model_upload(owner=signed_in(request), file=file)


@router.get("/models/{model_id}", response=ModelOut)
def get_model(request: HttpRequest, model_id: UUID) -> UploadedModel:
    return fetch(request, UploadedModel, model_id)


@router.delete("/models/{model_id}", response={204: None})
def delete_model(request: HttpRequest, model_id: UUID) -> None:
    services.model_delete(uploaded=fetch(request, UploadedModel, model_id))


@router.get("/runs/{run_id}/sql", response=SqlOut)
def get_run_sql(request: HttpRequest, run_id: UUID, query: Query[SqlQuery]) -> SqlOut:
    """One query that labels the rows of a table in your database."""
    return _sql(fetch(request, Run, run_id), query)


@router.get("/models/{model_id}/sql", response=SqlOut)
def get_model_sql(request: HttpRequest, model_id: UUID, query: Query[SqlQuery]) -> SqlOut:
    return _sql(fetch(request, UploadedModel, model_id), query)


def _finished(request: HttpRequest, scoring_id: UUID) -> Scoring:
    scoring = fetch(request, Scoring, scoring_id)
    if not scoring.is_ready:
        raise not_ready("This scoring has not finished", scoring.job)
    return scoring


def _sql(origin: Run | UploadedModel, query: SqlQuery) -> SqlOut:
    model = services.model_of(origin)
    k = services.solution_k(origin, model, query.k)
    return SqlOut(sql=model_sql(model, k, query.dialect, query.table))
