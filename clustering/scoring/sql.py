"""A solution as one query that labels the rows of a table in a database."""

import math
from collections.abc import Sequence

from clustering.errors import ModelError
from clustering.model import Model, ModelSolution
from clustering.recipes.columns import Scope
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, FittedRecipe, Projection
from clustering.recipes.frozen import all_columns, scoring_plan
from clustering.recipes.plan import Plan
from clustering.recipes.schema import ColumnRule
from clustering.recipes.sql import quote
from clustering.scoring.dialects import (
    DEFAULT_TABLE,
    DIALECTS,
    UntranslatableError,
    double,
    doubles,
    number,
    text,
    total,
)
from clustering.scoring.sql_rules import KEEP, ROW, Query, add_rules, as_they_are
from clustering.sources.table import NUMERIC, Kind

MOST_COLUMNS = 1600
"""PostgreSQL selects at most 1,664."""
MOST_NUMBERS = 250_000
# As Arrow writes them, since the levels of a category were made so.
AS_TEXT: dict[str, dict[Kind, str]] = {
    "duckdb": {
        "date": "strftime({}, '%Y-%m-%d')",
        "time": "strftime(DATE '1970-01-01' + {}, '%H:%M:%S.%f')",
        "datetime": "strftime({}, '%Y-%m-%d %H:%M:%S.%f')",
    },
    "postgresql": {
        "date": "to_char({}, 'YYYY-MM-DD')",
        "time": "to_char({}, 'HH24:MI:SS.US')",
        "datetime": "to_char({}, 'YYYY-MM-DD HH24:MI:SS.US')",
    },
}


def model_sql(model: Model, k: int | None = None, dialect: str = "duckdb", table: str = DEFAULT_TABLE) -> str:
    """Each row of `table`, or each group's keys, with `cluster`, `cluster_name` and `cluster_distance`.

    Raises `UntranslatableError`, which names the rule, where the query could not give the labels that scoring gives.
    """
    if dialect not in DIALECTS:
        raise ModelError(f"The dialect must be one of {', '.join(DIALECTS)}, not “{dialect}”.")
    if not all(table.split(".")) or "\0" in table:
        raise ModelError(f"Name the table as table or schema.table, not “{table}”.")
    solution, fitted = model.solution(k), model.fitted
    # The whole row is passed on, so its ids need not be asked for.
    plan = scoring_plan(fitted, absent=() if fitted.recipe.group else fitted.id_columns)
    _check_translatable(plan, fitted, solution)

    query = Query(dialect, Scope(all_columns(fitted)), ".".join(map(quote, table.split("."))))
    add_rules(query, plan, fitted)
    axes = _add_point(query, plan, fitted, as_they_are([*(plan.ids if plan.grouping else [ROW]), KEEP]))
    whole_row = f"(points.{quote(ROW)}).*" if dialect == "postgresql" else f"{quote(ROW)}.*"
    shown = ", ".join(f"points.{quote(name)}" for name in plan.ids) if plan.grouping else whole_row
    steps = ",\n".join([*query.steps, _centers(solution, axes)])
    squares = total([f"(points.{axis} - centers.{axis}) * (points.{axis} - centers.{axis})" for axis in axes])
    sql = (
        f"-- k = {solution.k}, for {DIALECTS[dialect]}. A row that a rule leaves out has no cluster.\n"
        f"WITH {steps}\n"
        f"SELECT {shown}, nearest.cluster, nearest.cluster_name, sqrt(nearest.squared) AS cluster_distance\n"
        f"FROM {query.source} AS points\n"
        "LEFT JOIN LATERAL (\n"
        f"  SELECT centers.cluster, centers.cluster_name, {squares} AS squared\n"
        f"  FROM centers WHERE points.{quote(KEEP)} ORDER BY 3, 1 LIMIT 1\n"
        ") AS nearest ON TRUE;\n"
    )
    if "\0" in sql:
        raise UntranslatableError("A category with a null character", "a query cannot hold that character")
    return sql


