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
from clustering.recipes.date_parts import DAYS, EPOCH
from clustering.recipes.exchanges import HASH, Piece, Pieces, hash_of, into_pieces, joined
from clustering.recipes.plan import Grouping
from clustering.recipes.rows import Rows, RowSource, Tally, columns_of
from clustering.recipes.schema import ColumnRule, Summary
from clustering.recipes.sql import quote, summarise
from clustering.sources.packing import unpacked

# How each block summarises a column, and how those summaries are merged. `{n}` counts the values.
TWO_STEPS: dict[Summary, tuple[str, str]] = {
    "count": ("count({of})", "CAST(sum({partial}) AS BIGINT)"),
    "distinct": ("{of}", "count(DISTINCT {partial})"),
    "sum": ("sum(CAST({of} AS DOUBLE))", "sum({partial})"),
    "mean": ("sum(CAST({of} AS DOUBLE))", "sum({partial}) / sum({n})"),
    "min": ("min({of})", "min({partial})"),
    "max": ("max({of})", "max({partial})"),
    "recency": ("max({of})", DAYS.format(of="max({partial})")),
}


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
        overtaken=[name for name, day in days.items() if any(part.latest.get(name, day) >= day + 1 for part in merged)],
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
    by = [quote(key) for key in grouping.keys]
    selected = {f"key{at}": key for at, key in enumerate(by)} | {HASH: hash_of(grouping.keys)}
    for at, aggregate in enumerate(grouping.aggregates):
        of = quote(aggregate.of) if aggregate.of else "*"
        selected[f"partial{at}"] = TWO_STEPS[aggregate.take][0].format(of=of)
        if aggregate.take == "mean":
            selected[f"n{at}"] = f"count({of})"
        elif aggregate.take == "distinct":
            by.append(of)
    summaries = summarise(list(selected.values()), unpacked(table), by).rename_columns(list(selected))
    return into_pieces(summaries, parts, rows.tally)


def _merge_summaries(grouping: Grouping, store: Store, pieces: list[Piece]) -> _Part:
    keys = [f"key{at}" for at in range(len(grouping.keys))]
    merged = {
        aggregate.name: TWO_STEPS[aggregate.take][1].format(partial=f"partial{at}", n=f"n{at}")
        for at, aggregate in enumerate(grouping.aggregates)
    }
    groups = summarise([*keys, *merged.values()], joined(pieces), by=keys, in_order=True)
    groups = groups.rename_columns([*grouping.keys, *merged])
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
