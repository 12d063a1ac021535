"""Cutting a block's rows into parts by key, so that the rows of a key can meet in one task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from clustering.recipes.rows import Tally
from clustering.recipes.sql import quote, select
from clustering.sources.packing import take

ROWS_PER_PART = 500_000
CELLS_PER_PART = 10_000_000
HASH = "key_hash"

Piece = tuple[pa.Table, Tally]


@dataclass(frozen=True)
class Pieces(Sequence[Piece]):
    """A block's rows by part, in one table so that a receiver maps only its own. Part 0 carries the tally."""

    table: pa.Table
    borders: np.ndarray
    tally: Tally

    def __len__(self) -> int:
        return len(self.borders) - 1

    def __getitem__(self, part: Any) -> Any:
        start, end = self.borders[part : part + 2]
        return self.table.slice(start, end - start), self.tally if part == 0 else Tally()


def count_parts(n_rows: int, n_columns: int) -> int:
    return max(1, math.ceil(n_rows / ROWS_PER_PART), math.ceil(n_rows * n_columns / CELLS_PER_PART))


def hash_of(keys: Sequence[str]) -> str:
    """SQL for a 64-bit number that is equal for equal keys."""
    return f"hash({', '.join(map(quote, keys))})"


def key_hashes(keys: pa.Table) -> np.ndarray:
    return select([hash_of(keys.column_names)], keys).column(0).to_numpy()


def into_pieces(table: pa.Table, parts: int, tally: Tally) -> Pieces:
    """By the column `HASH`. Within a part, rows keep their order."""
    if parts == 1:
        return Pieces(table, np.array([0, table.num_rows]), tally)
    part_of_row = (table[HASH].to_numpy() % np.uint64(parts)).astype(np.uint16)
    order = np.argsort(part_of_row, kind="stable")
    return Pieces(take(table, order), np.searchsorted(part_of_row[order], np.arange(parts + 1)), tally)


def joined(pieces: Sequence[Piece]) -> pa.Table:
    return pa.concat_tables(table for table, _ in pieces)
