"""The rules that need no statistics: missing codes, valid ranges, derived columns, filters and sampling."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.errors import RecipeError
from clustering.recipes.columns import DATED, KIND_WORDS, NUMERIC
from clustering.recipes.plan import Plan, Stage
from clustering.recipes.schema import ColumnRule
from clustering.sources.columns import is_narrow
from clustering.sources.table import ARROW_TYPES, Block, Column

SAMPLE_STREAM = 0x5A
NUMBER_TYPES = (pa.int64(), pa.float64())


@dataclass
class Tally:
    """What the rules did: rows removed by rule, and values changed by column."""

    removed: Counter[str] = field(default_factory=Counter)
    filled: Counter[str] = field(default_factory=Counter)
    capped: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> "Tally":
        # Unlike +, update keeps rules that removed nothing here, and so the order in which rules apply.
        self.removed.update(other.removed)
        self.filled.update(other.filled)
        self.capped.update(other.capped)
        self.unseen.update(other.unseen)
        return self


@dataclass
class Rows:
    """One task's working copy of a block. Removed rows stay in `columns`, so positions never shift."""

    first_row: int
    columns: dict[str, pa.ChunkedArray]
    keep: np.ndarray
    tally: Tally = field(default_factory=Tally)
    dropped: list[tuple[str, np.ndarray]] = field(default_factory=list)
    """Each rule that removed rows, and their positions."""

    def drop(self, rule: str, unwanted: np.ndarray | None) -> None:
        """Remove rows. Each is counted under the first rule that removes it."""
        self.tally.removed[rule] += 0
        if unwanted is not None and len(positions := np.flatnonzero(unwanted & self.keep)):
            self.tally.removed[rule] += len(positions)
            self.dropped.append((rule, positions))
            self.keep[positions] = False

    def drop_missing(self, name: str) -> None:
        column = self.columns[name]
        self.drop(f"{name} is missing", as_mask(column.is_null()) if column.null_count else None)

    def count(self, mask: np.ndarray) -> int:
        return int(np.count_nonzero(mask & self.keep))

    def count_missing(self, column: pa.ChunkedArray) -> int:
        return column.null_count if self.keep.all() else self.count(as_mask(column.is_null()))

    def pieces(self, size: int) -> Iterator["Rows"]:
        """At least one. The first carries the tally."""
        for start in range(0, max(1, len(self.keep)), size):
            columns = {name: column.slice(start, size) for name, column in self.columns.items()}
            piece = Rows(self.first_row + start, columns, self.keep[start : start + size])
            piece.tally = Tally() if start else self.tally
            for rule, positions in self.dropped:
                first, last = np.searchsorted(positions, [start, start + size])
                piece.dropped.append((rule, positions[first:last] - start))
            yield piece

    def kept(self, names: Iterable[str]) -> pa.Table:
        table = pa.table({name: self.columns[name] for name in names})
        return table if self.keep.all() else table.filter(self.keep)


@dataclass(frozen=True)
class RowSource:
    """Blocks, and the task that reads one. Each pass reads them anew, so no copy of the table is held."""

    read: Callable[[Any], Rows]
    blocks: Sequence[Any]
    n_rows: int
    tally: Tally = field(default_factory=Tally)
    """If the rows are groups: what happened to the source rows."""
    as_of: dict[str, float] = field(default_factory=dict)
    """If the rows are groups: for each recency, the day since 1970 that it is counted up to."""


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def as_mask(condition: pa.ChunkedArray) -> np.ndarray:
    """True where the condition holds, and False where it fails or is unknown."""
    return (condition.fill_null(False) if condition.null_count else condition).to_numpy(zero_copy_only=False)


def as_floats(column: pa.ChunkedArray) -> np.ndarray:
    """float64, with NaN for missing values."""
    return column.to_numpy().astype(np.float64, copy=False)


def from_floats(values: np.ndarray) -> pa.ChunkedArray:
    missing = np.isnan(values)
    return pa.chunked_array([pa.array(values, mask=missing if missing.any() else None)])


def read_block(plan: Plan, spellings: Sequence[str], block: Block) -> Rows:
    """A block after the first stage. `spellings` are this table's names for the plan's inputs."""
    untouched = plan.untouched
    narrow = {spelling for column, spelling in zip(plan.inputs, spellings, strict=True) if column.name in untouched}
    read = zip(plan.inputs, block.read(spellings, narrow).columns, strict=True)
    columns = {wanted.name: _as_kind(wanted, values) for wanted, values in read}
    return run_stage(plan.stage, plan.rules, Rows(block.first_row, columns, np.ones(block.n_rows, dtype=bool)))


