"""Where a table starts in its first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from clustering.errors import SourceError
from clustering.sources.cells import MARKERS
from clustering.sources.columns import check_width, unique_names
from clustering.sources.moments import DAY

NUMBER = re.compile(r"[-+−(]?[$€£¥₹]? ?[-+]?(\d+([.,'\s]\d{3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s?[$€£¥₹%)]?")
MOMENT = re.compile(rf"{DAY}([T ]+\d\d?:[\d:.]+ ?\S*)?|\d\d?:\d\d(:[\d.]+)?( ?[AaPp][Mm])?")
NO_VALUES = frozenset(("", *MARKERS))
YEAR = re.compile(r"(19|20)\d\d")
MARKED_VALUE = re.compile(r"[<>≤≥] ?[\d.,]+|-?\d+[.,]\d+ [a-z]")
"""Such as <0.5 or 12.1 p, which are data though they are no numbers."""
RULER = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*|-+")
MOST_TITLE_ROWS, MOST_FURTHER_ROWS = 100, 3
BODY_ROWS, FEWEST_BODY_ROWS, BODY_CELLS = 40, 5, 400


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    """Trimmed."""

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Header:
    names: list[str]
    unnamed: frozenset[str]
    line: int
    """0 if the file has no names."""
    skipped_lines: int
    """The lines before the first row of data."""
    notes: list[str]


def shape_of(cell: str) -> str:
    """One of "number", "moment" and "text", or "" for a missing value."""
    if cell in NO_VALUES:
        return ""
    if NUMBER.fullmatch(cell):
        return "number"
    return "moment" if MOMENT.fullmatch(cell) else "text"


def find_header(rows: Sequence[Row], stated_line: int | None) -> Header:
    """`rows` are the file's first; with a `stated_line` past the titles, they may start there."""
    rows = [row for row in rows if row.n_filled and row.line >= (stated_line or 0)]
    if not rows:
        raise SourceError(f"There is nothing from line {stated_line} on." if stated_line else "The file is empty.")
    check_width(max(len(row.cells) for row in rows))
    start, has_names = (0, stated_line > 0) if stated_line is not None else _table_start(rows)
    body = rows[start + has_names :]
    width = Counter(len(row.cells) for row in body or rows).most_common(1)[0][0]
    notes = []
    if start:
        notes.append(f"The table starts in line {rows[start].line}; the text above it was skipped.")
    if not has_names:
        width = max(width, len(rows[start].cells))
        notes.append("The file has no row of names, so the columns are called x1, x2 and so on.")
        return _header([""] * width, 0, rows[start].line - 1, notes)

    names, last_line = rows[start].cells, rows[start].last_line
    for at in range(MOST_FURTHER_ROWS):
        if len(body) < at + 3 or not _continues_header(body[at], body[at + 1 :]):
            break
        if at and not _is_third_row_of_header(body[at], body[at + 1 :]):
            break
        names, last_line = names if at else _joined(names, body[at].cells), body[at].last_line
        notes.append(f"Line {body[at].line} holds units or further names, and was read as part of the header.")
    if names[0] == "#" and len(names) == width + 1:
        names = names[1:]
    if len(names) == width - 1 and all(len(row.cells) == width and row.cells[-1] for row in body):
        # R writes no name above its row labels.
        names = ["", *names]
    return _header(names + [""] * (width - len(names)), rows[start].line, last_line, notes)


def _header(raw_names: list[str], line: int, skipped_lines: int, notes: list[str]) -> Header:
    names = unique_names([raw_names[0].removeprefix("# "), *raw_names[1:]])
    unnamed = frozenset(name for name, raw in zip(names, raw_names, strict=True) if not raw)
    return Header(names, unnamed, line, skipped_lines, notes)


