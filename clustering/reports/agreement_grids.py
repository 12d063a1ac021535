"""Tables that set two solutions of different runs against each other."""

from dataclasses import dataclass, replace

import numpy as np

from clustering.analysis.agreement import Agreement, shared_numbers
from clustering.reports.grids import MOST_MOVES, Cell, Grid, Line, cluster_title, move_line
from clustering.reports.scene import Record, Scene, cluster_records

MOST_COLUMNS = 8


@dataclass(frozen=True)
class Match:
    """A cluster without a partner has `None` beside it."""

    source: Record | None
    target: Record | None
    quality: float | None = None
    is_poor: bool = False


def all_matches(source: Scene, target: Scene, agreement: Agreement) -> list[Match]:
    """Every cluster of both solutions once, the pairs first."""
    matching = agreement.matching
    lefts, rights = (dict(enumerate(cluster_records(scene.table), 1)) for scene in (source, target))
    pairs = zip(matching.source, matching.target, matching.quality.tolist(), matching.poor.tolist(), strict=True)
    matches = [Match(lefts.pop(left), rights.pop(right), quality, poor) for left, right, quality, poor in pairs]
    return [*matches, *(Match(left, None) for left in lefts.values()), *(Match(None, one) for one in rights.values())]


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
    origins = cluster_records(source.table.take(flows.source[shown] - 1))
    goals = cluster_records(target.table.take(flows.target[shown] - 1))
    lines = []
    for origin, goal, rows in zip(origins, goals, flows.rows[shown].tolist(), strict=True):
        lines.append(move_line(origin, goal, rows, left_sizes[origin["cluster"]], right_sizes[goal["cluster"]]))
    return Grid("The largest moves", ["Other run → this run", "Rows", "Of the first", "Of the second"], lines)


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
    return Grid("Means of matched clusters", ["Cluster of this run", *(column.name for column in columns)], lines)
