"""What the views of several subjects share: paged lists, where to go after an action, and downloads."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, resolve_url
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from workbench.models import Dataset, Run, Scoring, UploadedModel

Target = Dataset | Run | Scoring | UploadedModel | str
"""Something that has a page, or a page's name or address."""

LISTED_PER_PAGE = 25
CONTENT_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".parquet": "application/vnd.apache.parquet",
    ".sql": "text/plain; charset=utf-8",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def asked_search(request: HttpRequest) -> str:
    # PostgreSQL refuses text with a NUL.
    return request.GET.get("q", "").replace("\0", "").strip()


def asked_page(request: HttpRequest, items: Any, size: int = LISTED_PER_PAGE) -> Page:
    return Paginator(items, size).get_page(request.GET.get("page"))


def job_list_context(request: HttpRequest, found: QuerySet[Any]) -> dict[str, Any]:
    """For `list.html`, of things that have a job. The list refreshes itself while one of them is at work."""
    page = asked_page(request, found)
    is_live = any(each.job and each.job.is_active for each in page)
    return {"page": page, "search": asked_search(request), "is_live": is_live}


def go_to(request: HttpRequest, target: Target) -> HttpResponse:
    """htmx would follow a plain redirect unseen, and stay on its page."""
    return HttpResponseClientRedirect(resolve_url(target)) if "HX-Request" in request.headers else redirect(target)


def stay(request: HttpRequest, otherwise: Target) -> HttpResponse:
    """A dialog's page is loaded again, with its selection and its place."""
    return HttpResponseClientRefresh() if "HX-Request" in request.headers else redirect(otherwise)


def attachment(content: Iterable[bytes], name: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        content,
        content_type=CONTENT_TYPES[PurePath(name).suffix],
        headers={"Content-Disposition": str(content_disposition_header(True, name))},
    )
