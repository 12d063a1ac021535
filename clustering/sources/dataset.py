"""An imported table on disk: Arrow blocks, a sample, the rejects and a manifest. The folder can be moved."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, ValidationError

from clustering.arrow_files import map_table, write_table
from clustering.errors import SourceError
from clustering.sources.options import ImportOptions
from clustering.sources.scanning import HEAD_ROWS
from clustering.sources.summary import ColumnSummary
from clustering.sources.table import Block, Column, Table

MANIFEST = "manifest.json"
SAMPLE = "sample.arrow"
HEAD = "head.arrow"
REJECT_COLUMNS = ("file", "line", "column", "problem", "text")


class StoredBlock(BaseModel):
    model_config = ConfigDict(frozen=True)

    file: str
    n_rows: int


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1, 2, 3] = 3
    files: tuple[str, ...]
    options: ImportOptions
    """As given, with the guesses for the first file filled in."""
    sheets: tuple[str, ...] = ()
    first_lines: tuple[str, ...] = ()
    """The start of the first file, as text."""
    missing_found: tuple[str, ...] = ()
    """The markers of missing values that occurred."""
    notes: tuple[str, ...] = ()
    rejected_rows: int = 0
    content_hash: str
    """To compare datasets, use `identity.data_hash`: in format 1, this depends on how the blocks were written."""
    blocks: tuple[StoredBlock, ...]
    reject_files: tuple[str, ...] = ()
    summaries: tuple[ColumnSummary, ...]

    @property
    def n_rows(self) -> int:
        return sum(block.n_rows for block in self.blocks)

    @property
    def unreadable_cells(self) -> int:
        return sum(summary.unreadable for summary in self.summaries)


@dataclass(frozen=True)
class FileBlock(Block):
    path: Path

    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        try:
            if self.path.suffix == ".parquet":  # Up to format 2.
                with pq.ParquetFile(self.path, pre_buffer=False) as file:
                    return file.read(list(columns), use_threads=False).select(list(columns))
            return map_table(self.path).select(list(columns))
        except FileNotFoundError:
            raise SourceError("The dataset's files are gone: it was deleted or imported again.") from None


def stored_table(folder: Path, columns: Sequence[Column], blocks: Sequence[StoredBlock]) -> Table:
    starts = accumulate((block.n_rows for block in blocks), initial=0)
    handles = (FileBlock(start, each.n_rows, folder / each.file) for start, each in zip(starts, blocks, strict=False))
    return Table(tuple(columns), tuple(handles))


@dataclass(frozen=True)
class Dataset:
    folder: Path
    manifest: Manifest

    @property
    def summaries(self) -> tuple[ColumnSummary, ...]:
        return self.manifest.summaries

    @cached_property
    def table(self) -> Table:
        columns = [Column(summary.name, summary.kind) for summary in self.summaries]
        return stored_table(self.folder, columns, self.manifest.blocks)

    def sample(self) -> pa.Table:
        """A uniform sample in row order, or the whole table if it is small."""
        return map_table(self.folder / SAMPLE)

    def head(self, n_rows: int = HEAD_ROWS) -> pa.Table:
        return map_table(self.folder / HEAD).slice(0, n_rows)

    def rejects(self) -> Iterator[list[str]]:
        """Each rejected row and unreadable cell, as the values of `REJECT_COLUMNS`."""
        for name in self.manifest.reject_files:
            with (self.folder / name).open(encoding="utf-8", newline="") as file:
                yield from csv.reader(file)


def save_dataset(folder: Path, manifest: Manifest, sample: pa.Table, head: pa.Table) -> Dataset:
    write_table(sample, folder / SAMPLE)
    write_table(head, folder / HEAD)
    (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
    return Dataset(folder, manifest)


def open_dataset(folder: Path) -> Dataset:
    try:
        return Dataset(folder.resolve(), Manifest.model_validate_json((folder / MANIFEST).read_bytes()))
    except FileNotFoundError:
        raise SourceError("The dataset's files are missing. Import it again.") from None
    except ValidationError:
        raise SourceError("The dataset is damaged, or was written by a newer version. Import it again.") from None
