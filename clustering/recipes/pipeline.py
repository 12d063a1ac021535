"""A recipe's passes over a table. Scoring takes the same steps with the statistics given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Protocol

import numpy as np
import pyarrow as pa

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.errors import RecipeError
from clustering.progress import Progress, silent
from clustering.recipes.cleaning import FAILS_FILTER, read_block, select_rows
from clustering.recipes.columns import Scope, in_words
from clustering.recipes.duplicates import without_duplicates
from clustering.recipes.encoding import Points, kept_values, kept_weights, owners, to_points
from clustering.recipes.exchanges import count_parts
from clustering.recipes.fitted import CategoryEncoding, FittedRecipe
from clustering.recipes.fitting import fit_encodings
from clustering.recipes.grouping import grouped
from clustering.recipes.passes import EXACT_TEXT, Passes
from clustering.recipes.pca import fit_projection
from clustering.recipes.plan import Plan, make_plan
from clustering.recipes.prepared import CAPPED, FILLED, Prepared, PreparedBlock, Removal
from clustering.recipes.repairs import fit_repairs, repair
from clustering.recipes.rows import Rows, RowSource, Tally
from clustering.recipes.schema import Recipe
from clustering.recipes.splitting import drop_rows_in_no_part, name_parts
from clustering.sources.packing import decoded
from clustering.sources.spellings import spelling_note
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
    passes = Passes(source, engine, len(plan.carried))
    passes.add_step(partial(drop_rows_in_no_part, plan))
    passes.add_step(partial(_keep_columns, plan.carried))
    progress(STAGE, 1, STEPS)
    repairs = fit_repairs(plan, passes)
    if only:
        passes.add_step(partial(_drop_unchosen, only))
    passes.add_step(partial(repair, plan, repairs))
    progress(STAGE, 2, STEPS)
    encodings = fit_encodings(plan, passes)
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
        projection=fit_projection(plan, encodings, passes),
    )
    progress(STAGE, 4, STEPS)
    written, tally = passes.finish(partial(_write_block, plan, fitted, engine.store), _merge)
    progress(STAGE, STEPS, STEPS)
    constant = _constant_features(fitted, written)
    return Prepared(
        blocks=tuple(written.blocks),
        block_sizes=tuple(written.sizes),
        fitted=fitted,
        n_source_rows=table.n_rows,
        n_rows=source.n_rows,
        removed=tuple(Removal(rule, rows) for rule, rows in tally.removed.items() if rows),
        constant=constant,
        notes=(
            *tally_notes(tally),
            *recency_notes(source),
            *_feature_notes(fitted, constant),
            *_filter_notes(recipe, tally),
        ),
    )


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
    return source.then(partial(select_rows, plan, seed)).then(partial(name_parts, plan))


def prepare_block(plan: Plan, fitted: FittedRecipe, rows: Rows) -> PreparedBlock:
    """The rules that need statistics. What they remove and change is recorded in `rows`."""
    return _encode_block(plan, fitted, repair(plan, fitted.repairs, rows))[0]


def tally_notes(tally: Tally) -> list[str]:
    notes = [_counted(FILLED, tally.filled), _counted(CAPPED, tally.capped)]
    return list(filter(None, notes))


def recency_notes(source: RowSource) -> list[str]:
    advice = "so it is negative for some groups. Choose a later day, or leave the later rows out."
    return [f"The data goes on past the day that “{name}” is counted up to, {advice}" for name in source.overtaken]


def _keep_columns(names: Sequence[str], rows: Rows) -> Rows:
    rows.columns = {name: rows.columns[name] for name in names}
    return rows


def _drop_unchosen(only: RowChoice, rows: Rows) -> Rows:
    rows.drop(only.rule, ~only.mask(rows.first_row, len(rows.keep)))
    return rows


def _encode_block(plan: Plan, fitted: FittedRecipe, rows: Rows) -> tuple[PreparedBlock, Points]:
    profile = kept_values(plan.profile, rows)
    points = to_points(plan, fitted.encodings, fitted.projection, profile, rows.tally)
    block = PreparedBlock(
        first_row=rows.first_row,
        n_rows=len(rows.keep),
        kept=rows.positions,
        X=points.X,
        sample_weight=kept_weights(plan, rows),
        ids=pa.table({name: decoded(rows.columns[name]) for name in plan.ids}),
        profile=profile,
        periods=rows.periods,
    )
    return block, points


def _write_block(plan: Plan, fitted: FittedRecipe, store: Store, rows: Rows) -> _Written:
    block, points = _encode_block(plan, fitted, rows)
    return _Written([store.put(block)], [len(block.X)], points.low, points.high)


def _merge(left: _Written, right: _Written) -> _Written:
    low, high = np.minimum(left.low, right.low), np.maximum(left.high, right.high)
    return _Written(left.blocks + right.blocks, left.sizes + right.sizes, low, high)


def _constant_features(fitted: FittedRecipe, written: _Written) -> tuple[str, ...]:
    varying = set(compress(owners(fitted.encodings), written.low < written.high))
    return tuple(name for name in fitted.feature_names if name not in varying)


def _feature_notes(fitted: FittedRecipe, constant: tuple[str, ...]) -> list[str]:
    notes = []
    if constant:
        verbs = ("is", "contributes") if len(constant) == 1 else ("are", "contribute")
        notes.append(f"{in_words(constant)} {verbs[0]} the same in every row after the rules, and {verbs[1]} nothing.")
    categories = [encoding for encoding in fitted.encodings if isinstance(encoding, CategoryEncoding)]
    notes += filter(None, (spelling_note(each.name, each.levels + each.rare) for each in categories))
    if projection := fitted.projection:
        kept = f"{len(projection.components):,} of {len(projection.mean):,} dimensions"
        notes.append(f"PCA keeps {kept}, with {projection.variance_kept:.1%} of the variance.")
    return notes


def _filter_notes(recipe: Recipe, tally: Tally) -> list[str]:
    idle = [rule for rule in recipe.filters if "'" in rule and not tally.removed[FAILS_FILTER.format(rule)]]
    return [f"No row fails the filter {rule:.80}. {EXACT_TEXT}" for rule in idle]


def _counted(what: str, by_column: Counter[str]) -> str:
    counts = [f"{name} ({count:,})" for name, count in by_column.most_common() if count]
    return f"{what}: {in_words(counts)}." if counts else ""
