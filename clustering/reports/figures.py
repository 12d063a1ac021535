"""The charts of the pages as Plotly figures, for notebooks."""

from collections.abc import Callable
from functools import partial

import plotly.graph_objects as go

from clustering.analysis.glossary import METRICS
from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.reports import period_charts, solution_charts
from clustering.reports.chart import Chart
from clustering.reports.column_charts import STYLES, Style, column_chart
from clustering.reports.comparison_charts import CHARTED_CLUSTER_METRICS, cluster_metric_chart, metric_chart
from clustering.reports.flow_chart import flow_chart, ks_around
from clustering.reports.scene import Names, Scene, make_scene
from clustering.reports.text import plot_text

_OF_A_SOLUTION: dict[str, Callable[[Scene], Chart | None]] = {
    "heat_map": solution_charts.heat_map_chart,
    "profile": solution_charts.profile_lines_chart,
    "map": solution_charts.map_chart,
    "silhouette_plot": solution_charts.silhouette_chart,
    "size_histogram": solution_charts.size_histogram,
}
FIGURES = (*METRICS, *CHARTED_CLUSTER_METRICS, "flow", *_OF_A_SOLUTION, *STYLES)
PERIOD_FIGURES = tuple(f"period_{key}" for key in ("share", *period_charts.STATISTICS))


def figure(
    result: Result, name: str, k: int | None = None, names: Names | None = None, column: str | None = None
) -> go.Figure:
    """One of `FIGURES`. `k` defaults to the recommended one, and `column` to the one that separates most."""
    known = FIGURES + (PERIOD_FIGURES if result.split else ())
    if name not in known:
        raise ClusteringError(f"There is no figure “{name}”. Choose from: {', '.join(known)}.")
    k = k or result.recommendation.k
    of_a_scene = _OF_A_SOLUTION | {style: partial(_of_a_column, column, style) for style in STYLES}
    chart: Chart | None
    if name in METRICS:
        chart = metric_chart(result, name, k)
    elif name in CHARTED_CLUSTER_METRICS:
        chart = cluster_metric_chart(result, name, k, names)
    elif name in PERIOD_FIGURES:
        chart = _across_parts(name.removeprefix("period_"), column, make_scene(result, k, names))
    elif name == "flow":
        chart = flow_chart(result, ks_around(result.ks, k), k, names)
    else:
        chart = of_a_scene[name](make_scene(result, k, names))
    if chart is None:
        raise ClusteringError(f"The figure “{name}” cannot be drawn for this run at k = {k}.")
    title = {"text": plot_text(chart.title), "x": 0.01, "y": 0.98, "yanchor": "top"}
    return go.Figure(chart.figure).update_layout(title=title, margin_t=90, height=chart.height + 90)


def _across_parts(key: str, name: str | None, scene: Scene) -> Chart | None:
    timeline = period_charts.Timeline.of(scene)
    if key == "share":
        return period_charts.share_chart(timeline)
    name = name or next((column.name for column in scene.columns if column.kind == "number"), None)
    return period_charts.statistic_chart(timeline, name, key) if name else None


def _of_a_column(name: str | None, style: Style, scene: Scene) -> Chart:
    for column in scene.columns:
        if name in (None, column.name):
            return column_chart(scene, column, style)
    raise ClusteringError(f"“{name}” is neither a feature nor a describe-only column of this run.")
