"""Tables from what a notebook already holds: arrays, and pandas, Polars, Arrow or Spark frames."""

import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clustering.engines.base import Engine
from clustering.engines.store import FolderStore, Ref, Store
from clustering.errors import SourceError
from clustering.sources.columns import (
    as_text,
    check_width,
    default_name,
    flatten,
    kind_of,
    matrix_columns,
    rows_per_block,
    unique_names,
)
from clustering.sources.header import NO_VALUES
from clustering.sources.options import GUESS_ALL, ImportOptions
from clustering.sources.table import Block, Column, SourceHints, Table
from clustering.sources.tidying import place_columns, tidied


@dataclass(frozen=True)
class ArrayBlock(Block):
    matrix: Ref[np.ndarray]

    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        matrix = self.matrix.get()
        positions = [_positions(matrix.shape[1])[name] for name in columns]
        if positions != list(range(matrix.shape[1])):
            matrix = matrix[:, positions]
        return pa.table(matrix_columns(matrix), names=list(columns))


@cache
def _positions(n_columns: int) -> dict[str, int]:
    return {default_name(position): position for position in range(n_columns)}


@dataclass(frozen=True)
class ArrowBlock(Block):
    rows: Ref[pa.Table]
    options: ImportOptions | None = None

    def read_packed(self, columns: Sequence[str]) -> pa.Table:
        rows = self.rows.get().select(list(columns))
        return tidied(rows, self.options) if self.options else rows


def table_from(
    data: Any,
    engine: Engine,
    block_rows: int | None = None,
    needed: Collection[str] = (),
    options: ImportOptions | None = GUESS_ALL,
) -> Table:
    """Types are taken as they are. The table lives as long as the engine's store.

    If some columns are `needed`, a frame's others may be left out. Its values are `tidied`, unless `options` is `None`.
    """
    library = type(data).__module__.partition(".")[0]
    from_arrow = partial(_from_arrow, engine, block_rows, options)
    if library == "pyspark":
        return _from_spark(data, engine, block_rows, options)
    if library == "pandas":
        rows, hints = _pandas_rows(data, needed)
        return replace(from_arrow(rows), hints=hints)
    if library == "polars":
        return from_arrow(_polars_rows(data, needed))
    if hasattr(data, "__arrow_c_stream__"):
        rows = pa.table(data)
        return from_arrow(rows.select(_places(rows.column_names, needed)))
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise SourceError(f"The rows do not form a table: {error}") from None
    if array.dtype.names or (array.ndim and (array.dtype.kind not in "biuf" or (options and options.missing))):
        return from_arrow(array_rows(array))
    if array.ndim == 0:
        raise SourceError(f"Expected a path, an array or a data frame, not {type(data).__name__}.")
    _check_shape(len(array), array.size)
    matrix = array.reshape(len(array), -1)
    check_width(matrix.shape[1])
    kind = kind_of(matrix_columns(matrix[:1, :1])[0].type)
    step = block_rows or rows_per_block(matrix.shape[1])
    slices = {start: matrix[start : start + step] for start in range(0, len(matrix), step)}
    return Table(
        tuple(Column(name, kind) for name in _positions(matrix.shape[1])),
        tuple(ArrayBlock(start, len(rows), engine.store.put(rows)) for start, rows in slices.items()),
    )


def reading_of(table: Table) -> ImportOptions:
    """Of a table from `table_from`: how files must be read to give its values. Its times have kept their clock."""
    block = table.blocks[0]
    options = (block.options if isinstance(block, ArrowBlock) else None) or GUESS_ALL
    return options.model_copy(update={"offsets": options.offsets or "local"})


def array_rows(array: np.ndarray) -> pa.Table:
    """An array's rows. Further dimensions, such as an image's, become columns."""
    _check_shape(len(array), array.size)
    try:
        if array.dtype.names:
            return pa.table({name: pa.array(array[name].tolist()) for name in array.dtype.names})
        matrix = array.reshape(len(array), -1)
        check_width(matrix.shape[1])
        return pa.table(matrix_columns(matrix), names=list(_positions(matrix.shape[1])))
    except pa.ArrowException as error:
        raise SourceError(f"An array of {array.dtype} cannot be read as a table: {error}") from None


def _check_shape(n_rows: int, n_columns: int) -> None:
    if not n_rows or not n_columns:
        raise SourceError(f"The data has no {'columns' if n_rows else 'rows'}.")


def _places(names: list[str], needed: Collection[str]) -> list[int]:
    """Of the needed columns, in any letter case. Of all, if one may yet come of unnesting or renaming another."""
    keys = {name.casefold() for name in needed}
    places = [at for at, name in enumerate(names) if name.casefold() in keys]
    return places if keys and len(places) == len(keys) and unique_names(names) == names else list(range(len(names)))


