"""Scoring with a run or an uploaded model: choosing the data, the SQL query, and the result."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from clustering.analysis.result import Result
from clustering.errors import ClusteringError, ModelError
from clustering.model import MODEL_FILE, Model
from clustering.recipes.columns import KIND_WORDS
from clustering.recipes.frozen import needed_inputs
from clustering.scoring.dialects import DIALECTS
from clustering.scoring.files import first_rows
from clustering.scoring.sql import model_sql
from workbench.access import accessible, fetch, fetch_with_jobs, signed_in
from workbench.forms.common import cleaned
from workbench.forms.datasets import LocationForm
from workbench.forms.scoring import DatasetChoiceForm, ScoringForm
from workbench.models import Dataset, Run, Scoring, UploadedModel
from workbench.services.column_views import spell_rows
from workbench.services.results import cover_of
from workbench.services.scoring import (
    SCORE_FILES,
    Origin,
    model_delete,
    model_of,
    model_upload,
    scoring_create,
    scoring_delete,
    scoring_stream,
    solution_k,
)
from workbench.views import adding_data
from workbench.views.common import attachment, go_to, job_list_context

SHOWN_CLUSTERS = 30
SHOWN_COLUMNS = 30
SHOWN_ROWS = 10
SHOWN_SCORINGS = 5
SHOWN_DATASETS = 200
SHOWN_SQL = 20_000


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    context = job_list_context(request, accessible(user, Scoring).select_related("job"))
    return render(request, "scoring/list.html", context | {"models": accessible(user, UploadedModel)})


@require_POST
def upload_model(request: HttpRequest) -> HttpResponse:
    if not (files := request.FILES.getlist("model")):
        raise ClusteringError(f"Choose a {MODEL_FILE} to upload.")
    return go_to(request, model_upload(owner=signed_in(request), file=files[0]))


@require_http_methods(["GET", "HEAD", "POST"])
def with_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    if request.method != "POST" and not Result(run.folder).ks:
        return redirect(run)
    return _page(request, run, "scoring/run.html", {"run": run, "chosen_k": cover_of(run).chosen_k})


@require_http_methods(["GET", "HEAD", "POST"])
def with_model(request: HttpRequest, model_id: UUID) -> HttpResponse:
    uploaded = fetch(request, UploadedModel, model_id)
    return _page(request, uploaded, "scoring/model.html", {"uploaded": uploaded})


@require_safe
def run_query(request: HttpRequest, run_id: UUID) -> HttpResponseBase:
    return _query_file(request, fetch(request, Run, run_id))


@require_safe
def model_query(request: HttpRequest, model_id: UUID) -> HttpResponseBase:
    return _query_file(request, fetch(request, UploadedModel, model_id))


@require_safe
def download_model(request: HttpRequest, model_id: UUID) -> HttpResponseBase:
    return attachment([(fetch(request, UploadedModel, model_id).folder / MODEL_FILE).read_bytes()], MODEL_FILE)


@require_POST
def delete_model(request: HttpRequest, model_id: UUID) -> HttpResponse:
    model_delete(uploaded=fetch(request, UploadedModel, model_id))
    return go_to(request, "scoring:list")


@require_safe
def detail(request: HttpRequest, scoring_id: UUID) -> HttpResponse:
    scoring = fetch_with_jobs(request, Scoring, scoring_id)
    context: dict[str, Any] = {"scoring": scoring}
    if origin_id := scoring.run_id or scoring.uploaded_model_id:
        page = reverse("scoring:run" if scoring.run_id else "scoring:model", args=[origin_id])
        context["origin_url"] = f"{page}?k={scoring.k}"
    if scoring.is_ready:
        report, rows = scoring.report(), first_rows(scoring.results / Scoring.SCORES, SHOWN_ROWS)
        clusters = report.largest_changes(SHOWN_CLUSTERS)
        context |= {
            "report": report,
            "clusters": clusters,
            "largest_share": max(max(each.share, each.training_share) for each in clusters),
            "rows": spell_rows(rows),
        }
    return render(request, "scoring/detail.html", context)


@require_safe
def download(request: HttpRequest, scoring_id: UUID, score_file: str) -> HttpResponseBase:
    scoring = fetch(request, Scoring, scoring_id)
    if score_file not in SCORE_FILES:
        raise Http404
    return attachment(scoring_stream(scoring=scoring, name=score_file), score_file)


@require_POST
def delete(request: HttpRequest, scoring_id: UUID) -> HttpResponse:
    scoring_delete(scoring=fetch(request, Scoring, scoring_id))
    return go_to(request, "scoring:list")


def _page(request: HttpRequest, origin: Origin, template: str, context: dict[str, Any]) -> HttpResponse:
    user = signed_in(request)
    asked = cleaned(ScoringForm(request.GET.dict() | request.POST.dict()))
    if request.method == "POST":
        data = _chosen_data(request)
        return go_to(request, scoring_create(owner=user, origin=origin, data=data, k=asked["k"], as_of=asked["as_of"]))
    model = model_of(origin)
    k = solution_k(origin, model, asked["k"])
    needed = [(column.name, KIND_WORDS[column.kind]) for column in needed_inputs(model.fitted)]
    context |= {
        "model": model,
        "k": k,
        "score_url": f"{request.path}?k={k}",
        "needed": needed[:SHOWN_COLUMNS],
        "more_needed": len(needed[SHOWN_COLUMNS:]),
        "is_owner": origin.owner_id == user.pk,
        "datasets": accessible(user, Dataset).filter(n_rows__isnull=False)[:SHOWN_DATASETS],
        "scorings": origin.scorings.filter(owner=user).select_related("job")[:SHOWN_SCORINGS],
    }
    query = _query_context(model, k, asked["dialect"], asked["table"])
    return render(request, template, context | query | adding_data.page_context())


def _query_context(model: Model, k: int, dialect: str, table: str) -> dict[str, Any]:
    choices = {"dialects": DIALECTS, "dialect": dialect, "table": table}
    try:
        sql = model_sql(model, k, dialect, table)
    except ModelError as error:
        return choices | {"sql_problem": str(error)}
    return choices | {"sql": sql[:SHOWN_SQL], "is_sql_whole": len(sql) <= SHOWN_SQL}


def _chosen_data(request: HttpRequest) -> Dataset | Sequence[UploadedFile] | str:
    if "dataset" in request.POST:
        return fetch(request, Dataset, cleaned(DatasetChoiceForm(request.POST))["dataset"])
    if "location" in request.POST:
        return str(cleaned(LocationForm(request.POST))["location"])
    return request.FILES.getlist("files")


def _query_file(request: HttpRequest, origin: Origin) -> HttpResponseBase:
    model, asked = model_of(origin), cleaned(ScoringForm(request.GET))
    k, dialect = solution_k(origin, model, asked["k"]), asked["dialect"]
    sql = model_sql(model, k, dialect, asked["table"])
    return attachment([sql.encode()], f"clusters_k{k}_{dialect}.sql")


app_name = "scoring"
urlpatterns = [
    path("runs/<uuid:run_id>/score/", with_run, name="run"),
    path("runs/<uuid:run_id>/score/query.sql", run_query, name="run_query"),
    path("scoring/", index, name="list"),
    path("scoring/models/", upload_model, name="upload_model"),
    path("scoring/models/<uuid:model_id>/", with_model, name="model"),
    path("scoring/models/<uuid:model_id>/query.sql", model_query, name="model_query"),
    path("scoring/models/<uuid:model_id>/model.json", download_model, name="download_model"),
    path("scoring/models/<uuid:model_id>/delete/", delete_model, name="delete_model"),
    path("scoring/<uuid:scoring_id>/", detail, name="detail"),
    path("scoring/<uuid:scoring_id>/delete/", delete, name="delete"),
    path("scoring/<uuid:scoring_id>/files/<str:score_file>", download, name="download"),
]
