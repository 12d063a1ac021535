"""What the result pages share: finding the run's result, and the k and the part that the address asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from clustering.analysis.result import Result
from clustering.analysis.split import SplitRun
from clustering.reports.period_charts import names_note
from clustering.reports.report import Cover, featured_k
from clustering.reports.scene import Names, Scene, make_scene
from workbench.access import fetch_with_jobs
from workbench.models import Run
from workbench.services.results import cover_of, names_of


@dataclass(frozen=True)
class RunPage:
    request: HttpRequest
    run: Run
    result: Result
    names: Names
    cover: Cover

    def asked_k(self, parameter: str = "k") -> int | None:
        """`None` unless the address names a finished k."""
        return next((k for k in self.result.ks if str(k) == self.request.GET.get(parameter)), None)

    def selected_k(self, parameter: str = "k") -> int:
        return self.asked_k(parameter) or featured_k(self.result, self.result.ks, self.cover)

    def named_ks(self, besides: int) -> list[int]:
        return sorted({k for k, _ in self.names} - {besides})

    def scene(self, k: int) -> Scene:
        if k not in self.result.ks:
            raise Http404
        return make_scene(self.result, k, self.names)

    def column_page(self, scene: Scene, size: int) -> Page:
        search = self.request.GET.get("column", "").strip().casefold()
        found = [column for column in scene.columns if search in column.name.casefold()]
        return Paginator(found, size).get_page(self.request.GET.get("columns"))

    def render(self, template: str, **context: Any) -> HttpResponse:
        shared = {"run": self.run, "result": self.result, "cover": self.cover}
        # What a link adds to its address to stay in this part.
        if self.result.split and (part := urlencode(asked_part(self.request))):
            shared |= {"in_part": f"?{part}", "and_part": f"&{part}"}
        if self.result.split and any(context.get("k") in each.ks for each in self.result.split.parts):
            shared["names_note"] = names_note(self.result.split, context["k"])
        return render(
            self.request, template, shared | {"is_owner": self.run.owner_id == self.request.user.pk} | context
        )


def run_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Hands the view a `RunPage`. Until a first k is finished, the user is sent to the run's progress."""

    @require_safe
    @wraps(view)
    def with_page(request: HttpRequest, run_id: UUID, **arguments: Any) -> HttpResponseBase:
        run = fetch_with_jobs(request, Run, run_id)
        result = Result(run.folder)
        if result.split and (asked := asked_part(request)):
            result = _open_part(result.split, asked["part"])
        if not result.ks or (result.split and result.recommendation.k not in result.ks):
            return redirect(run)
        return view(RunPage(request, run, result, names_of(run), cover_of(run)), **arguments)

    return with_page


def asked_part(request: HttpRequest) -> dict[str, str]:
    """The part of a split run that the address names, as a query to pass on."""
    return {"part": part} if (part := request.GET.get("part")) else {}


def _open_part(split: SplitRun, number: str) -> Result:
    for part in split.parts:
        if str(part.number) == number:
            return Result(split.folder, part.number, split=split)
    raise Http404
