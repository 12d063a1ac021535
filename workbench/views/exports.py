"""The list of a run's downloads, and the downloads."""

from django.http import Http404, HttpResponse, StreamingHttpResponse

from workbench.services.exports import DOWNLOADS, downloads_of, export_stream, saved_name
from workbench.views.common import attachment
from workbench.views.run_pages import RunPage, run_page


@run_page
def exports(page: RunPage) -> HttpResponse:
    featured = page.selected_k()
    return page.render(
        "results/exports.html",
        k=page.asked_k(),
        featured_k=featured,
        named_ks=page.named_ks(besides=featured),
        downloads=downloads_of(page.run, page.result),
    )


@run_page
def download(page: RunPage, file: str) -> StreamingHttpResponse:
    k = page.asked_k()
    if file not in {download.name for download in DOWNLOADS} or (k is None and page.request.GET.get("k")):
        raise Http404
    return attachment(export_stream(run=page.run, result=page.result, name=file, k=k), saved_name(file, k))
