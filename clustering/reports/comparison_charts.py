"""Charts with the k of a run along the x axis, at 0, 1, 2 and so on."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from clustering.analysis.glossary import CLUSTER_METRICS, METRICS
from clustering.analysis.result import Result
from clustering.reports import palette, text
from clustering.reports.chart import Chart, Spec, cluster_label, heat_map, hover, labelled_axis, values
from clustering.reports.scene import Names, cluster_records, named_clusters

CHARTED_METRICS = (
    *("silhouette", "stability", "calinski_harabasz", "davies_bouldin"),
    *("sse", "gap", "simplified_silhouette", "separated_share"),
)
CHARTED_CLUSTER_METRICS = ("size", "pooled_sd", "mean_squared_distance", "mean_distance")
LARGEST_HEAT_MAP = 25
MOST_LABELLED_COLUMNS, MOST_ROOMY_COLUMNS = 12, 7
MOST_TICKS = 10


def metric_charts(result: Result, selected: int) -> list[Chart]:
    known = [key for key in CHARTED_METRICS if any(row[key] is not None for row in result.metrics)]
    return [metric_chart(result, key, selected) for key in known]


def metric_chart(result: Result, key: str, selected: int) -> Chart:
    rows = result.metrics
    plain_size = 7 if len(rows) <= MOST_TICKS else 5
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "y": values([row[key] for row in rows]),
        "customdata": result.ks,
        "line": {"color": palette.ACCENT, "width": 2},
        "marker": {
            "size": [14 if row["recommended"] else plain_size for row in rows],
            "symbol": ["star" if row["recommended"] else "circle" for row in rows],
            "opacity": 1,
            "line": {"width": 0},
        },
        **hover(f"k = {row['k']}: <b>{text.metric(key, row[key])}</b>" for row in rows),
    }
    if key == "gap":
        errors = values([row["gap_error"] for row in rows])
        trace["error_y"] = {"array": errors, "color": palette.NEUTRAL, "thickness": 1, "width": 3}
    y_axis: Spec = {"nticks": 5}
    if key in ("stability", "separated_share"):
        # On a free scale, 0.998 against 0.999 would look like a cliff.
        y_axis |= {"range": [-0.06, 1.08], "dtick": 0.25, "tickformat": ".0%" if key == "separated_share" else ".2f"}
    layout = k_layout(result.ks, selected) | {"yaxis": y_axis, "hovermode": "x", "hoverdistance": -1}
    return Chart(key, METRICS[key].label, METRICS[key].full_explanation, [trace], layout, 190, "k")


def cluster_metric_chart(result: Result, key: str, selected: int, names: Names | None = None) -> Chart:
    """The metrics paper's Tables 1 to 3, cluster by k."""
    metric = CLUSTER_METRICS[key]
    layout = k_layout(result.ks, selected, outline=True)
    largest = result.ks[-1]
    if largest > LARGEST_HEAT_MAP:
        explanation = f"{metric.full_explanation} Boxes span the middle half of the clusters, and whiskers all of them."
        layout["yaxis"] = {"type": "log", "dtick": 1} if key == "size" else {}
        return Chart(f"by-{key}", metric.label, explanation, _spread(result, key), layout, 260, "k")
    cells = np.full((largest, len(result.ks)), np.nan)
    hovers = [[""] * len(result.ks) for _ in range(largest)]
    for column, k in enumerate(result.ks):
        clusters = named_clusters(result.solution(k), names).select(["cluster", "name", "color", key])
        for row, cluster in enumerate(cluster_records(clusters)):
            cells[row, column] = cluster[key]
            hovers[row][column] = f"k = {k}, {cluster_label(cluster)}: <b>{text.metric(key, cluster[key])}</b>"
    labels = None
    if len(result.ks) <= MOST_LABELLED_COLUMNS:
        spell = partial(text.metric, key) if len(result.ks) <= MOST_ROOMY_COLUMNS else text.compact
        labels = [["" if math.isnan(cell) else spell(cell) for cell in row] for row in cells]
    trace = heat_map(cells, labels, hovers, colorscale=palette.SEQUENTIAL, customdata=[result.ks] * largest)
    trace |= {"zmin": 0, "zmax": float(np.nanmax(cells)) or 1}
    if labels is None:
        trace |= {"showscale": True, "colorbar": {"thickness": 8, "outlinewidth": 0}}
    numbers = [str(number) for number in range(1, largest + 1)]
    layout["yaxis"] = labelled_axis(numbers, downward=True, title={"text": "Cluster"})
    height = 56 + largest * (28 if largest <= 12 else 16)
    return Chart(f"by-{key}", metric.label, metric.full_explanation, [trace], layout, height, "k")


def k_layout(ks: Sequence[int], selected: int | None, *, outline: bool = False) -> Spec:
    """The axis of k, with a band behind the selected one or, where that would not show, a frame around it."""
    step = math.ceil(len(ks) / MOST_TICKS)
    labels = [str(k) if at % step == 0 else "" for at, k in enumerate(ks)]
    layout: Spec = {"xaxis": labelled_axis(labels, title={"text": "k", "standoff": 2}, tickangle=0), "shapes": []}
    if selected in ks:
        at = ks.index(selected)
        band = {"type": "rect", "x0": at - 0.5, "x1": at + 0.5, "yref": "paper", "y0": 0, "y1": 1}
        if outline or len(ks) > 3 * MOST_TICKS:
            layout["shapes"] = [band | {"line": {"color": palette.TEXT, "width": 1.5}}]
        else:
            layout["shapes"] = [band | {"fillcolor": palette.SELECTED, "line": {"width": 0}, "layer": "below"}]
    return layout


def _spread(result: Result, key: str) -> list[Spec]:
    columns = [result.solution(k).clusters[key].to_numpy() for k in result.ks]
    least, q1, median, q3, most = np.array([np.percentile(column, [0, 25, 50, 75, 100]) for column in columns]).T
    box = {
        "type": "box",
        "x": list(range(len(result.ks))),
        "lowerfence": values(least),
        "q1": values(q1),
        "median": values(median),
        "q3": values(q3),
        "upperfence": values(most),
        "line": {"color": palette.ACCENT, "width": 1.5},
        "fillcolor": palette.SELECTED,
        "hoverinfo": "skip",
    }
    hovers = [
        f"k = {k}: median <b>{text.number(middle)}</b>, from {text.number(low)} to {text.number(high)}"
        for k, low, middle, high in zip(result.ks, least, median, most, strict=True)
    ]
    medians = {"type": "scatter", "mode": "markers", "y": values(median), "marker": {"color": palette.ACCENT}}
    return [box, medians | {"customdata": result.ks} | hover(hovers)]
