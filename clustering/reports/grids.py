"""Small tables of figures that are spelled for reading, for the pages and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustering.analysis.glossary import METRICS
from clustering.analysis.records import Flows, Profile, Verdict
from clustering.analysis.result import Result
from clustering.analysis.solution import Members
from clustering.recipes.plan import ProfileColumn
from clustering.reports import palette, text
from clustering.reports.scene import Record, Scene

TABLED_METRICS = {
    key: METRICS[key]
    for key in ("silhouette", "stability", "calinski_harabasz", "davies_bouldin", "gap", "explained", "sse")
}
STATISTIC_LABELS = {"mean": "Mean", "sd": "SD", "min": "Min", "q1": "Q1", "median": "Median", "q3": "Q3", "max": "Max"}
# These improve with every further cluster, so their best value says nothing.
ALWAYS_IMPROVING = ("sse", "explained")
MOST_DRIVERS = 8
MOST_LEVELS = 8
MOST_MOVES = 15


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    is_best: bool = False
    is_flagged: bool = False


@dataclass(frozen=True)
class Line:
    label: str
    cells: list[Cell]
    color: str = ""


@dataclass(frozen=True)
class Grid:
    title: str
    heads: list[str]
    """The first is above the labels."""
    lines: list[Line]


@dataclass(frozen=True)
class MetricLine:
    k: int
    verdict: Verdict
    is_recommended: bool
    cells: list[Cell]
    """In the order of `TABLED_METRICS`."""


def metric_lines(result: Result) -> list[MetricLine]:
    best = {key: _best_value(result, key) for key in TABLED_METRICS}
    lines = []
    for row in result.metrics:
        spelled = {key: text.metric(key, row[key]) for key in TABLED_METRICS}
        cells = [Cell(value, is_best=value == best[key]) for key, value in spelled.items()]
        lines.append(MetricLine(row["k"], row["verdict"], row["recommended"], cells))
    return lines


def driver_shares(scene: Scene) -> list[tuple[str, float]]:
    drivers = scene.solution.summary.drivers
    shares = [(scene.short_names[driver.feature], driver.share) for driver in drivers[:MOST_DRIVERS]]
    others = len(scene.result.info.fitted.feature_names) - len(shares)
    if shares and others > 0:
        rest = max(0.0, 1 - sum(share for _, share in shares))
        shares.append((scene.short_names[drivers[-1].feature] if others == 1 else f"{others:,} other features", rest))
    return shares


def column_grid(scene: Scene, column: ProfileColumn) -> Grid:
    """One column: a line for each shown cluster, and one for all rows."""
    title = _label(column)
    if column.kind == "number":
        at = scene.number_positions[column.name]
        heads = list(STATISTIC_LABELS.values())
        cells = [[Cell(figure) for figure in _statistics(scene.solution.profile, row, at)] for row in scene.positions]
        overall = [Cell(figure) for figure in _statistics(scene.result.population, 0, at)]
    else:
        shares = scene.solution.shares(column.name)
        shown = sorted(range(len(shares.levels))[:MOST_LEVELS], key=lambda at: text.level_order(shares.levels[at]))
        heads = [shares.levels[at] for at in shown]
        if len(shares.levels) > MOST_LEVELS:
            title += f": the {MOST_LEVELS} commonest values"
        cells = [
            [Cell(text.share(shares.share[row, at]), f"lift {shares.lift[row, at]:.2f}") for at in shown]
            for row in scene.positions
        ]
        overall = [Cell(text.share(share)) for share in shares.overall[shown]]
    lines = [
        Line(cluster_title(cluster), [Cell(f"{cluster['size']:,}"), *own], cluster["color"])
        for cluster, own in zip(scene.clusters, cells, strict=True)
    ]
    lines.append(Line("All rows", [Cell(f"{scene.result.info.n_kept:,}"), *overall], palette.NEUTRAL))
    return Grid(title, ["Cluster", "Size", *heads], lines)


def number_grid(scene: Scene, columns: Sequence[ProfileColumn]) -> Grid:
    """The one cluster of a scene: a line for each numeric column, with the figures of all rows as notes."""
    (row,) = scene.positions
    lines = []
    for column in columns:
        if column.kind == "number":
            at = scene.number_positions[column.name]
            own, overall = _statistics(scene.solution.profile, row, at), _statistics(scene.result.population, 0, at)
            lines.append(Line(_label(column), list(map(Cell, own, overall))))
    return Grid("Numbers", ["Column", *STATISTIC_LABELS.values()], lines)


def category_grid(scene: Scene, columns: Sequence[ProfileColumn]) -> Grid:
    """The one cluster of a scene: a line for each of its commonest levels."""
    (row,) = scene.positions
    lines = []
    for column in columns:
        if column.kind == "category":
            shares = scene.solution.shares(column.name)
            for at in (-shares.share[row]).argsort(kind="stable")[:MOST_LEVELS]:
                figures = (
                    text.share(shares.share[row, at]),
                    text.share(shares.overall[at]),
                    f"{shares.lift[row, at]:.2f}",
                )
                lines.append(Line(f"{_label(column)}: {shares.levels[at]}", list(map(Cell, figures))))
    return Grid("Categories", ["Value", "Share", "In all rows", "Lift"], lines)


def member_grid(title: str, members: Members) -> Grid:
    ids = [["" if value is None else str(value) for value in column.to_pylist()] for column in members.ids.columns]
    values = [[_spell(value) for value in column.to_pylist()] for column in members.values.columns]
    distances = [text.number(distance) for distance in members.distance]
    lines = [
        Line(f"{row:,}", [Cell(text.shorten(cell, 60)) for cell in cells])
        for row, *cells in zip(members.row.tolist(), *ids, distances, *values, strict=True)
    ]
    return Grid(title, ["Row", *members.ids.column_names, "Distance", *members.values.column_names], lines)


def move_grid(source: Scene, target: Scene, flows: Flows) -> Grid:
    """The largest groups of rows that two solutions both keep together."""
    lines = []
    for left, right, rows in np.c_[flows.source, flows.target, flows.rows][:MOST_MOVES].tolist():
        origin, goal = source.record(left), target.record(right)
        lines.append(move_line(origin, goal, rows, origin["size"], goal["size"]))
    way = f"From k = {source.solution.k} to k = {target.solution.k}"
    return Grid("The largest moves", [way, "Rows", "Share of origin", "Share of destination"], lines)


def move_line(origin: Record, goal: Record, rows: int, origin_rows: float, goal_rows: float) -> Line:
    figures = f"{rows:,}", text.share(rows / origin_rows), text.share(rows / goal_rows)
    return Line(f"{cluster_title(origin)}  →  {cluster_title(goal)}", list(map(Cell, figures)), origin["color"])


def cluster_title(cluster: Record) -> str:
    return f"{cluster['cluster']} · {text.shorten(cluster['name'], 60)}"


def _best_value(result: Result, key: str) -> str | None:
    known = [row[key] for row in result.metrics if row[key] is not None]
    if key in ALWAYS_IMPROVING or len(known) < 2:
        return None
    return text.metric(key, max(known) if METRICS[key].better == "higher" else min(known))


def _statistics(profile: Profile, row: int, column: int) -> list[str]:
    return [text.number(getattr(profile, key)[row, column]) for key in STATISTIC_LABELS]


def _label(column: ProfileColumn) -> str:
    return column.name if column.role == "feature" else f"{column.name} (not clustered on)"


def _spell(value: float | str | None) -> str:
    return value if isinstance(value, str) else text.number(value, digits=6)
