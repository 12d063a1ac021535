"""The one lookup that decides who may see or change what."""

from typing import TypeVar, cast
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from workbench.models import Job, Owned, Run, User

M = TypeVar("M", bound=Owned)

RUN_FIELDS: dict[type[Owned], str] = {Run: "id", Job: "run_id"}
"""What a shared run brings with it, and the field that leads to the run."""


def signed_in(request: HttpRequest) -> User:
    """The middleware lets no anonymous request reach a view."""
    return cast(User, request.user)


def accessible(user: User, model: type[M], *, to_change: bool = False) -> QuerySet[M]:
    allowed = Q(owner=user)
    if not to_change and model in RUN_FIELDS:
        allowed |= Q(**{f"{RUN_FIELDS[model]}__in": user.shared_runs.values("id")})
    return model._default_manager.filter(allowed)


def fetch(request: HttpRequest, model: type[M], id: UUID, *, to_change: bool = False) -> M:
    """What is not the user's is a 404, like what does not exist. Sharing allows only GET and HEAD."""
    to_change = to_change or request.method not in ("GET", "HEAD")
    return _found(accessible(signed_in(request), model, to_change=to_change), id)


def fetch_with_jobs(request: HttpRequest, model: type[M], id: UUID) -> M:
    """For an answer that shows a job beside its outcome."""
    found = fetch(request, model, id)
    found.read_jobs_first()
    return found


def fetch_to_read(request: HttpRequest, model: type[M], id: UUID) -> M:
    """For what a POST only reads, on its way to changing something else."""
    return _found(accessible(signed_in(request), model), id)


def _found(among: QuerySet[M], id: UUID) -> M:
    if found := among.filter(id=id).first():
        return found
    noun = among.model._meta.verbose_name
    raise Http404(f"This {noun} does not exist, is not yours, or is shared with you only to read.")
