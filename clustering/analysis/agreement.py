"""How far two solutions of different runs agree, and which of their clusters belong together."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from clustering.analysis.circles import mean_points, offsets_from
from clustering.analysis.flows import count_flows, merge_flows
from clustering.analysis.matching import Matching, match_centers, match_members
from clustering.analysis.records import Flows
from clustering.analysis.result import Result

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MOST_ROWS_BY_ID = 5_000_000
"""Pairing by id holds the ids of both runs in memory."""
MOST_PROFILE_PAIRS = 3000**2
NOTHING = np.empty(0, np.int64)
NO_FLOWS = Flows(NOTHING, NOTHING, NOTHING)


@dataclass(frozen=True)
class Agreement:
    flows: Flows
    """Of the rows that both runs clustered. Empty if no row can be paired."""
    paired_by: tuple[str, ...]
    """The id columns. With none, rows are paired by their place in the same data."""
    matching: Matching
    """By shared rows or, without any, by profile."""

    @property
    def n_shared(self) -> int:
        return int(self.flows.rows.sum())

    @property
    def ari(self) -> float | None:
        return adjusted_rand_index(self.flows) if self.n_shared else None

    @property
    def stays(self) -> np.ndarray:
        """Which flows lead from a cluster to its partner."""
        partners = np.zeros(self.flows.source.max(initial=0) + 1, np.int64)
        if self.n_shared:
            partners[self.matching.source] = self.matching.target
        return partners[self.flows.source] == self.flows.target

    @property
    def n_moved(self) -> int:
        return int(self.flows.rows[~self.stays].sum())


def measure_agreement(source: Result, source_k: int, target: Result, target_k: int, *, same_data: bool) -> Agreement:
    ids: tuple[str, ...] = ()
    # A group's place depends on the rules, so groups are known by their keys.
    if same_data and not (source.info.fitted.recipe.group or target.info.fitted.recipe.group):
        pieces = _in_step(_clusters(source, source_k), _clusters(target, target_k))
        flows = reduce(merge_flows, (_shared_flows(*piece) for piece in pieces), NO_FLOWS)
    else:
        ids, flows = source.info.fitted.id_columns, _flows_by_id(source, source_k, target, target_k)
    if len(flows.rows):
        return Agreement(flows, ids, match_members(flows))
    return Agreement(flows, (), _match_profiles(source, source_k, target, target_k))


def adjusted_rand_index(flows: Flows) -> float:
    """Hubert and Arabie's: 1 for the same partition, and about 0 for unrelated ones."""
    together = _pairs(flows.rows)
    in_source, in_target = _pairs(np.bincount(flows.source, flows.rows)), _pairs(np.bincount(flows.target, flows.rows))
    if in_source == in_target == together:
        return 1.0
    by_chance = in_source * in_target / _pairs(flows.rows.sum(keepdims=True))
    return (together - by_chance) / ((in_source + in_target) / 2 - by_chance)


def shared_numbers(source: Result, target: Result) -> list[str]:
    """The numeric columns that both runs profile."""
    in_target = set(target.info.numbers)
    return [name for name in source.info.numbers if name in in_target]


def _pairs(sizes: np.ndarray) -> float:
    return float((sizes * (sizes - 1.0) / 2).sum())


def _clusters(result: Result, k: int) -> Iterator[np.ndarray]:
    return (result.clusters_of_block(k, block) for block in range(len(result.overall.blocks)))