def run_stage(stage: Stage, rules: Mapping[str, ColumnRule], rows: Rows) -> Rows:
    for name in rows.columns:
        if name in rules:
            _clean(rows, name, rules[name])
    for expression in stage.derived:
        rows.columns[expression.name] = expression.evaluate(rows.columns)
        if expression.name in rules:
            _clean(rows, expression.name, rules[expression.name])
    for expression in stage.filters:
        rows.drop(f"Fails the filter {expression.name}", ~as_mask(expression.evaluate(rows.columns)))
    return rows


def drop_unsampled(rows: Rows, share: float, seed: int) -> None:
    """Row i takes draw i of one stream, so the sample does not depend on the block borders."""
    stream = np.random.PCG64([seed, SAMPLE_STREAM]).advance(rows.first_row)
    rows.drop(f"Not in the {share * 100:g}% sample", np.random.Generator(stream).random(len(rows.keep)) >= share)


def fill_constant(rows: Rows, name: str, rule: ColumnRule) -> None:
    """A column that holds no numbers becomes text. The type is the same in every block, as keys must hash alike."""
    if rule.fill is None or rule.has_fitted_fill:
        return
    column = rows.columns[name]
    if column.type == pa.int64() and isinstance(rule.fill, int):
        fill = pa.scalar(rule.fill)
    else:
        fill = pa.scalar(float(rule.fill) if column.type in NUMBER_TYPES else str(rule.fill))
    column = column.cast(fill.type, safe=False)
    if column.null_count:
        rows.tally.filled[name] += rows.count_missing(column)
        column = column.fill_null(fill)
    rows.columns[name] = column


def _as_kind(wanted: Column, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """New data may have been imported with other types: a code as a number, an empty column as text."""
    wanted_type = ARROW_TYPES[wanted.kind]
    if (wanted.kind in NUMERIC and (is_narrow(values) or values.type in NUMBER_TYPES)) or values.type == wanted_type:
        return values
    if values.null_count == len(values):
        return pa.chunked_array([pa.nulls(len(values), wanted_type)])
    if wanted.kind == "text" or (wanted.kind in DATED and values.type in (pa.date32(), pa.timestamp("us"))):
        return values.cast(wanted_type, safe=False)
    example = values.drop_null()[0]
    raise RecipeError(f"“{wanted.name}” should hold {KIND_WORDS[wanted.kind]}, but has values such as “{example}”.")


def _clean(rows: Rows, name: str, rule: ColumnRule) -> None:
    column = rows.columns[name]
    if rule.missing_codes:
        codes = _missing_codes(rule, column.type)
        column = pc.if_else(pc.is_in(column.cast(codes.type, safe=False), codes), None, column)
    if rule.has_range:
        column = _enforce_range(rows, name, rule, column)
    rows.columns[name] = column
    # Dates and conditions keep their type for the formulas, and are filled once those have run.
    if rule.has_given_fill and column.type in (pa.string(), *NUMBER_TYPES):
        fill_constant(rows, name, rule)


def _missing_codes(rule: ColumnRule, column_type: pa.DataType) -> pa.Array:
    if column_type not in NUMBER_TYPES:
        return pa.array([str(code) for code in rule.missing_codes])
    return pa.array(number_codes(rule))


def number_codes(rule: ColumnRule) -> list[float]:
    """The missing codes of a numeric column. A file of 32-bit floats holds -999.9 as -999.9000244."""
    codes = [float(code) for code in rule.missing_codes]
    return codes + [float(np.float32(code)) for code in codes if not code.is_integer()]


def _enforce_range(rows: Rows, name: str, rule: ColumnRule, column: pa.ChunkedArray) -> pa.ChunkedArray:
    low = -np.inf if rule.min is None else rule.min
    high = np.inf if rule.max is None else rule.max
    values = as_floats(column)
    outside = (values < low) | (values > high)
    if rule.outside == "cap":
        rows.tally.capped[name] += rows.count(outside)
        return from_floats(values.clip(low, high))
    if rule.outside == "missing":
        return pc.if_else(outside, None, column)
    rows.drop(f"{name} is outside its valid range", outside)
    return column
