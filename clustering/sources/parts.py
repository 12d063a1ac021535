"""What each file format hands to the importer: parts that tasks read on their own."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from clustering.sources.options import DecimalMark, ImportOptions


@dataclass(frozen=True)
class LocalFile:
    name: str
    """As the user knows it."""
    path: Path


def staged(staging: Path) -> Path:
    """A new name for a temporary file."""
    return staging / uuid.uuid4().hex


class Reject(NamedTuple):
    line: int
    column: str
    """Empty when the whole row is left out."""
    problem: str
    text: str


@dataclass(frozen=True)
class Cells:
    """One block's rows, before the types of its text columns are known."""

    rows: pa.Table
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    rejects: Sequence[Reject] = ()
    short_rows: int = 0

    @classmethod
    def joined(cls, pieces: Sequence["Cells"]) -> "Cells":
        return cls(
            pa.concat_tables(piece.rows for piece in pieces),
            np.concatenate([piece.lines for piece in pieces]),
            [reject for piece in pieces for reject in piece.rejects],
            sum(piece.short_rows for piece in pieces),
        )


class Part(Protocol):
    @property
    def share_of_block(self) -> float:
        """How much of a block its rows fill, at most. It is above 0."""

    def read(self) -> Iterator[Cells]: ...


@dataclass(frozen=True)
class OpenedFile:
    name: str
    parts: Sequence[Part]
    options: ImportOptions
    """With this file's guesses filled in."""
    usual_decimal: DecimalMark | None = "."
    """The mark that such files use when no value proves it, or None if both are common."""
    unnamed: frozenset[str] = frozenset()
    """Columns that the header leaves blank. They are dropped if they hold nothing."""
    notes: Sequence[str] = ()
    sheets: Sequence[str] = ()
    first_lines: Sequence[str] = ()
