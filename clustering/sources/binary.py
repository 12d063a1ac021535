"""Parquet and NumPy files, which state their own types."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clustering.engines.sharing import has_helpers
from clustering.errors import SourceError
from clustering.sources.columns import check_width, flatten, rows_per_block
from clustering.sources.frames import array_rows
from clustering.sources.options import ImportOptions
from clustering.sources.parts import Cells, LocalFile, OpenedFile, staged
from clustering.sources.streams import copy_stream
from clustering.sources.unpacking import ZIP_START, first_bytes, refusing_damage
from clustering.sources.workbook import check_sheet, choice_notes

PROBE_ROWS = 16
THREADS_PAY_FROM_ROWS = 1000
PANDAS_POSITIONS = "__index_level_0__"


def open_parquet(file: LocalFile, options: ImportOptions) -> OpenedFile:
    with reading_parquet(file.path) as parquet:
        check_width(parquet.metadata.num_columns)
        block_rows = options.block_rows or rows_per_block(_width(parquet))
        parts = parquet_parts(file.path, row_group_sizes(parquet), block_rows)
    return OpenedFile(file.name, parts, options.model_copy(update={"format": "parquet"}))


def threads_pay(n_rows: int) -> bool:
    return n_rows >= THREADS_PAY_FROM_ROWS and has_helpers()


def row_group_sizes(parquet: pq.ParquetFile) -> list[int]:
    return [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]


def parquet_parts(path: Path, group_sizes: list[int], block_rows: int) -> list["ParquetPart"]:
    parts, first_group, first_row, n_rows = [], 0, 0, 0
    for at, size in enumerate(group_sizes):
        n_rows += size
        if n_rows >= block_rows or (n_rows and at == len(group_sizes) - 1):
            parts.append(ParquetPart(path, range(first_group, at + 1), first_row, n_rows, block_rows))
            first_group, first_row, n_rows = at + 1, first_row + n_rows, 0
    return parts


def _width(parquet: pq.ParquetFile) -> int:
    if not any(column.max_repetition_level for column in parquet.schema):
        return parquet.metadata.num_columns
    # Only rows show how many columns the lists make.
    first = next(parquet.iter_batches(PROBE_ROWS, use_threads=False), None)
    return flatten(pa.table(first)).num_columns if first else 1


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    row_groups: range
    first_row: int
    n_rows: int
    block_rows: int

    @property
    def share_of_block(self) -> float:
        return self.n_rows / self.block_rows

    def read(self) -> Iterator[Cells]:
        row = self.first_row + 1
        use_threads = threads_pay(self.n_rows)
        with reading_parquet(self.path) as parquet:
            for batch in parquet.iter_batches(self.block_rows, list(self.row_groups), use_threads=use_threads):
                batch.validate(full=True)
                names = ["index" if name == PANDAS_POSITIONS else name for name in batch.schema.names]
                yield Cells(flatten(pa.table(batch.columns, names=names)), row + np.arange(batch.num_rows))
                row += batch.num_rows


@contextmanager
def reading_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            yield pq.ParquetFile(file, pre_buffer=False, buffer_size=2**16)
    except (FileNotFoundError, PermissionError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise SourceError(f"The Parquet file is damaged or incomplete ({error}).") from None


def open_numpy(file: LocalFile, options: ImportOptions, staging: Path) -> OpenedFile:
    path, names, chosen = file.path, [], None
    if first_bytes(path).startswith(ZIP_START):
        with refusing_damage(), zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            names = list(members)
            check_sheet(options.sheet, names)
            chosen = options.sheet or max(members, key=lambda name: members[name].file_size)
            path = staged(staging)
            with archive.open(members[chosen]) as source:
                copy_stream(source, path)
    try:
        # Mapping refuses pickled objects, which could run code.
        array = np.atleast_1d(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, SyntaxError, TokenError) as error:
        raise SourceError(f"It is not an array of plain values ({error}).") from None
    block_rows = options.block_rows or rows_per_block(array[:1].size)
    parts = [
        ArrayPart(path, start, start + block_rows, share_of_block=min(1, (len(array) - start) / block_rows))
        for start in range(0, len(array), block_rows)
    ]
    notes = choice_notes("arrays", names, chosen, options)
    guesses = options.model_copy(update={"format": "numpy", "sheet": chosen})
    return OpenedFile(file.name, parts, guesses, notes=notes, sheets=names)


@dataclass(frozen=True)
class ArrayPart:
    path: Path
    start: int
    end: int
    share_of_block: float

    def read(self) -> Iterator[Cells]:
        array = np.asarray(np.atleast_1d(np.lib.format.open_memmap(self.path, mode="r"))[self.start : self.end])
        yield Cells(flatten(array_rows(array)), self.start + 1 + np.arange(len(array)))
