"""Parquet that is written as it is downloaded."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clustering.reports.streaming import values_repeat


def parquet_chunks(tables: Iterable[pa.Table], **settings: Any) -> Iterator[bytes]:
    """One file, in pieces, with a row group for each of one or more tables. `settings` are `ParquetWriter`'s."""
    remaining = iter(tables)
    first = next(remaining)
    repetitive = [name for name in first.column_names if _suits_dictionary(first[name])]
    written = io.BytesIO()
    with pq.ParquetWriter(written, first.schema, use_dictionary=repetitive, store_schema=False, **settings) as writer:
        for table in chain([first], remaining):
            writer.write_table(table)
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


def _suits_dictionary(column: pa.ChunkedArray) -> bool:
    return pa.types.is_dictionary(column.type) or values_repeat(column)
