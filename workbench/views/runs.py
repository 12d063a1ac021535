"""The list of runs, a run's progress and trace, and the actions on a run."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from clustering.analysis.result import Result
from workbench.access import accessible, fetch, fetch_with_jobs, signed_in
from workbench.forms.common import NameForm, cleaned
from workbench.forms.runs import ExtendForm, ShareForm, SolutionForm, SubsetForm
from workbench.models import Job, Run
from workbench.services import runs
from workbench.services.deletion import folder_bytes, run_delete
from workbench.services.trace import describe_trace
from workbench.views.common import asked_search, go_to, job_list_context, stay
from workbench.views.run_pages import RunPage, run_page


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    found = accessible(signed_in(request), Run).select_related("dataset", "owner", "chosen").prefetch_related("jobs")
    if search := asked_search(request):
        found = found.filter(Q(name__icontains=search) | Q(dataset__name__icontains=search))
    return render(request, "runs/list.html", job_list_context(request, found.defer("recipe")))


@require_safe
def detail(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """Progress alone until the first k is out. The page asks again, through htmx, whenever the job publishes."""
    run = fetch_with_jobs(request, Run, run_id)
    has_solution = bool(Result(run.folder).ks)
    if "HX-Request" in request.headers:
        return HttpResponseClientRedirect(run.get_absolute_url()) if has_solution else HttpResponse(status=204)
    if has_solution:
        return redirect("results:periods" if "split" in run.recipe else "results:compare", run.id)
    return render(request, "runs/waiting.html", {"run": run})


@run_page
def algorithm(page: RunPage) -> HttpResponse:
    return page.render("runs/algorithm.html", trace=describe_trace(page.result, page.selected_k()))


@require_POST
def extend(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    extended = runs.run_extend(run=run, ks=cleaned(ExtendForm(request.POST))["ks"])
    if extended.id != run.id:
        messages.info(request, "Finished solutions never change, so the smaller k have made this new run.")
    return go_to(request, extended)


@require_POST
def subset(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    choice = cleaned(SubsetForm(request.POST))
    return redirect(runs.run_subset(run=run, k=choice["k"], clusters=choice["cluster"], mode=choice["mode"]))


@require_POST
def stability(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    k = cleaned(SolutionForm(request.POST))["k"]
    runs.run_check_stability(run=run, k=k)
    return redirect(reverse("results:compare", args=[run.id], query={"k": k}))


@require_POST
def rename(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    run.name = cleaned(NameForm(request.POST))["name"]
    run.save(update_fields=["name"])
    return stay(request, run)


@require_POST
def share(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    reader = runs.run_share(run=run, username=cleaned(ShareForm(request.POST))["username"])
    messages.success(request, f"{reader.username} can now read this run, and finds it under Runs.")
    return stay(request, run)


@require_POST
def unshare(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    username = cleaned(ShareForm(request.POST))["username"]
    run.shared_with.remove(*run.shared_with.filter(username=username))
    messages.success(request, f"{username} can no longer read this run.")
    return redirect(run)


@require_http_methods(["GET", "POST"])
def delete(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id, to_change=True)
    if request.method == "POST":
        run_delete(run=run)
        messages.success(request, f"“{run.name}” is deleted.")
        return redirect("runs:list")
    context = {
        "run": run,
        "solutions": len(Result(run.folder).ks),
        "size": folder_bytes(run.folder),
        "is_active": run.jobs.filter(status__in=Job.ACTIVE).exists(),
    }
    return render(request, "runs/delete.html", context)


app_name = "runs"
urlpatterns = [
    path("", run_list, name="list"),
    path("<uuid:run_id>/", detail, name="detail"),
    path("<uuid:run_id>/algorithm/", algorithm, name="algorithm"),
    path("<uuid:run_id>/extend/", extend, name="extend"),
    path("<uuid:run_id>/subset/", subset, name="subset"),
    path("<uuid:run_id>/stability/", stability, name="stability"),
    path("<uuid:run_id>/rename/", rename, name="rename"),
    path("<uuid:run_id>/share/", share, name="share"),
    path("<uuid:run_id>/unshare/", unshare, name="unshare"),
    path("<uuid:run_id>/delete/", delete, name="delete"),
]
