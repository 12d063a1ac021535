"""Charts of one solution as a whole."""

import numpy as np

from clustering.reports import palette, text
from clustering.reports.chart import (
    Chart,
    Spec,
    cluster_label,
    heat_map,
    hover,
    labelled_axis,
    swatch,
    values,
)
from clustering.reports.scene import FEW_CLUSTERS, SHOWN_CLUSTERS, Scene, Trait
from clustering.reports.text import plot_lines, plot_text

MOST_TRAITS = 20
MOST_LINE_TRAITS = 12
STRONG_EFFECT = 2
MOST_NAMED_COLUMNS = 8
MOST_COLORED_CLUSTERS = 60
"""Beyond this, a map in full colour is confetti, and labels cover one another."""
LINE_HEIGHT = 15
ROW_HEIGHT = 2 * LINE_HEIGHT
MAP_HEIGHT = 460


def heat_map_chart(scene: Scene, *, narrow: bool = False) -> Chart:
    """A column for each shown cluster, and a last one for all rows."""
    traits = [trait for column in scene.columns[:MOST_TRAITS] for trait in scene.traits(column)][:MOST_TRAITS]
    pairs = list(zip(scene.clusters, scene.positions, strict=True))
    effects = [[*trait.effects(scene.positions).round(3), 0] for trait in traits]
    labels = [[*map(trait.spell, trait.values[scene.positions]), trait.spell(trait.overall)] for trait in traits]
    hovers = [[*(_compare(trait, cluster_label(cluster), at) for cluster, at in pairs), "All rows"] for trait in traits]
    numbers = [cluster["cluster"] for cluster in scene.clusters]
    ticks = {"tickvals": [-STRONG_EFFECT, 0, STRONG_EFFECT], "ticktext": ["−2 SD", "Average", "+2 SD"]}
    trace = heat_map(
        effects,
        labels if len(numbers) <= (MOST_NAMED_COLUMNS if narrow else FEW_CLUSTERS) else None,
        hovers,
        colorscale=palette.DIVERGING,
        zmin=-STRONG_EFFECT,
        zmax=STRONG_EFFECT,
        showscale=not narrow,
        colorbar={"thickness": 8, "outlinewidth": 0, **ticks},
        customdata=[[*numbers, None]] * len(traits),
    )
    height = max(6, len(traits)) * ROW_HEIGHT
    sides = [_trait_label(trait, 24 if narrow else 36, height // len(traits) // LINE_HEIGHT) for trait in traits]
    layout = {
        "xaxis": labelled_axis([*_column_heads(scene, narrow), "All"], side="top", tickangle=0, tickfont={"size": 11}),
        "yaxis": labelled_axis(sides, downward=True, tickfont={"size": 11}),
    }
    explanation = "Each cluster's mean or share, in your units. Orange is above that of all rows, and blue below."
    if any(trait.distances is not None for trait in traits):
        explanation += " A cyclic column is orange wherever it differs, and has no mean if it goes evenly round."
    if any(trait.column.role == "describe" for trait in traits):
        explanation += " Columns in italics were not clustered on."
    if traits[-1].column != scene.columns[-1]:
        explanation += f" These are the most telling of {len(scene.columns):,} columns."
    if len(numbers) < scene.solution.k:
        explanation += f" It shows {len(numbers)} of the {scene.solution.k:,} clusters."
    name = f"heat-map-{scene.solution.k}"
    return Chart(name, "Clusters by feature", explanation, [trace], layout, height + 84, "cluster")


def overview_chart(scene: Scene) -> Chart | None:
    if scene.is_crowded:
        return size_histogram(scene)
    return profile_lines_chart(scene) if len(scene.result.info.numbers) > 1 else None


def profile_lines_chart(scene: Scene) -> Chart | None:
    columns = [each.name for each in scene.columns if each.kind == "number" and not each.cycle][:MOST_LINE_TRAITS]
    if not columns:
        return None
    at = [scene.number_positions[name] for name in columns]
    profile, overall_sd = scene.solution.profile, scene.result.population.sd[0, at]
    traces = []
    for place, (cluster, row) in enumerate(zip(scene.clusters, scene.positions, strict=True)):
        spread = profile.sd[row, at] / np.where(overall_sd > 0, overall_sd, 1)
        shift = 0.4 * ((place + 0.5) / len(scene.clusters) - 0.5)
        hovers = [
            f"<b>{cluster_label(cluster)}</b><br>{plot_text(name)}: {text.number(mean)} ± {text.number(sd)}"
            for name, mean, sd in zip(columns, profile.mean[row, at], profile.sd[row, at], strict=True)
        ]
        whiskers = {"color": palette.translucent(cluster["color"], 0.45), "width": 0, "thickness": 2}
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": cluster_label(cluster, 44),
                "x": values(np.arange(len(at)) + shift, 3),
                "y": values(profile.effect[row, at], 3),
                "error_y": {"array": values(spread, 3), **whiskers},
                "line": {"color": cluster["color"], "width": 2},
                "marker": {"symbol": cluster["symbol"], "size": 8},
                "customdata": [cluster["cluster"]] * len(at),
                **hover(hovers),
            }
        )
    width, lines = max(18, 110 // len(columns)), 3 if len(columns) <= 6 else 2
    # Left to itself Plotly slants crowded labels to the right, and hides the last one.
    slant = {"tickangle": -25} if len(columns) > 6 else {}
    labels = [plot_lines(scene.short_names[name], width, lines) for name in columns]
    layout = {
        "xaxis": labelled_axis(labels, downward=False, ticklabeloverflow="allow", **slant),
        "yaxis": {"zeroline": True, "title": {"text": "SDs from the mean of all rows"}},
        "showlegend": True,
    }
    explanation = "Each cluster's mean on a common scale, with whiskers of one SD."
    hint = "Click the legend to hide a line."
    return Chart("profile-lines", "Profile lines", explanation, traces, layout, 400, "cluster", hint)


def map_chart(scene: Scene) -> Chart:
    points, k = scene.solution.map, scene.solution.k
    reach = max(float(np.ptp(points.x)), float(np.ptp(points.y))) or 1.0
    decimals = 5 - int(np.log10(reach))
    hovers = _point_hovers(scene)
    colors = scene.table["color"].to_numpy()[points.cluster - 1] % len(palette.CLUSTER_COLORS)

    def dots(chosen: np.ndarray, marker: Spec) -> Spec:
        place = {"x": values(points.x[chosen], decimals), "y": values(points.y[chosen], decimals)}
        marker = {"size": 5 if len(points.x) > 1000 else 7, "opacity": 0.75, **marker}
        clusters = {"customdata": points.cluster[chosen].tolist(), **hover(hovers[chosen])}
        return {"type": "scatter", "mode": "markers", "marker": marker, **place, **clusters}

    is_all_lit = k <= MOST_COLORED_CLUSTERS and len(scene.clusters) == min(k, SHOWN_CLUSTERS)
    lit = np.isin(points.cluster - 1, scene.positions) | is_all_lit
    traces = [] if is_all_lit else [dots(~lit, {"color": palette.FAINT})]
    for index in np.unique(colors[lit]).tolist():
        marker = {"color": palette.cluster_color(index), "symbol": palette.cluster_symbol(index)}
        traces.append(dots(lit & (colors == index), marker))
    traces.append(_centers(scene, decimals))
    x_title, y_title = (plot_text(title, 60) for title in scene.result.map_axes)
    layout = {
        "xaxis": {"title": {"text": x_title}, "fixedrange": False, "showticklabels": False},
        "yaxis": {"title": {"text": y_title}, "fixedrange": False, "showticklabels": False},
    }
    rows = f"{'All' if len(colors) == scene.result.info.n_kept else 'A sample of'} {len(colors):,} rows"
    explanation = f"{rows}, flattened to two axes."
    if not is_all_lit:
        explanation += " Rows of other clusters are grey."
    hint = "Drag to zoom; double-click to go back."
    return Chart(f"map-{k}", "Map", explanation, traces, layout, MAP_HEIGHT, "cluster", hint)


def silhouette_chart(scene: Scene) -> Chart | None:
    mean = scene.solution.summary.silhouette
    if mean is None:
        return None
    shares = np.array([cluster["share"] for cluster in scene.clusters])
    # A tiny cluster keeps enough height for its label.
    heights = np.maximum(shares / shares.sum(), 0.035)
    tops = np.cumsum(heights + 0.015) - heights
    traces = []
    for cluster, at, top, height in zip(scene.clusters, scene.positions, tops, heights, strict=True):
        curve = scene.solution.silhouettes[at]
        traces.append(
            {
                "type": "scatter",
                "mode": "none",
                "x": values(np.r_[0, curve, 0], 3),
                "y": values(top + height * np.r_[0, np.linspace(0, 1, len(curve)), 1], 4),
                "fill": "toself",
                "fillcolor": cluster["color"],
                "text": f"{cluster_label(cluster)}: <b>{text.metric('silhouette', cluster['silhouette'])}</b>",
                "hoveron": "fills",
                "hoverinfo": "text",
            }
        )
    ticks = {"tickvals": values(tops + heights / 2), "ticktext": [str(at + 1) for at in scene.positions]}
    dashes = {"color": palette.TEXT, "width": 1, "dash": "dash"}
    layout = {
        "xaxis": {
            "zeroline": True,
            "title": {"text": f"Silhouette (dashed: the mean, {text.metric('silhouette', mean)})"},
        },
        "yaxis": {**ticks, "autorange": "reversed", "showgrid": False, "title": {"text": "Cluster"}},
        "shapes": [{"type": "line", "x0": mean, "x1": mean, "yref": "paper", "y0": 0, "y1": 1, "line": dashes}],
    }
    explanation = "Each cluster's rows, best fitting first. Those below 0 lie nearer to another cluster's rows."
    return Chart("silhouette-plot", "Silhouette plot", explanation, traces, layout, MAP_HEIGHT)


def size_histogram(scene: Scene) -> Chart:
    sizes = scene.table["size"].to_numpy()
    edges = np.unique(np.geomspace(max(1, sizes.min()), sizes.max() + 1, 25).round().astype(int))
    counts, _ = np.histogram(sizes, edges)
    spans = zip(counts, edges[:-1], edges[1:] - 1, strict=True)
    trace = {
        "type": "bar",
        "y": counts.tolist(),
        "marker": {"color": palette.ACCENT},
        **hover(f"<b>{count:,}</b> clusters of {low:,} to {high:,} rows" for count, low, high in spans),
    }
    ticks = {"tickvals": values(np.arange(len(edges))[::3] - 0.5), "ticktext": [f"{edge:,}" for edge in edges[::3]]}
    layout = {
        "xaxis": {**ticks, "title": {"text": "Rows in the cluster (log scale)"}},
        "yaxis": {"title": {"text": "Clusters"}},
        "bargap": 0.08,
    }
    explanation = f"From {sizes.min():,} to {sizes.max():,} rows, with a median of {text.number(np.median(sizes))}."
    return Chart(f"sizes-{scene.solution.k}", "Cluster sizes", explanation, [trace], layout, 260)


def contrast_chart(scene: Scene) -> Chart:
    """For a scene of one cluster."""
    (cluster,), (at,) = scene.clusters, scene.positions
    traits = [trait for column in scene.columns[:MOST_LINE_TRAITS] for trait in scene.traits(column)]
    traits = sorted(traits, key=scene.strength, reverse=True)[:MOST_LINE_TRAITS]
    effects = [trait.effects([at])[0] for trait in traits]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values(effects, 3),
        "width": min(0.6, 0.07 * len(traits)),
        "marker": {"color": [palette.ABOVE if effect > 0 else palette.BELOW for effect in effects]},
        **hover(_compare(trait, cluster_label(cluster), at) for trait in traits),
    }
    lines = max(1, MAP_HEIGHT // len(traits) // LINE_HEIGHT - 2)
    labels = [
        f"<b>{_trait_label(trait, 30, lines)}</b><br>"
        f"{trait.spell(trait.values[at])} against {trait.spell(trait.overall)}"
        for trait in traits
    ]
    layout = {
        "xaxis": {"zeroline": True, "title": {"text": "SDs from the mean of all rows"}},
        "yaxis": labelled_axis(labels, downward=True, tickfont={"size": 11}),
    }
    explanation = "Where this cluster's mean or share differs most from that of all rows."
    return Chart("contrast", "What sets it apart", explanation, [trace], layout, MAP_HEIGHT)


def _column_heads(scene: Scene, narrow: bool) -> list[str]:
    if narrow or len(scene.clusters) > MOST_NAMED_COLUMNS:
        return [f"{swatch(cluster)}<br>{cluster['cluster']}" for cluster in scene.clusters]
    width = 90 // (len(scene.clusters) + 1)
    return [
        f"{swatch(cluster)} <b>{cluster['cluster']}</b><br>{plot_lines(cluster['name'], width, 3, cut=text.clip)}"
        for cluster in scene.clusters
    ]


def _trait_label(trait: Trait, width: int, lines: int) -> str:
    label = plot_lines(trait.label, width, lines)
    return f"<i>{label}</i>" if trait.column.role == "describe" else label


def _compare(trait: Trait, label: str, at: int) -> str:
    figures = f"{trait.spell(trait.values[at])}, against {trait.spell(trait.overall)} in all rows"
    return f"<b>{label}</b><br>{plot_lines(trait.label, 60, 4)}: {figures}"


def _point_hovers(scene: Scene) -> np.ndarray:
    points, ids = scene.solution.map, scene.solution.map_ids
    hovers = [
        f"Cluster {cluster}, row {row:,}"
        for cluster, row in zip(points.cluster.tolist(), points.row.tolist(), strict=True)
    ]
    if ids.num_columns:
        keys = zip(*(column.to_pylist() for column in ids.columns[:3]), strict=True)
        hovers = [
            f"{plot_text(', '.join(map(str, key)), 36)} · {where}" for key, where in zip(keys, hovers, strict=True)
        ]
    return np.array(hovers, object)


def _centers(scene: Scene, decimals: int) -> Spec:
    x, y = scene.solution.map.centers[scene.positions].T
    outline = {"color": [cluster["color"] for cluster in scene.clusters], "width": 2}
    is_labelled = scene.solution.k <= MOST_COLORED_CLUSTERS
    return {
        "type": "scatter",
        "mode": "markers+text" if is_labelled else "markers",
        "x": values(x, decimals),
        "y": values(y, decimals),
        "text": [str(at + 1) for at in scene.positions],
        "textfont": {"color": palette.TEXT, "size": 11, "weight": 600},
        "marker": {"size": 22 if is_labelled else 11, "color": palette.SURFACE, "line": outline},
        "customdata": [at + 1 for at in scene.positions],
        **hover(f"<b>{cluster_label(cluster)}</b><br>{cluster['size']:,} rows" for cluster in scene.clusters),
    }
