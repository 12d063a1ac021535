"""Tables that set two solutions of different runs against each other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from clustering.analysis.agreement import Agreement, shared_numbers
from clustering.reports.grids import MOST_MOVES, Cell, Grid, Line, cluster_title, move_line
from clustering.reports.scene import Record, Scene

MOST_COLUMNS = 8


@dataclass(frozen=True)
class Match:
    """A cluster without a partner has `None` beside it."""

    source: Record | None
    target: Record | None
    quality: float | None = None
    is_poor: bool = False


def count_matches(source: Scene, target: Scene, agreement: Agreement) -> int:
    return source.solution.k + target.solution.k - len(agreement.matching.source)


def list_matches(source: Scene, target: Scene, agreement: Agreement, places: Iterable[int]) -> list[Match]:
    """From a list that has every cluster of both solutions once, the pairs first."""
    matching = agreement.matching
    lone_sources = np.setdiff1d(np.arange(1, source.solution.k + 1), matching.source)
    lone_targets = np.setdiff1d(np.arange(1, target.solution.k + 1), matching.target)

    def match_at(at: int) -> Match:
        if at < len(matching.source):
            pair = source.record(matching.source[at]), target.record(matching.target[at])
            return Match(*pair, float(matching.quality[at]), bool(matching.poor[at]))
        at -= len(matching.source)
        if at < len(lone_sources):
            return Match(source.record(lone_sources[at]), None)
        return Match(None, target.record(lone_targets[at - len(lone_sources)]))

    return [match_at(at) for at in places]


def guided(scene: Scene, guide: Scene) -> Scene:
    """With its columns in the guide's order, if the two have the same columns and category values."""

    def levels(one: Scene) -> dict[str, list[str]]:
        return {category.name: one.solution.shares(category.name).levels for category in one.result.info.categories}

    is_alike = set(scene.columns) == set(guide.columns) and levels(scene) == levels(guide)
    return replace(scene, guide=guide) if is_alike else scene


def moves_grid(source: Scene, target: Scene, agreement: Agreement) -> Grid:
    """The largest groups of rows that did not go to their cluster's partner."""
    flows = agreement.flows
    left_sizes, right_sizes = (np.bincount(side, flows.rows).tolist() for side in (flows.source, flows.target))
    shown = np.flatnonzero(~agreement.stays)[:MOST_MOVES]
    lines = [
        move_line(source.record(origin), target.record(goal), rows, left_sizes[origin], right_sizes[goal])
        for origin, goal, rows in np.c_[flows.source, flows.target, flows.rows][shown].tolist()
    ]
    return Grid("The largest moves", ["Other run → this run", "Rows", "Share of origin", "Share of destination"], lines)


def matched_means_grid(source: Scene, target: Scene, matches: list[Match]) -> Grid:
    """Each pair's means in the most telling columns that both runs have."""
    shared = set(shared_numbers(source.result, target.result))
    columns = [column for column in target.columns if column.name in shared][:MOST_COLUMNS]
    traits = [(source.traits(column)[0], target.traits(column)[0]) for column in columns]
    lines = []
    for match in matches:
        if match.source and match.target and traits:
            left, right = match.source["cluster"] - 1, match.target["cluster"] - 1
            cells = [Cell(now.spell(now.values[right]), f"was {now.spell(was.values[left])}") for was, now in traits]
            lines.append(Line(cluster_title(match.target), cells, match.target["color"]))
    title, parts = "Means of matched clusters", [scene.result.period for scene in (target, source)]
    if any(parts):
        title += " in {}, against {} of the other run".format(*(part or "all rows" for part in parts))
    return Grid(title, ["Cluster of this run", *(column.name for column in columns)], lines)
