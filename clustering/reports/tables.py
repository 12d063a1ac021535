"""The tables that sum up solutions. What can be long comes in pieces with the same columns. `ks` defaults to all.

The tables of a split run cover all of its parts, and have a leading `period` column.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.analysis.matching import POOR_BELOW
from clustering.analysis.result import Result
from clustering.analysis.solution import Solution
from clustering.reports.scene import Names, named_clusters

Ks = Sequence[int] | None

METRIC_COLUMNS = pa.schema(
    {
        "k": pa.int64(),
        **dict.fromkeys(("sse", "calinski_harabasz", "davies_bouldin"), pa.float64()),
        **dict.fromkeys(("silhouette", "simplified_silhouette", "stability"), pa.float64()),
        "verdict": pa.string(),
        "recommended": pa.bool_(),
        **dict.fromkeys(("explained", "separated_share", "gap", "gap_error"), pa.float64()),
    }
)
CLUSTER_COLUMNS = (
    *("cluster", "name", "size", "share", "mean_squared_distance", "mean_distance", "pooled_sd", "max_distance"),
    *("weight", "silhouette", "simplified_silhouette", "stability", "flag"),
    *("description", "rule", "rule_precision", "rule_coverage"),
)
STATISTICS = ("mean", "sd", "min", "max", "q1", "median", "q3")
WIDE_STATISTICS = ("mean", "sd", "min", "max")


class Pieces(Protocol):
    def __call__(self, result: Result, ks: Ks = None, names: Names | None = None) -> Iterator[pa.Table]: ...


def _for_each_part(pieces: Callable[[Result, Sequence[int], Names | None], Iterator[pa.Table]]) -> Pieces:
    @wraps(pieces)
    def of_all_parts(result: Result, ks: Ks = None, names: Names | None = None) -> Iterator[pa.Table]:
        for part in result.parts or [result]:
            for table in pieces(part, [k for k in ks or part.ks if not part.split or k in part.ks], names):
                yield table.add_column(0, "period", pa.repeat(part.period, len(table))) if part.split else table

    return of_all_parts


def metrics_table(result: Result, ks: Ks = None) -> pa.Table:
    return pa.concat_tables(_metric_tables(result, ks))


def clusters_table(result: Result, ks: Ks = None, names: Names | None = None) -> pa.Table:
    return pa.concat_tables(_cluster_tables(result, ks, names))


def profiles_table(result: Result, ks: Ks = None, names: Names | None = None) -> pa.Table:
    return pa.concat_tables(profile_tables(result, ks, names))


@_for_each_part
def _metric_tables(result: Result, ks: Sequence[int], _: Names | None) -> Iterator[pa.Table]:
    yield pa.Table.from_pylist([row for row in result.metrics if row["k"] in ks], METRIC_COLUMNS)


@_for_each_part
def _cluster_tables(result: Result, ks: Sequence[int], names: Names | None) -> Iterator[pa.Table]:
    for k in ks:
        clusters = _clusters(result, k, names)
        columns = {name: clusters[name] for name in ("k", *CLUSTER_COLUMNS)}
        is_matched = result.split and not result.split.is_fitted_once
        yield pa.table(columns | (_match_columns(result.solution(k)) if is_matched else {}))


@_for_each_part
def profile_tables(result: Result, ks: Sequence[int], names: Names | None) -> Iterator[pa.Table]:
    """One row for each cluster and numeric column."""
    features = result.info.numbers
    roles = {column.name: column.role for column in result.info.fitted.profile_columns}
    for k in ks:
        profile = result.solution(k).profile
        each = np.tile(np.arange(len(features)), k)
        columns = {
            "feature": pa.array(features, pa.string()).take(each),
            **{statistic: _numbers(getattr(profile, statistic)) for statistic in STATISTICS},
            "population_mean": _numbers(result.population.mean).take(each),
            "population_sd": _numbers(result.population.sd).take(each),
            "role": pa.array([roles[name] for name in features], pa.string()).take(each),
            "count": pa.array(profile.count.ravel(), pa.int64()),
        }
        yield _per_cluster(_clusters(result, k, names), len(features), columns)


@_for_each_part
def category_tables(result: Result, ks: Sequence[int], names: Names | None) -> Iterator[pa.Table]:
    """One row for each cluster and level of a category."""
    categories = [category.name for category in result.info.categories]
    for k in ks:
        shares = [result.solution(k).shares(name) for name in categories]
        features = [name for name, part in zip(categories, shares, strict=True) for _ in part.levels]
        share = np.hstack([np.empty((k, 0)), *(part.share for part in shares)])
        lift = np.hstack([np.empty((k, 0)), *(part.lift for part in shares)])
        overall = np.hstack([np.empty(0), *(part.overall for part in shares)])
        columns = {
            "feature": pa.array(features * k, pa.string()),
            "level": pa.array([level for part in shares for level in part.levels] * k, pa.string()),
            "share": _numbers(share),
            "population_share": _numbers(np.tile(overall, k)),
            "lift": _numbers(lift),
        }
        yield _per_cluster(_clusters(result, k, names), len(features), columns)


def wide_profile_tables(result: Result, ks: Ks = None, names: Names | None = None) -> Iterator[pa.Table]:
    """One row for each cluster."""
    pieces = _wide_profile_tables(result, ks, names)
    # Each part has columns for its own levels.
    return iter([pa.concat_tables(pieces, promote_options="default")]) if result.split else pieces


@_for_each_part
def _wide_profile_tables(result: Result, ks: Sequence[int], names: Names | None) -> Iterator[pa.Table]:
    for k in ks:
        solution = result.solution(k)
        clusters = _clusters(result, k, names)
        columns = {name: clusters[name] for name in ("k", "cluster", "name", "size", "share")}
        by_feature = {statistic: _numbers(getattr(solution.profile, statistic).T) for statistic in WIDE_STATISTICS}
        for at, feature in enumerate(result.info.numbers):
            for statistic, values in by_feature.items():
                columns[f"{feature} {statistic}"] = values.slice(at * k, k)
        for category in result.info.categories:
            shares = solution.shares(category.name)
            for at, level in enumerate(shares.levels):
                columns[f"{category.name} = {level} share"] = _numbers(shares.share[:, at])
        yield pa.table(columns)


def _clusters(result: Result, k: int, names: Names | None) -> pa.Table:
    return named_clusters(result.solution(k), names).add_column(0, "k", pa.array(np.full(k, k)))


def _match_columns(solution: Solution) -> dict[str, pa.Array]:
    """Empty for the part that numbers the clusters."""
    match, nothing = solution.match, [None] * solution.k
    quality = pa.array(match.quality if match else nothing, pa.float64())
    return {
        "matched_with": pa.array([match.against] * solution.k if match else nothing, pa.string()),
        "match_quality": quality,
        "poor_match": pc.less(quality, POOR_BELOW),
    }


def _per_cluster(clusters: pa.Table, repeats: int, columns: dict[str, pa.Array]) -> pa.Table:
    keys = clusters.select(["k", "cluster", "name"]).take(np.repeat(np.arange(len(clusters)), repeats))
    return pa.table(dict(zip(keys.column_names, keys.columns, strict=True)) | columns)


def _numbers(values: np.ndarray) -> pa.Array:
    flat = np.ravel(values)
    return pa.array(flat, mask=np.isnan(flat))
