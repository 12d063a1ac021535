"""Comparing the k of a run, and choosing one."""

from dataclasses import replace
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from clustering.analysis.glossary import METRICS, VERDICTS
from clustering.analysis.ks import format_ks
from clustering.reports import grids, text
from clustering.reports.comparison_charts import CHARTED_CLUSTER_METRICS, cluster_metric_chart, metric_charts
from clustering.reports.flow_chart import LARGEST_K, flow_chart, ks_around
from clustering.reports.solution_charts import heat_map_chart, map_chart
from workbench.access import fetch
from workbench.forms.common import cleaned
from workbench.forms.results import ChoiceForm
from workbench.models import Run
from workbench.services.results import k_choose, k_unchoose
from workbench.views.common import stay
from workbench.views.run_pages import RunPage, run_page

PREVIEWED_CLUSTERS = 8
DESCRIBED_CLUSTERS = 5


@run_page
def compare(page: RunPage) -> HttpResponse:
    result, k = page.result, page.selected_k()
    scene, advice = page.scene(k), result.recommendation
    verdict = result.solution(advice.k).verdict
    return page.render(
        "results/compare.html",
        k=k,
        solution=scene.solution,
        previewed=scene.clusters[:PREVIEWED_CLUSTERS],
        described=k <= DESCRIBED_CLUSTERS,
        unseen=max(0, k - PREVIEWED_CLUSTERS),
        advice=advice,
        named_ks=page.named_ks(besides=k),
        further_ks=format_ks(advice.further_ks),
        verdict=verdict,
        meaning=VERDICTS[verdict],
        verdicts=VERDICTS,
        metrics=grids.TABLED_METRICS.values(),
        metric_lines=grids.metric_lines(result),
        metric_charts=metric_charts(result, k) if len(result.ks) > 1 else [],
        flow=flow_chart(result, ks_around(result.ks, k), k, page.names) if k <= LARGEST_K else None,
        cluster_charts=[cluster_metric_chart(result, key, k, page.names) for key in CHARTED_CLUSTER_METRICS],
    )


@run_page
def pair(page: RunPage) -> HttpResponse:
    result, a = page.result, page.selected_k("a")
    others = [k for k in result.ks if k != a]
    if not others:
        return redirect("results:compare", page.run.id)
    b = page.asked_k("b")
    if b is None or b == a:
        b = min(others, key=lambda k: (k < a, abs(k - a)))
    left = page.scene(a)
    scenes = [left, replace(page.scene(b), guide=left)]
    rows = {row["k"]: row for row in result.metrics}
    coarse, fine = sorted(scenes, key=lambda scene: scene.solution.k)
    flows = result.flows(coarse.solution.k, fine.solution.k)
    return page.render(
        "results/pair.html",
        k=a,
        choices=[("a", "Left", a), ("b", "Right", b)],
        scenes=scenes,
        heads=[f"k = {a}", f"k = {b}"],
        verdicts=[scene.solution.verdict for scene in scenes],
        figures=[(metric, [text.metric(key, rows[k][key]) for k in (a, b)]) for key, metric in METRICS.items()],
        sides=[(scene.solution.k, heat_map_chart(scene, narrow=True), map_chart(scene)) for scene in scenes],
        flow=flow_chart(result, sorted([a, b]), None, page.names),
        moves=grids.move_grid(coarse, fine, flows),
    )


@require_POST
def choose(request: HttpRequest, run_id: UUID, k: int) -> HttpResponse:
    run = fetch(request, Run, run_id)
    if "clear" in request.POST:
        k_unchoose(run=run)
    else:
        k_choose(run=run, k=k, note=cleaned(ChoiceForm(request.POST))["note"])
    return stay(request, reverse("results:compare", args=[run.id], query={"k": k}))
