"""The labels as files."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clustering.reports.csv_text import csv_chunks
from clustering.reports.parquet_bytes import parquet_chunks

LABEL_COLUMNS = ("cluster", "name", "distance")
FLAG_COLUMNS = ("far", "note")
PARQUET_ENCODINGS = {"row": "DELTA_BINARY_PACKED"}


def write_scores(tables: Iterable[pa.Table], path: str | os.PathLike[str]) -> None:
    """Parquet if the name ends so, else CSV. An earlier file stays until the new one is complete."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    is_parquet = target.suffix.lower() == ".parquet"
    chunks = parquet_chunks(tables, column_encoding=PARQUET_ENCODINGS) if is_parquet else csv_chunks(tables)
    with TemporaryDirectory(prefix=".writing-", dir=target.parent) as aside:
        draft = Path(aside, target.name)
        with draft.open("wb") as file:
            file.writelines(chunks)
        draft.replace(target)


def read_scores(path: Path) -> Iterator[pa.Table]:
    """A Parquet file of labels, in pieces."""
    with pq.ParquetFile(path, read_dictionary=["name", "note"]) as file:
        yield file.schema_arrow.empty_table()
        yield from (file.read_row_group(at) for at in range(file.num_row_groups))


def first_rows(path: Path, count: int) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return pa.Table.from_batches(islice(file.iter_batches(count), 1), file.schema_arrow)


def only_flagged(scores: pa.Table) -> pa.Table:
    """The rows that are far, have an unseen value or were left out."""
    return scores.filter(pc.or_kleene(scores["far"], scores["note"].is_valid()))
