"""Each cluster across the parts of a split run, which lie along the x axis at 0, 1, 2 and so on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from clustering.analysis.circles import shortest
from clustering.analysis.matching import POOR_BELOW
from clustering.analysis.records import OTHER_LEVEL
from clustering.analysis.solution import Solution
from clustering.analysis.split import SplitRun
from clustering.analysis.wording import LEAST_EFFECT
from clustering.errors import ClusteringError
from clustering.recipes.plan import ProfileColumn
from clustering.reports import text
from clustering.reports.chart import Chart, Spec, cluster_label, hover, labelled_axis, values
from clustering.reports.grids import Cell, Grid, Line, cluster_title
from clustering.reports.scene import Scene
from clustering.reports.text import plot_text

STATISTICS = {"mean": "Mean", "sd": "SD", "min": "Minimum", "max": "Maximum"}
MOST_TICKS = 8
MANY_PARTS = 24
POOR_MATCHES_NAMED = 3
MOST_NAMED_LINES = 4
MOST_FOLLOWED_COLUMNS = 30
MOST_CHANGES = 6


@dataclass(frozen=True)
class Timeline:
    """One k in every part. The scene's clusters are those shown."""

    scene: Scene
    split: SplitRun
    solutions: list[Solution | None]
    """For each of the split's parts; `None` where it lacks this k."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        result, k = scene.result, scene.solution.k
        if result.split is None:
            raise ClusteringError("This run is not split into periods.")
        found = {part.period: part.solution(k) for part in result.parts if k in part.ks}
        return cls(scene, result.split, [found.get(part.name) for part in result.split.parts])

    def gather(self, figures: Callable[[Solution], np.ndarray | list[float] | None]) -> np.ndarray:
        """(parts, k), and NaN where a part has no such figures."""
        rows = [figures(solution) if solution else None for solution in self.solutions]
        return np.array([np.full(self.scene.solution.k, np.nan) if row is None else row for row in rows], np.float64)

    def statistic(self, column: str, key: str) -> np.ndarray:
        """(parts, k) of a numeric column."""
        at = self.scene.number_positions[column]
        return self.gather(lambda solution: getattr(solution.profile, key)[:, at])

    @cached_property
    def shares(self) -> np.ndarray:
        return self.gather(lambda solution: solution.clusters["share"].to_numpy())

    @cached_property
    def quality(self) -> np.ndarray:
        return self.gather(lambda solution: solution.match.quality if solution.match else None)

    @cached_property
    def poor(self) -> np.ndarray:
        return self.quality < POOR_BELOW

    @property
    def warning(self) -> str:
        """About the poor matches, if there are any."""
        places = [f"cluster {at + 1} in “{self.split.parts[part].name}”" for part, at in np.argwhere(self.poor)]
        if not places:
            return ""
        more = f" and {len(places) - POOR_MATCHES_NAMED:,} more" if len(places) > POOR_MATCHES_NAMED else ""
        return (
            f"Poorly matched at k = {self.scene.solution.k}: {', '.join(places[:POOR_MATCHES_NAMED])}{more}. "
            "Such a cluster lies far from its namesake in the part before, and may be another kind of group."
        )


def names_note(split: SplitRun, k: int) -> str:
    """Which rows the automatic names were drawn from, as a cluster keeps its name however it changes."""
    if split.rule.fit == "all":
        return "Automatic names describe the clusters over all parts together, and may not fit each part."
    first = next(part for part in split.parts if k in part.ks)
    return f"Automatic names describe the clusters in “{first.name}”, and may not fit the other parts."


def share_chart(timeline: Timeline) -> Chart:
    whole = "weight" if timeline.split.info.weighted else "rows"
    # This chart is wider than the others, and has room for all names.
    lines = zip(_lines(timeline, timeline.shares, text.share), timeline.scene.clusters, strict=True)
    traces = [line | {"name": cluster_label(cluster, 40)} for line, cluster in lines]
    layout = _layout(timeline, {"tickformat": ".0%", "rangemode": "tozero"})
    explanation = f"Each cluster’s share of the {whole} in each part."
    if timeline.poor.any():
        explanation += " A hollow mark is a poor match."
    return Chart("period-share", "Share", explanation, traces, layout, 340)


def column_charts(timeline: Timeline, column: ProfileColumn) -> list[Chart]:
    """A number's four statistics, or the shares of a category's most telling values."""
    if column.kind == "number":
        return [statistic_chart(timeline, column.name, key) for key in STATISTICS]
    scene = timeline.scene
    levels = scene.solution.shares(column.name).levels
    return [_level_chart(timeline, column, at, levels[at]) for at in scene.telling_levels(column.name)]


def statistic_chart(timeline: Timeline, column: str, key: str) -> Chart:
    if column not in timeline.scene.number_positions:
        raise ClusteringError(f"“{column}” is not a numeric column of this run.")
    at = timeline.scene.number_positions[column]
    figures = timeline.statistic(column, key)
    if key == "mean" and (period := timeline.split.info.cycles.get(column)):
        for own in figures.T:  # From 355° to 5° is a small step.
            own[~np.isnan(own)] = np.unwrap(own[~np.isnan(own)], period=period)
    layout = _layout(timeline, {"rangemode": "tozero"} if key == "sd" else {})
    title = f"{STATISTICS[key]} of {column}"
    return Chart(f"period-{key}-{at}", title, "", _lines(timeline, figures, text.number), layout, 240)


def match_grid(timeline: Timeline) -> Grid:
    """A line for each part: its rows, and each shown cluster's share and match."""
    scene, lines = timeline.scene, []
    for row, (part, solution) in enumerate(zip(timeline.split.parts, timeline.solutions, strict=True)):
        cells = [
            Cell(f"{part.info.n_kept:,}"),
            Cell(text.metric("silhouette", solution.summary.silhouette if solution else None)),
        ]
        for at in scene.positions:
            quality, is_poor = timeline.quality[row, at], bool(timeline.poor[row, at])
            note = "" if math.isnan(quality) else f"{'poor match' if is_poor else 'match'} {quality:.2f}"
            cells.append(Cell(text.share(timeline.shares[row, at]), note, is_flagged=is_poor))
        lines.append(Line(part.name, cells))
    clusters = [cluster_title(cluster) for cluster in scene.clusters]
    return Grid("The parts", ["Part", "Rows", "Silhouette", *clusters], lines)


