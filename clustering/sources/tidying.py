"""Typed columns that are used without an import get what an import would do to them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.cells import TEXT_MARKERS, TextCells, TypedCells
from clustering.sources.columns import borders_and_bytes
from clustering.sources.options import ImportOptions
from clustering.sources.packing import packed, whole
from clustering.sources.readings import Reading
from clustering.sources.weighing import evidence_of

LONGEST_MARKER = max(map(len, TEXT_MARKERS))
STARTS_MARKER = np.isin(np.arange(256), [ord(marker[0]) for marker in TEXT_MARKERS])
MARKER_ARRAY, NA = pa.array(TEXT_MARKERS), pa.scalar("NA")


def tidied(rows: pa.Table, options: ImportOptions) -> pa.Table:
    """Of plain columns. Text is trimmed, and the markers of missing values become gaps."""
    if not options.missing and pa.string() not in rows.schema.types:
        return rows
    named = zip(rows.column_names, rows.columns, strict=True)
    return pa.table([_tidied(name, column, options) for name, column in named], rows.column_names)


def _tidied(name: str, column: pa.ChunkedArray, options: ImportOptions) -> pa.Array | pa.ChunkedArray:
    is_text = column.type == pa.string()
    if not options.missing and (not is_text or all(map(_is_tidy, column.chunks))):
        return column
    values, lines = whole(column), np.arange(len(column))
    if not is_text:
        typed = TypedCells(values, lines, options.missing)
        return typed.values(Reading(typed.kind))[0]
    cells = TextCells(values, lines, options.missing)
    keeps_na = options.precedent.has_na(name) or (_has_na(cells.trimmed) and _has_place_codes(cells.raw))
    return packed(cells.values(Reading("text", keeps_na=keeps_na))[0])


def place_columns(rows: pa.Table, *, only_with_na: bool) -> list[str]:
    """The columns in which NA is a value. A block alone cannot tell, as it may hold no other place."""
    texts = {field.name: rows.column(at) for at, field in enumerate(rows.schema) if field.type == pa.string()}
    return [name for name, each in texts.items() if (not only_with_na or _has_na(each)) and _has_place_codes(each)]


def _has_na(texts: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.equal(texts, NA)).as_py())


def _has_place_codes(texts: pa.Array | pa.ChunkedArray) -> bool:
    distinct = texts.unique()
    return evidence_of(TextCells(distinct, np.arange(len(distinct)), None)).counts["place code"] > 0


def _is_tidy(texts: pa.Array) -> bool:
    """Whether all are ASCII, not empty, no marker and without space at an end. The bytes tell it quickly."""
    borders, content = borders_and_bytes(texts)
    lengths = np.diff(borders)
    is_filled = lengths > 0
    if np.count_nonzero(is_filled) != len(texts) - texts.null_count or not is_filled.any():
        return False
    first, last = content.take(borders[:-1], mode="clip"), content.take(borders[1:] - 1, mode="clip")
    if content[borders[0] : borders[-1]].max() > 127 or (is_filled & (np.minimum(first, last) <= ord(" "))).any():
        return False
    suspects = np.flatnonzero(STARTS_MARKER.take(first) & (lengths <= LONGEST_MARKER))
    return not len(suspects) or not pc.is_in(texts.take(suspects), MARKER_ARRAY).true_count
