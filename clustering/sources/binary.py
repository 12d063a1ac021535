"""Parquet and NumPy files, which state their own types."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clustering.errors import SourceError
from clustering.sources.columns import check_width, flatten, rows_per_block
from clustering.sources.frames import array_rows
from clustering.sources.options import ImportOptions
from clustering.sources.parts import Cells, LocalFile, OpenedFile
from clustering.sources.unpacking import DAMAGE
from clustering.sources.workbook import check_sheet

PANDAS_POSITIONS = "__index_level_0__"


def open_parquet(file: LocalFile, options: ImportOptions) -> OpenedFile:
    try:
        metadata = pq.read_metadata(file.path)
    except (pa.ArrowException, OSError) as error:
        raise SourceError(f"The Parquet file is damaged or incomplete ({error}).") from None
    check_width(metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    # Counting values takes the length of list columns into account.
    n_values = sum(groups[0].column(at).num_values for at in range(metadata.num_columns)) if groups else 0
    block_rows = options.block_rows or rows_per_block(n_values // max(1, groups[0].num_rows) if groups else 1)
    parts, first_group, first_row, n_rows = [], 0, 0, 0
    for at, group in enumerate(groups):
        n_rows += group.num_rows
        if n_rows >= block_rows or (n_rows and at == len(groups) - 1):
            parts.append(ParquetPart(file.path, range(first_group, at + 1), first_row, block_rows))
            first_group, first_row, n_rows = at + 1, first_row + n_rows, 0
    return OpenedFile(file.name, parts, options.model_copy(update={"format": "parquet"}))


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    row_groups: range
    first_row: int
    block_rows: int

    def read(self) -> Iterator[Cells]:
        row = self.first_row + 1
        try:
            with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=2**16) as file:
                for batch in file.iter_batches(self.block_rows, list(self.row_groups), use_threads=False):
                    names = ["index" if name == PANDAS_POSITIONS else name for name in batch.schema.names]
                    yield Cells(flatten(pa.table(batch.columns, names=names)), row + np.arange(batch.num_rows))
                    row += batch.num_rows
        except (pa.ArrowException, OSError) as error:
            raise SourceError(f"The Parquet file is damaged ({error}).") from None


def open_numpy(file: LocalFile, options: ImportOptions, staging: Path) -> OpenedFile:
    path, names, chosen = file.path, [], None
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
                names = list(members)
                check_sheet(options.sheet, names)
                chosen = options.sheet or max(members, key=lambda name: members[name].file_size)
                path = Path(archive.extract(members[chosen], staging))
        # Mapping refuses pickled objects, which could run code.
        array = np.atleast_1d(np.lib.format.open_memmap(path, mode="r"))
    except SourceError:
        raise
    except (ValueError, *DAMAGE) as error:
        raise SourceError(f"It is not an array of plain values ({error}).") from None
    block_rows = options.block_rows or rows_per_block(array[:1].size)
    parts = [ArrayPart(path, start, start + block_rows) for start in range(0, len(array), block_rows)]
    notes = [f"The file has {len(names)} arrays; '{chosen}' was read."] * (len(names) > 1 and not options.sheet)
    guesses = options.model_copy(update={"format": "numpy", "sheet": chosen})
    return OpenedFile(file.name, parts, guesses, notes=notes, sheets=names)


@dataclass(frozen=True)
class ArrayPart:
    path: Path
    start: int
    end: int

    def read(self) -> Iterator[Cells]:
        array = np.asarray(np.atleast_1d(np.lib.format.open_memmap(self.path, mode="r"))[self.start : self.end])
        yield Cells(flatten(array_rows(array)), self.start + 1 + np.arange(len(array)))
