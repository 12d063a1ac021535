"""A recipe bound to a table's columns: names resolved, types checked, steps put in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from clustering.errors import RecipeError
from clustering.recipes.columns import KIND_WORDS, Scope
from clustering.recipes.expressions import Expression, derived_expression, filter_expression, names_read
from clustering.recipes.schema import Aggregate, ColumnRule, Group, Recipe, Split
from clustering.sources.table import DATED, NUMERIC, Column, Kind


@dataclass(frozen=True)
class Stage:
    """The row-wise steps on source rows, or on groups."""

    derived: tuple[Expression, ...]
    filters: tuple[Expression, ...]


@dataclass(frozen=True)
class Grouping:
    keys: tuple[str, ...]
    aggregates: tuple[Aggregate, ...]
    stage: Stage


@dataclass(frozen=True)
class ProfileColumn:
    name: str
    role: Literal["feature", "describe"]
    kind: Literal["number", "category"]
    cycle: float | None = None


@dataclass(frozen=True)
class Plan:
    """All names are spelt as the table spells them."""

    recipe: Recipe
    inputs: tuple[Column, ...]
    """The source columns that must be read."""
    needed: frozenset[str]
    """The columns, old and new, that the result depends on."""
    rules: dict[str, ColumnRule]
    stage: Stage
    duplicate_keys: tuple[str, ...]
    grouping: Grouping | None
    ids: tuple[str, ...]
    weight: str | None
    profile: tuple[ProfileColumn, ...]
    split_by: Column | None

    @cached_property
    def features(self) -> list[ProfileColumn]:
        return [column for column in self.profile if column.role == "feature"]

    @cached_property
    def carried(self) -> list[str]:
        """The columns that are still of use once the rows have been chosen."""
        ruled = (name for name, rule in self.rules.items() if rule.role != "ignore" or rule.needs_fitting)
        return list(dict.fromkeys([*self.ids, *ruled]))

    @cached_property
    def untouched(self) -> set[str]:
        """The texts that may stay coded and the numbers that may stay narrow: no formula or cleaning reads them."""
        names = {column.name for column in self.inputs if column.kind == "text"}
        if not (self.grouping or self.duplicate_keys or self.split_by):
            names |= {column.name for column in self.profile if column.kind == "number"}
        read = {name for expression in self.stage.derived + self.stage.filters for name in expression.reads}
        return {name for name in names - read if name not in self.rules or not _is_cleaned(self.rules[name])}


def make_plan(recipe: Recipe, columns: Sequence[Column]) -> Plan:
    """Raises `RecipeError` if the recipe does not fit these columns."""
    scope, stage, grouping, final_names = _lay_out(recipe, columns)
    named = [pair for rule in recipe.columns for pair in _columns_under(rule, scope, final_names)]
    profile = [_profile_column(column, rule) for column, rule in named if rule.role in ("feature", "describe")]
    if not any(column.role == "feature" for column in profile):
        raise RecipeError("There is nothing to cluster on: make at least one column a feature.")

    ids = [*(grouping.keys if grouping else ()), *(column.name for column, rule in named if rule.role == "id")]
    duplicate_keys = _duplicate_keys(recipe, columns, stage)
    split_by = _split_column(recipe.split, scope, final_names) if recipe.split else None
    wanted = {column.name for column, rule in named if _is_read(rule)}
    needed = _with_sources({*wanted, *ids, *duplicate_keys, *([split_by.name] if split_by else [])}, stage, grouping)
    read = needed.union(*(expression.reads for expression in stage.derived))
    return Plan(
        recipe=recipe,
        inputs=tuple(column for column in columns if column.name in read),
        needed=needed,
        rules={column.name: rule for column, rule in named},
        stage=stage,
        duplicate_keys=duplicate_keys,
        grouping=grouping,
        ids=tuple(dict.fromkeys(ids)),
        weight=next((column.name for column, rule in named if rule.role == "weight"), None),
        profile=tuple(sorted(profile, key=lambda column: column.role != "feature")),
        split_by=split_by,
    )


def new_columns(recipe: Recipe, columns: Sequence[Column]) -> dict[Column, bool]:
    """The columns that the recipe adds, and for each whether it still exists after any grouping."""
    scope, _, _, final_names = _lay_out(recipe, columns)
    aggregates = recipe.group.aggregates if recipe.group else ()
    names = [rule.name for rule in recipe.derived] + [aggregate.name for aggregate in aggregates]
    return {scope.find(name): name in final_names for name in names}


def _lay_out(recipe: Recipe, columns: Sequence[Column]) -> tuple[Scope, Stage, Grouping | None, set[str]]:
    """Every column, the steps before and after grouping, and the names that are left at the end.

    A formula or filter runs after grouping if it reads an aggregate, directly or through another formula.
    """
    late = {aggregate.name.casefold() for aggregate in recipe.group.aggregates} if recipe.group else set()
    for rule in recipe.derived:
        if late and late & {name.casefold() for name in names_read(rule)} and rule.name.casefold() not in late:
            late.add(rule.name.casefold())
    late_filters = [rule for rule in recipe.filters if late & {name.casefold() for name in names_read(rule)}]

    def stage_in(scope: Scope, is_late: bool) -> Stage:
        derived = []
        for rule in recipe.derived:
            if (rule.name.casefold() in late) == is_late:
                derived.append(derived_expression(rule, scope))
                scope.add(Column(rule.name, derived[-1].kind))
        filters = [filter_expression(rule, scope) for rule in recipe.filters if (rule in late_filters) == is_late]
        return Stage(tuple(derived), tuple(filters))

    scope = Scope(columns)
    stage = stage_in(scope, is_late=False)
    if not recipe.group:
        return scope, stage, None, {column.name for column in columns} | {rule.name for rule in stage.derived}

    keys, aggregates, summaries = _resolve_group(recipe.group, scope)
    grouped_scope = Scope(keys)
    for column in summaries:
        scope.add(column)
        grouped_scope.add(column)
    grouping = Grouping(tuple(key.name for key in keys), aggregates, stage_in(grouped_scope, is_late=True))
    for expression in grouping.stage.derived:
        scope.add(Column(expression.name, expression.kind))
    final_names = {column.name for column in keys + summaries} | {rule.name for rule in grouping.stage.derived}
    return scope, stage, grouping, final_names


def _with_sources(names: set[str], stage: Stage, grouping: Grouping | None) -> frozenset[str]:
    """These columns, those that filters and summaries read, and those that any of them is derived from."""
    stages = [stage, grouping.stage] if grouping else [stage]
    names = names.union(*(condition.reads for each in stages for condition in each.filters))
    names |= {aggregate.of for aggregate in grouping.aggregates if aggregate.of} if grouping else set()
    for expression in reversed([expression for each in stages for expression in each.derived]):
        if expression.name in names:
            names.update(expression.reads)
    return frozenset(names)


def _resolve_group(group: Group, scope: Scope) -> tuple[list[Column], tuple[Aggregate, ...], list[Column]]:
    aggregates, summaries = [], []
    for aggregate in group.aggregates:
        source = scope.find(aggregate.of) if aggregate.of else None
        aggregates.append(aggregate.model_copy(update={"of": source and source.name}))
        summaries.append(Column(aggregate.name, _summary_kind(aggregate, source)))
    return list(dict.fromkeys(map(scope.find, group.by))), tuple(aggregates), summaries


def _summary_kind(aggregate: Aggregate, source: Column | None) -> Kind:
    if source is None or aggregate.take in ("count", "distinct"):
        return "integer"
    if aggregate.take in ("min", "max"):
        return source.kind
    if source.kind not in (DATED if aggregate.take == "recency" else (*NUMERIC, "boolean")):
        raise RecipeError(f"“{source.name}” holds {KIND_WORDS[source.kind]}, so it has no {aggregate.take}.")
    return "number"


def _duplicate_keys(recipe: Recipe, columns: Sequence[Column], stage: Stage) -> tuple[str, ...]:
    if isinstance(recipe.drop_duplicates, bool):
        return tuple(column.name for column in columns) if recipe.drop_duplicates else ()
    scope = Scope([*columns, *(Column(expression.name, expression.kind) for expression in stage.derived)])
    return tuple(dict.fromkeys(scope.find(name).name for name in recipe.drop_duplicates))


def _split_column(split: Split, scope: Scope, final_names: set[str]) -> Column:
    column = scope.find(split.by)
    if column.name not in final_names:
        raise RecipeError(
            f"After grouping, “{column.name}” no longer exists, so the run cannot be split by it. "
            "Group by it too, or split by a summary of it, such as its minimum."
        )
    if split.is_by_date and column.kind not in DATED:
        raise RecipeError(f"“{column.name}” holds {KIND_WORDS[column.kind]}, and periods need dates.")
    return column


def _is_cleaned(rule: ColumnRule) -> bool:
    return bool(rule.missing_codes) or rule.has_range or rule.given_fill is not None


def _is_read(rule: ColumnRule) -> bool:
    return rule.role != "ignore" or (rule.has_range and rule.outside == "drop") or rule.needs_fitting


def _columns_under(rule: ColumnRule, scope: Scope, final_names: set[str]) -> list[tuple[Column, ColumnRule]]:
    """A column that is merely ignored need not exist."""
    columns = [scope.find(name) for name in rule.names if name in scope or _is_read(rule)]
    checked: set[Kind] = set()
    for column in columns:
        if column.kind not in checked:
            _check_rule_fits(rule, column)
            checked.add(column.kind)
        if column.name not in final_names and (rule.role != "ignore" or rule.needs_fitting):
            raise RecipeError(
                f"After grouping, “{column.name}” no longer exists. Add a summary of it, such as its sum, and set "
                "the column itself to “ignore”, with no outlier rule and no mean or median fill."
            )
    return [(column, rule) for column in columns]


def _profile_column(column: Column, rule: ColumnRule) -> ProfileColumn:
    kind: Literal["number", "category"] = "number" if column.kind in NUMERIC and not rule.category else "category"
    return ProfileColumn(column.name, "feature" if rule.role == "feature" else "describe", kind, rule.cycle)


def _check_rule_fits(rule: ColumnRule, column: Column) -> None:
    holds = f"“{column.name}” holds {KIND_WORDS[column.kind]}"
    if rule.role == "feature" and column.kind in ("date", "time", "datetime") and not rule.category:
        raise RecipeError(f"{holds}, which cannot be a feature. Derive a part of it, such as the weekday or hour.")
    if column.kind in NUMERIC:
        words = [code for code in rule.missing_codes if isinstance(code, str)]
        words += [rule.given_fill] if isinstance(rule.given_fill, str) else []
        if words:
            raise RecipeError(f"{holds}, so its missing codes and its fill value must be numbers, not “{words[0]}”.")
    elif rule.has_range:
        raise RecipeError(f"{holds}, so it has no valid range. Use a row filter.")
    elif column.kind != "text" and rule.missing_codes:
        raise RecipeError(f"{holds}: missing codes are for numbers and text. Use a row filter.")
    elif column.kind != "text" and rule.fill is not None and rule.role not in ("feature", "describe"):
        raise RecipeError(f"{holds}, so it can be filled only as a feature or a described column.")
    if column.kind in NUMERIC and not rule.category:
        return
    for_numbers = {
        "be filled with a mean or median": rule.has_fitted_fill,
        "have outliers": rule.outliers != "keep",
        "be multiplied, divided or logged": rule.log or rule.multiply != 1 or rule.divide != 1,
        "be cyclic": rule.cycle is not None,
        "be the row weight": rule.role == "weight",
    }
    for action, is_asked in for_numbers.items():
        if is_asked:
            subject = f"“{column.name}” is a category" if rule.category else holds
            raise RecipeError(f"{subject}, so it cannot {action}.")