def _column_shapes(body: Sequence[Row]) -> dict[int, str]:
    """The columns in which most cells are numbers or most are moments."""
    if not body:
        return {}
    n_rows = max(FEWEST_BODY_ROWS, min(BODY_ROWS, BODY_CELLS // len(body[-1].cells)))
    commonest = {}
    for at, cells in enumerate(zip_longest(*(row.cells for row in body[-n_rows:]), fillvalue="")):
        shapes = list(filter(None, map(shape_of, cells)))
        commonest[at] = max(dict.fromkeys(shapes), key=shapes.count, default="text")
    return {at: shape for at, shape in commonest.items() if shape != "text"}


def _misfits(row: Row, shapes: dict[int, str]) -> tuple[int, int]:
    """How many cells differ from their column's shape, and how many have it."""
    found = [(shape_of(row.cells[at]), shape) for at, shape in shapes.items() if at < len(row.cells)]
    return sum(own not in ("", shape) for own, shape in found), sum(own == shape for own, shape in found)


def _table_start(rows: Sequence[Row]) -> tuple[int, bool]:
    """The position of the table's first row, and whether it holds names."""
    usual = float(np.median([row.n_filled for row in rows[len(rows) // 2 :]]))
    usable = [at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if row.n_filled > 0.7 * usual]
    start = next((at for at in usable if not _is_comment(rows[at].cells, len(rows[-1].cells))), 0)
    # In a narrow table, a row such as "Source, Census" is as full as the header; a blank line gives it away.
    shapes = _column_shapes(rows[start + 1 :])
    after_gaps = [at for at in usable[:10] if at > start and rows[at].line > rows[at - 1].last_line + 1]
    if after_gaps and not (
        _is_all_names(rows[start], shapes) and _misfits(rows[start + 1], shapes) == (0, len(shapes))
    ):
        start = next((at for at in after_gaps if _is_all_names(rows[at], shapes)), start)
    if _is_preamble(rows[start:], shapes):
        start += 1
    if _holds_names(rows[start], rows[start + 1 :], shapes):
        return start - (start > 0 and _heads_groups(rows[start - 1], rows[start], rows[start + 1 :])), True
    # The first full row is data, so sparser data or a header with gaps may lie above it.
    while start and len(rows[start - 1].cells) >= max(2, len(rows[start].cells) - 1):
        misfits, fits = _misfits(rows[start - 1], shapes)
        if misfits > fits:
            return start - 1, True
        if not fits and (shapes or rows[start - 1].line + 1 < rows[start].line):
            break
        start -= 1
    return start, False


def _is_preamble(rows: Sequence[Row], shapes: dict[int, str]) -> bool:
    """A logger's first line has a serial number, and more fields than the table, whose names follow."""
    width = len(rows[-1].cells)
    is_longer = len(rows) > 2 and rows[0].n_filled > width + 1 and rows[1].n_filled == width
    return is_longer and "number" in map(shape_of, rows[0].cells) and _is_all_names(rows[1], shapes)


def _heads_groups(upper: Row, lower: Row, body: Sequence[Row]) -> bool:
    """Whether merged cells above tell repeated names apart, as Sales and Cost do above Q1, Q2, Q1, Q2."""
    if upper.last_line + 1 != lower.line or len(upper.cells) != len(lower.cells) or not _repeats(lower.cells):
        return False
    first = next(name for name, count in Counter(lower.cells).items() if name and count > 1)
    starts = [at for at, name in enumerate(lower.cells) if name == first]
    heads = [at for at, name in enumerate(upper.cells) if name and at >= starts[0]]
    return heads == starts and len(body) > 1 and _continues_header(lower, body)


def _is_third_row_of_header(row: Row, body: Sequence[Row]) -> bool:
    """So far down, a row with a label is data. Survey tools write JSON there."""
    shapes = _column_shapes(body)
    has_label = any(cell and not RULER.fullmatch(cell) for at, cell in enumerate(row.cells) if at not in shapes)
    return "text" in map(shape_of, row.cells) and (not has_label or all(cell.startswith('{"') for cell in row.cells))


def _repeats(names: list[str]) -> bool:
    filled = list(filter(None, names))
    return len(set(filled)) < len(filled)


def _names_years(row: Row, body: Sequence[Row], shapes: dict[int, str]) -> bool:
    """Whether it has years in a row, once or over again, above columns of numbers that are none."""
    places = [at for at, cell in enumerate(row.cells) if shapes.get(at) == "number" and shape_of(cell) == "number"]
    if len(places) < 2 or not all(YEAR.fullmatch(row.cells[at]) for at in places):
        return False
    years = [int(row.cells[at]) for at in places]
    span = list(range(years[0], years[0] + len(set(years))))
    below = (other.cells[at] for other in body[:BODY_ROWS] for at in places if at < len(other.cells))
    return len(span) > 1 and years == span * (len(years) // len(span)) and not any(map(YEAR.fullmatch, below))


def _is_comment(cells: list[str], width: int) -> bool:
    """A leading # may also belong to the header, as in "#id" or NumPy's "# a,b,c"."""
    if cells[0] == "#":
        return len(cells) not in (width, width + 1)
    fits_the_table = len(cells) == width and (width > 2 or not cells[0].startswith("# "))
    return cells[0].startswith("#") and not fits_the_table


def _is_all_names(row: Row, shapes: dict[int, str]) -> bool:
    misfits, fits = _misfits(row, shapes)
    return misfits == len(shapes) > 0 and not fits


def _holds_names(row: Row, body: Sequence[Row], shapes: dict[int, str]) -> bool:
    if not body:
        return any(shape_of(cell) == "text" for cell in row.cells)
    if not shapes:
        repeats = sum(any(other.cells[at : at + 1] == [cell] for other in body) for at, cell in enumerate(row.cells))
        return repeats <= len(row.cells) / 2
    misfits, fits = _misfits(row, shapes)
    if misfits and (misfits >= fits or len(set(row.cells)) >= row.n_filled):
        return True
    is_scale = _is_scale(row) and not any(map(_is_scale, body[:3]))
    return is_scale or _counts_the_columns(row, body[:3], shapes) or _names_years(row, body, shapes)


def _is_scale(row: Row) -> bool:
    """Whether the numbers are the names: years, positions from 0, or a long rising scale."""
    numbers = [float(cell) for cell in row.cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
    if len(numbers) < max(2, row.n_filled / 2) or any(a >= b for a, b in pairwise(numbers)):
        return False
    are_years = all(number.is_integer() and 1900 <= number <= 2100 for number in numbers)
    return are_years or len(numbers) >= 10 or (len(numbers) >= 3 and numbers == list(range(len(numbers))))


def _counts_the_columns(row: Row, body: Sequence[Row], shapes: dict[int, str]) -> bool:
    """0, 1 or 1, 2, 3 above nothing but fractions, as pandas writes for an array."""
    below = [cell for other in body for at, cell in enumerate(other.cells) if at in shapes]
    found = [cell for at, cell in enumerate(row.cells) if at in shapes]
    is_counting = any(found == [str(first + at) for at in range(len(found))] for first in (0, 1))
    return len(found) > 1 and is_counting and not any(cell.lstrip("-").isdigit() for cell in below)


def _continues_header(row: Row, body: Sequence[Row]) -> bool:
    own_shapes = list(map(shape_of, row.cells))
    if _repeats(list(filter(YEAR.fullmatch, row.cells))) and _names_years(row, body, _column_shapes(body)):
        return True
    if "number" in own_shapes and own_shapes == list(map(shape_of, body[0].cells)):
        return False
    shapes = _column_shapes(body)
    if any(MARKED_VALUE.fullmatch(row.cells[at]) for at in shapes if at < len(row.cells)):
        return False
    if len(row.cells) > 1 and all(map(RULER.fullmatch, filter(None, row.cells))):
        return True
    words = {cell for at, cell in enumerate(row.cells) if at in shapes and shape_of(cell) == "text"}
    # One word across the columns, such as ND, stands for missing values if it recurs or the row has a label.
    has_label = any(shape_of(cell) == "text" for at, cell in enumerate(row.cells) if at not in shapes)
    if len(words) == 1 and (has_label or any(words & set(other.cells) for other in body)):
        return False
    misfits, fits = _misfits(row, shapes)
    has_unit = any(re.fullmatch(r"[(\[].*[)\]]|-", cell) for cell in row.cells)
    return not fits and (misfits >= 2 or (misfits == 1 and has_unit))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    if ("" not in upper[:-1] and len(set(upper)) == len(upper)) or all(map(RULER.fullmatch, filter(None, lower))):
        return upper
    width = max(len(upper), len(lower))
    upper, lower = (names + [""] * (width - len(names)) for names in (upper, lower))
    if _repeats(lower):  # A merged cell has its text in its first column.
        for at in range(1, width):
            upper[at] = upper[at] or upper[at - 1]
    return [f"{above} {below}".strip() for above, below in zip(upper, lower, strict=True)]
