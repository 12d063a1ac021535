"""What a recipe would do, found quickly by running its real stages on a sample."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.local import LocalEngine
from clustering.engines.store import Held
from clustering.errors import RecipeError
from clustering.recipes.duplicates import DUPLICATE_RULE
from clustering.recipes.exchanges import key_hashes
from clustering.recipes.pipeline import prepare, select_source
from clustering.recipes.plan import Plan, make_plan
from clustering.recipes.prepared import Prepared, Removal
from clustering.recipes.rows import columns_of
from clustering.recipes.schema import Recipe
from clustering.recipes.splitting import find_parts
from clustering.sources.dataset import Dataset
from clustering.sources.frames import ArrowBlock
from clustering.sources.packing import unpacked
from clustering.sources.table import Block, Table

ROWS_SHOWN = 8
MOST_CELLS_HELD = 600_000
MOST_CELLS_SCANNED = 30_000_000
FEWEST_KEYS = 200
"""With fewer different keys in the row sample, a sample of keys would hold too few of them."""


@dataclass(frozen=True)
class Preview:
    """Counts are for the whole table: exact, or estimated if `sample_rows` is set."""

    n_source_rows: int
    is_grouped: bool
    n_kept: int
    n_dimensions: int
    removed: tuple[Removal, ...]
    shares: dict[str, float]
    """Each feature's share of the mean squared distance between rows, largest first."""
    parts: dict[str, int]
    """Under a split rule, the rows of each part."""
    rows: pa.Table
    """The first resulting rows: ids, then features and described columns in the user's units."""
    notes: tuple[str, ...]
    sample_rows: int | None
    caveat: str


@dataclass(frozen=True)
class _Sample:
    rows: pa.Table
    share: float
    caveat: str = ""


def preview(dataset: Dataset, recipe: Recipe) -> Preview:
    plan = make_plan(recipe, dataset.table.columns)
    sample = _sample_for(plan, dataset)
    table = Table(plan.inputs, (ArrowBlock(0, len(sample.rows), Held(sample.rows)),))
    engine = LocalEngine(1)
    try:
        prepared = prepare(table, recipe, engine)
        parts = find_parts(prepared, engine)
    except RecipeError as error:
        tried_on = f" (Tried on a sample of {len(sample.rows):,} rows.)" if sample.share < 1 else ""
        raise RecipeError(f"{error}{tried_on}") from None

    n_source_rows = dataset.table.n_rows
    # A sample of rows meets nearly all of a few large groups, so their number is not scaled up.
    group_share = 1 if plan.grouping and sample.caveat else sample.share
    row_rules = select_source(plan, table, engine, 0, {}).tally.removed if group_share != sample.share else ()
    removed = {
        removal.rule: round(removal.rows / (sample.share if removal.rule in row_rules else group_share))
        for removal in prepared.removed
    }
    n_kept = min(n_source_rows, round(prepared.n_kept / group_share))
    if not plan.grouping:
        n_kept, removed = _adding_up(n_source_rows, n_kept, removed)
    return Preview(
        n_source_rows=n_source_rows,
        is_grouped=plan.grouping is not None,
        n_kept=n_kept,
        n_dimensions=len(prepared.fitted.dimension_names),
        removed=tuple(Removal(rule, rows) for rule, rows in removed.items()),
        shares=_distance_shares(prepared),
        parts={part.name: round(part.n_kept / group_share) for part in parts},
        rows=_first_rows(prepared),
        notes=prepared.notes,
        sample_rows=len(sample.rows) if sample.share < 1 else None,
        caveat=sample.caveat,
    )


def _adding_up(n_rows: int, n_kept: int, removed: dict[str, int]) -> tuple[int, dict[str, int]]:
    """Estimates of the kept and the removed rows whose sum is the table's size."""
    unexplained = n_rows - n_kept - sum(removed.values())
    if DUPLICATE_RULE in removed:
        # One much repeated row sways its own count, but not the count of the rows that remain.
        return n_kept, removed | {DUPLICATE_RULE: max(1, removed[DUPLICATE_RULE] + unexplained)}
    return max(1, n_kept + unexplained), removed


def _distance_shares(prepared: Prepared) -> dict[str, float]:
    blocks = [ref.get() for ref in prepared.blocks]
    X = np.concatenate([block.X for block in blocks])
    weights = np.concatenate([np.ones(len(b.X)) if b.sample_weight is None else b.sample_weight for b in blocks])
    gaps = X - weights @ X / weights.sum()
    spreads = np.sqrt(weights @ np.square(gaps, out=gaps))
    # Principal components do not correlate, so each adds its own variance to the features.
    steps = np.diag(spreads) if prepared.fitted.projection else spreads[None]
    variances = prepared.fitted.squares_by_feature(steps).sum(axis=0)
    rounded = np.round(variances / (variances.sum() or 1), 9)  # So that equal shares sort and print alike.
    shares = dict(zip(prepared.fitted.feature_names, rounded.tolist(), strict=True))
    return dict(sorted((shares | dict.fromkeys(prepared.constant, 0.0)).items(), key=lambda item: -item[1]))


def _first_rows(prepared: Prepared) -> pa.Table:
    block = next(ref.get() for ref, size in zip(prepared.blocks, prepared.block_sizes, strict=True) if size)
    ids = {name: block.ids[name].take(block.kept[:ROWS_SHOWN]) for name in block.ids.column_names}
    return pa.table(ids | columns_of(unpacked(block.profile.slice(0, ROWS_SHOWN))))


def _sample_for(plan: Plan, dataset: Dataset) -> _Sample:
    """Rows that must meet are sampled together, by their key: a sample of rows would break up the groups."""
    rows, table = dataset.sample(), dataset.table
    share = len(rows) / table.n_rows
    keys = plan.grouping.keys if plan.grouping else plan.duplicate_keys
    if share == 1 or not keys:
        return _Sample(rows, share)
    names = tuple(column.name for column in plan.inputs)
    source_keys = tuple(key for key in keys if key in names)
    n_cells = table.n_rows * len(names)
    key_share = min(1, MOST_CELLS_HELD / n_cells)
    if key_share == 1:
        return _Sample(pa.concat_tables(block.read(names) for block in table.blocks), 1)
    has_many_keys = source_keys and len(pc.unique(key_hashes(rows.select(source_keys)))) >= FEWEST_KEYS
    if has_many_keys and n_cells <= MOST_CELLS_SCANNED:
        by_key = _sample_by_key(table, dataset.manifest.content_hash, source_keys, names, key_share)
        if len(by_key):
            return _Sample(by_key, key_share)
    if plan.grouping:
        return _Sample(rows, share, "Groups, counts and sums cover only the sample here. The run uses all rows.")
    return _Sample(rows, share, "The sample shows only some of the duplicates. The run finds them all.")


@lru_cache(maxsize=4)
def _sample_by_key(
    table: Table, content_hash: str, keys: tuple[str, ...], names: tuple[str, ...], share: float
) -> pa.Table:
    """`content_hash` keeps the cache from outliving a new import into the same files."""
    with LocalEngine() as engine:
        pieces = engine.map(partial(_rows_of_some_keys, keys, names, share), table.blocks)
    return pa.concat_tables(pieces).combine_chunks()


def _rows_of_some_keys(keys: tuple[str, ...], names: tuple[str, ...], share: float, block: Block) -> pa.Table:
    rows = block.read(names)
    return rows.filter(key_hashes(rows.select(keys)) < share * 2.0**64)
