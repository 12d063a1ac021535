"""How rows move from each k to the next: stacked bars joined by bands."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from clustering.analysis.records import Flows
from clustering.analysis.result import Result
from clustering.reports import palette, text
from clustering.reports.chart import Chart, Spec, cluster_label, hover, values
from clustering.reports.comparison_charts import k_layout
from clustering.reports.scene import Names, Record, cluster_records, named_clusters

LARGEST_K = 60
MOST_COLUMNS = 8
GAPS = 0.14
"""The part of a column's height that lies between its bars."""
LEAST_BAND = 0.01
"""Of the smaller of its two clusters. Thinner bands are not drawn."""
MOST_BANDS = 100
HALF_BAR = 0.06
_ALONG = np.linspace(0, 1, 13)
_EASED = _ALONG**2 * (3 - 2 * _ALONG)


@dataclass(frozen=True)
class Stack:
    """One solution's bars. `tops` and `heights` are (k,), by cluster."""

    k: int
    clusters: list[Record]
    tops: np.ndarray
    heights: np.ndarray


def ks_around(ks: Sequence[int], selected: int) -> list[int]:
    """As many neighbouring k as one diagram can hold."""
    drawable = [k for k in ks if k <= LARGEST_K]
    place = sum(k < selected for k in drawable)
    start = max(0, min(place - MOST_COLUMNS // 2, len(drawable) - MOST_COLUMNS))
    return drawable[start : start + MOST_COLUMNS]


def flow_chart(result: Result, ks: Sequence[int], selected: int | None, names: Names | None = None) -> Chart | None:
    if len(ks) < 2 or max(ks) > LARGEST_K:
        return None
    steps = [result.flows(source, target) for source, target in pairwise(ks)]
    stacks = [_stack(result, ks[0], names, np.arange(ks[0]))]
    for k, flows in zip(ks[1:], steps, strict=True):
        # A cluster is placed at the mean height that its rows come from, so that few bands cross.
        pull = np.bincount(flows.target - 1, flows.rows * stacks[-1].tops[flows.source - 1], k)
        rows = np.bincount(flows.target - 1, flows.rows, k)
        stacks.append(_stack(result, k, names, np.argsort(pull / np.maximum(rows, 1), kind="stable")))
    traces = []
    for at, flows in enumerate(steps):
        traces += _bands(at, stacks[at], stacks[at + 1], flows, result.info.n_kept)
    traces += [_bars(at, stack) for at, stack in enumerate(stacks)]
    layout: Spec = k_layout(ks, selected)
    layout |= {"yaxis": {"visible": False, "range": [1.02, -0.02]}, "barmode": "overlay"}
    layout["xaxis"] |= {"range": [-0.14, len(ks) - 0.86], "ticktext": [f"k = {k}" for k in ks], "title": {"text": ""}}
    for band in layout["shapes"]:
        band.update(x0=band["x0"] + 0.38, x1=band["x1"] - 0.38, line={"color": palette.TEXT, "width": 1.5})
    explanation = "Each bar is a cluster, as tall as its rows. Clean splits mean that the groups hold as k grows."
    return Chart("flow", "How rows move between k", explanation, traces, layout, min(620, 300 + 10 * max(ks)), "k")


def _stack(result: Result, k: int, names: Names | None, order: np.ndarray) -> Stack:
    table = named_clusters(result.solution(k), names)
    heights = table["size"].to_numpy() / result.info.n_kept * (1 - GAPS)
    strides = heights[order] + GAPS / max(1, k - 1)
    tops = np.empty(k)
    tops[order] = np.cumsum(strides) - strides
    return Stack(k, cluster_records(table), tops, heights)


def _bars(at: int, stack: Stack) -> Spec:
    return {
        "type": "bar",
        "x": [at] * stack.k,
        "base": values(stack.tops, 4),
        "y": values(np.maximum(stack.heights, 0.004), 4),
        "width": 2 * HALF_BAR,
        "marker": {"color": [cluster["color"] for cluster in stack.clusters], "line": {"width": 0}},
        "text": [str(number) if height > 0.035 else "" for number, height in enumerate(stack.heights, 1)],
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "customdata": [stack.k] * stack.k,
        **hover(f"<b>{cluster_label(cluster)}</b><br>{cluster['size']:,} rows" for cluster in stack.clusters),
    }


def _bands(at: int, left: Stack, right: Stack, flows: Flows, n_rows: int) -> list[Spec]:
    """One filled outline for each colour, and an unseen point in the middle of each band to hover over."""
    source, target = flows.source - 1, flows.target - 1
    widths = flows.rows / n_rows * (1 - GAPS)
    starts = _band_tops(left, source, right.tops[target], widths)
    ends = _band_tops(right, target, left.tops[source], widths)
    drawn = np.flatnonzero(widths >= LEAST_BAND * np.minimum(left.heights[source], right.heights[target]))[:MOST_BANDS]
    x = at + HALF_BAR + _ALONG * (1 - 2 * HALF_BAR)
    outlines = defaultdict(list)
    hovers = []
    for band in drawn:
        top = starts[band] + _EASED * (ends[band] - starts[band])
        origin, goal, rows = left.clusters[source[band]], right.clusters[target[band]], int(flows.rows[band])
        outlines[origin["color"]].append(np.r_[top, top[::-1] + widths[band], np.nan])
        moved = f"<b>{rows:,} rows</b>, {text.share(rows / origin['size'])}"
        hovers.append(f"{moved} of {cluster_label(origin, 40)}<br>go to {cluster_label(goal, 40)}")
    fills = [
        {
            "type": "scatter",
            "mode": "none",
            "fill": "toself",
            "fillcolor": palette.translucent(color, 0.35),
            "x": values(np.tile(np.r_[x, x[::-1], np.nan], len(parts)), 3),
            "y": values(np.concatenate(parts), 4),
            "hoverinfo": "skip",
        }
        for color, parts in outlines.items()
    ]
    middles = {"x": [at + 0.5] * len(drawn), "y": values(((starts + ends + widths) / 2)[drawn], 4)}
    return [*fills, {"type": "scatter", "mode": "markers", "marker": {"opacity": 0}, **middles, **hover(hovers)}]


def _band_tops(stack: Stack, clusters: np.ndarray, other_ends: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Where each band meets its bar. Bands share a bar in the order of their other ends."""
    free = stack.tops.copy()
    tops = np.empty(len(widths))
    for band in np.argsort(other_ends, kind="stable"):
        tops[band] = free[clusters[band]]
        free[clusters[band]] += widths[band]
    return tops