def _pandas_rows(frame: Any, needed: Collection[str]) -> tuple[pa.Table, SourceHints]:
    if frame.ndim == 1:
        frame = frame.to_frame()
    hints: SourceHints = ()
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        n_levels, frame = frame.index.nlevels, frame.reset_index(allow_duplicates=True)
        hints = tuple((str(name), "id") for name in frame.columns[:n_levels])
    names = [str(name) for name in frame.columns]
    places = _places(names, needed)
    columns = [_pandas_column(frame.iloc[:, at]) for at in places]
    rows = pa.table(columns, names=[names[at] for at in places])
    hints += tuple((field.name, "coded_category") for field in rows.schema if pa.types.is_dictionary(field.type))
    return rows, tuple((unique_names([name])[0], hint) for name, hint in hints)


def _pandas_column(series: Any) -> pa.Array:
    kind = type(series.dtype).__name__
    if kind == "SparseDtype":
        series = series.sparse.to_dense()
    elif kind == "PeriodDtype":
        series = series.dt.to_timestamp()  # Arrow would give each period's number.
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(series, from_pandas=True)
    with suppress(pa.ArrowException, OverflowError):
        # What mixes with numbers is most often a word for "missing".
        return pa.array(
            [None if isinstance(each, str) and each.strip() in NO_VALUES else each for each in series], from_pandas=True
        )
    return pa.array([as_text(value) for value in series], pa.string(), mask=series.isna().to_numpy())


def _polars_rows(frame: Any, needed: Collection[str]) -> pa.Table:
    frame = frame.collect() if hasattr(frame, "collect") else frame
    places = _places(frame.columns, needed)
    try:
        return (frame if len(places) == frame.width else frame[:, places]).to_arrow()
    except pa.ArrowInvalid as error:
        raise SourceError(f"Arrow lacks the type of a column, such as Int128. Cast it first ({error}).") from None


def _columns(rows: pa.Table) -> tuple[Column, ...]:
    return tuple(Column(field.name, kind_of(field.type)) for field in rows.schema)


def _keeping_na(options: ImportOptions, names: Sequence[str]) -> ImportOptions:
    return options.model_copy(update={"precedent": options.precedent.keeping_na(names)}) if names else options


def _from_arrow(engine: Engine, block_rows: int | None, options: ImportOptions | None, rows: pa.Table) -> Table:
    _check_shape(rows.num_rows, rows.num_columns)
    rows = flatten(rows)
    options = options and _keeping_na(options, place_columns(rows, only_with_na=True))
    step = block_rows or rows_per_block(rows.num_columns)
    blocks = []
    for start in range(0, rows.num_rows, step):
        block = rows.slice(start, step)
        if isinstance(engine.store, FolderStore):
            # A slice would take its whole parent into the file.
            block = block.take(np.arange(block.num_rows))
        blocks.append(ArrowBlock(start, block.num_rows, engine.store.put(block), options))
    return Table(_columns(rows), tuple(blocks))


def _from_spark(frame: Any, engine: Engine, block_rows: int | None, options: ImportOptions | None) -> Table:
    """Spark writes the frame to files, and tasks cut them into blocks whose borders ignore its partitions."""
    step = block_rows or rows_per_block(len(frame.columns))
    names = list(frame.columns)
    frame = frame.toDF(*_positions(len(names)))
    local_times = {name: frame[name].cast("timestamp_ntz") for name, kind in frame.dtypes if kind == "timestamp"}
    shared = engine.store.folder if isinstance(engine.store, FolderStore) else None
    with tempfile.TemporaryDirectory(dir=shared) as folder:
        writer = frame.withColumns(local_times).write.option("maxRecordsPerFile", step)
        writer.parquet(f"file://{folder}", mode="overwrite")
        # Spark numbers a partition's files c000, c001, ... c1000.
        paths = sorted(Path(folder).glob("*.parquet"), key=lambda path: (path.name[:10], len(path.name), path.name))
        ends = np.cumsum([0, *(pq.read_metadata(path).num_rows for path in paths)])
        _check_shape(ends[-1], len(names))
        items = []
        for start in range(0, ends[-1], step):
            first, last = np.searchsorted(ends, [start, start + step - 1], side="right") - 1
            items.append((start, paths[first : last + 1], int(start - ends[first])))
        results = engine.map(partial(_gather, engine.store, names, step), items)
    if any(columns != results[0][0] for columns, _, _ in results):
        raise SourceError("The lists in a column of the Spark frame differ in length.")
    options = options and _keeping_na(options, [name for _, _, places in results for name in places])
    return Table(results[0][0], tuple(replace(block, options=options) for _, block, _ in results))


def _gather(
    store: Store, names: list[str], step: int, item: tuple[int, list[Path], int]
) -> tuple[tuple[Column, ...], ArrowBlock, list[str]]:
    first_row, paths, skip = item
    rows = pa.concat_tables(pq.ParquetFile(path).read(use_threads=False) for path in paths)
    rows = flatten(rows.slice(skip, step).rename_columns(names))
    return (
        _columns(rows),
        ArrowBlock(first_row, rows.num_rows, store.put(rows)),
        place_columns(rows, only_with_na=False),
    )
