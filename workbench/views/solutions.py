"""Understanding one solution, and one of its clusters."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from clustering.reports import grids, solution_charts
from clustering.reports.column_charts import STYLES, Style, column_chart
from clustering.reports.highlights import highlights
from clustering.reports.scene import SHOWN_CLUSTERS, Record, Scene
from workbench.access import fetch
from workbench.forms.results import ClusterNamesForm
from workbench.models import Run
from workbench.services.results import SORTABLE, NameTakenError, clusters_rename, find_clusters
from workbench.views.common import asked_page, stay
from workbench.views.run_pages import RunPage, asked_part, run_page

COLUMNS_PER_PAGE = 6
COLUMNS_PER_CLUSTER_PAGE = 12
MEMBERS_PER_PAGE = 20


@run_page
def clusters(page: RunPage) -> HttpResponse:
    return redirect(reverse("results:solution", args=[page.run.id, page.selected_k()], query=asked_part(page.request)))


@run_page
def solution(page: RunPage, k: int) -> HttpResponse:
    query, scene = page.request.GET, page.scene(k)
    order = query.get("sort", "cluster")
    found = find_clusters(scene.table, query.get("q", "").strip(), order)
    listed = asked_page(page.request, range(len(found)), SHOWN_CLUSTERS)
    if scene.is_crowded and len(found):
        scene = scene.showing(found.slice((listed.number - 1) * SHOWN_CLUSTERS, SHOWN_CLUSTERS))
    columns = page.column_page(scene, COLUMNS_PER_PAGE)
    style: Style = next((style for style in STYLES if style == query.get("view")), "mean")
    as_tables = query.get("view") == "table"
    return page.render(
        "results/solution.html",
        k=k,
        scene=scene,
        solution=scene.solution,
        listed=listed,
        records=scene.clusters if len(found) else [],
        sortable=SORTABLE,
        order=order,
        cards=[] if scene.is_crowded else highlights(scene),
        has_cycles=any(column.cycle and column.role == "feature" for column in scene.columns),
        drivers=grids.driver_shares(scene),
        heat_map=solution_charts.heat_map_chart(scene),
        overview=solution_charts.overview_chart(scene),
        map=solution_charts.map_chart(scene),
        silhouette=solution_charts.silhouette_chart(scene),
        columns=columns,
        views={**STYLES, "table": "Table"},
        view="table" if as_tables else style,
        column_grids=[grids.column_grid(scene, column) for column in columns if as_tables],
        column_charts=[column_chart(scene, column, style) for column in columns if not as_tables],
    )


@run_page
def cluster(page: RunPage, k: int, cluster: int) -> HttpResponse:
    scene = page.scene(k)
    if not 1 <= cluster <= k:
        raise Http404
    scene = scene.showing(scene.table.slice(cluster - 1, 1))
    (record,) = scene.clusters
    columns = page.column_page(scene, COLUMNS_PER_CLUSTER_PAGE)
    listed = asked_page(page.request, range(record["size"]), MEMBERS_PER_PAGE)
    members = scene.solution.members(cluster, (listed.number - 1) * MEMBERS_PER_PAGE, MEMBERS_PER_PAGE)
    examples = scene.solution.examples(cluster)
    return page.render(
        "results/cluster.html",
        k=k,
        scene=scene,
        solution=scene.solution,
        cluster=record,
        contrast=solution_charts.contrast_chart(scene),
        map=solution_charts.map_chart(scene),
        neighbors=_neighbors(scene, cluster),
        columns=columns,
        profile_grids=[grids.number_grid(scene, columns), grids.category_grid(scene, columns)],
        column_charts=[column_chart(scene, column, "distribution") for column in columns if column.kind == "number"],
        example_grids=[
            grids.member_grid("Most typical rows", examples.typical),
            grids.member_grid("Most distant rows", examples.distant),
        ],
        members=grids.member_grid("All members", members),
        listed=listed,
    )


@require_POST
def name_clusters(request: HttpRequest, run_id: UUID, k: int) -> HttpResponse:
    run = fetch(request, Run, run_id)
    try:
        clusters_rename(run=run, k=k, names=ClusterNamesForm(request.POST).names())
    except NameTakenError as error:
        at_field = {"Refused-Field": f"name-{error.cluster}"}
        return HttpResponseBadRequest(str(error), "text/plain; charset=utf-8", headers=at_field)
    return stay(request, reverse("results:solution", args=[run.id, k]))


def _neighbors(scene: Scene, cluster: int) -> list[Record]:
    neighbors = scene.solution.neighbors
    nearest = zip(neighbors.cluster[cluster - 1], neighbors.distance[cluster - 1], strict=True)
    return [scene.record(other) | {"distance": distance} for other, distance in nearest]
