"""The three ways to add a dataset: upload it, point to it, or take a sample."""

from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from clustering.sources.access import size_text
from clustering.sources.samples import SAMPLES
from workbench.access import signed_in
from workbench.forms.datasets import LocationForm
from workbench.services.browsing import list_folder
from workbench.services.datasets import (
    dataset_from_sample,
    dataset_point_to,
    dataset_upload,
    most_upload_bytes,
    user_access,
)
from workbench.views.common import go_to


def page_context(form: LocationForm | None = None) -> dict[str, Any]:
    return {
        "form": form or LocationForm(),
        "samples": SAMPLES.values(),
        "most_bytes": most_upload_bytes(),
        "most_size": size_text(most_upload_bytes()),
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "roots": settings.WORKBENCH.import_roots,
        "prefixes": settings.WORKBENCH.remote_prefixes,
    }


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponse:
    form = LocationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return redirect(dataset_point_to(owner=signed_in(request), location=form.cleaned_data["location"]))
    return render(request, "datasets/new.html", page_context(form))


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    return go_to(request, dataset_upload(owner=signed_in(request), files=request.FILES.getlist("files")))


@require_POST
def sample(request: HttpRequest) -> HttpResponse:
    chosen = SAMPLES.get(request.POST.get("sample", ""))
    if chosen is None:
        raise Http404
    return redirect(dataset_from_sample(owner=signed_in(request), sample=chosen))


@require_safe
def browse(request: HttpRequest) -> HttpResponse:
    listing = list_folder(request.GET.get("folder", ""), user_access())
    return render(request, "datasets/browse.html", {"listing": listing})
