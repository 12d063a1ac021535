"""The rules that need no statistics: missing codes, valid ranges, derived columns, filters and sampling."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.recipes.expressions import Expression, evaluate
from clustering.recipes.plan import Plan, Stage
from clustering.recipes.rows import Rows, as_floats, as_mask
from clustering.recipes.schema import ColumnRule, Value
from clustering.sources.packing import unpacked
from clustering.sources.table import Block

FAILS_FILTER = "Fails the filter {}"
SAMPLE_STREAM = 0x5A
NUMBER_TYPES = (pa.int64(), pa.float64())


def read_block(plan: Plan, spellings: Sequence[str], block: Block) -> Rows:
    """A block after the first stage. `spellings` are this table's names for the plan's inputs."""
    untouched = plan.untouched
    spared = {spelling for column, spelling in zip(plan.inputs, spellings, strict=True) if column.name in untouched}
    read = unpacked(block.read_packed(spellings), spared)
    columns = dict(zip((column.name for column in plan.inputs), read.columns, strict=True))
    return run_stage(plan.stage, plan.rules, Rows(block.first_row, columns, np.ones(block.n_rows, dtype=bool)))


def run_stage(stage: Stage, rules: Mapping[str, ColumnRule], rows: Rows) -> Rows:
    for name in rows.columns:
        if name in rules:
            _clean(rows, name, rules[name])
    for batch in _independent_batches(stage.derived):
        for expression, values in zip(batch, evaluate(batch, rows.columns), strict=True):
            rows.columns[expression.name] = values
            if expression.name in rules:
                _clean(rows, expression.name, rules[expression.name])
    for expression, holds in zip(stage.filters, evaluate(stage.filters, rows.columns), strict=True):
        if holds.null_count:
            rows.drop(f"Lacks a value for the filter {expression.name}", as_mask(holds.is_null()))
        rows.drop(FAILS_FILTER.format(expression.name), ~as_mask(holds))
    return rows


def select_rows(plan: Plan, seed: int, rows: Rows) -> Rows:
    """Draw the sample, and drop the rows that lack a value which no rule will fill."""
    if plan.recipe.sample < 1:
        _drop_unsampled(rows, plan.recipe.sample, seed)
    for column in plan.profile:
        rule = plan.rules[column.name]
        if rule.given_fill is not None:
            _fill_with(rows, column.name, rule.given_fill)
        elif rule.fill is None and column.role == "feature":
            rows.drop_missing(column.name)
    if plan.weight:
        if plan.rules[plan.weight].fill is None:
            rows.drop_missing(plan.weight)
        rows.drop(f"{plan.weight} is not above 0", as_floats(rows.columns[plan.weight]) <= 0)
    return rows


def _independent_batches(expressions: Sequence[Expression]) -> list[list[Expression]]:
    batches: list[list[Expression]] = []
    for expression in expressions:
        if not batches or any(earlier.name in expression.reads for earlier in batches[-1]):
            batches.append([])
        batches[-1].append(expression)
    return batches


def _drop_unsampled(rows: Rows, share: float, seed: int) -> None:
    """Row i takes draw i of one stream, so the sample does not depend on the block borders."""
    stream = np.random.PCG64([seed, SAMPLE_STREAM]).advance(rows.first_row)
    rows.drop(f"Not in the {share * 100:g}% sample", np.random.Generator(stream).random(len(rows.keep)) >= share)


def _fill_with(rows: Rows, name: str, fill: Value) -> None:
    """A column that holds no numbers becomes text. The type is the same in every block, as keys must hash alike."""
    column_type = rows.columns[name].type
    if column_type == pa.int64() and isinstance(fill, int):
        rows.fill(name, pa.scalar(fill))
    else:
        rows.fill(name, pa.scalar(float(fill) if column_type in NUMBER_TYPES else str(fill)))


def _clean(rows: Rows, name: str, rule: ColumnRule) -> None:
    if rule.missing_codes:
        _blank(rows, name, _is_code(rows.columns[name], rule))
    if rule.has_range:
        _enforce_range(rows, name, rule)
    # Dates and conditions keep their type for the formulas, and are filled once those have run.
    if rule.given_fill is not None and rows.columns[name].type in (pa.string(), *NUMBER_TYPES):
        _fill_with(rows, name, rule.given_fill)


def _blank(rows: Rows, name: str, unwanted: np.ndarray) -> None:
    if unwanted.any():
        rows.columns[name] = pc.if_else(unwanted, None, rows.columns[name])


def _is_code(column: pa.ChunkedArray, rule: ColumnRule) -> np.ndarray:
    if column.type in NUMBER_TYPES:
        return np.isin(as_floats(column), number_codes(rule))
    return as_mask(pc.is_in(column, pa.array([str(code) for code in rule.missing_codes])))


def number_codes(rule: ColumnRule) -> list[float]:
    """The missing codes of a numeric column. A file of 32-bit floats holds -999.9 as -999.9000244."""
    codes = [float(code) for code in rule.missing_codes]
    return codes + [float(np.float32(code)) for code in codes if not code.is_integer()]


def _enforce_range(rows: Rows, name: str, rule: ColumnRule) -> None:
    low = -np.inf if rule.min is None else rule.min
    high = np.inf if rule.max is None else rule.max
    if rule.outside == "cap":
        rows.cap(name, low, high)
    elif rule.outside == "missing":
        _blank(rows, name, rows.outside(name, low, high))
    else:
        rows.drop(f"{name} is outside its valid range", rows.outside(name, low, high))
