"""The group-by rule: each block summarises its rows, and the summaries of a key are then merged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.recipes.cleaning import run_stage
from clustering.recipes.date_parts import EPOCH, date_part
from clustering.recipes.exchanges import Piece, Pieces, into_pieces, joined
from clustering.recipes.groups import Groups
from clustering.recipes.plan import Grouping
from clustering.recipes.rows import Rows, RowSource, Tally, columns_of
from clustering.recipes.schema import ColumnRule, Summary
from clustering.sources.packing import decoded, take

EXTREMES: dict[Summary, np.ufunc] = {"min": np.minimum, "max": np.maximum, "recency": np.maximum}


@dataclass(frozen=True)
class _Part:
    groups: Ref[pa.Table]
    n_rows: int
    tally: Tally
    latest: dict[str, float]


def grouped(
    source: RowSource,
    grouping: Grouping,
    rules: Mapping[str, ColumnRule],
    engine: Engine,
    parts: int,
    as_of: Mapping[str, float],
) -> RowSource:
    """One row for each key. A recency with no date in its rule counts up to the latest in the data or `as_of`."""
    split = partial(_summarise_block, source.read, grouping, parts)
    merged = engine.exchange(split, source.blocks, partial(_merge_summaries, grouping, engine.store), parts)
    days = _last_days(grouping, [as_of, *(part.latest for part in merged)])
    first_rows = accumulate((part.n_rows for part in merged), initial=0)
    rules = {name: rule for name, rule in rules.items() if name not in grouping.keys}  # Keys are already clean.
    return RowSource(
        read=partial(_read_groups, grouping, rules, days),
        blocks=[(first_row, part.groups) for first_row, part in zip(first_rows, merged, strict=False)],
        n_rows=sum(part.n_rows for part in merged),
        tally=reduce(Tally.add, (part.tally for part in merged)),
        as_of=days,
    )


def _last_days(grouping: Grouping, seen: list[Mapping[str, float]]) -> dict[str, float]:
    """For each recency, the day since 1970 that it is counted up to."""
    days = {}
    for aggregate in grouping.aggregates:
        if aggregate.take == "recency":
            latest = max((known[aggregate.name] for known in seen if aggregate.name in known), default=0)
            days[aggregate.name] = float((aggregate.as_of - EPOCH).days) if aggregate.as_of else latest
    return days


def _summarise_block(read: Callable[[Any], Rows], grouping: Grouping, parts: int, block: Any) -> Pieces:
    rows = read(block)
    for key in grouping.keys:
        rows.drop_missing(key)
    table = rows.kept([*grouping.keys, *(aggregate.of for aggregate in grouping.aggregates if aggregate.of)])
    # Distinct values can be counted only once all of them have met.
    apart = [str(aggregate.of) for aggregate in grouping.aggregates if aggregate.take == "distinct"]
    groups = Groups.of(table.select([*grouping.keys, *apart]))
    partials = {f"key{at}": decoded(take(table[key], groups.firsts)) for at, key in enumerate(grouping.keys)}
    for at, aggregate in enumerate(grouping.aggregates):
        column = table[aggregate.of] if aggregate.of else None
        if aggregate.take in ("count", "mean"):
            partials[f"n{at}"] = groups.sizes if column is None else groups.count(column)
        if aggregate.take in ("sum", "mean"):
            partials[f"partial{at}"] = groups.sum(column)
        elif aggregate.take in EXTREMES:
            partials[f"partial{at}"] = groups.extreme(EXTREMES[aggregate.take], column)
        elif aggregate.take == "distinct":
            partials[f"partial{at}"] = decoded(take(column, groups.firsts))
    return into_pieces(pa.table(partials), len(grouping.keys), parts, rows.tally)


def _merged(summary: Summary, groups: Groups, partials: pa.Table, at: int) -> pa.Array | np.ndarray:
    if summary == "count":
        return groups.sum(partials[f"n{at}"]).cast(pa.int64())
    column = partials[f"partial{at}"]
    if summary == "distinct":
        return groups.distinct(column)
    if summary in EXTREMES:
        extremes = groups.extreme(EXTREMES[summary], column)
        return date_part(pa.chunked_array([extremes]), "days_since") if summary == "recency" else extremes
    return pc.divide(groups.sum(column), groups.sum(partials[f"n{at}"])) if summary == "mean" else groups.sum(column)


def _merge_summaries(grouping: Grouping, store: Store, pieces: list[Piece]) -> _Part:
    partials = joined(pieces)
    keys = partials.select(range(len(grouping.keys))).rename_columns(list(grouping.keys))
    found = Groups.of(keys)
    merged = {each.name: _merged(each.take, found, partials, at) for at, each in enumerate(grouping.aggregates)}
    keys = take(keys, found.firsts)
    order = pc.sort_indices(keys, [(pc.field(at), "ascending") for at in range(keys.num_columns)])
    groups = take(pa.table(columns_of(keys) | merged), order)
    recencies = [aggregate.name for aggregate in grouping.aggregates if aggregate.take == "recency"]
    latest = {name: pc.max(groups[name]).as_py() for name in recencies if groups[name].null_count < len(groups)}
    return _Part(store.put(groups), len(groups), reduce(Tally.add, (tally for _, tally in pieces)), latest)


def _read_groups(
    grouping: Grouping, rules: Mapping[str, ColumnRule], as_of: Mapping[str, float], block: tuple[int, Ref[pa.Table]]
) -> Rows:
    first_row, groups = block[0], block[1].get()
    columns = columns_of(groups)
    for name, day in as_of.items():
        columns[name] = pc.subtract(day, columns[name])
    return run_stage(grouping.stage, rules, Rows(first_row, columns, np.ones(len(groups), dtype=bool)))
