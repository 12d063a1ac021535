"""The exported tables with a line for each row: its ids, or all of its columns as imported, with its clusters."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.reports.joining import join_columns
from clustering.reports.scene import Names, named_clusters
from clustering.reports.streaming import map_ahead
from clustering.sources.packing import widened
from clustering.sources.table import Table

Labelled = Iterator[tuple[pa.Table, pa.ChunkedArray | None, dict[int, pa.Array]]]
"""Rows with their periods and, for each k, their clusters."""


def assignment_tables(
    result: Result, ks: Sequence[int] | None = None, names: Names | None = None
) -> Iterator[pa.Table]:
    """One row for each input row. Names are given for a single k; for several they would swamp the numbers."""
    ks = ks or result.ks
    named = _cluster_names(result, ks if len(ks) == 1 else [], names)
    for block in result.assignments(ks):
        leading = _period_column(block.period) | {"row": pa.array(block.row)}
        yield join_columns(leading, block.ids, _label_columns(block.clusters, named))


def untraceable_keys(result: Result, source: Table) -> list[str]:
    """Group keys that a rule derived, so that the dataset's rows cannot be matched with their groups."""
    if result.info.fitted.recipe.group is None:
        return []
    return [key for key in result.info.fitted.id_columns if key not in {column.name for column in source.columns}]


def labelled_tables(result: Result, source: Table, ks: Sequence[int], names: Names | None) -> Iterator[pa.Table]:
    """After a group-by rule, a row gets the cluster of its group. A column may have a dictionary in some tables."""
    if keys := untraceable_keys(result, source):
        raise ClusteringError(f"The rows were grouped by “{keys[0]}”, which is not a column of the dataset.")
    named = _cluster_names(result, ks, names)
    match = _by_position if result.info.fitted.recipe.group is None else _by_key
    return (
        join_columns(_period_column(periods), rows, _label_columns(clusters, named))
        for rows, periods, clusters in match(result, source, ks)
    )


def _period_column(periods: pa.ChunkedArray | None) -> dict[str, pa.ChunkedArray]:
    return {} if periods is None else {"period": periods}


def _cluster_names(result: Result, ks: Sequence[int], names: Names | None) -> dict[int, pa.Array]:
    """For each k, the names by cluster number; place 0 is not used."""
    return {k: pa.array(["", *named_clusters(result.solution(k), names)["name"].to_pylist()]) for k in ks}


def _label_columns(clusters: dict[int, pa.Array], named: dict[int, pa.Array]) -> dict[str, pa.Array]:
    columns = {}
    for k, numbers in clusters.items():
        columns[f"cluster_k{k}"] = numbers
        if k in named:
            columns[f"name_k{k}"] = pa.DictionaryArray.from_arrays(numbers, named[k])
    return columns


def _source_tables(source: Table) -> Iterator[pa.Table]:
    columns = [column.name for column in source.columns]
    return map_ahead(
        lambda block: pa.table([*map(widened, block.read_packed(columns).columns)], columns), source.blocks
    )


def _by_position(result: Result, source: Table, ks: Sequence[int]) -> Labelled:
    for rows, assigned in zip(_source_tables(source), result.assignments(ks), strict=True):
        yield rows, assigned.period, assigned.clusters


def _by_key(result: Result, source: Table, ks: Sequence[int]) -> Labelled:
    blocks = list(result.assignments(ks))
    keys = result.info.fitted.id_columns
    groups = _key_texts(pa.concat_tables(block.ids for block in blocks), keys)
    order = pc.sort_indices(groups)
    groups = groups.take(order).combine_chunks()
    clusters = {k: pa.concat_arrays([block.clusters[k] for block in blocks]).take(order) for k in ks}
    periods = pa.chunked_array(block.period for block in blocks).take(order) if result.split else None
    for rows in _source_tables(source):
        # Searching the sorted keys for a block's distinct ones spares each block a hash table of all groups.
        own = _key_texts(rows, keys).combine_chunks().dictionary_encode()
        places = pc.search_sorted(groups[:-1], own.dictionary)  # A key above all others meets the last.
        found = pc.if_else(pc.equal(groups.take(places), own.dictionary), places, None).take(own.indices)
        yield (
            rows,
            None if periods is None else periods.take(found),
            {k: numbers.take(found) for k, numbers in clusters.items()},
        )


def _key_texts(table: pa.Table, keys: Sequence[str]) -> pa.ChunkedArray:
    parts = [table[key].cast(pa.string()) for key in keys]
    return pc.binary_join_element_wise(*parts, "\x1f", null_handling="replace", null_replacement="\x1e")