def _in_step(left: Iterator[np.ndarray], right: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pieces of the same length from two streams of the same rows, whose blocks may end at other places."""
    waiting = np.empty(0, np.int32)
    for block in left:
        while len(waiting) < len(block):
            waiting = np.concatenate([waiting, next(right)])
        yield block, waiting[: len(block)]
        waiting = waiting[len(block) :]


def _shared_flows(source: np.ndarray, target: np.ndarray) -> Flows:
    return count_flows(np.where(target > 0, source, 0), target)


def _flows_by_id(source: Result, source_k: int, target: Result, target_k: int) -> Flows:
    names = [[name.casefold() for name in result.info.fitted.id_columns] for result in (source, target)]
    n_rows = max(source.overall.n_rows, target.overall.n_rows)
    if not names[0] or set(names[0]) != set(names[1]) or n_rows > MOST_ROWS_BY_ID:
        return NO_FLOWS
    with ThreadPoolExecutor() as pool:
        left, right = pool.map(_keyed, (source, target), (source_k, target_k), ("source", "target"))
    if left.schema.types != right.schema.types:
        left, right = _with_text_ids(left), _with_text_ids(right)
    sources, targets, counts = _count_ids(pa.concat_tables([left, right], promote_options="default"))
    if counts[sources > 0].sum() < len(left) or counts[targets > 0].sum() < len(right):
        return NO_FLOWS  # An id repeats.
    in_both = (sources > 0) & (targets > 0)
    return merge_flows(Flows(sources[in_both], targets[in_both], counts[in_both]))


def _keyed(result: Result, k: int, side: str) -> pa.Table:
    """The clustered rows that have an id: the cluster, named `side`, then the ids in the order of their names."""
    ids = sorted(result.info.fitted.id_columns, key=str.casefold)
    names = [side, *(f"id{at}" for at in range(len(ids)))]
    blocks = (pa.table([block.clusters[k], *block.ids.select(ids).columns], names) for block in result.assignments([k]))
    return pa.concat_tables(blocks).drop_null()


def _with_text_ids(table: pa.Table) -> pa.Table:
    cluster, *ids = table.columns
    return pa.table([cluster, *(column.cast(pa.string()) for column in ids)], table.column_names)


def _count_ids(rows: pa.Table) -> list[np.ndarray]:
    """Each pair of clusters, with 0 for none, and how many distinct ids have it. Counts are the same on any threads."""
    # One grouping pairs the rows and shows repeated ids. A join would first multiply the repeated ones.
    by_id = "SELECT * EXCLUDE (source, target), max(source) AS source, max(target) AS target FROM rows GROUP BY ALL"
    pairs = f"SELECT ifnull(source, 0)::int8, ifnull(target, 0)::int8, count(*) FROM ({by_id}) GROUP BY ALL"
    with _database().cursor() as connection:
        connection.register("rows", rows)
        return [column.to_numpy() for column in connection.sql(pairs).to_arrow_table().columns]


@cache
def _database() -> "DuckDBPyConnection":
    """Opening one takes as long as pairing 100,000 rows. What a cursor registers is its own."""
    import duckdb  # Only pairing by id needs it.

    return duckdb.connect(config={"enable_external_access": False})


def _match_profiles(source: Result, source_k: int, target: Result, target_k: int) -> Matching:
    """By the clusters' means in the features that both runs have, measured in the first run's SDs."""
    features = set(source.info.fitted.feature_names) & set(target.info.fitted.feature_names)
    names = [name for name in shared_numbers(source, target) if name in features]
    names = [name for name in names if source.info.cycles.get(name) == target.info.cycles.get(name)]
    if not names or source_k * target_k > MOST_PROFILE_PAIRS:
        return Matching(NOTHING, NOTHING, np.empty(0))
    sides = (_standardised(result, k, names, source) for result, k in ((source, source_k), (target, target_k)))
    # Clusters that differ only in other features coincide here, and their match says nothing.
    with np.errstate(divide="ignore", invalid="ignore"):
        matching = match_centers(*sides)
    return Matching(matching.source, matching.target, np.nan_to_num(matching.quality))


def _standardised(result: Result, k: int, names: list[str], ruler: Result) -> np.ndarray:
    """The clusters' means against the ruler's rows. A cyclic feature takes two columns."""
    profile, overall, columns = result.solution(k).profile, ruler.population, []
    for name in names:
        own, at = result.info.numbers.index(name), ruler.info.numbers.index(name)
        mean, sd = overall.mean[0, at], overall.sd[0, at]
        if period := ruler.info.cycles.get(name):
            points = mean_points(profile.mean[:, own], profile.sd[:, own], period)
            offsets = offsets_from(mean_points(mean, sd, period), points)
            columns += [offsets.real, offsets.imag]
        else:
            columns.append((profile.mean[:, own] - mean) / (sd if sd > 0 else np.inf))
    return np.nan_to_num(np.column_stack(columns))
