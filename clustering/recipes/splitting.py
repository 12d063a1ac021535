"""The split rule: which part each row belongs to, and the rows of one part."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.errors import RecipeError
from clustering.recipes.columns import NUMERIC
from clustering.recipes.plan import Plan, make_plan
from clustering.recipes.prepared import Prepared, PreparedBlock, Removal
from clustering.recipes.rows import Rows, as_mask, columns_of
from clustering.recipes.schema import MAX_PARTS, Split
from clustering.sources.table import Column

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Part:
    name: str
    block_sizes: dict[int, int]
    """The rows that the rules keep, by the number of their block. Blocks with none are left out."""

    @property
    def n_kept(self) -> int:
        return sum(self.block_sizes.values())


def part_names(plan: Plan, rows: Rows) -> pa.Array | None:
    """The part of every row, as text; null for a row in none."""
    if plan.recipe.split is None or plan.split_by is None:
        return None
    split, values = plan.recipe.split, rows.columns[plan.split_by.name].combine_chunks()
    if not split.is_by_date:
        return values.cast(pa.string())
    days = values.to_numpy(zero_copy_only=False).astype("datetime64[D]")
    return _named_periods(split, days) if split.every is None else _calendar_periods(split.every, days)


def drop_rows_in_no_part(plan: Plan, rows: Rows) -> Rows:
    if plan.recipe.split and plan.split_by:
        rows.drop_missing(plan.split_by.name)
        if plan.recipe.split.periods:
            rows.drop(f"{plan.split_by.name} is in none of the periods", as_mask(pc.is_null(part_names(plan, rows))))
    return rows


def find_parts(prepared: Prepared, engine: Engine) -> list[Part]:
    """In order of time, number or name. A period that the user named is there even without rows."""
    split = prepared.fitted.recipe.split
    if split is None or (by := make_plan(prepared.fitted.recipe, prepared.fitted.inputs).split_by) is None:
        return []
    sizes: dict[str, dict[int, int]] = {period.label: {} for period in split.in_order}
    for number, counts in enumerate(engine.map(partial(_count_rows, by), prepared.blocks)):
        for name, count in counts.items():
            sizes.setdefault(name, {})[number] = count
        _check_count(by, len(sizes))
    names = list(sizes) if split.periods else sorted(sizes, key=float if by.kind in NUMERIC else _alphabetically)
    return [Part(name, sizes[name]) for name in names]


def rows_of_part(prepared: Prepared, part: Part, engine: Engine) -> Prepared:
    """Only the blocks that hold some of its rows. Rows keep their numbers."""
    blocks = [prepared.blocks[number] for number in part.block_sizes]
    others = prepared.n_kept - part.n_kept
    return replace(
        prepared,
        blocks=tuple(engine.map(partial(_keep_part, engine.store, part.name), blocks)),
        block_sizes=tuple(part.block_sizes.values()),
        removed=(*prepared.removed, *([Removal("In another part", others)] if others else [])),
    )


def _named_periods(split: Split, days: np.ndarray) -> pa.Array:
    periods = split.in_order
    first_days = np.array([period.first_day for period in periods], "datetime64[D]")
    last_days = np.array([period.last_day for period in periods], "datetime64[D]")
    places = np.searchsorted(first_days, days, side="right") - 1
    inside = (places >= 0) & (days <= last_days[places])
    return pa.array([period.label for period in periods]).take(pa.array(places, mask=~inside))


def _calendar_periods(every: str, days: np.ndarray) -> pa.Array:
    def name(step: int) -> str:
        year, month = divmod(1970 * 12 + step * MONTHS_IN[every], 12)
        return f"{year:04}" + {"year": "", "quarter": f"-Q{month // 3 + 1}", "month": f"-{month + 1:02}"}[every]

    steps = days.astype("datetime64[M]").astype(np.int64) // MONTHS_IN[every]
    encoded = pa.array(steps, mask=np.isnat(days)).dictionary_encode()
    return pa.array(map(name, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _alphabetically(name: str) -> tuple[str, str]:
    return name.casefold(), name


def _count_rows(by: Column, ref: Ref[PreparedBlock]) -> dict[str, int]:
    block = ref.get()
    counted = pc.value_counts(pc.take(block.periods, block.kept))
    _check_count(by, len(counted))
    return dict(zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True))


def _check_count(by: Column, n_parts: int) -> None:
    if n_parts > MAX_PARTS:
        raise RecipeError(
            f"Splitting by “{by.name}” gives more than {MAX_PARTS} parts. "
            "Take longer periods or a column with fewer values, or filter the rows."
        )


def _keep_part(store: Store, name: str, ref: Ref[PreparedBlock]) -> Ref[PreparedBlock]:
    block = ref.get()
    is_member = pc.equal(block.periods, name).fill_null(False)
    chosen = np.flatnonzero(as_mask(is_member)[block.kept])
    # Each part stores its ids, so those of other parts are blanked.
    ids = {column: pc.if_else(is_member, values, None) for column, values in columns_of(block.ids).items()}
    return store.put(
        replace(
            block,
            kept=block.kept[chosen],
            X=block.X[chosen],
            sample_weight=None if block.sample_weight is None else block.sample_weight[chosen],
            ids=pa.table(ids),
            profile=block.profile.take(chosen),
            periods=None,
        )
    )
