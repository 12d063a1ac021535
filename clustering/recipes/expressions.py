"""Derived columns and row filters, as typed SQL expressions."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from clustering.errors import RecipeError
from clustering.recipes.columns import KIND_WORDS, Scope
from clustering.recipes.date_parts import DATE_PARTS, date_part
from clustering.recipes.schema import DatePart, Derived
from clustering.recipes.sql import quote, select
from clustering.sources.table import ARROW_TYPES, Column, Kind

CASTS: dict[Kind, str] = {"number": "CAST({} AS DOUBLE)", "boolean": "CAST({} AS UTINYINT)"}
"""DuckDB hands bytes to Arrow several times as fast as bits."""
FORMULAS_REMEMBERED = 1024


@dataclass(frozen=True)
class Expression:
    name: str
    """The new column's name, or a filter as the user wrote it."""
    sql: str
    reads: tuple[str, ...]
    kind: Kind
    part: DatePart | None = None
    date: datetime.date | None = None


def evaluate(expressions: Sequence[Expression], columns: Mapping[str, pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Of expressions that do not read one another. A query has a fixed cost, so the formulas share one."""
    formulas = [expression for expression in expressions if not expression.part]
    results = iter(_run(formulas, columns) if formulas else ())
    return [
        date_part(columns[each.reads[0]], each.part, each.date) if each.part else next(results) for each in expressions
    ]


def names_read(rule: Derived | str) -> tuple[str, ...]:
    """The columns that a derived column or a filter refers to."""
    if isinstance(rule, Derived) and rule.formula is None:
        return (str(rule.of),)
    name, formula = (rule, rule) if isinstance(rule, str) else (rule.name, str(rule.formula))
    with _naming(name):
        return _names_in(formula)


def derived_expression(rule: Derived, scope: Scope) -> Expression:
    if rule.part is None:
        return _formula_expression(rule.name, str(rule.formula), scope)
    template, accepted, kind = DATE_PARTS[rule.part]
    with _naming(rule.name):
        source = scope.find(str(rule.of))
        if source.kind not in accepted:
            part = "date" if rule.part.startswith("days_") else rule.part.replace("_", " ")
            raise RecipeError(f"“{source.name}” holds {KIND_WORDS[source.kind]}, so it has no {part}.")
    sql = template.format(of=quote(source.name), date=rule.date)
    return Expression(rule.name, sql, (source.name,), kind, rule.part, rule.date)


def filter_expression(formula: str, scope: Scope) -> Expression:
    expression = _formula_expression(formula, formula, scope)
    if expression.kind != "boolean":
        raise RecipeError(f"The filter “{formula}” must be true or false for each row, as “Age >= 18” is.")
    return expression


def _run(formulas: Sequence[Expression], columns: Mapping[str, pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    inputs = pa.table({name: columns[name] for formula in formulas for name in formula.reads})
    try:
        results = select([CASTS.get(formula.kind, "{}").format(formula.sql) for formula in formulas], inputs)
    except RecipeError:
        for formula in formulas:  # To find the one at fault.
            with _naming(formula.name):
                select([formula.sql], inputs)
        raise
    return [_tidied(values, formula.kind) for formula, values in zip(formulas, results.columns, strict=True)]


def _tidied(values: pa.ChunkedArray, kind: Kind) -> pa.ChunkedArray:
    if kind != "number":
        return values.cast(ARROW_TYPES[kind])
    is_finite = pc.is_finite(values)
    return values if pc.all(is_finite).as_py() else pc.if_else(is_finite, values, None)


def _formula_expression(name: str, formula: str, scope: Scope) -> Expression:
    with _naming(name):
        reads = tuple(dict.fromkeys(_column_named(each, formula, scope) for each in _names_in(formula)))
        if not reads:
            raise RecipeError("A formula must use at least one column.")
        sql, kind = _compile(formula, reads)
    return Expression(name, sql, tuple(column.name for column in reads), kind)


def _column_named(name: str, formula: str, scope: Scope) -> Column:
    try:
        return scope.find(name)
    except RecipeError as error:
        if re.search(rf'(=|<>|like|in \() *"?{re.escape(name)}(?!\w)', formula, re.IGNORECASE) and "'" not in formula:
            raise RecipeError(f"{error} If you mean the text, write '{name}' in single quotes.") from None
        raise


# The preview and scoring plan the same formulas again and again.
@lru_cache(FORMULAS_REMEMBERED)
def _names_in(formula: str) -> tuple[str, ...]:
    from clustering.recipes.formulas import names_in  # sqlglot is slow to load.

    return tuple(names_in(formula))


@lru_cache(FORMULAS_REMEMBERED)
def _compile(formula: str, reads: tuple[Column, ...]) -> tuple[str, Kind]:
    from clustering.recipes.formulas import check_dates_are_quoted, to_sql

    sql = to_sql(formula, Scope(reads))
    # One row of nulls is enough for DuckDB to check the types and to tell the result's.
    nulls = pa.table({column.name: pa.nulls(1, ARROW_TYPES[column.kind]) for column in reads})
    try:
        result = select([sql], nulls)
    except RecipeError:
        check_dates_are_quoted(formula)
        raise
    return sql, _kind_of(result.column(0).type)


def _kind_of(arrow_type: pa.DataType) -> Kind:
    if pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type) or pa.types.is_decimal(arrow_type):
        return "number"
    for kind, known_type in ARROW_TYPES.items():
        if arrow_type == known_type:
            return kind
    raise RecipeError("The result is no number, text, date or condition. For a span of time, use “days since”.")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except RecipeError as error:
        raise RecipeError(f"In “{name:.80}”: {error}") from None
