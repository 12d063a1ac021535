"""CSV that Excel opens rightly: UTF-8 with a byte order mark, and no text that would run as a formula.

The lines are those that `pyarrow.csv` writes, in less time: it would write every value out anew.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.reports.streaming import map_ahead, values_repeat
from clustering.sources.columns import borders_and_bytes
from clustering.sources.packing import packed, take, whole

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
    """Each distinct cell is written out once. One look-up of all cells, row by row, then gives the lines."""
    columns, places = piece.columns, np.empty((piece.num_columns, piece.num_rows), np.int32)
    texts, n_texts = [pa.array([""])], 1
    floats = [at for at, column in enumerate(columns) if isinstance(column, pa.DoubleArray)]
    for group in filter(None, [floats, *([at] for at in sorted(set(range(len(columns))) - set(floats)))]):
        values, indices = _distinct(whole(pa.chunked_array([columns[at] for at in group])))
        texts.append(_cells(values).fill_null(""))
        own = np.arange(len(values)) if indices is None else indices.cast(pa.int32()).fill_null(-n_texts).to_numpy()
        places[group] = (own + n_texts).reshape(len(group), -1)
        n_texts += len(values)
    ends, characters = borders_and_bytes(take(_followed_by(pa.concat_arrays(texts), ","), places.T.ravel()))
    characters[ends[len(columns) :: len(columns)] - 1] = ord("\n")
    return characters[: ends[-1]].tobytes()


def _distinct(column: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """The values and each row's place among them, or else the column itself. A look-up beats writing a value out."""
    if isinstance(column, pa.DoubleArray):
        if not values_repeat(column):
            return column, None
        bits = column.view(pa.int64()).dictionary_encode()  # As bits, 0 and -0 differ.
        return bits.dictionary.view(pa.float64()), bits.indices
    if not isinstance(column, pa.DictionaryArray):
        column = packed(column.cast(pa.int64()) if pa.types.is_signed_integer(column.type) else column)
    return (column.dictionary, column.indices) if isinstance(column, pa.DictionaryArray) else (column, None)


def _cells(column: pa.Array) -> pa.Array:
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
