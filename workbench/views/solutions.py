"""Understanding one solution, and one of its clusters."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from clustering.reports import grids, solution_charts
from clustering.reports.column_charts import STYLES, Style, column_chart
from clustering.reports.scene import SHOWN_CLUSTERS, Record, Scene, cluster_records
from workbench.access import fetch
from workbench.forms.results import ClusterNameForm
from workbench.models import Run
from workbench.services.results import SORTABLE, cluster_rename, find_clusters
from workbench.views.run_pages import RunPage, asked_part, run_page, valid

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
    listed = Paginator(range(len(found)), SHOWN_CLUSTERS).get_page(query.get("page"))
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
        drivers=grids.driver_shares(scene),
        heat_map=solution_charts.heat_map_chart(scene),
        overview=(solution_charts.size_histogram if scene.is_crowded else solution_charts.profile_lines_chart)(scene),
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
    listed = Paginator(range(record["size"]), MEMBERS_PER_PAGE).get_page(page.request.GET.get("page"))
    members = scene.solution.members(cluster, (listed.number - 1) * MEMBERS_PER_PAGE, MEMBERS_PER_PAGE)
    examples = scene.solution.examples(cluster)
    return page.render(
        "results/cluster.html",
        k=k,
        scene=scene,
        solution=scene.solution,
        cluster=record,
        proposed_name=scene.solution.clusters["name"][cluster - 1].as_py(),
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
def rename(request: HttpRequest, run_id: UUID, k: int, cluster: int) -> HttpResponse:
    run = fetch(request, Run, run_id)
    cluster_rename(run=run, k=k, cluster=cluster, name=valid(ClusterNameForm(request.POST)).cleaned_data["name"])
    if request.POST.get("back") == "periods":
        return redirect(reverse("results:periods", args=[run.id], query={"k": k}))
    if request.POST.get("back") == "solution":
        return redirect(reverse("results:solution", args=[run.id, k], query=asked_part(request)))
    return redirect(reverse("results:cluster", args=[run.id, k, cluster], query=asked_part(request)))


def _neighbors(scene: Scene, cluster: int) -> list[Record]:
    neighbors = scene.solution.neighbors
    records = cluster_records(scene.table.take(neighbors.cluster[cluster - 1] - 1))
    distances = neighbors.distance[cluster - 1]
    return [record | {"distance": distance} for record, distance in zip(records, distances, strict=True)]
