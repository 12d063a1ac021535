"""The labels as files."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clustering.reports.csv_text import write_csv

LABEL_COLUMNS = ("cluster", "name", "distance")
FLAG_COLUMNS = ("far", "note")


def write_scores(tables: Iterable[pa.Table], path: str | os.PathLike[str]) -> None:
    """Parquet if the name ends so, else CSV. An earlier file stays until the new one is complete."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    write = _write_parquet if target.suffix.lower() == ".parquet" else write_csv
    with TemporaryDirectory(prefix=".writing-", dir=target.parent) as aside:
        write(tables, Path(aside, target.name))
        Path(aside, target.name).replace(target)


def read_scores(path: Path) -> Iterator[pa.Table]:
    """A Parquet file of labels, in pieces."""
    with pq.ParquetFile(path) as file:
        yield file.schema_arrow.empty_table()
        yield from (file.read_row_group(at) for at in range(file.num_row_groups))


def first_rows(path: Path, count: int) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return pa.Table.from_batches(islice(file.iter_batches(count), 1), file.schema_arrow)


def only_flagged(scores: pa.Table) -> pa.Table:
    """The rows that are far, have an unseen value or were left out."""
    return scores.filter(pc.or_kleene(scores["far"], scores["note"].is_valid()))


def _write_parquet(tables: Iterable[pa.Table], path: Path) -> None:
    remaining = iter(tables)
    first = next(remaining)
    # Row numbers and distances hardly repeat: looking for repeats in them would double the time.
    repetitive = ["cluster", "name", "note"]
    with pq.ParquetWriter(
        path,
        first.schema,
        use_dictionary=repetitive,
        column_encoding={"row": "DELTA_BINARY_PACKED"},
        compression={name: "none" if name == "distance" else "snappy" for name in first.column_names},
        write_statistics=False,
        store_schema=False,
    ) as writer:
        for table in chain([first], remaining):
            writer.write_table(table)
