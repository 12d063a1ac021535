"""Parquet that is written as it is downloaded."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from clustering.reports.streaming import values_repeat
from clustering.sources.packing import decoded


def parquet_chunks(tables: Iterable[pa.Table], **settings: Any) -> Iterator[bytes]:
    """One file, in pieces, with a row group for each of one or more tables. `settings` are `ParquetWriter`'s."""
    remaining = iter(tables)
    first = next(remaining)
    schema = pa.schema((field.name, _written_type(field.type)) for field in first.schema)
    repetitive = [name for name in first.column_names if _suits_dictionary(first[name])]
    # The range of a text is slow to find, and seldom lets a reader skip a row group.
    ranged = [field.name for field in schema if pa.types.is_primitive(field.type)]
    settings = {"use_dictionary": repetitive, "write_statistics": ranged, "store_schema": False, **settings}
    written = io.BytesIO()
    with pq.ParquetWriter(written, schema, **settings) as writer:
        for table in chain([first], remaining):
            writer.write_table(_in_types(table, schema))
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


def _written_type(found: pa.DataType) -> pa.DataType:
    """The writer takes a dictionary of texts as it is, and looks any other value up again."""
    if not pa.types.is_dictionary(found):
        return found
    return pa.dictionary(pa.int32(), found.value_type) if found.value_type == pa.string() else found.value_type


def _in_types(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = (
        column.dictionary_encode().cast(wanted) if pa.types.is_dictionary(wanted) else decoded(column)
        for column, wanted in zip(table.columns, schema.types, strict=True)
    )
    return table if table.schema == schema else pa.table(list(columns), schema=schema)


def _suits_dictionary(column: pa.ChunkedArray) -> bool:
    return pa.types.is_dictionary(column.type) or values_repeat(column)
