"""The rules under which rows of different blocks must meet: removing duplicates and grouping."""

import datetime
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.recipes.expressions import DAYS
from clustering.recipes.plan import Grouping
from clustering.recipes.rows import Rows, RowSource, Tally, columns_of, run_stage
from clustering.recipes.schema import Aggregate, ColumnRule, Summary
from clustering.recipes.sql import query, quote

ROWS_PER_PART = 500_000
CELLS_PER_PART = 10_000_000
DUPLICATE_RULE = "Repeats an earlier row"
EPOCH = datetime.date(1970, 1, 1)

# How each block summarises a column, and how those summaries are merged. `{n}` counts the values.
TWO_STEPS: dict[Summary, tuple[str, str]] = {
    "count": ("count({of})", "CAST(sum({partial}) AS BIGINT)"),
    "distinct": ("{of}", "count(DISTINCT {partial})"),
    "sum": ("sum(CAST({of} AS DOUBLE))", "sum({partial})"),
    "mean": ("sum(CAST({of} AS DOUBLE))", "sum({partial}) / sum({n})"),
    "min": ("min({of})", "min({partial})"),
    "max": ("max({of})", "max({partial})"),
    "recency": (f"max({DAYS})", "max({partial})"),
}


@dataclass(frozen=True)
class Pieces(Sequence[tuple[pa.Table, Tally]]):
    """A block's rows by part, in one table so that a receiver maps only its own. Part 0 carries the tally."""

    table: pa.Table
    borders: np.ndarray
    tally: Tally

    def __len__(self) -> int:
        return len(self.borders) - 1

    def __getitem__(self, part: Any) -> Any:
        start, end = self.borders[part : part + 2]
        return self.table.slice(start, end - start), self.tally if part == 0 else Tally()


@dataclass(frozen=True)
class _Part:
    groups: Ref[pa.Table]
    n_rows: int
    tally: Tally
    latest: dict[str, float]


def count_parts(n_rows: int, n_columns: int) -> int:
    return max(1, math.ceil(n_rows / ROWS_PER_PART), math.ceil(n_rows * n_columns / CELLS_PER_PART))


def key_hashes(keys: pa.Table) -> np.ndarray:
    """(n,) uint64, equal for equal keys."""
    hashed = f"SELECT hash({', '.join(map(quote, keys.column_names))}) FROM input"
    return query(hashed, columns_of(keys)).column(0).to_numpy()


def without_duplicates(source: RowSource, keys: Sequence[str], engine: Engine, parts: int) -> RowSource:
    """Keep the first row of each key."""
    split = partial(_split_keys, source.read, keys, parts)
    repeats = engine.exchange(split, source.blocks, partial(_find_repeats, engine.store), parts)
    return replace(source, read=partial(_read_without, source.read, repeats))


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
    days = {}
    for aggregate in grouping.aggregates:
        if aggregate.as_of and aggregate.take == "recency":
            days[aggregate.name] = float((aggregate.as_of - EPOCH).days)
        elif aggregate.take == "recency":
            known = [as_of, *(part.latest for part in merged)]
            days[aggregate.name] = max((day[aggregate.name] for day in known if aggregate.name in day), default=0)
    first_rows = accumulate((part.n_rows for part in merged), initial=0)
    blocks = [(first_row, part.groups) for first_row, part in zip(first_rows, merged, strict=False)]
    rules = {name: rule for name, rule in rules.items() if name not in grouping.keys}  # Keys are already clean.
    tally = reduce(Tally.add, (part.tally for part in merged))
    return RowSource(
        partial(_read_groups, grouping, rules, days), blocks, sum(part.n_rows for part in merged), tally, days
    )


def _split(table: pa.Table, n_keys: int, parts: int, tally: Tally) -> Pieces:
    if parts == 1:
        return Pieces(table, np.array([0, table.num_rows]), tally)
    part_of_row = (key_hashes(table.select(range(n_keys))) % np.uint64(parts)).astype(np.uint16)
    order = np.argsort(part_of_row, kind="stable")
    return Pieces(table.take(order), np.searchsorted(part_of_row[order], np.arange(parts + 1)), tally)