def _check_translatable(plan: Plan, fitted: FittedRecipe, solution: ModelSolution) -> None:
    if plan.recipe.split:
        raise UntranslatableError("Fitting each part of a split", "the parts have their own centres, so fit once")
    width = sum(len(encoding.dimensions) for encoding in fitted.encodings)
    n_columns = max(width, len(plan.inputs) + len(plan.recipe.derived))
    n_numbers = len(fitted.dimension_names) * (solution.k + (width if fitted.projection else 0))
    if n_columns > MOST_COLUMNS or n_numbers > MOST_NUMBERS:
        raise ModelError(
            f"The query would have {n_columns:,} columns and {n_numbers:,} coordinates; "
            f"the limits are {MOST_COLUMNS:,} and {MOST_NUMBERS:,}. Score the rows here instead."
        )


def _add_point(query: Query, plan: Plan, fitted: FittedRecipe, carried: dict[str, str]) -> list[str]:
    """The steps from the features' values to a row's coordinates, and the names of those."""

    def step(purpose: str, coordinates: Sequence[str], **others: str) -> list[str]:
        named = {f"#{at}": coordinate for at, coordinate in enumerate(coordinates, 1)}
        query.select(purpose, carried | named | {f"#{name}": sql for name, sql in others.items()})
        return list(map(quote, named))

    axes = step("scaled", [sql for each in fitted.encodings for sql in _encode(query, each, plan.rules[each.name])])
    if plan.recipe.unit_length:
        step("length", axes, length=f"sqrt({total([f'{axis} * {axis}' for axis in axes])})")
        axes = step("unit_length", [f'{axis} / COALESCE(NULLIF("#length", 0), 1)' for axis in axes])
    if projection := fitted.projection:
        step("centered", [f"{axis} - {number(mean)}" for axis, mean in zip(axes, projection.mean, strict=True)])
        axes = step("components", _projected(axes, projection))
    return axes


def _projected(axes: Sequence[str], projection: Projection) -> list[str]:
    return [
        total([f"{axis} * {number(weight)}" for axis, weight in zip(axes, component, strict=True)])
        for component in projection.components
    ]


def _encode(query: Query, encoding: Encoding, rule: ColumnRule) -> list[str]:
    if isinstance(encoding, CategoryEncoding):
        return _one_hot(query, encoding, rule)
    value, factor = double(quote(encoding.name)), number(encoding.factor)
    if rule.multiply != 1 or rule.divide != 1:
        value = f"({value} * {number(rule.multiply)} / {number(rule.divide)})"
    if rule.log:
        value = f"(sign({value}) * ln(1 + abs({value})))"
    if isinstance(encoding, CycleEncoding):
        turns = f"{value} / {number(rule.cycle or 1)}"
        return [f"{wave}(({turns} - floor({turns})) * {number(math.tau)}) * {factor}" for wave in ("sin", "cos")]
    is_unscaled = (encoding.center, encoding.factor) == (0, 1)
    return [value if is_unscaled else f"({value} - {number(encoding.center)}) * {factor}"]


def _one_hot(query: Query, encoding: CategoryEncoding, rule: ColumnRule) -> list[str]:
    kind, value = query.scope.find(encoding.name).kind, quote(encoding.name)
    if kind in NUMERIC:
        levels = [_number_level(level) for level in encoding.levels]
    else:
        levels = list(map(text, encoding.levels))
    if kind not in (*NUMERIC, "text"):
        value = AS_TEXT[query.dialect].get(kind, "CAST({} AS text)").format(value)
        value = value if rule.fill is None else f"COALESCE({value}, {text(str(rule.fill))})"
    factor = number(encoding.factor)
    coordinates = [f"CASE WHEN {value} = {level} THEN {factor} ELSE 0 END" for level in levels]
    if encoding.rare:
        coordinates.append(f"CASE WHEN {value} IN ({', '.join(levels)}) THEN 0 ELSE {factor} END" if levels else factor)
    return list(map(double, coordinates))


def _number_level(level: str) -> str:
    """A model file may hold any text here, and none of it reaches the query."""
    try:
        return str(int(level)) if level.removeprefix("-").isdecimal() else number(float(level))
    except ValueError:
        raise ModelError(f"The model is damaged: the level “{level:.60}” should be a number.") from None


def _centers(solution: ModelSolution, axes: Sequence[str]) -> str:
    rows = [
        f"  ({cluster}, {text(name)}, {doubles(center)})"
        for cluster, (name, center) in enumerate(zip(solution.names, solution.centers, strict=True), 1)
    ]
    return f"centers (cluster, cluster_name, {', '.join(axes)}) AS (VALUES\n" + ",\n".join(rows) + "\n)"
