"""A solution as it is presented: with the user's names, its colours, and the clusters and columns worth showing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from clustering.analysis.result import Result
from clustering.analysis.solution import Solution
from clustering.analysis.wording import abbreviate
from clustering.recipes.plan import ProfileColumn
from clustering.reports import text
from clustering.reports.palette import cluster_color, cluster_symbol

Names = Mapping[tuple[int, int], str]
"""The names that the user gave, by (k, cluster)."""
Record = dict[str, Any]

FEW_CLUSTERS = 12
"""Up to this many, each cluster has a colour, a card and a line of its own."""
SHOWN_CLUSTERS = 20
LEVELS_PER_CATEGORY = 3
LONGEST_LABEL = 48


@dataclass(frozen=True)
class Trait:
    """A numeric column's mean or a category level's share: of all rows, and (k,) of the clusters."""

    column: ProfileColumn
    label: str
    """Long names are shortened in it."""
    overall: float
    overall_sd: float
    values: np.ndarray
    distances: np.ndarray | None = None
    """The effects of a cyclic column, whose means alone do not give them."""

    def effects(self, positions: list[int]) -> np.ndarray:
        """How many of the population's SDs these clusters lie above it."""
        if self.distances is not None:
            return self.distances[positions]
        return (self.values[positions] - self.overall) / (self.overall_sd if self.overall_sd > 0 else np.inf)

    def spell(self, value: float, digits: int = 3) -> str:
        """With the decimals that give the column's spread this many digits."""
        if self.column.kind == "category":
            return text.share(value)
        if self.overall_sd > 0:
            value = round(float(value), max(0, digits - 1 - math.floor(math.log10(self.overall_sd))))
        return text.number(value, digits=7 if abs(self.overall) >= 100 * self.overall_sd else 4)


@dataclass(frozen=True)
class Scene:
    result: Result
    solution: Solution
    table: pa.Table
    """All clusters, in order, under their present names."""
    clusters: list[Record]
    """Those that charts show one by one."""
    guide: "Scene | None" = None
    """Another scene whose choice of columns and levels this one follows, so that the two can be read side by side."""

    @property
    def is_crowded(self) -> bool:
        return self.solution.k > FEW_CLUSTERS

    def showing(self, clusters: pa.Table) -> Self:
        """The same solution, with these rows of `table` in its charts."""
        return replace(self, clusters=cluster_records(clusters))

    def record(self, cluster: int) -> Record:
        """Of any cluster, shown or not."""
        return cluster_records(self.table.slice(cluster - 1, 1))[0]

    @property
    def proposals(self) -> list[tuple[Record, str]]:
        """The shown clusters, each with the name that was proposed for it."""
        proposed = self.solution.clusters["name"].take(self.positions).to_pylist()
        return list(zip(self.clusters, proposed, strict=True))

    @cached_property
    def positions(self) -> list[int]:
        """Of the shown clusters, in the solution's arrays."""
        return [cluster["cluster"] - 1 for cluster in self.clusters]

    @cached_property
    def columns(self) -> list[ProfileColumn]:
        """The most telling first: features by their share of the separation, all else by its largest effect."""
        if self.guide:
            return self.guide.columns
        columns = self.result.info.fitted.profile_columns
        if len(self.clusters) == 1:
            return self._by_strength(columns)
        rank = {driver.feature: place for place, driver in enumerate(self.solution.summary.drivers)}
        features = [column for column in columns if column.role == "feature"]
        described = [column for column in columns if column.role != "feature"]
        return sorted(features, key=lambda column: rank.get(column.name, len(rank))) + self._by_strength(described)

    def _by_strength(self, columns: Sequence[ProfileColumn]) -> list[ProfileColumn]:
        return sorted(columns, key=lambda column: -max(map(self.strength, self.traits(column))))

    def traits(self, column: ProfileColumn, *, every_level: bool = False) -> list[Trait]:
        """One for a number, and for a category one for each of its telling levels."""
        name = self.short_names[column.name]
        if column.kind == "number":
            at, own, overall = self.number_positions[column.name], self.solution.profile, self.result.population
            distances = own.effect[:, at] if column.name in self.result.info.cycles else None
            return [Trait(column, name, overall.mean[0, at], overall.sd[0, at], own.mean[:, at], distances)]
        shares = self.solution.shares(column.name)
        sd = np.sqrt(shares.overall * (1 - shares.overall).clip(min=0))
        short = abbreviate(shares.levels)
        places = range(len(shares.levels)) if every_level else (self.guide or self).telling_levels(column.name)
        return [
            Trait(column, f"{name} = {short[shares.levels[at]]}", shares.overall[at], sd[at], shares.share[:, at])
            for at in places
        ]

    def telling_levels(self, category: str) -> list[int]:
        """Those in whose share the shown clusters differ most from all rows."""
        shares = self.solution.shares(category)
        if len(shares.levels) == 2:
            # One only mirrors the other, and the rarer is the news: who responded, not who did not.
            return [1]
        differences = np.abs(shares.share[self.positions] - shares.overall).max(axis=0)
        return np.argsort(-differences, kind="stable")[:LEVELS_PER_CATEGORY].tolist()

    def strength(self, trait: Trait) -> float:
        """Its largest effect among the shown clusters."""
        return float(np.fmax.reduce(np.abs(trait.effects(self.positions)), initial=0))

    @cached_property
    def short_names(self) -> dict[str, str]:
        return abbreviate([column.name for column in self.result.info.fitted.profile_columns], LONGEST_LABEL)

    @cached_property
    def number_positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.result.info.numbers)}


def make_scene(result: Result, k: int, names: Names | None = None) -> Scene:
    """It shows the largest clusters."""
    solution = result.solution(k)
    table = named_clusters(solution, names)
    return Scene(result, solution, table, cluster_records(table.slice(0, SHOWN_CLUSTERS)))


def named_clusters(solution: Solution, names: Names | None) -> pa.Table:
    table = solution.clusters
    edited = {cluster: name for (k, cluster), name in (names or {}).items() if k == solution.k}
    if not edited:
        return table
    present = [edited.get(cluster, name) for cluster, name in enumerate(table["name"].to_pylist(), 1)]
    return table.set_column(table.column_names.index("name"), "name", pa.array(present))


def cluster_records(table: pa.Table) -> list[Record]:
    return [
        record | {"color": cluster_color(record["color"]), "symbol": cluster_symbol(record["color"])}
        for record in table.to_pylist()
    ]
