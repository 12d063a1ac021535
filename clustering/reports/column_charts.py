"""Charts of one column, in the user's units: a row for each shown cluster, and a last one for all rows."""

from itertools import pairwise
from typing import Literal

import numpy as np

from clustering.recipes.plan import ProfileColumn
from clustering.reports import palette, text
from clustering.reports.chart import Chart, Spec, cluster_label, heat_map, hover, labelled_axis, values
from clustering.reports.scene import Record, Scene
from clustering.reports.text import plot_lines, plot_text

Style = Literal["mean", "quartiles", "distribution"]
STYLES: dict[Style, str] = {"mean": "Mean and SD", "quartiles": "Quartiles", "distribution": "Distribution"}
MOST_LEVELS, MOST_SHORT_LEVELS = 6, 12
STRONG_DIFFERENCE = 0.4


def column_chart(scene: Scene, column: ProfileColumn, style: Style = "mean") -> Chart:
    if column.kind == "category":
        traces, x_axis, explanation = _levels(scene, column.name)
    elif style == "distribution":
        traces, x_axis, explanation = _histograms(scene, column.name)
    else:
        traces, x_axis, explanation = _ranges(scene, column.name, style)
    if column.kind == "number" and style != "mean" and scene.solution.summary.sampled:
        explanation += " From a sample."
    if style != "distribution" and column.name in scene.result.info.cycles:
        explanation += " Means are on the circle." if style == "mean" else " These ignore that the column is cyclic."
    if column.role == "describe":
        explanation = f"Not clustered on. {explanation}"
    labels = [*(_row_label(scene, cluster) for cluster in scene.clusters), "All rows"]
    layout = {
        "xaxis": x_axis,
        "yaxis": labelled_axis(labels, downward=True, tickfont={"size": 11}),
        "barmode": "overlay",
    }
    row_height = 64 if len(labels) == 2 else 24 if scene.is_crowded else 38
    name = f"column-{scene.columns.index(column)}"
    return Chart(name, column.name, explanation, traces, layout, 44 + row_height * len(labels), "cluster")


def _ranges(scene: Scene, name: str, style: Style) -> tuple[list[Spec], Spec, str]:
    def statistic(key: str) -> np.ndarray:
        at = scene.number_positions[name]
        own, overall = getattr(scene.solution.profile, key), getattr(scene.result.population, key)
        return np.r_[own[scene.positions, at], overall[0, at]]

    least, most = statistic("min"), statistic("max")
    if style == "mean":
        middle, sd = statistic("mean"), statistic("sd")
        low, high = np.maximum(middle - sd, least), np.minimum(middle + sd, most)
        shown = {"Mean": middle, "SD": sd, "Minimum": least, "Maximum": most}
        explanation = "Dot: mean. Bar: one SD each way, within the range. Line: minimum to maximum."
    else:
        low, middle, high = statistic("q1"), statistic("median"), statistic("q3")
        shown = {"Minimum": least, "Lower quartile": low, "Median": middle, "Upper quartile": high, "Maximum": most}
        explanation = "Dot: median. Bar: the middle half of the rows. Line: minimum to maximum."
    hovers = [
        "<br>".join([title, *(f"{label}: {text.number(figures[row])}" for label, figures in shown.items())])
        for row, title in enumerate(_titles(scene))
    ]
    colors = _colors(scene)

    def bars(start: np.ndarray, stop: np.ndarray, width: float, opacity: float) -> Spec:
        span = {"base": values(start), "x": values(stop - start), "width": width}
        marker = {"color": colors, "opacity": opacity, "line": {"width": 0}}
        return {"type": "bar", "orientation": "h", **span, "marker": marker, "hoverinfo": "skip"}

    marker = {"color": colors, "size": 11, "line": {"color": palette.SURFACE, "width": 1.5}}
    dots = {"type": "scatter", "mode": "markers", "x": values(middle), "marker": marker, "cliponaxis": False}
    dots |= {"customdata": _numbers(scene), **hover(hovers)}
    left, right = np.fmin.reduce(middle, initial=least[-1]), np.fmax.reduce(middle, initial=most[-1])
    spans = [(low, high)]
    if style == "mean" and (period := scene.result.info.cycles.get(name)):
        # What leaves the axis at one end comes back at the other.
        ends = np.array([middle - sd, middle + sd])
        spans = [tuple((ends + turn).clip(left, right)) for turn in (-period, 0, period)]
    margin = 0.03 * (right - left)
    x_axis = {"range": values([left - margin, right + margin])} if margin > 0 else {}
    return [bars(least, most, 0.05, 0.8), *(bars(*span, 0.46, 0.45) for span in spans), dots], x_axis, explanation


