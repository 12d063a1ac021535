"""A chart as plain Plotly data, which costs a page far less than `graph_objects` and its validation."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from clustering.reports import palette
from clustering.reports.scene import Record
from clustering.reports.text import clip, plot_text

Spec = dict[str, Any]

CONFIG = {
    "displayModeBar": False,
    "showSendToCloud": False,
    "showTips": False,
    "typesetMath": False,
    "responsive": True,
}
_AXIS = {
    "gridcolor": palette.GRID,
    "linecolor": palette.GRID,
    "zeroline": False,
    "zerolinecolor": palette.NEUTRAL,
    "automargin": True,
    "fixedrange": True,
    "ticks": "",
    "ticklabelstandoff": 6,
    "title": {"standoff": 10, "font": {"size": 12}},
}
THEME = {
    "font": {"family": "Inter, system-ui, 'Segoe UI', Roboto, Arial, sans-serif", "size": 12, "color": palette.MUTED},
    "paper_bgcolor": palette.SURFACE,
    "plot_bgcolor": palette.SURFACE,
    "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
    "showlegend": False,
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
    "hovermode": "closest",
    "hoverlabel": {
        "bgcolor": palette.SURFACE,
        "bordercolor": palette.FAINT,
        "font": {"color": palette.TEXT},
        "align": "left",
    },
}


@dataclass(frozen=True)
class Chart:
    name: str
    """Unique on a page."""
    title: str
    explanation: str
    traces: list[Spec]
    layout: Spec
    height: int
    selects: Literal["k", "cluster"] | None = None
    """What the `customdata` of a clicked point is."""
    hint: str = ""
    """What a pointer can do, which is left out in print."""

    @property
    def figure(self) -> Spec:
        return {"data": self.traces, "layout": {"template": {"layout": THEME}, "height": self.height, **self.layout}}

    @property
    def json(self) -> str:
        """The figure and its configuration, safe inside a script element."""
        spec = self.figure | {"config": CONFIG}
        return json.dumps(spec, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def values(array: Any, decimals: int | None = None) -> list[Any]:
    """Nested lists for JSON, with `None` for what is not finite."""
    numbers = np.asarray(array, np.float64)
    if decimals is not None:
        numbers = numbers.round(decimals)
    cells = numbers.astype(object)
    cells[~np.isfinite(numbers)] = None
    return cells.tolist()


def hover(texts: Iterable[Any]) -> Spec:
    """Whole texts rather than a template, which would read `%{...}` in a user's words."""
    return {"hovertext": list(texts), "hoverinfo": "text"}


def labelled_axis(labels: Sequence[str], *, downward: bool = False, **more: Any) -> Spec:
    """Labels at 0, 1, 2 and so on. On a category axis, labels that are equal once shortened would merge."""
    ends = [-0.5, len(labels) - 0.5]
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels)}
    return {**ticks, "range": ends[::-1] if downward else ends, "showgrid": False, **more}


def heat_map(z: Any, texts: list[list[str]] | None, hovers: list[list[str]], **more: Any) -> Spec:
    labels = {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11, "color": palette.TEXT}}
    cells = {"z": values(z), "xgap": 2, "ygap": 2, "hoverongaps": False, "showscale": False}
    return {"type": "heatmap", **cells, **(labels if texts else {}), **hover(hovers), **more}


def cluster_label(cluster: Record, width: int = 60) -> str:
    return f"{cluster['cluster']} · {plot_text(clip(cluster['name'], width), width)}"


def swatch(cluster: Record) -> str:
    return f"<span style='color:{cluster['color']}'>■</span>"
