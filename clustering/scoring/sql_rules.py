"""A plan's rules up to the features' values, as the steps of a query. They mirror `clustering.recipes`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from clustering.recipes.cleaning import number_codes
from clustering.recipes.columns import Scope, in_words
from clustering.recipes.date_parts import DAYS, EPOCH
from clustering.recipes.expressions import Expression
from clustering.recipes.fitted import FittedRecipe, Repair
from clustering.recipes.plan import Grouping, Plan, Stage
from clustering.recipes.schema import Aggregate, ColumnRule
from clustering.recipes.sql import quote
from clustering.scoring.dialects import UntranslatableError, double, if_finite, number, text
from clustering.sources.table import NUMERIC, Column

ROW, KEEP = "#row", "#keep"
"""The whole source row, and whether no rule has left it out."""
WHOLE_ROW = {
    # Of two columns with one name, DuckDB would give the earlier, so old labels make way.
    "duckdb": "struct_pack(*COLUMNS(lambda c: lower(c) NOT IN ('cluster', 'cluster_name', 'cluster_distance')))",
    "postgresql": '"#source"',
}
SQL_TYPES = {"boolean": "boolean", "date": "date", "time": "time", "datetime": "timestamp", "text": "text"}


@dataclass
class Query:
    """Named steps, each of which selects from the one before."""

    dialect: str
    scope: Scope
    source: str
    columns: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)

    def select(self, purpose: str, values: Mapping[str, str], clauses: str = "", distinct: bool = False) -> None:
        """A step with these columns alone."""
        name = f"step{len(self.steps) + 1}_{purpose}"
        listed = [sql if sql == quote(alias) else f"{sql} AS {quote(alias)}" for alias, sql in values.items()]
        # Otherwise PostgreSQL works an expression out again at each mention.
        fence = "OFFSET 0" if self.dialect == "postgresql" else ""
        lines = ["SELECT DISTINCT" if distinct else "SELECT", ",\n".join(f"  {each}" for each in listed)]
        lines.append(" ".join(filter(None, [f"FROM {self.source}", clauses, fence])))
        self.steps.append(f"{name} AS (\n" + "\n".join(lines) + "\n)")
        self.source, self.columns = name, list(values)

    def change(self, purpose: str, values: Mapping[str, str], required: Iterable[str] = ()) -> None:
        """A step that replaces or adds columns, and leaves out the rows for which a condition is not true."""
        if conditions := [f"({condition}) IS TRUE" for condition in required]:
            values = {**values, KEEP: " AND ".join([quote(KEEP), *conditions])}
        if values:
            self.select(purpose, as_they_are(self.columns) | dict(values))


def as_they_are(names: Iterable[str]) -> dict[str, str]:
    return {name: quote(name) for name in names}


def add_rules(query: Query, plan: Plan, fitted: FittedRecipe) -> None:
    whole_row = {} if plan.grouping else {ROW: WHOLE_ROW[query.dialect]}
    inputs = {column.name: _typed(column, query.dialect) for column in plan.inputs}
    query.select("inputs", {**whole_row, KEEP: "TRUE", **inputs}, 'AS "#source"')
    _add_stage(query, plan, plan.stage, plan.rules)
    if plan.grouping:
        if plan.duplicate_keys:
            _add_distinct(query, plan, plan.grouping)
        _add_grouping(query, plan.grouping, fitted.as_of)
        rules = {name: rule for name, rule in plan.rules.items() if name not in plan.grouping.keys}
        _add_stage(query, plan, plan.grouping.stage, rules)
    _add_repairs(query, plan, fitted.repairs)


def _typed(column: Column, dialect: str) -> str:
    name = quote(column.name)
    if column.kind in NUMERIC:
        # A long id would lose digits as a float.
        return if_finite(double(name), name if column.kind == "integer" else double(name))
    collation = ' COLLATE "C"' if (column.kind, dialect) == ("text", "postgresql") else ""
    return f"CAST({name} AS {SQL_TYPES[column.kind]}){collation}"


def _add_stage(query: Query, plan: Plan, stage: Stage, rules: Mapping[str, ColumnRule]) -> None:
    _add_cleaning(query, {name: rules[name] for name in query.columns if name in rules})
    formulas = {derived.name: derived.formula for derived in plan.recipe.derived}
    for expression in stage.derived:
        name, sql = expression.name, _expression(query, expression, formulas[expression.name])
        query.change("derived", {name: double(sql) if expression.kind == "number" else sql})
        if expression.kind == "number" and formulas[name]:
            query.change("finite", {name: if_finite(quote(name), quote(name))})
        _add_cleaning(query, {name: rules[name]} if name in rules else {})
    query.change("filters", {}, [_expression(query, condition, condition.name) for condition in stage.filters])


def _expression(query: Query, expression: Expression, formula: str | None) -> str:
    if formula is None or query.dialect != "postgresql":
        return expression.sql
    from clustering.scoring.postgresql import postgresql_formula  # sqlglot is slow to load.

    return postgresql_formula(formula, query.scope)


def _add_cleaning(query: Query, rules: Mapping[str, ColumnRule]) -> None:
    uncoded, cleaned, required = {}, {}, []
    for name, rule in rules.items():
        kind, value = query.scope.find(name).kind, quote(name)
        if rule.missing_codes:
            codes = map(number, number_codes(rule)) if kind in NUMERIC else map(text, map(str, rule.missing_codes))
            compared = double(value) if kind == "integer" else value
            uncoded[name] = f"CASE WHEN {compared} NOT IN ({', '.join(codes)}) THEN {value} END"
        if rule.has_range and rule.outside == "drop":
            required.append(f"{value} IS NULL OR {_within(value, rule.min, rule.max)}")
        elif rule.has_range and rule.outside == "cap":
            value = _capped(value, rule.min, rule.max)
        elif rule.has_range:
            value = f"CASE WHEN {_within(value, rule.min, rule.max)} THEN {value} END"
        if rule.given_fill is not None and kind in (*NUMERIC, "text"):
            value = f"COALESCE({value}, {text(str(rule.fill)) if kind == 'text' else number(float(rule.fill or 0))})"
        if value != quote(name):
            cleaned[name] = value
    query.change("missing_codes", uncoded)
    query.change("cleaned", cleaned, required)


def _within(value: str, low: float | None, high: float | None) -> str:
    limits = ((">=", low), ("<=", high))
    return " AND ".join(f"{double(value)} {sign} {number(limit)}" for sign, limit in limits if limit is not None)


def _capped(value: str, low: float | None, high: float | None) -> str:
    """GREATEST and LEAST would turn a missing value into the limit."""
    value, limits = double(value), (("<", low), (">", high))
    cases = [f"WHEN {value} {sign} {number(limit)} THEN {number(limit)}" for sign, limit in limits if limit is not None]
    return f"CASE {' '.join(cases)} ELSE {value} END"


def _add_distinct(query: Query, plan: Plan, grouping: Grouping) -> None:
    alike = dict.fromkeys(plan.duplicate_keys)
    for expression in plan.stage.derived:
        if all(name in alike for name in expression.reads):
            alike[expression.name] = None
    read = dict.fromkeys([*grouping.keys, *(aggregate.of for aggregate in grouping.aggregates if aggregate.of)])
    if differing := [f"“{name}”" for name in read if name not in alike]:
        raise UntranslatableError(
            "Removing duplicates before grouping",
            f"it keeps the first of rows that may differ in {in_words(differing)}, and a table has no first row",
        )
    query.select("distinct", as_they_are([KEEP, *alike]), f"WHERE {quote(KEEP)}", distinct=True)


def _add_grouping(query: Query, grouping: Grouping, as_of: Mapping[str, float]) -> None:
    keys = as_they_are(grouping.keys)
    summaries = {each.name: _summary(each, query.scope, as_of) for each in grouping.aggregates}
    wanted = " AND ".join([quote(KEEP), *(f"{key} IS NOT NULL" for key in keys.values())])
    query.select("groups", {KEEP: "TRUE", **keys, **summaries}, f"WHERE {wanted} GROUP BY {', '.join(keys.values())}")


def _summary(aggregate: Aggregate, scope: Scope, as_of: Mapping[str, float]) -> str:
    of = quote(aggregate.of) if aggregate.of else "*"
    match aggregate.take:
        case "count":
            return f"count({of})"
        case "distinct":
            return f"count(DISTINCT {of})"
        case "recency":
            latest = f"max({double(DAYS.format(of=of))})"
            if aggregate.as_of:
                return f"{(aggregate.as_of - EPOCH).days} - {latest}"
            return f"GREATEST({number(as_of[aggregate.name])}, max({latest}) OVER ()) - {latest}"
    is_boolean = scope.find(str(aggregate.of)).kind == "boolean"
    if aggregate.take in ("min", "max"):
        function = {"min": "bool_and", "max": "bool_or"}[aggregate.take] if is_boolean else aggregate.take
        return f"{function}({of})"
    summed = f"sum({double(f'CAST({of} AS integer)' if is_boolean else of)})"
    return summed if aggregate.take == "sum" else f"{summed} / NULLIF(count({of}), 0)"


def _add_repairs(query: Query, plan: Plan, repairs: Mapping[str, Repair]) -> None:
    required = [f"{quote(each.name)} IS NOT NULL" for each in plan.features if plan.rules[each.name].fill is None]
    repaired = {}
    for name, rule in plan.rules.items():
        repair, value = repairs[name] if rule.needs_fitting else Repair(), quote(name)
        if repair.low is not None and repair.high is not None and rule.outliers == "drop":
            required.append(f"{value} IS NULL OR {_within(value, repair.low, repair.high)}")
        elif repair.low is not None and repair.high is not None:
            value = _capped(value, repair.low, repair.high)
        if repair.fill is not None:
            value = f"COALESCE({double(value)}, {number(repair.fill)})"
        if value != quote(name):
            repaired[name] = value
    query.change("gaps_and_outliers", repaired, required)