def _histograms(scene: Scene, name: str) -> tuple[list[Spec], Spec, str]:
    distribution = scene.solution.distribution(name)
    edges = distribution.edges
    spans = [f"{text.number(low)} to {text.number(high)}" for low, high in pairwise(edges)]
    rows = np.nan_to_num(np.vstack([distribution.share[scene.positions], distribution.overall]))
    traces = []
    for row, (shares, color, number) in enumerate(zip(rows, _colors(scene), _numbers(scene), strict=True)):
        filled = np.flatnonzero(shares)
        traces.append(
            {
                "type": "bar",
                "x": values((edges[filled] + edges[filled + 1]) / 2),
                "width": values(0.9 * np.diff(edges)[filled]),
                "base": row + 0.42,
                "y": values(-0.84 * shares[filled] / shares.max(initial=1e-12), 3),
                "marker": {"color": color, "line": {"width": 0}},
                "customdata": [number] * len(filled),
                **hover(f"{spans[at]}: {text.share(shares[at])}" for at in filled),
            }
        )
    return traces, {}, "Each row is scaled to its peak. The end bars hold what lies beyond."


def _levels(scene: Scene, name: str) -> tuple[list[Spec], Spec, str]:
    shares = scene.solution.shares(name)
    most = MOST_SHORT_LEVELS if all(len(level) <= 2 for level in shares.levels) else MOST_LEVELS
    commonest = np.sort(np.argsort(-shares.share[scene.positions].sum(axis=0), kind="stable")[:most])
    levels = sorted(commonest, key=lambda at: text.level_order(shares.levels[at]))
    share = np.vstack([shares.share[scene.positions], shares.overall])[:, levels]
    lift = np.vstack([shares.lift[scene.positions], np.ones(len(shares.levels))])[:, levels]
    hovers = [
        [
            f"{title}<br>{plot_text(shares.levels[level], 40)}: {text.share(share[row, at])}, lift {lift[row, at]:.2f}"
            for at, level in enumerate(levels)
        ]
        for row, title in enumerate(_titles(scene))
    ]
    labels = [[text.share(cell) for cell in row] for row in share]
    # Colouring by lift would let a level with a single row outshine all others.
    strength = (share - shares.overall[levels]) / STRONG_DIFFERENCE
    trace = heat_map(strength.round(3), labels, hovers, colorscale=palette.DIVERGING, zmin=-1, zmax=1)
    trace["customdata"] = [[number] * len(levels) for number in _numbers(scene)]
    heads = [plot_lines(shares.levels[level], 42 // len(levels), 2) for level in levels]
    explanation = "Share of each value. Orange is more common than in all rows, and blue less."
    if len(levels) < len(shares.levels):
        explanation += f" The {len(levels)} commonest are shown."
    return [trace], labelled_axis(heads, side="top", tickangle=0, tickfont={"size": 11}), explanation


def _row_label(scene: Scene, cluster: Record) -> str:
    if len(scene.clusters) == 1:
        return f"Cluster {cluster['cluster']}"
    label = cluster_label(cluster, 26)
    return label if scene.is_crowded else f"{label}<br>n = {cluster['size']:,}"


def _titles(scene: Scene) -> list[str]:
    titles = [f"<b>{cluster_label(cluster)}</b> ({cluster['size']:,} rows)" for cluster in scene.clusters]
    return [*titles, f"<b>All rows</b> ({scene.result.info.n_kept:,})"]


def _colors(scene: Scene) -> list[str]:
    return [*(cluster["color"] for cluster in scene.clusters), palette.NEUTRAL]


def _numbers(scene: Scene) -> list[int | None]:
    return [*(cluster["cluster"] for cluster in scene.clusters), None]
