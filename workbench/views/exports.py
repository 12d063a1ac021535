"""The list of a run's downloads, and the downloads."""

from pathlib import PurePath

from django.http import Http404, HttpResponse, StreamingHttpResponse

from clustering.analysis.result import Result
from workbench.models import Run
from workbench.services.exports import DOWNLOADS, downloads_of, export_stream
from workbench.views.common import attachment
from workbench.views.run_pages import RunPage, run_page


@run_page
def exports(page: RunPage) -> HttpResponse:
    downloads = downloads_of(page.run, page.result)
    return page.render("results/exports.html", k=page.asked_k(), featured_k=page.selected_k(), downloads=downloads)


@run_page
def download(page: RunPage, file: str) -> StreamingHttpResponse:
    k = page.asked_k()
    if file not in {download.name for download in DOWNLOADS} or (k is None and page.request.GET.get("k")):
        raise Http404
    return export_response(page.run, page.result, file, k)


def export_response(run: Run, result: Result, file: str, k: int | None) -> StreamingHttpResponse:
    path = PurePath(file)
    saved_as = f"{path.stem}_k{k}{path.suffix}" if k and path.suffix != ".json" else file
    return attachment(export_stream(run=run, result=result, name=file, k=k), saved_as)
