"""CSV that Excel opens rightly: UTF-8 with a byte order mark, and no text that would run as a formula.

The lines are those that `pyarrow.csv` writes, in less time: it would write every float out anew.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from clustering.reports.streaming import map_ahead, values_repeat

PIECE_BYTES = 4_000_000
LEAST_PIECE_ROWS = 1000
END = 2**31
"""A place past the end of any text."""
FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def csv_chunks(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    """One file, in pieces, from one or more tables with the same columns."""
    remaining = iter(tables)
    first = next(remaining)
    yield _header(first.column_names)
    yield from map_ahead(_lines, (piece for table in chain([first], remaining) for piece in _pieces(table)))


def _header(names: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(_defused(pa.array(names)).to_pylist())
    # The writer quotes a carriage return only while it ends its own lines with one.
    return (line.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig")


def _pieces(table: pa.Table) -> list[pa.RecordBatch]:
    rows = max(LEAST_PIECE_ROWS, PIECE_BYTES * len(table) // max(1, table.nbytes))
    return [piece for piece in table.to_batches(rows) if len(piece)]


def _lines(piece: pa.RecordBatch) -> bytes:
    columns = piece.columns
    floats = _float_cells([column for column in columns if isinstance(column, pa.DoubleArray)])
    cells = [next(floats) if isinstance(column, pa.DoubleArray) else _cells(column) for column in columns]
    lines = _followed_by(pc.binary_join_element_wise(*cells, ",", null_handling="replace"), "\n")
    _, _, characters = lines.buffers()
    return characters.to_pybytes()


def _float_cells(columns: list[pa.Array]) -> Iterator[pa.Array]:
    """Writing a float out takes five times as long as looking it up, and measured values repeat."""
    values, n_rows = pa.concat_arrays(columns), len(columns[0])
    if values_repeat(values):
        distinct = values.view(pa.int64()).dictionary_encode()  # As bits, 0 and -0 differ.
        cells = distinct.dictionary.view(pa.float64()).cast(pa.string()).take(distinct.indices)
    else:
        cells = values.cast(pa.string())
    yield from (cells.slice(start, n_rows) for start in range(0, len(cells), n_rows))


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary).take(column.indices)
    texts = column.cast(pa.string())
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        # Excel shows a time with a fraction of a second as minutes and seconds alone.
        return _quoted(pc.replace_substring(texts, ".000000", ""))
    if pa.types.is_primitive(column.type):
        return texts
    return _quoted(pc.replace_substring(_defused(texts), '"', '""'))


def _quoted(texts: pa.Array) -> pa.Array:
    return _followed_by(pc.binary_replace_slice(texts, 0, 0, '"'), '"')


def _followed_by(texts: pa.Array, ending: str) -> pa.Array:
    return pc.binary_replace_slice(texts, END, END, ending)


def _defused(texts: pa.Array) -> pa.Array:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    # The patterns are slow. Of the characters that start a formula, only = and @ do not sort before the digits.
    suspects = (pc.less(texts, "0"), pc.starts_with(texts, "="), pc.starts_with(texts, "@"))
    if not any(found.true_count for found in suspects):
        return texts
    is_negative_number = pc.match_substring_regex(texts, NEGATIVE_NUMBER)
    is_formula = pc.and_not(pc.match_substring_regex(texts, FORMULA_START), is_negative_number)
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
