"""A fitted recipe as it applies to new rows.

A rule about a row's own values holds as it did in training. A rule that only thinned out or described the training
rows does not, and the columns that it read are not asked for.
"""

import datetime
from collections.abc import Collection, Iterator, Sequence

from clustering.errors import RecipeError
from clustering.recipes.columns import Scope, in_words
from clustering.recipes.fitted import CategoryEncoding, FittedRecipe
from clustering.recipes.fitting import MAX_DIMENSIONS, MAX_LEVELS
from clustering.recipes.plan import Plan, make_plan, new_columns
from clustering.recipes.schema import ColumnRule, Group
from clustering.sources.table import NUMERIC, Column


def scoring_plan(fitted: FittedRecipe, absent: Collection[str] = (), as_of: datetime.date | None = None) -> Plan:
    """`absent` are input columns that the data lacks: an id among them is done without. `as_of` dates each recency."""
    recipe, scope = fitted.recipe, Scope(all_columns(fitted))
    if as_of and not fitted.as_of:
        raise RecipeError("The rules have no recency, so there is nothing to count up to a date.")
    changes = {
        "sample": 1,
        # A repeated row has a cluster like any other, but would count twice in its group's summaries.
        "drop_duplicates": recipe.drop_duplicates if recipe.group else False,
        "group": _dated(recipe.group, as_of) if recipe.group and as_of else recipe.group,
        "columns": tuple(kept for rule in recipe.columns for kept in _for_scoring(rule, scope, absent)),
        "split": recipe.split if recipe.split and recipe.split.fit == "each" else None,
    }
    plan = make_plan(recipe.model_copy(update=changes), fitted.inputs)
    derived = tuple(rule for rule in recipe.derived if rule.name in plan.needed)
    if derived == recipe.derived:
        return plan
    return make_plan(plan.recipe.model_copy(update={"derived": derived}), fitted.inputs)


def plan_for_table(fitted: FittedRecipe, columns: Sequence[Column], as_of: datetime.date | None = None) -> Plan:
    """The columns may come in any order and letter case. Raises `RecipeError` naming those that are lacking."""
    absent, scope = absent_inputs(fitted, columns), Scope(columns)
    ids = [column for column in fitted.inputs if column.name in fitted.id_columns and column.name in scope]
    if any(column.kind != scope.find(column.name).kind for column in ids):
        kinds = {column.name: scope.find(column.name).kind for column in loose_ids(fitted) if column in ids}
        inputs = tuple(Column(column.name, kinds.get(column.name, column.kind)) for column in fitted.inputs)
        fitted = fitted.model_copy(update={"inputs": inputs})
    plan = scoring_plan(fitted, absent, as_of)
    if lacking := [f"“{column.name}”" for column in plan.inputs if column.name in absent]:
        raise RecipeError(f"The data lacks {in_words(lacking)}, which the model needs.")
    return plan


def needed_inputs(fitted: FittedRecipe) -> tuple[Column, ...]:
    """The columns that the labels depend on."""
    copied_ids = [column.name for column in fitted.inputs if column.name in fitted.id_columns]
    return scoring_plan(fitted, absent=copied_ids).inputs


def loose_ids(fitted: FittedRecipe) -> list[Column]:
    """Ids that are only copied and were no text. They keep the new data's type, so that 007 or A7 may follow 7."""
    ids = [column for column in fitted.inputs if column.name in fitted.id_columns and column.kind != "text"]
    needed = needed_inputs(fitted) if ids else ()
    return [column for column in ids if column not in needed]


def absent_inputs(fitted: FittedRecipe, columns: Sequence[Column]) -> list[str]:
    scope = Scope(columns)
    return [column.name for column in fitted.inputs if column.name not in scope]


def all_columns(fitted: FittedRecipe) -> list[Column]:
    """The inputs, and those that the rules add."""
    return [*fitted.inputs, *new_columns(fitted.recipe, fitted.inputs)]


def check_fitted(fitted: FittedRecipe) -> None:
    """Raises `RecipeError` unless the statistics are of the shape that the rules would have learned."""
    names = [column.name for column in fitted.inputs]
    if len({name.casefold() for name in names}) < len(names) or any(not name or "\0" in name for name in names):
        raise RecipeError("Its input columns need distinct names.")
    plan = make_plan(fitted.recipe, fitted.inputs)
    features = [(column.name, "cycle" if column.cycle else column.kind) for column in plan.features]
    aggregates = plan.grouping.aggregates if plan.grouping else ()
    if (
        features != [(encoding.name, encoding.kind) for encoding in fitted.encodings]
        or set(fitted.repairs) != {name for name, rule in plan.rules.items() if rule.needs_fitting}
        or set(fitted.as_of) != {aggregate.name for aggregate in aggregates if aggregate.take == "recency"}
        or any(plan.rules[name].has_fitted_fill and fitted.repairs[name].fill is None for name, _ in features)
    ):
        raise RecipeError("Its statistics do not belong to its rules.")
    for encoding in fitted.encodings:
        if isinstance(encoding, CategoryEncoding) and not 0 < len(encoding.levels + encoding.rare) <= MAX_LEVELS:
            raise RecipeError(f"“{encoding.name}” needs from 1 to {MAX_LEVELS:,} levels.")
    width = sum(len(encoding.dimensions) for encoding in fitted.encodings)
    if width > MAX_DIMENSIONS:
        raise RecipeError(f"Its features make {width:,} columns, and {MAX_DIMENSIONS:,} are allowed.")
    if (projection := fitted.projection) and (
        not 0 < len(projection.components) <= width
        or any(len(axis) != width for axis in (projection.mean, *projection.components))
    ):
        raise RecipeError("Its principal components do not fit its features.")


def _dated(group: Group, as_of: datetime.date) -> Group:
    aggregates = tuple(aggregate.model_copy(update={"as_of": as_of}) for aggregate in group.aggregates)
    return group.model_copy(update={"aggregates": aggregates})


def _for_scoring(rule: ColumnRule, scope: Scope, absent: Collection[str]) -> Iterator[ColumnRule]:
    """A column that is neither a feature nor an id keeps the rules that remove rows or that formulas see."""
    if rule.role == "feature":
        yield rule
        return
    for column in (scope.find(name) for name in rule.names if name in scope):
        changes: dict[str, object] = {"names": (column.name,)}
        if rule.role != "id" or column.name in absent:
            changes |= {"role": "ignore", "outliers": "drop" if rule.outliers == "drop" else "keep"}
            if rule.has_fitted_fill or column.kind not in (*NUMERIC, "text"):
                changes["fill"] = None
        yield rule.model_copy(update=changes)
