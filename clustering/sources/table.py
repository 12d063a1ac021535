"""A typed table cut into blocks: what sources produce and recipes read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from clustering.sources.packing import unpacked

Kind = Literal["integer", "number", "boolean", "date", "time", "datetime", "text"]
NUMERIC: tuple[Kind, ...] = ("integer", "number")
DATED: tuple[Kind, ...] = ("date", "datetime")
TIMED: tuple[Kind, ...] = ("time", "datetime")
ARROW_TYPES: dict[Kind, pa.DataType] = {
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "datetime": pa.timestamp("us"),
    "text": pa.string(),
}
SourceHints = tuple[tuple[str, Literal["id", "coded_category"]], ...]


def serves_as(kind: Kind, wanted: Kind) -> bool:
    return kind == wanted or (kind in NUMERIC and wanted in NUMERIC)


@dataclass(frozen=True)
class Column:
    """Names are unique whatever their letter case. A missing value is null, never NaN or infinity."""

    name: str
    kind: Kind


@dataclass(frozen=True)
class Block(ABC):
    """A small, picklable handle to consecutive rows. Its borders depend on the data alone."""

    first_row: int
    """The position of its first row in the table, from 0."""
    n_rows: int

    @abstractmethod
    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        """These columns, in this order and as they are stored: see `packing`."""

    def read(self, columns: Sequence[str]) -> pa.Table:
        """With the types of `ARROW_TYPES`."""
        return unpacked(self.read_packed(columns))


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    blocks: tuple[Block, ...]
    hints: SourceHints = ()
    """Columns that the source itself marks as its index or as categories."""

    @property
    def n_rows(self) -> int:
        return sum(block.n_rows for block in self.blocks)