def _joined(pieces: list[tuple[pa.Table, Tally]]) -> dict[str, pa.ChunkedArray]:
    return columns_of(pa.concat_tables(table for table, _ in pieces))


def _split_keys(read: Callable[[Any], Rows], keys: Sequence[str], parts: int, block: Any) -> Pieces:
    rows = read(block)
    table = rows.kept(keys).rename_columns([f"key{at}" for at in range(len(keys))])
    table = table.append_column("row", pa.array(rows.first_row + np.flatnonzero(rows.keep)))
    return _split(table, len(keys), parts, Tally())


def _find_repeats(store: Store, pieces: list[tuple[pa.Table, Tally]]) -> Ref[np.ndarray]:
    columns = _joined(pieces)
    keys = ", ".join(name for name in columns if name != "row")
    firsts = query(f'SELECT min("row") FROM input GROUP BY {keys}', columns).column(0).to_numpy()
    rows = columns["row"].to_numpy()
    return store.put(rows[~np.isin(rows, firsts, assume_unique=True)])


def _read_without(read: Callable[[Any], Rows], repeats: list[Ref[np.ndarray]], block: Any) -> Rows:
    rows = read(block)
    is_repeat = np.zeros_like(rows.keep)
    for part in repeats:
        rising = part.get()
        start, end = np.searchsorted(rising, [rows.first_row, rows.first_row + len(is_repeat)])
        is_repeat[rising[start:end] - rows.first_row] = True
    rows.drop(DUPLICATE_RULE, is_repeat)
    return rows


def _summarise_block(read: Callable[[Any], Rows], grouping: Grouping, parts: int, block: Any) -> Pieces:
    rows = read(block)
    for key in grouping.keys:
        rows.drop_missing(key)
    table = rows.kept([*grouping.keys, *(aggregate.of for aggregate in grouping.aggregates if aggregate.of)])
    selected = [f"input.{quote(key)} AS key{at}" for at, key in enumerate(grouping.keys)]
    for at, aggregate in enumerate(grouping.aggregates):
        of = f"input.{quote(aggregate.of)}" if aggregate.of else "*"
        selected += [f"{TWO_STEPS[aggregate.take][0].format(of=of)} AS partial{at}", f"count({of}) AS n{at}"]
    summaries = query(f"SELECT {', '.join(selected)} FROM input GROUP BY ALL", columns_of(table))
    return _split(summaries, len(grouping.keys), parts, rows.tally)


def _merge_summaries(grouping: Grouping, store: Store, pieces: list[tuple[pa.Table, Tally]]) -> _Part:
    keys = ", ".join(f"key{at}" for at in range(len(grouping.keys)))
    merged = ", ".join(_merge_sql(aggregate, at) for at, aggregate in enumerate(grouping.aggregates))
    groups = query(f"SELECT {keys}, {merged} FROM input GROUP BY {keys} ORDER BY {keys}", _joined(pieces))
    groups = groups.rename_columns([*grouping.keys, *(aggregate.name for aggregate in grouping.aggregates)])
    recencies = [aggregate.name for aggregate in grouping.aggregates if aggregate.take == "recency"]
    latest = {name: pc.max(groups[name]).as_py() for name in recencies if groups[name].null_count < len(groups)}
    return _Part(store.put(groups), len(groups), reduce(Tally.add, (tally for _, tally in pieces), Tally()), latest)


def _merge_sql(aggregate: Aggregate, at: int) -> str:
    return TWO_STEPS[aggregate.take][1].format(partial=f"partial{at}", n=f"n{at}")


def _read_groups(
    grouping: Grouping, rules: Mapping[str, ColumnRule], as_of: Mapping[str, float], block: tuple[int, Ref[pa.Table]]
) -> Rows:
    first_row, groups = block[0], block[1].get()
    columns = columns_of(groups)
    for name, day in as_of.items():
        columns[name] = pc.subtract(day, columns[name])
    return run_stage(grouping.stage, rules, Rows(first_row, columns, np.ones(len(groups), dtype=bool)))
