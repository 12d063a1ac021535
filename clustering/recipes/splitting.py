"""The split rule: which part each row belongs to, and the rows of one part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.errors import RecipeError
from clustering.recipes.date_parts import for_each_day
from clustering.recipes.plan import Plan, make_plan
from clustering.recipes.prepared import Prepared, PreparedBlock, Removal
from clustering.recipes.rows import Rows, as_mask, columns_of
from clustering.recipes.schema import MAX_PARTS, Split
from clustering.sources.packing import decoded, take, whole
from clustering.sources.table import NUMERIC, Column

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Part:
    name: str
    block_sizes: dict[int, int]
    """The rows that the rules keep, by the number of their block. Blocks with none are left out."""
    members: Sequence[Ref[dict[str, np.ndarray]]]
    """For each block of the run, the positions of each part's rows among the kept ones."""

    @property
    def n_kept(self) -> int:
        return sum(self.block_sizes.values())


def name_parts(plan: Plan, rows: Rows) -> Rows:
    if plan.recipe.split and plan.split_by:
        rows.periods = _part_names(plan.recipe.split, rows.columns[plan.split_by.name])
    return rows


def drop_rows_in_no_part(plan: Plan, rows: Rows) -> Rows:
    if plan.split_by:
        rows.drop_missing(plan.split_by.name)
        rows.drop(f"{plan.split_by.name} is in none of the periods", as_mask(pc.is_null(rows.periods)))
    return rows


def find_parts(prepared: Prepared, engine: Engine) -> list[Part]:
    """In order of time, number or name. A period that the user named is there even without rows."""
    split = prepared.fitted.recipe.split
    if split is None or (by := make_plan(prepared.fitted.recipe, prepared.fitted.inputs).split_by) is None:
        return []
    sizes: dict[str, dict[int, int]] = {period.label: {} for period in split.in_order}
    members, block_counts = zip(*engine.map(partial(_sort_rows, engine.store, by), prepared.blocks), strict=True)
    for number, counts in enumerate(block_counts):
        for name, count in counts.items():
            sizes.setdefault(name, {})[number] = count
        _check_count(by, len(sizes))
    names = list(sizes) if split.periods else sorted(sizes, key=float if by.kind in NUMERIC else _alphabetically)
    return [Part(name, sizes[name], members) for name in names]


def rows_of_part(prepared: Prepared, part: Part, engine: Engine) -> Prepared:
    """Only the blocks that hold some of its rows. Rows keep their numbers."""
    blocks = [(prepared.blocks[number], part.members[number]) for number in part.block_sizes]
    others = prepared.n_kept - part.n_kept
    return replace(
        prepared,
        blocks=tuple(engine.map(partial(_keep_part, engine.store, part.name), blocks)),
        block_sizes=tuple(part.block_sizes.values()),
        removed=(*prepared.removed, *([Removal("In another part", others)] if others else [])),
    )


def _part_names(split: Split, values: pa.ChunkedArray) -> pa.Array:
    if not split.is_by_date:
        return whole(decoded(values)).cast(pa.string())
    name_days = partial(_calendar_periods, split.every) if split.every else partial(_named_periods, split)
    return for_each_day(name_days, values).combine_chunks()


def _named_periods(split: Split, dates: pa.Array) -> pa.Array:
    periods, days = split.in_order, dates.to_numpy(zero_copy_only=False)
    first_days = np.array([period.first_day for period in periods], "datetime64[D]")
    last_days = np.array([period.last_day for period in periods], "datetime64[D]")
    places = np.searchsorted(first_days, days, side="right") - 1
    inside = (places >= 0) & (days <= last_days[places])
    return pa.array([period.label for period in periods]).take(pa.array(places, mask=~inside))


def _calendar_periods(every: str, dates: pa.Array) -> pa.Array:
    def name(step: int) -> str:
        year, month = divmod(1970 * 12 + step * MONTHS_IN[every], 12)
        return f"{year:04}" + {"year": "", "quarter": f"-Q{month // 3 + 1}", "month": f"-{month + 1:02}"}[every]

    steps = dates.to_numpy(zero_copy_only=False).astype("datetime64[M]").astype(np.int64) // MONTHS_IN[every]
    encoded = pa.array(steps).dictionary_encode()
    return pa.array(map(name, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _alphabetically(name: str) -> tuple[str, str]:
    return name.casefold(), name


def _sort_rows(store: Store, by: Column, ref: Ref[PreparedBlock]) -> tuple[Ref[dict[str, np.ndarray]], dict[str, int]]:
    """Once for all parts, so that each need not search every row for its own."""
    block = ref.get()
    names = block.periods if len(block.kept) == block.n_rows else pc.take(block.periods, block.kept)
    encoded = pc.dictionary_encode(names)
    _check_count(by, len(encoded.dictionary))
    codes = encoded.indices.to_numpy().astype(np.uint16)  # NumPy sorts short integers in linear time.
    pieces = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    members = dict(zip(encoded.dictionary.to_pylist(), pieces, strict=False))
    return store.put(members), {name: len(positions) for name, positions in members.items()}


def _check_count(by: Column, n_parts: int) -> None:
    if n_parts > MAX_PARTS:
        raise RecipeError(
            f"Splitting by “{by.name}” gives more than {MAX_PARTS} parts. "
            "Take longer periods or a column with fewer values, or filter the rows."
        )


def _keep_part(
    store: Store, name: str, refs: tuple[Ref[PreparedBlock], Ref[dict[str, np.ndarray]]]
) -> Ref[PreparedBlock]:
    block, chosen = refs[0].get(), refs[1].get()[name]
    # Each part stores its ids, so those of other parts are blanked.
    ids = columns_of(block.ids)
    is_member = pc.equal(block.periods, name) if ids else None
    ids = {column: pc.if_else(is_member, values, None) for column, values in ids.items()}
    return store.put(
        replace(
            block,
            kept=block.kept[chosen],
            X=block.X.take(chosen, axis=0),
            sample_weight=None if block.sample_weight is None else block.sample_weight[chosen],
            ids=pa.table(ids),
            profile=take(block.profile, chosen),
            periods=None,
        )
    )
