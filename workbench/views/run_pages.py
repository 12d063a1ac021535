"""What the result pages share: finding the run's result, and the k that the address asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar
from uuid import UUID

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.reports.report import Cover, featured_k
from clustering.reports.scene import Names, Scene, make_scene
from workbench.access import fetch
from workbench.models import Run
from workbench.services.results import cover_of, names_of

F = TypeVar("F", bound=forms.Form)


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

    def scene(self, k: int) -> Scene:
        if k not in self.result.ks:
            raise Http404
        return make_scene(self.result, k, self.names)

    def render(self, template: str, **context: Any) -> HttpResponse:
        shared = {"run": self.run, "result": self.result, "cover": self.cover}
        return render(
            self.request, template, shared | {"is_owner": self.run.owner_id == self.request.user.pk} | context
        )


def run_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Hands the view a `RunPage`. Until a first k is finished, the user is sent to the run's progress."""

    @require_safe
    @wraps(view)
    def with_page(request: HttpRequest, run_id: UUID, **arguments: Any) -> HttpResponseBase:
        run = fetch(request, Run, run_id)
        result = Result(run.folder)
        if not result.ks:
            return redirect(run)
        return view(RunPage(request, run, result, names_of(run), cover_of(run)), **arguments)

    return with_page


def valid(form: F) -> F:
    """The browser checks these short forms, so a fault in one needs no page of its own."""
    if not form.is_valid():
        raise ClusteringError(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return form
