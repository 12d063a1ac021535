"""Derived columns and row filters, as typed SQL expressions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from clustering.errors import RecipeError
from clustering.recipes.columns import DATED, KIND_WORDS, TIMED, Scope
from clustering.recipes.schema import DatePart, Derived
from clustering.recipes.sql import query, quote
from clustering.sources.table import ARROW_TYPES, Kind

DAYS = "(extract(epoch from {of}) / 86400)"
DATE_PARTS: dict[DatePart, tuple[str, tuple[Kind, ...], Kind]] = {
    # The SQL, the kinds that it accepts and the kind that it gives.
    "year": ("extract(year from {of})", DATED, "integer"),
    "quarter": ("extract(quarter from {of})", DATED, "integer"),
    "month": ("extract(month from {of})", DATED, "integer"),
    "week": ("extract(week from {of})", DATED, "integer"),
    "day": ("extract(day from {of})", DATED, "integer"),
    "day_of_year": ("extract(doy from {of})", DATED, "integer"),
    "weekday": ("extract(isodow from {of})", DATED, "integer"),
    "hour": ("extract(hour from {of})", TIMED, "integer"),
    "minute": ("extract(minute from {of})", TIMED, "integer"),
    "time_of_day": ("extract(hour from {of}) + extract(minute from {of}) / 60.0", TIMED, "number"),
    "days_since": (f"{DAYS} - extract(epoch from DATE '{{date}}') / 86400", DATED, "number"),
    "days_until": (f"extract(epoch from DATE '{{date}}') / 86400 - {DAYS}", DATED, "number"),
}
MICROSECONDS_IN = {"day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000}
CYCLIC_PARTS: dict[DatePart | None, tuple[str, int, int, int]] = {
    # Plain arithmetic takes a tenth of a query's time: the unit, the period, its place on 1 January 1970 and its start.
    "weekday": ("day", 7, 3, 1),
    "hour": ("hour", 24, 0, 0),
    "minute": ("minute", 60, 0, 0),
}


@dataclass(frozen=True)
class Expression:
    name: str
    """The new column's name, or a filter as the user wrote it."""
    sql: str
    reads: tuple[str, ...]
    kind: Kind
    part: DatePart | None = None

    def evaluate(self, columns: Mapping[str, pa.ChunkedArray]) -> pa.ChunkedArray:
        if self.part in CYCLIC_PARTS:
            return _cyclic_part(columns[self.reads[0]], *CYCLIC_PARTS[self.part])
        value = f"CAST({self.sql} AS DOUBLE)" if self.kind == "number" else self.sql
        finite = "CASE WHEN isfinite(value) THEN value END" if self.kind == "number" else "value"
        with _naming(self.name):
            inputs = {name: columns[name] for name in self.reads}
            result = query(f"SELECT {finite} FROM (SELECT {value} AS value FROM input)", inputs)
        return result.column(0).cast(ARROW_TYPES[self.kind])


def names_read(rule: Derived | str) -> list[str]:
    """The columns that a derived column or a filter refers to."""
    if isinstance(rule, Derived) and rule.formula is None:
        return [str(rule.of)]
    from clustering.recipes.formulas import names_in  # sqlglot is slow to load.

    name, formula = (rule, rule) if isinstance(rule, str) else (rule.name, str(rule.formula))
    with _naming(name):
        return names_in(formula)


def derived_expression(rule: Derived, scope: Scope) -> Expression:
    if rule.part is None:
        return _formula_expression(rule.name, str(rule.formula), scope)
    template, accepted, kind = DATE_PARTS[rule.part]
    with _naming(rule.name):
        source = scope.find(str(rule.of))
        if source.kind not in accepted:
            part = "date" if rule.date else rule.part.replace("_", " ")
            raise RecipeError(f"“{source.name}” holds {KIND_WORDS[source.kind]}, so it has no {part}.")
    sql = template.format(of=quote(source.name), date=rule.date)
    return Expression(rule.name, sql, (source.name,), kind, rule.part)


def filter_expression(formula: str, scope: Scope) -> Expression:
    expression = _formula_expression(formula, formula, scope)
    if expression.kind != "boolean":
        raise RecipeError(f"The filter “{formula}” must be true or false for each row, as “Age >= 18” is.")
    return expression


def _cyclic_part(moments: pa.ChunkedArray, unit: str, period: int, offset: int, start: int) -> pa.ChunkedArray:
    is_date = moments.type == ARROW_TYPES["date"]
    ticks = moments.cast(pa.int32() if is_date else pa.int64()).fill_null(0).to_numpy()
    steps = (ticks if is_date else ticks // MICROSECONDS_IN[unit]) + offset
    whole_periods = steps // period  # NumPy's // by a constant is vectorised, and its % is not.
    whole_periods *= period
    steps -= whole_periods
    steps += start
    missing = moments.is_null().to_numpy() if moments.null_count else None
    return pa.chunked_array([pa.array(steps.astype("int64", copy=False), mask=missing)])


def _formula_expression(name: str, formula: str, scope: Scope) -> Expression:
    from clustering.recipes.formulas import names_in, to_sql  # sqlglot is slow to load.

    with _naming(name):
        reads = {column.name: column.kind for column in map(scope.find, names_in(formula))}
        if not reads:
            raise RecipeError("A formula must use at least one column.")
        sql = to_sql(formula, scope)
        # One row of nulls is enough for DuckDB to check the types and to tell the result's.
        nulls = {column: pa.nulls(1, ARROW_TYPES[kind]) for column, kind in reads.items()}
        return Expression(name, sql, tuple(reads), _kind_of(query(f"SELECT {sql} FROM input", nulls).column(0).type))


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
