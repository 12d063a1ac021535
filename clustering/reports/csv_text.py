"""CSV that Excel opens rightly: UTF-8 with a byte order mark, and no text that would run as a formula."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

THREADS = 3
PIECE_CELLS = 500_000
LEAST_PIECE_ROWS = 1000
FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def csv_chunks(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    """One file, in pieces, from one or more tables with the same columns."""
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[bytes]] = deque()
        for position, table in enumerate(tables):
            if position == 0:
                yield _header(table.column_names)
            step = max(LEAST_PIECE_ROWS, PIECE_CELLS // table.num_columns)
            for start in range(0, len(table), step):
                pending.append(pool.submit(_lines, table.slice(start, step)))
                # `pool.map` would run ahead of a slow download, and hold the whole file in memory.
                if len(pending) > THREADS:
                    yield pending.popleft().result()
        yield from (piece.result() for piece in pending)


def write_csv(tables: Iterable[pa.Table], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(csv_chunks(tables))


def _header(names: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(_defuse(pa.array(names)).to_pylist())
    # The writer quotes a carriage return only while it ends its own lines with one.
    return (line.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig")


def _lines(table: pa.Table) -> bytes:
    cells = pa.table([_for_spreadsheets(column) for column in table.columns], names=table.column_names)
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(cells, sink, pyarrow.csv.WriteOptions(include_header=False, batch_size=4096))
    return sink.getvalue().to_pybytes()


def _for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        return pa.chunked_array([_defuse(chunk.dictionary).take(chunk.indices) for chunk in column.chunks], pa.string())
    if pa.types.is_string(column.type):
        return _defuse(column)
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        # Excel shows a time with a fraction of a second as minutes and seconds alone.
        return pc.replace_substring(column.cast(pa.string()), ".000000", "")
    return column


def _defuse(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    suspect = pc.match_substring_regex(texts, FORMULA_START)
    if not pc.any(suspect).as_py():
        return texts
    is_formula = pc.and_not(suspect, pc.match_substring_regex(texts, NEGATIVE_NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
