"""Parquet files that already have the wanted types, read where they lie. It spares a single pass the import."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from clustering.engines.sharing import side_by_side
from clustering.errors import SourceError
from clustering.sources.access import Access
from clustering.sources.binary import ParquetPart, parquet_parts, reading_parquet, row_group_sizes, threads_pay
from clustering.sources.columns import kind_of, plain_column, rows_per_block, unique_names
from clustering.sources.locating import ADDRESS, local_paths
from clustering.sources.opening import about, binary_format
from clustering.sources.options import ImportOptions
from clustering.sources.packing import unpacked, whole
from clustering.sources.partitions import partition_values
from clustering.sources.table import Block, Column, Kind, Table, serves_as
from clustering.sources.tidying import tidied

MOST_CELLS_AT_ONCE = 2**26


@dataclass(frozen=True)
class RowGroups:
    part: ParquetPart
    spellings: dict[str, str]
    """The file's own name for each column."""

    def read(self, columns: Sequence[str]) -> pa.Table:
        part, spellings = self.part, [self.spellings[name] for name in columns]
        with about(part.path.name), reading_parquet(part.path) as parquet:
            rows = parquet.read_row_groups(part.row_groups, spellings, use_threads=threads_pay(part.n_rows))
            if rows.num_rows != part.n_rows:
                raise SourceError("The file changed while it was read.")
            rows.validate(full=True)
        return rows.select(spellings)


@dataclass(frozen=True)
class ParquetBlock(Block):
    """Small files share one, as each block has a fixed cost."""

    parts: Sequence[RowGroups]
    options: ImportOptions

    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        tables = side_by_side(lambda part: part.read(columns), self.parts)
        runs = [_plain(pa.concat_tables(alike), columns) for _, alike in groupby(tables, lambda rows: rows.schema)]
        if len(runs) > 1:
            runs = [pa.concat_tables(map(unpacked, runs), promote_options="permissive").combine_chunks()]
        return tidied(runs[0], self.options)


def _plain(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    return pa.table([plain_column(whole(column)) for column in rows.columns], names)


def parquet_in_place(
    locations: Sequence[str | Path], names: Sequence[str], options: ImportOptions, access: Access
) -> Table | None:
    """Those of the named columns that the files have, or `None` if the files need an import."""
    if options.format or any(ADDRESS.fullmatch(str(where)) for where in locations):
        return None
    paths = dict.fromkeys(path.resolve() for where in locations for path in local_paths(str(where), access))
    layouts: list[_Layout] = []
    parts: list[RowGroups] = []
    for path in paths:
        with about(path.name):
            if binary_format(path) != "parquet":
                return None
            with reading_parquet(path) as parquet:
                schema, sizes = parquet.schema_arrow, row_group_sizes(parquet)
        layout = layouts[-1] if layouts and layouts[-1].schema == schema else _layout(schema, names, options)
        if not layout or (layouts and layout.columns != layouts[0].columns):
            return None
        layouts.append(layout)
        block_rows = options.block_rows or rows_per_block(len(layout.columns))
        parts += [RowGroups(part, layout.spellings) for part in parquet_parts(path, sizes, block_rows)]
    # An import of several files adds columns from their names.
    from_names = {"file", *(name.casefold() for path in paths for name in partition_values(str(path)))}
    if not parts or (len(paths) > 1 and not from_names.isdisjoint(map(str.casefold, names))):
        return None
    if max(each.part.n_rows for each in parts) * len(layouts[0].columns) > MOST_CELLS_AT_ONCE:
        return None
    return Table(layouts[0].columns, tuple(_blocks(parts, options)))


def _blocks(parts: Sequence[RowGroups], options: ImportOptions) -> Iterator[ParquetBlock]:
    """The parts that start within the same quarter of a block's rows go together."""
    starts = [0, *accumulate(each.part.n_rows for each in parts)]
    for _, group in groupby(range(len(parts)), lambda at: 4 * starts[at] // parts[0].part.block_rows):
        places = list(group)
        first, end = places[0], places[-1] + 1
        yield ParquetBlock(starts[first], starts[end] - starts[first], parts[first:end], options)


class _Layout(NamedTuple):
    schema: pa.Schema
    columns: tuple[Column, ...]
    spellings: dict[str, str]


def _layout(schema: pa.Schema, names: Sequence[str], options: ImportOptions) -> _Layout | None:
    fields = dict(zip((name.casefold() for name in unique_names(schema.names)), schema, strict=True))
    present = {name: fields[name.casefold()] for name in names if name.casefold() in fields}
    # The import makes further columns of nested ones and of a pandas index.
    may_gain_columns = any(pa.types.is_nested(field.type) or field.name.startswith("__index") for field in schema)
    if not present or (may_gain_columns and len(present) < len(names)) or len(set(schema.names)) < len(schema):
        return None
    stated, columns = {name.casefold(): kind for name, kind in options.types.items()}, []
    for name, field in present.items():
        kind = _kind(field.type)
        if kind is None or not serves_as(kind, stated.get(name.casefold(), kind)):
            return None
        columns.append(Column(name, kind))
    return _Layout(schema, tuple(columns), {name: field.name for name, field in present.items()})


@lru_cache
def _kind(arrow_type: pa.DataType) -> Kind | None:
    """`None` where it depends on the values."""
    if pa.types.is_nested(arrow_type) or pa.types.is_uint64(arrow_type):
        return None
    return kind_of(plain_column(pa.nulls(0, arrow_type)).type)
