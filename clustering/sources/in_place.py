"""Parquet files that already have the wanted types, read where they lie. It spares a single pass the import."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from clustering.engines.sharing import side_by_side
from clustering.errors import SourceError
from clustering.sources.access import Access
from clustering.sources.binary import parquet_parts, reading_parquet, row_group_sizes, threads_pay
from clustering.sources.columns import as_written, kind_of, plain_column, rows_per_block, unique_names
from clustering.sources.locating import ADDRESS, local_paths
from clustering.sources.opening import about, binary_format
from clustering.sources.options import ImportOptions
from clustering.sources.packing import whole
from clustering.sources.partitions import partition_values
from clustering.sources.table import Block, Column, Kind, Table, serves_as
from clustering.sources.tidying import tidied

MOST_CELLS_AT_ONCE = 2**26


@dataclass(frozen=True)
class RowGroups(Block):
    path: Path
    row_groups: range
    spellings: dict[str, str]
    """The file's own name for each column."""
    options: ImportOptions

    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        spellings = [self.spellings[name] for name in columns]
        with about(self.path.name), reading_parquet(self.path) as parquet:
            rows = parquet.read_row_groups(self.row_groups, spellings, use_threads=threads_pay(self.n_rows))
            rows = rows.select(spellings)
            if rows.num_rows != self.n_rows:
                raise SourceError("The file changed while it was read.")
            rows.validate(full=True)
        return tidied(pa.table([as_written(plain_column(whole(each))) for each in rows.columns], columns), self.options)


@dataclass(frozen=True)
class SharedBlock(Block):
    """Small files share one, as each block has a fixed cost."""

    parts: Sequence[RowGroups]

    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        if len(self.parts) == 1:
            return self.parts[0].read_packed(columns)
        tables = side_by_side(lambda part: part.read(columns), self.parts)
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def parquet_in_place(
    locations: Sequence[str | Path], names: Sequence[str], options: ImportOptions, access: Access
) -> Table | None:
    """Those of the named columns that the files have, or `None` if the files need an import."""
    if options.format or any(ADDRESS.fullmatch(str(where)) for where in locations):
        return None
    paths = dict.fromkeys(path.resolve() for where in locations for path in local_paths(str(where), access))
    wanted = {name.casefold(): name for name in names}
    columns: tuple[Column, ...] = ()
    blocks: list[RowGroups] = []
    for path in paths:
        first_row = blocks[-1].first_row + blocks[-1].n_rows if blocks else 0
        with about(path.name):
            opened = _open(path, wanted, options, first_row) if binary_format(path) == "parquet" else None
        if not opened or (columns and opened[0] != columns):
            return None
        columns = opened[0]
        blocks += opened[1]
    # An import of several files adds columns from their names.
    from_names = {"file", *(name.casefold() for path in paths for name in partition_values(str(path)))}
    if not blocks or (len(paths) > 1 and not from_names.isdisjoint(wanted)):
        return None
    return Table(columns, tuple(_shared(blocks, options.block_rows or rows_per_block(len(columns)))))


def _shared(parts: Sequence[RowGroups], block_rows: int) -> Iterator[SharedBlock]:
    """Those that start within the same quarter of a block's rows go together."""
    for _, group in groupby(parts, lambda part: 4 * part.first_row // block_rows):
        together = list(group)
        yield SharedBlock(together[0].first_row, sum(part.n_rows for part in together), together)


def _open(
    path: Path, wanted: dict[str, str], options: ImportOptions, first_row: int
) -> tuple[tuple[Column, ...], list[RowGroups]] | None:
    with reading_parquet(path) as parquet:
        schema, sizes = parquet.schema_arrow, row_group_sizes(parquet)
    fields = dict(zip((name.casefold() for name in unique_names(schema.names)), schema, strict=True))
    present = {name: fields[key] for key, name in wanted.items() if key in fields}
    # The import makes further columns of nested ones and of a pandas index.
    may_gain_columns = any(pa.types.is_nested(field.type) or field.name.startswith("__index") for field in schema)
    if not present or (may_gain_columns and len(present) < len(wanted)) or len(set(schema.names)) < len(schema):
        return None
    stated, columns = {name.casefold(): kind for name, kind in options.types.items()}, []
    for name, field in present.items():
        kind = _kind(field.type)
        if kind is None or not serves_as(kind, stated.get(name.casefold(), kind)):
            return None
        columns.append(Column(name, kind))
    spellings = {name: field.name for name, field in present.items()}
    blocks = []
    for part in parquet_parts(path, sizes, options.block_rows or rows_per_block(len(present))):
        if part.n_rows * len(present) > MOST_CELLS_AT_ONCE:
            return None
        blocks.append(RowGroups(first_row + part.first_row, part.n_rows, path, part.row_groups, spellings, options))
    return tuple(columns), blocks


@lru_cache
def _kind(arrow_type: pa.DataType) -> Kind | None:
    """`None` where it depends on the values."""
    if pa.types.is_nested(arrow_type) or pa.types.is_uint64(arrow_type):
        return None
    return kind_of(plain_column(pa.nulls(0, arrow_type)).type)
