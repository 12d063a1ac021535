"""A recipe's passes over a table. Scoring takes the same steps with the statistics given."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.errors import RecipeError
from clustering.progress import Progress, silent
from clustering.recipes.columns import Scope, in_words
from clustering.recipes.encoding import Points, owners, repair, select_rows, to_points
from clustering.recipes.exchanges import count_parts, grouped, without_duplicates
from clustering.recipes.fitted import FittedRecipe
from clustering.recipes.fitting import fit_encodings, fit_projection, fit_repairs, require_rows
from clustering.recipes.plan import Plan, make_plan
from clustering.recipes.prepared import Prepared, PreparedBlock, Removal
from clustering.recipes.rows import Rows, RowSource, Tally, read_block
from clustering.recipes.schema import Recipe
from clustering.recipes.splitting import drop_rows_in_no_part, part_names
from clustering.sources.table import Table

STAGE = "Applying the rules"
STEPS = 5


class RowChoice(Protocol):
    """A picklable choice among the rows, or among the groups after a group-by rule."""

    @property
    def rule(self) -> str:
        """Why the other rows are left out."""

    def mask(self, first_row: int, n_rows: int) -> np.ndarray: ...


@dataclass(frozen=True)
class _Written:
    """Consecutive prepared blocks and their totals."""

    blocks: list[Ref[PreparedBlock]]
    sizes: list[int]
    tally: Tally
    low: np.ndarray
    high: np.ndarray


def prepare(
    table: Table,
    recipe: Recipe,
    engine: Engine,
    seed: int = 0,
    progress: Progress = silent,
    only: RowChoice | None = None,
) -> Prepared:
    """Fit a recipe to a table and apply it. Raises `RecipeError` if it does not fit, or leaves no row.

    With `only`, fills and outlier limits still come from all rows; scaling, levels and PCA from the chosen ones.
    """
    plan = make_plan(recipe, table.columns)
    progress(STAGE, 0, STEPS)
    source = select_source(plan, table, engine, seed, as_of={})
    require_rows(source.n_rows, source.tally)
    source = replace(source, read=partial(_read_in_parts, plan, source.read))
    progress(STAGE, 1, STEPS)
    repairs = fit_repairs(plan, source, engine)
    if only:
        source = replace(source, read=partial(_read_chosen, only, source.read))
    progress(STAGE, 2, STEPS)
    encodings = fit_encodings(plan, repairs, source, engine)
    progress(STAGE, 3, STEPS)
    fitted = FittedRecipe(
        recipe=recipe,
        seed=seed,
        inputs=plan.inputs,
        id_columns=plan.ids,
        profile_columns=plan.profile,
        as_of=source.as_of,
        repairs=repairs,
        encodings=encodings,
        projection=fit_projection(plan, repairs, encodings, source, engine),
    )
    progress(STAGE, 4, STEPS)
    written = _write(plan, fitted, source, engine)
    require_rows(sum(written.sizes), written.tally)
    progress(STAGE, STEPS, STEPS)
    return _prepared(table, source, fitted, written, _constant_features(fitted, written))


def select_source(plan: Plan, table: Table, engine: Engine, seed: int, as_of: Mapping[str, float]) -> RowSource:
    """The rows, or groups, after every rule that needs no statistics."""
    if not table.n_rows:
        raise RecipeError("The table has no rows.")
    scope = Scope(table.columns)
    spellings = [scope.find(column.name).name for column in plan.inputs]
    source = RowSource(partial(read_block, plan, spellings), table.blocks, table.n_rows)
    parts = count_parts(table.n_rows, len(plan.inputs))
    if plan.duplicate_keys:
        source = without_duplicates(source, plan.duplicate_keys, engine, parts)
    if plan.grouping:
        source = grouped(source, plan.grouping, plan.rules, engine, parts, as_of)
    return replace(source, read=partial(_read_selected, plan, seed, source.read))


def _read_selected(plan: Plan, seed: int, read: Callable[[Any], Rows], block: Any) -> Rows:
    return select_rows(plan, seed, read(block))


def _read_in_parts(plan: Plan, read: Callable[[Any], Rows], block: Any) -> Rows:
    return drop_rows_in_no_part(plan, read(block))


def _read_chosen(only: RowChoice, read: Callable[[Any], Rows], block: Any) -> Rows:
    rows = read(block)
    rows.drop(only.rule, ~only.mask(rows.first_row, len(rows.keep)))
    return rows


def _write(plan: Plan, fitted: FittedRecipe, source: RowSource, engine: Engine) -> _Written:
    task = partial(_write_block, plan, fitted, source.read, engine.store)
    written = engine.reduce(task, source.blocks, _merge)
    return replace(written, tally=source.tally.add(written.tally))


def prepare_block(plan: Plan, fitted: FittedRecipe, rows: Rows) -> PreparedBlock:
    """The rules that need statistics. What they remove and change is recorded in `rows`."""
    return _prepare_block(plan, fitted, rows)[0]


def _prepare_block(plan: Plan, fitted: FittedRecipe, rows: Rows) -> tuple[PreparedBlock, Points]:
    periods = part_names(plan, rows)
    values = repair(plan, fitted.repairs, rows)
    points = to_points(plan, fitted.encodings, fitted.projection, values.profile, rows.tally)
    prepared = PreparedBlock(
        first_row=rows.first_row,
        n_rows=len(rows.keep),
        kept=np.flatnonzero(rows.keep).astype(np.int32),
        X=points.X,
        sample_weight=values.weights,
        ids=pa.table({name: rows.columns[name] for name in plan.ids}),
        profile=values.profile,
        periods=periods,
    )
    return prepared, points


def _write_block(plan: Plan, fitted: FittedRecipe, read: Callable[[Any], Rows], store: Store, block: Any) -> _Written:
    rows = read(block)
    prepared, points = _prepare_block(plan, fitted, rows)
    return _Written([store.put(prepared)], [len(prepared.X)], rows.tally, points.low, points.high)


def _merge(left: _Written, right: _Written) -> _Written:
    return _Written(
        left.blocks + right.blocks,
        left.sizes + right.sizes,
        left.tally.add(right.tally),
        np.minimum(left.low, right.low),
        np.maximum(left.high, right.high),
    )


def _constant_features(fitted: FittedRecipe, written: _Written) -> tuple[str, ...]:
    varying = set(compress(owners(fitted.encodings), written.low < written.high))
    return tuple(name for name in fitted.feature_names if name not in varying)


def _prepared(
    table: Table, source: RowSource, fitted: FittedRecipe, written: _Written, constant: tuple[str, ...]
) -> Prepared:
    tally = written.tally
    notes = tally_notes(tally)
    if constant:
        verbs = ("is", "contributes") if len(constant) == 1 else ("are", "contribute")
        notes.append(f"{in_words(constant)} {verbs[0]} the same in every row after the rules, and {verbs[1]} nothing.")
    if projection := fitted.projection:
        kept = f"{len(projection.components):,} of {len(projection.mean):,} dimensions"
        notes.append(f"PCA keeps {kept}, with {projection.variance_kept:.1%} of the variance.")
    return Prepared(
        blocks=tuple(written.blocks),
        block_sizes=tuple(written.sizes),
        fitted=fitted,
        n_source_rows=table.n_rows,
        n_rows=source.n_rows,
        removed=tuple(Removal(rule, rows) for rule, rows in tally.removed.items() if rows),
        constant=constant,
        notes=tuple(notes),
    )


def tally_notes(tally: Tally) -> list[str]:
    notes = [_counted("Missing values filled", tally.filled), _counted("Values capped", tally.capped)]
    return list(filter(None, notes))


def _counted(what: str, by_column: Counter[str]) -> str:
    counts = [f"{name} ({count:,})" for name, count in by_column.most_common() if count]
    return f"{what}: {in_words(counts)}." if counts else ""
