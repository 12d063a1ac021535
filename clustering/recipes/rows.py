"""Rows on their way through the rules, with a record of what the rules did to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.packing import take


@dataclass
class Tally:
    """What the rules did: rows removed by rule, and values changed by column."""

    removed: Counter[str] = field(default_factory=Counter)
    filled: Counter[str] = field(default_factory=Counter)
    capped: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def copy(self) -> "Tally":
        return Tally(self.removed.copy(), self.filled.copy(), self.capped.copy(), self.unseen.copy())

    def add(self, other: "Tally") -> "Tally":
        # Unlike +, update keeps rules that removed nothing here, and so the order in which rules apply.
        total = self.copy()
        total.removed.update(other.removed)
        total.filled.update(other.filled)
        total.capped.update(other.capped)
        total.unseen.update(other.unseen)
        return total


@dataclass
class Rows:
    """One task's working copy of a block. Removed rows stay in `columns`, so positions never shift."""

    first_row: int
    columns: dict[str, pa.ChunkedArray]
    keep: np.ndarray
    tally: Tally = field(default_factory=Tally)
    dropped: list[tuple[str, np.ndarray]] = field(default_factory=list)
    """Each rule that removed rows, and their positions."""
    periods: pa.Array | None = None
    """Under a split rule, the name of each row's part; null for a row in none."""

    @property
    def n_kept(self) -> int:
        return int(np.count_nonzero(self.keep))

    @property
    def positions(self) -> np.ndarray:
        """Of the kept rows, in int32."""
        if self.keep.all():
            return np.arange(len(self.keep), dtype=np.int32)
        return np.flatnonzero(self.keep).astype(np.int32)

    def copy(self) -> "Rows":
        columns, dropped = dict(self.columns), list(self.dropped)
        return replace(self, columns=columns, keep=self.keep.copy(), tally=self.tally.copy(), dropped=dropped)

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

    def outside(self, name: str, low: float, high: float) -> np.ndarray:
        """A missing value is not outside."""
        values = as_floats(self.columns[name])
        return (values < low) | (values > high)

    def cap(self, name: str, low: float, high: float) -> None:
        column = self.columns[name]
        self.tally.capped[name] += self._count(self.outside(name, low, high))
        self.columns[name] = with_gaps_of(column, as_floats(column).clip(low, high))

    def fill(self, name: str, value: pa.Scalar) -> None:
        """The column takes the value's type, with gaps or without."""
        column = self.columns[name]
        if column.type != value.type:
            column = column.cast(value.type, safe=False)
        if column.null_count:
            self.tally.filled[name] += column.null_count if self.keep.all() else self._count(as_mask(column.is_null()))
            column = column.fill_null(value)
        self.columns[name] = column

    def pieces(self, size: int) -> Iterator["Rows"]:
        """At least one. The first carries the tally."""
        if len(self.keep) <= size:
            yield self
            return
        for start in range(0, len(self.keep), size):
            columns = {name: column.slice(start, size) for name, column in self.columns.items()}
            piece = Rows(self.first_row + start, columns, self.keep[start : start + size])
            piece.tally = Tally() if start else self.tally
            piece.periods = None if self.periods is None else self.periods.slice(start, size)
            for rule, positions in self.dropped:
                first, last = np.searchsorted(positions, [start, start + size])
                piece.dropped.append((rule, positions[first:last] - start))
            yield piece

    def kept(self, names: Iterable[str]) -> pa.Table:
        table = pa.table({name: self.columns[name] for name in names})
        return table if self.keep.all() else take(table, np.flatnonzero(self.keep))

    def _count(self, mask: np.ndarray) -> int:
        return int(np.count_nonzero(mask & self.keep))


@dataclass(frozen=True)
class RowSource:
    """Blocks, and the task that reads one."""

    read: Callable[[Any], Rows]
    blocks: Sequence[Any]
    n_rows: int
    tally: Tally = field(default_factory=Tally)
    """If the rows are groups: what happened to the source rows."""
    as_of: dict[str, float] = field(default_factory=dict)
    """If the rows are groups: for each recency, the day since 1970 that it is counted up to."""
    overtaken: Sequence[str] = ()
    """The recencies whose dates go on past that day."""

    def then(self, step: Callable[[Rows], Rows]) -> "RowSource":
        return replace(self, read=partial(_read_then, self.read, step))


def _read_then(read: Callable[[Any], Rows], step: Callable[[Rows], Rows], block: Any) -> Rows:
    return step(read(block))


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def as_mask(condition: pa.ChunkedArray) -> np.ndarray:
    """True where the condition holds, and False where it fails or is unknown."""
    known = condition.fill_null(False) if condition.null_count else condition
    return known.cast(pa.uint8()).to_numpy().view(bool)


def as_floats(column: pa.ChunkedArray) -> np.ndarray:
    """float64, with NaN for missing values."""
    return column.to_numpy().astype(np.float64, copy=False)


def as_matrix(numbers: pa.Table) -> np.ndarray:
    """A (rows, columns) copy in Fortran order, of a type that holds every value. None may be missing."""
    return numbers.to_tensor(row_major=False).to_numpy()


def with_gaps_of(column: pa.ChunkedArray, values: np.ndarray | pa.Array) -> pa.ChunkedArray:
    """`values`, but missing where `column` is."""
    whole = pa.chunked_array([values])
    return pc.if_else(column.is_valid(), whole, None) if column.null_count else whole
