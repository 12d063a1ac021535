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
    # The range of a text is slow to find, and seldom lets a reader skip a row group.
    ranged = [field.name for field in first.schema if pa.types.is_primitive(field.type)]
    settings = {"use_dictionary": repetitive, "write_statistics": ranged, "store_schema": False, **settings}
    written = io.BytesIO()
    with pq.ParquetWriter(written, first.schema, **settings) as writer:
        for table in chain([first], remaining):
            writer.write_table(table)
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


def _suits_dictionary(column: pa.ChunkedArray) -> bool:
    return pa.types.is_dictionary(column.type) or values_repeat(column)
