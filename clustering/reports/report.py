"""One HTML file that tells a run's result, and needs no server or network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from clustering.analysis.glossary import VERDICTS
from clustering.analysis.result import Result
from clustering.reports import grids, period_charts, solution_charts, text
from clustering.reports.column_charts import column_chart
from clustering.reports.comparison_charts import CHARTED_CLUSTER_METRICS, cluster_metric_chart, metric_charts
from clustering.reports.flow_chart import flow_chart, ks_around
from clustering.reports.highlights import highlights
from clustering.reports.method import method_lines
from clustering.reports.scene import Names, make_scene

MOST_COLUMNS = 12
MOST_TRENDS = 6


@dataclass(frozen=True)
class Cover:
    """What the user said about a run."""

    title: str = "Cluster report"
    chosen_k: int | None = None
    note: str = ""


def featured_k(result: Result, ks: Sequence[int], cover: Cover) -> int:
    """The solution that a report describes."""
    return next(k for k in (cover.chosen_k, result.recommendation.k, *ks) if k is not None and k in ks)


def report_html(result: Result, ks: Sequence[int], names: Names, cover: Cover) -> str:
    k = featured_k(result, ks, cover)
    scene = make_scene(result, k, names)
    columns = scene.columns[:MOST_COLUMNS]
    timeline = period_charts.Timeline.of(scene) if result.split else None
    return _template().render(
        timeline=timeline,
        names_note=timeline and period_charts.names_note(timeline.split, k),
        part_grid=timeline and period_charts.match_grid(timeline),
        changes=timeline and period_charts.change_grid(timeline),
        share_chart=timeline and period_charts.share_chart(timeline),
        trends=[period_charts.column_charts(timeline, column) for column in columns[:MOST_TRENDS] if timeline],
        cover=cover,
        result=result,
        scene=scene,
        cards=highlights(scene),
        verdicts=VERDICTS,
        drivers=grids.driver_shares(scene),
        heat_map=solution_charts.heat_map_chart(scene),
        overview=solution_charts.overview_chart(scene),
        map=solution_charts.map_chart(scene),
        silhouette=solution_charts.silhouette_chart(scene),
        columns=[(column_chart(scene, column), grids.column_grid(scene, column)) for column in columns],
        metrics=grids.TABLED_METRICS,
        metric_lines=grids.metric_lines(result),
        metric_charts=metric_charts(result, k),
        cluster_charts=[cluster_metric_chart(result, key, k, names) for key in CHARTED_CLUSTER_METRICS],
        flow=flow_chart(result, ks_around(result.ks, k), k, names),
        method=method_lines(result),
        plotly_script=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("clustering.reports"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(count="{:,}".format, share=text.share)
    return environment.get_template("report.html")
