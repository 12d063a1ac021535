"""Following the clusters of a split run across its parts."""

from django.http import HttpResponse
from django.shortcuts import redirect

from clustering.analysis.matching import POOR_BELOW
from clustering.reports import period_charts
from clustering.reports.scene import FEW_CLUSTERS
from workbench.views.common import asked_page
from workbench.views.run_pages import RunPage, run_page

COLUMNS_PER_PAGE = 4


@run_page
def periods(page: RunPage) -> HttpResponse:
    if page.result.split is None:
        return redirect("results:compare", page.run.id)
    k = page.selected_k()
    scene = page.scene(k)
    listed = asked_page(page.request, range(k), FEW_CLUSTERS)
    scene = scene.showing(scene.table.slice((listed.number - 1) * FEW_CLUSTERS, FEW_CLUSTERS))
    timeline = period_charts.Timeline.of(scene)
    columns = page.column_page(scene, COLUMNS_PER_PAGE)
    return page.render(
        "results/periods.html",
        k=k,
        scene=scene,
        split=timeline.split,
        advice=page.result.recommendation,
        warning=timeline.warning,
        poor_below=POOR_BELOW,
        listed=listed,
        part_lines=zip(timeline.split.parts, period_charts.match_grid(timeline).lines, strict=True),
        changes=period_charts.change_grid(timeline),
        share_chart=period_charts.share_chart(timeline),
        columns=columns,
        trends=[(column, period_charts.column_charts(timeline, column)) for column in columns],
    )
