"""The list of datasets, a dataset's page, and the settings of its import."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from workbench.access import accessible, fetch, fetch_with_jobs, signed_in
from workbench.forms.common import NameForm, cleaned
from workbench.forms.datasets import ImportForm
from workbench.models import Dataset
from workbench.services.column_views import ColumnView, cell_texts, spell_rows
from workbench.services.datasets import dataset_import_again, dataset_options
from workbench.services.deletion import dataset_delete, folder_bytes
from workbench.services.exports import rejects_stream
from workbench.views import adding_data
from workbench.views.common import asked_page, asked_search, attachment, job_list_context, stay

COLUMNS_PER_PAGE = 50
SHOWN_ROWS = 10
SHOWN_VALUES = 3
SHOWN_RUNS = 5


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    search = asked_search(request)
    datasets = accessible(signed_in(request), Dataset).annotate(n_runs=Count("runs")).order_by("-created_at")
    if not datasets.exists():
        return render(request, "datasets/welcome.html", adding_data.page_context())
    found = datasets.filter(Q(name__icontains=search) | Q(location__icontains=search))
    return render(request, "datasets/list.html", job_list_context(request, found))


@require_safe
def detail(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch_with_jobs(request, Dataset, dataset_id)
    if not dataset.is_ready:
        return render(request, "datasets/detail.html", {"dataset": dataset})
    stored = dataset.stored()
    search = asked_search(request)
    columns = [ColumnView(summary) for summary in stored.summaries if search.casefold() in summary.name.casefold()]
    page = asked_page(request, columns, COLUMNS_PER_PAGE)
    sample_rows = stored.sample().num_rows
    context = {
        "dataset": dataset,
        "manifest": stored.manifest,
        "missing_share": sum(summary.missing_share for summary in stored.summaries) / len(stored.summaries),
        "sample_rows": sample_rows if sample_rows < stored.manifest.n_rows else None,
        "page": page,
        "search": search,
        "rows": spell_rows(stored.head(SHOWN_ROWS).select([column.summary.name for column in page])),
        "runs": dataset.runs.all()[:SHOWN_RUNS],
    }
    return render(request, "datasets/detail.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def import_settings(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch_with_jobs(request, Dataset, dataset_id)
    stored = dataset.stored() if dataset.is_ready else None
    manifest = stored.manifest if stored else None
    summaries = stored.summaries if stored else ()
    # The column of file names is added by the import, and has no type to choose.
    summaries = summaries[:-1] if manifest and len(manifest.files) > 1 else summaries
    page = asked_page(request, summaries, COLUMNS_PER_PAGE)
    data = request.POST if request.method == "POST" else None
    form = ImportForm(data, dataset_options(dataset), manifest, list(page))
    if form.is_valid():
        imported = dataset_import_again(dataset=dataset, options=form.options)
        if imported != dataset:
            messages.info(request, f"“{dataset.name}” has runs, so it stays as it is. This copy has your changes.")
        return redirect(reverse("datasets:import", args=[imported.id], query={"page": page.number}))
    texts = cell_texts(stored.head(SHOWN_VALUES), [summary.name for summary in page]) if stored else []
    columns = list(zip(page, form.type_fields(), texts, strict=True))
    context = {"dataset": dataset, "manifest": manifest, "form": form, "page": page, "columns": columns}
    return render(request, "datasets/import.html", context)


@require_POST
def answer(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    """Settle the question that an ambiguous file raised."""
    dataset = fetch(request, Dataset, dataset_id)
    asked = dataset.job.result if dataset.job else {}
    choice = request.POST.get("choice")
    if choice in dict(asked.get("choices", ())):
        options = dataset_options(dataset).model_copy(update={asked["option"]: choice})
        dataset = dataset_import_again(dataset=dataset, options=options)
    return redirect(dataset)


@require_safe
def rejects(request: HttpRequest, dataset_id: UUID) -> StreamingHttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    if not dataset.is_ready:
        raise Http404
    return attachment(rejects_stream(dataset=dataset), "rejects.csv")


@require_POST
def rename(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    dataset.name = cleaned(NameForm(request.POST))["name"]
    dataset.save(update_fields=["name"])
    return stay(request, dataset)


@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    if request.method == "POST":
        dataset_delete(dataset=dataset)
        messages.success(request, f"Deleted “{dataset.name}”.")
        return redirect("datasets:list")
    runs = list(dataset.runs.all())
    size = folder_bytes(dataset.folder) + sum(folder_bytes(run.folder) for run in runs)
    return render(request, "datasets/delete.html", {"dataset": dataset, "runs": runs, "size": size})


app_name = "datasets"
urlpatterns = [
    path("", index, name="list"),
    path("new/", adding_data.new, name="new"),
    path("upload/", adding_data.upload, name="upload"),
    path("sample/", adding_data.sample, name="sample"),
    path("browse/", adding_data.browse, name="browse"),
    path("<uuid:dataset_id>/", detail, name="detail"),
    path("<uuid:dataset_id>/import/", import_settings, name="import"),
    path("<uuid:dataset_id>/answer/", answer, name="answer"),
    path("<uuid:dataset_id>/rejects.csv", rejects, name="rejects"),
    path("<uuid:dataset_id>/rename/", rename, name="rename"),
    path("<uuid:dataset_id>/delete/", delete, name="delete"),
]
