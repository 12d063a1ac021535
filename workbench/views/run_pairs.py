"""A solution beside one of another run, and the run's record."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from clustering.analysis.glossary import METRICS
from clustering.analysis.result import Result
from clustering.recipes.differences import spell
from clustering.reports import text
from clustering.reports.agreement_grids import count_matches, guided, list_matches, matched_means_grid, moves_grid
from clustering.reports.chart import Chart
from clustering.reports.scene import FEW_CLUSTERS, Record, Scene
from clustering.reports.solution_charts import heat_map_chart
from workbench.access import fetch, fetch_to_read, signed_in
from workbench.forms.common import cleaned
from workbench.forms.run_pairs import CarryForm, OtherForm
from workbench.models import Run
from workbench.services.records import record_of, repeat_command
from workbench.services.results import cover_of
from workbench.services.run_pairs import RunPair, Side, names_carry, runs_to_compare, side_of
from workbench.views.common import asked_page
from workbench.views.run_pages import RunPage, run_page


@run_page
def against(page: RunPage) -> HttpResponse:
    asked, k = cleaned(OtherForm(page.request.GET)), page.selected_k()
    offered = runs_to_compare(signed_in(page.request), page.run)
    other = fetch(page.request, Run, asked["run"]) if asked["run"] else next(iter(offered), None)
    if other is None:
        return page.render("run_pairs/alone.html", k=k)
    result = Result(other.folder)
    if not result.ks:
        return redirect(other)
    # The first of these that the other run has: the k asked for, the one chosen there, and the same as here.
    wanted = (asked["other_k"], cover_of(other).chosen_k, k, result.recommendation.k)
    other_k = next(each for each in wanted if each in result.ks)
    pair = RunPair(Side(other, result, other_k), Side(page.run, Result(page.run.folder), k))
    offered = offered if other in offered else [other, *offered]
    return page.render("run_pairs/against.html", k=k, offered=offered, **_pair_context(pair, page.request))


def _pair_context(pair: RunPair, request: HttpRequest) -> dict[str, Any]:
    source, target, agreement = pair.source.scene, pair.target.scene, pair.agreement
    listed = asked_page(request, range(count_matches(source, target, agreement)), FEW_CLUSTERS)
    matches = list_matches(source, target, agreement, listed)
    sources, targets = [match.source for match in matches], [match.target for match in matches]
    sides = (pair.source, pair.target)
    rows = [side.result.metrics[side.result.ks.index(side.k)] for side in sides]
    return {
        "pair": pair,
        "other": pair.source,
        "agreement": agreement,
        "is_unrelated": len(agreement.matching.source) == 0,
        "moved_share": agreement.n_moved / max(1, agreement.n_shared),
        "good_matches": f"{(~agreement.matching.poor).sum():,} of {pair.target.k:,}",
        "listed": listed,
        "matches": matches,
        "names_to_carry": pair.names_to_carry(),
        "moves": moves_grid(source, target, agreement),
        "means": matched_means_grid(source, target, matches),
        "heat_maps": [
            (f", the other run{pair.source.in_part}", _heat_map(guided(source, target), sources, "other")),
            (f", this run{pair.target.in_part}", _heat_map(target, targets, "this")),
        ],
        "heads": [f"The other run{pair.source.in_part}", f"This run{pair.target.in_part}"],
        "figures": [
            (metric, [text.metric(key, row[key]) for row in rows])
            for key, metric in METRICS.items()
            if key != "sse" or pair.sse_is_comparable
        ],
        "verdicts": [row["verdict"] for row in rows],
    }


def _heat_map(scene: Scene, clusters: list[Record | None], name: str) -> Chart | None:
    """With the clusters in the order of their matches."""
    shown = [cluster for cluster in clusters if cluster]
    if not shown:
        return None
    return replace(heat_map_chart(replace(scene, clusters=shown), narrow=True), name=f"heat-map-{name}")


@require_POST
def carry(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = fetch(request, Run, run_id)
    asked = cleaned(CarryForm(request.POST))
    other = fetch_to_read(request, Run, asked["run"])
    carried = len(names_carry(pair=RunPair(side_of(other, asked["other_k"]), side_of(run, asked["k"]))))
    messages.success(request, f"Carried {carried} name{pluralize(carried)} over from “{other.name}”.")
    return redirect(reverse("run_pairs:against", args=[run.id], query=asked))


@run_page
def record(page: RunPage) -> HttpResponse:
    record = record_of(page.run, page.result)
    return page.render(
        "run_pairs/record.html",
        record=record,
        command=repeat_command(page.run, signed_in(page.request)),
        import_options=spell(record.import_options),
        options=spell(record.options),
        recipe=page.result.info.fitted.recipe.to_json(),
    )


app_name = "run_pairs"
urlpatterns = [
    path("<uuid:run_id>/against/", against, name="against"),
    path("<uuid:run_id>/against/carry/", carry, name="carry"),
    path("<uuid:run_id>/record/", record, name="record"),
]
