"""The status page for people, and the health endpoint for monitors."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from workbench.models import Job
from workbench.services.health import check_everything
from workbench.services.jobs import live_workers


@require_safe
def status(request: HttpRequest) -> HttpResponse:
    context = {
        "findings": check_everything(),
        "workers": live_workers().order_by("name"),
        "busy": set(Job.objects.filter(status=Job.Status.RUNNING).values_list("worker", flat=True)),
        "waiting": Job.objects.filter(status=Job.Status.QUEUED).count(),
    }
    return render(request, "status/status.html", context)


@login_not_required
@never_cache
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Open to all, so it gives levels and no details."""
    levels = {finding.subject.lower(): finding.level for finding in check_everything()}
    is_healthy = "bad" not in levels.values()
    return JsonResponse({"healthy": is_healthy, "checks": levels}, status=200 if is_healthy else 503)


app_name = "status"
urlpatterns = [path("status/", status, name="status"), path("health/", health, name="health")]
