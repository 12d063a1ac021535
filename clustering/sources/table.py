"""A typed table cut into blocks: what sources produce and recipes read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import pyarrow as pa

Kind = Literal["integer", "number", "boolean", "date", "time", "datetime", "text"]
ARROW_TYPES: dict[Kind, pa.DataType] = {
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "datetime": pa.timestamp("us"),
    "text": pa.string(),
}


@dataclass(frozen=True)
class Column:
    """Names are unique whatever their letter case. A missing value is null, never NaN or infinity."""

    name: str
    kind: Kind


class Block(Protocol):
    """A small, picklable handle to consecutive rows. Its borders depend on the data alone."""

    @property
    def first_row(self) -> int:
        """The position of its first row in the table, from 0."""

    @property
    def n_rows(self) -> int: ...

    def read(self, columns: Sequence[str], narrow: Collection[str] = ()) -> pa.Table:
        """These columns, in this order, with the types of `ARROW_TYPES`. Uses one thread.

        Numbers in the `narrow` columns keep the width that they are stored in, such as a pixel's one byte.
        """


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    blocks: tuple[Block, ...]

    @property
    def n_rows(self) -> int:
        return sum(block.n_rows for block in self.blocks)
