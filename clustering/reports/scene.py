"""A solution as it is presented: with the user's names, its colours, and the clusters and columns worth showing."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from clustering.analysis.result import Result
from clustering.analysis.solution import Solution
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


@dataclass(frozen=True)
class Trait:
    """A numeric column's mean or a category level's share. `values` and `effects` are (k,)."""

    label: str
    is_share: bool
    overall: float
    values: np.ndarray
    effects: np.ndarray
    """Distances from `overall`, in SDs of the population."""

    def spell(self, value: float) -> str:
        return text.share(value) if self.is_share else text.number(value)


@dataclass(frozen=True)
class Scene:
    result: Result
    solution: Solution
    table: pa.Table
    """All clusters, in order, under their present names."""
    clusters: list[Record]
    """Those that charts show one by one."""

    @property
    def is_crowded(self) -> bool:
        return self.solution.k > FEW_CLUSTERS

    @cached_property
    def positions(self) -> list[int]:
        """Of the shown clusters, in the solution's arrays."""
        return [cluster["cluster"] - 1 for cluster in self.clusters]

    @cached_property
    def columns(self) -> list[ProfileColumn]:
        """Features by falling share of the separation, then the describe-only columns."""
        rank = {driver.feature: place for place, driver in enumerate(self.solution.summary.drivers)}
        return sorted(self.result.info.fitted.profile_columns, key=lambda column: rank.get(column.name, len(rank)))

    def traits(self, column: ProfileColumn) -> list[Trait]:
        """One for a number; for a category, the levels in which the shown clusters differ most from all rows."""
        if column.kind == "number":
            at, profile = self.number_positions[column.name], self.solution.profile
            overall = self.result.population.mean[0, at]
            return [Trait(column.name, False, overall, profile.mean[:, at], profile.effect[:, at])]
        shares = self.solution.shares(column.name)
        sd = np.sqrt(np.clip(shares.overall * (1 - shares.overall), 1e-12, None))
        effects = (shares.share - shares.overall) / sd
        strength = np.abs(effects[self.positions]).max(axis=0, initial=0)
        # The second of two levels only mirrors the first.
        levels = [0] if len(shares.levels) == 2 else np.argsort(-strength, kind="stable")[:LEVELS_PER_CATEGORY]
        return [
            Trait(f"{column.name} = {shares.levels[at]}", True, shares.overall[at], shares.share[:, at], effects[:, at])
            for at in levels
        ]

    @cached_property
    def number_positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.result.info.numbers)}


def make_scene(result: Result, k: int, names: Names | None = None) -> Scene:
    """It shows the largest clusters; `dataclasses.replace` picks others."""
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