def change_grid(timeline: Timeline) -> Grid:
    """The means of features that moved most from the first part to the last, in SDs of the first.

    A poorly matched cluster may be another group, which differs in everything. So it gets one line, and all such
    clusters half of the lines.
    """
    scene, present = timeline.scene, np.flatnonzero([solution is not None for solution in timeline.solutions])
    first, last = present[0], present[-1]
    is_poor, changes = timeline.poor.sum(axis=0) > 0, []
    for column in scene.columns[:MOST_FOLLOWED_COLUMNS]:
        period = scene.result.info.cycles.get(column.name, 0)
        if column.role != "feature" or column.kind != "number" or (column.cycle and not period):
            continue
        (trait,) = scene.traits(column)
        means = timeline.statistic(column.name, "mean")
        for cluster, at in zip(scene.clusters, scene.positions, strict=True):
            before, after = means[first, at], means[last, at]
            step = shortest(after - before, period)
            if abs(step) > LEAST_EFFECT * trait.overall_sd > 0:
                spelled = [trait.spell(mean, digits=2) for mean in (before, after, step)]
                change = Cell(f"{'+' if step > 0 else ''}{spelled[2]}", "poor match" if is_poor[at] else "")
                cells = [Cell(spelled[0]), Cell(spelled[1]), change]
                line = Line(f"{cluster_title(cluster)}: {trait.label}", cells, cluster["color"])
                changes.append((abs(step) / trait.overall_sd, at, line))
    lines, poor_shown = [], set[int]()
    for _, at, line in sorted(changes, key=lambda change: -change[0]):
        if is_poor[at]:
            if at in poor_shown or len(poor_shown) == MOST_CHANGES // 2:
                continue
            poor_shown.add(at)
        lines.append(line)
    heads = ["Cluster and mean", timeline.split.parts[first].name, timeline.split.parts[last].name, "Change"]
    return Grid("What changed most", heads, lines[:MOST_CHANGES])


def _level_chart(timeline: Timeline, column: ProfileColumn, place: int, level: str) -> Chart:
    def share_in(solution: Solution) -> np.ndarray:
        shares = solution.shares(column.name)
        if level in shares.levels:
            return shares.share[:, shares.levels.index(level)]
        # Among a part's pooled rare values, a level's share is not known.
        return np.full(solution.k, np.nan if OTHER_LEVEL in shares.levels else 0)

    figures = np.where(timeline.shares > 0, timeline.gather(share_in), np.nan)
    layout = _layout(timeline, {"tickformat": ".0%", "rangemode": "tozero"})
    name = f"period-level-{timeline.scene.columns.index(column)}-{place}"
    title = f"Share with {column.name} = {level}"
    return Chart(name, title, "", _lines(timeline, figures, text.share), layout, 240)


def _lines(timeline: Timeline, figures: np.ndarray, spell: Callable[[float], str]) -> list[Spec]:
    names = [plot_text(part.name) for part in timeline.split.parts]
    size = 8 if len(names) <= MANY_PARTS else 4
    traces = []
    for cluster, at in zip(timeline.scene.clusters, timeline.scene.positions, strict=True):
        poor, label = timeline.poor[:, at], cluster_label(cluster)
        hovers = [
            f"{label}<br>{name}: <b>{spell(figure)}</b>{', poor match' if is_poor else ''}"
            for name, figure, is_poor in zip(names, figures[:, at], poor, strict=True)
        ]
        marker = {
            "symbol": np.where(poor, f"{cluster['symbol']}-open", cluster["symbol"]).tolist(),
            "size": np.where(poor, size + 3, size).tolist(),
            "opacity": 1,
            "line": {"width": np.where(poor, 2, 0).tolist()},
        }
        line = {"color": cluster["color"], "width": 2 if timeline.split.rule.is_by_date else 1}
        legend = cluster_label(cluster, 18) if len(timeline.scene.clusters) <= MOST_NAMED_LINES else str(at + 1)
        trace = {"type": "scatter", "mode": "lines+markers", "name": legend, "cliponaxis": False}
        traces.append(trace | {"y": values(figures[:, at]), "line": line, "marker": marker} | hover(hovers))
    return traces


def _layout(timeline: Timeline, y_axis: Spec) -> Spec:
    parts = timeline.split.parts
    step = math.ceil(len(parts) / MOST_TICKS)
    labels = [plot_text(part.name, 18) if at % step == 0 else "" for at, part in enumerate(parts)]
    x_axis, legend = labelled_axis(labels, tickfont={"size": 11}), {"font": {"size": 11}, "itemsizing": "trace"}
    return {"xaxis": x_axis, "yaxis": y_axis | {"nticks": 6}, "showlegend": True, "legend": legend}
