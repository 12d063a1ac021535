"""The rows of a table that have equal keys, and summaries of a column over each such group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.recipes.rows import as_floats, as_mask
from clustering.sources.packing import decoded, encoded, take, whole
from clustering.sources.scanning import as_arrow, stored_numbers


@dataclass(frozen=True)
class Groups:
    """A summary skips gaps, and is a gap where a group has nothing else. Sums run in the order of the rows."""

    numbers: np.ndarray
    """Each row's group, from 0."""
    firsts: np.ndarray
    """Each group's first row."""

    @classmethod
    def of(cls, keys: pa.Table) -> Self:
        """Gaps are equal to one another."""
        codes, n_codes = _codes(keys.column(0))
        for column in keys.columns[1:]:
            own, n_own = _codes(column)
            codes, n_codes = codes * n_own + own, n_codes * n_own
            if n_codes > len(codes):
                codes, n_codes = _codes(pa.chunked_array([codes]))
        firsts = np.full(n_codes, len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
        is_used = firsts < len(codes)
        return cls(codes, firsts) if is_used.all() else cls((is_used.cumsum() - 1).take(codes), firsts[is_used])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.numbers, minlength=len(self.firsts))

    def count(self, column: pa.ChunkedArray) -> np.ndarray:
        if not column.null_count:
            return self.sizes
        return self.sizes - np.bincount(self.numbers[as_mask(column.is_null())], minlength=len(self.firsts))

    def distinct(self, column: pa.ChunkedArray) -> np.ndarray:
        firsts = Groups.of(pa.table([self.numbers, column], ["group", "value"])).firsts
        return np.bincount(self.numbers[firsts[as_mask(column.is_valid())[firsts]]], minlength=len(self.firsts))

    def sum(self, column: pa.ChunkedArray) -> pa.Array:
        numbers = column.cast(pa.float64(), safe=False)
        values = as_floats(numbers.fill_null(0.0) if column.null_count else numbers)
        sums = np.zeros(len(self.firsts))
        np.add.at(sums, self.numbers, values)
        return pa.array(sums, mask=self._empty(column))

    def extreme(self, choose: np.ufunc, column: pa.ChunkedArray) -> pa.Array:
        """`choose` is `np.minimum` or `np.maximum`."""
        column = decoded(column)
        if column.null_count == len(column):
            return pa.nulls(len(self.firsts), column.type)
        if column.type == pa.string():
            ordered = column.unique().drop_null().sort()
            return take(ordered, self.extreme(choose, pc.index_in(column, ordered).cast(pa.int64())))
        loser = pc.max if choose is np.minimum else pc.min
        values = stored_numbers(whole(column.fill_null(loser(column)) if column.null_count else column))
        chosen = values[self.firsts]
        choose.at(chosen, self.numbers, values)
        return as_arrow(chosen, column.type, self._empty(column))

    def _empty(self, column: pa.ChunkedArray) -> np.ndarray | None:
        return self.count(column) == 0 if column.null_count else None


def _codes(column: pa.ChunkedArray) -> tuple[np.ndarray, int]:
    """A number below some count for each value, and that count."""
    coded = encoded(pc.add(column, 0.0) if column.type == pa.float64() else column)  # This turns -0.0 into 0.0.
    indices, count = coded.indices.cast(pa.int64()), len(coded.dictionary)
    return (indices.fill_null(count).to_numpy(), count + 1) if indices.null_count else (indices.to_numpy(), count)
