"""The live progress fragment, and its Cancel and Try again buttons."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from workbench.access import accessible, fetch, signed_in
from workbench.job_kinds import SWEEP
from workbench.models import Job
from workbench.services.jobs import job_cancel, job_retry
from workbench.services.runs import run_cancel


@require_safe
def progress(request: HttpRequest, job_id: UUID) -> HttpResponse:
    job = accessible(signed_in(request), Job).filter(id=job_id).first()
    if job is None or not job.is_active:
        return HttpResponseClientRefresh()
    response = render(request, "jobs/state.html", {"job": job})
    if request.GET.get("seen") != str(job.publications):
        trigger_client_event(response, "job-published", after="swap")
    return response


@require_POST
def cancel(request: HttpRequest, job_id: UUID) -> HttpResponse:
    job = fetch(request, Job, job_id)
    if job.run and job.kind == SWEEP.name:
        run_cancel(run=job.run)  # Further k may be queued behind this job.
    else:
        job_cancel(job=job)
    return _to_its_subject(job)


@require_POST
def retry(request: HttpRequest, job_id: UUID) -> HttpResponse:
    job = fetch(request, Job, job_id)
    job_retry(job=job)
    return _to_its_subject(job)


def _to_its_subject(job: Job) -> HttpResponse:
    return redirect(job.run or job.dataset or getattr(job, "scoring", None) or "home")


app_name = "jobs"
urlpatterns = [
    path("<uuid:job_id>/", progress, name="progress"),
    path("<uuid:job_id>/cancel/", cancel, name="cancel"),
    path("<uuid:job_id>/retry/", retry, name="retry"),
]
