"""Rows below the header that hold no data: empty ones, repeats of the header, and closing totals and notes."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.header import shape_of
from clustering.sources.parts import Cells, Reject
from clustering.sources.text import Span
from clustering.sources.totals import summing_rows

TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt(ergebnis|summe)?|average|mean", re.IGNORECASE)
ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")
"""How an SQL client ends a table."""
IS_TOTAL, IS_NOTE = "is a total of the rows above", "is a note below the table"
MOST_FOOTER_ROWS = 10


def only_data_rows(cells: Cells, span: Span) -> Cells:
    rows = cells.rows
    keep = np.ones(rows.num_rows, bool)
    if all(column.null_count for column in rows.columns):
        keep = np.logical_or.reduce([column.is_valid().to_numpy() for column in rows.columns])
    problems = {}
    named_alike = pc.equal(rows.column(0), rows.column_names[0])
    for at in pc.indices_nonzero(named_alike.combine_chunks()).to_pylist() if rows.num_columns > 1 else ():
        if rows.column(1)[at].as_py() == rows.column_names[1]:
            problems[at] = "repeats the header"
    if span.is_last:
        problems |= _footer(rows, np.flatnonzero(keep), cells.lines, span)
    if span.is_first and span.is_last:
        table = keep.copy()
        table[[at for at, problem in problems.items() if problem != IS_TOTAL]] = False
        problems |= dict.fromkeys(summing_rows(rows, np.flatnonzero(table)), IS_TOTAL)
    rejects = [Reject(int(cells.lines[at]), "", why, ", ".join(_filled(rows, at))) for at, why in problems.items()]
    keep[list(problems)] = False
    if keep.all():
        return cells
    return replace(cells, rows=rows.filter(keep), lines=cells.lines[keep], rejects=[*cells.rejects, *rejects])


def _filled(rows: pa.Table, at: int) -> list[str]:
    return [text.strip() for column in rows.columns if (text := column[at].as_py())]


def _footer(rows: pa.Table, positions: np.ndarray, lines: np.ndarray, span: Span) -> dict[int, str]:
    problems: dict[int, str] = {}
    remarks: dict[int, str] = {}
    lines_above = np.append(span.first_line - 1, lines[positions[:-1]])
    # The table's first row is never a footer.
    for number in reversed(range(span.is_first, len(positions))[-MOST_FOOTER_ROWS:]):
        at = int(positions[number])
        texts = _filled(rows, at)
        if _is_total(texts) and _is_alone(rows, texts[0]):
            problems |= remarks | {at: IS_TOTAL}
        elif ROW_COUNT.fullmatch(" ".join(texts)):
            problems[at] = IS_NOTE
        elif len(texts) == 1 and rows.num_columns > 1 and shape_of(texts[0]) == "text":
            remarks[at] = IS_NOTE
            if lines[at] > lines_above[number] + 1:
                problems |= remarks
        else:
            break
    return problems


def _is_total(texts: list[str]) -> bool:
    return len(texts) > 1 and bool(TOTAL.fullmatch(texts[0])) and "text" not in map(shape_of, texts[1:])


def _is_alone(rows: pa.Table, label: str) -> bool:
    """A label that other rows have too is an ordinary value."""
    return sum(pc.sum(pc.equal(column, label)).as_py() or 0 for column in rows.columns[:3]) <= 1
