"""Rows that add up the rows above them. The sums tell, since such a row may have any label, or none."""

import re
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources import numerals
from clustering.sources.header import shape_of
from clustering.sources.options import DecimalMark
from clustering.sources.packing import whole

LABEL = r"(?i)total[es]?\b|totaal|\bsum\b|summe\b|ergebnis|gesamt"
LABEL_COLUMNS, MOST_COLUMNS, PROBE_ROWS = 3, 10, 12
FEWEST_UNLABELLED_TERMS = 5
ROUNDING = 1e-3
"""A sheet adds up exact values, and may save rounded ones."""
DECIMAL_COMMA = re.compile(r"\d,(\d\d?|\d{4,})\b")
NO_PART_OF_SIZE = {mark: re.compile(rf"[^\d{mark}]") for mark in ".,"}


def summing_rows(rows: pa.Table, positions: np.ndarray) -> list[int]:
    """Among the rows of text at `positions`, which are a whole table: a closing total, and the subtotals above it."""
    if len(positions) < 3:
        return []
    rows = rows.select(range(min(MOST_COLUMNS, rows.num_columns)))
    first = int(positions[-PROBE_ROWS:][0])
    last_rows = rows.slice(first, int(positions[-1]) + 1 - first)
    ends = [[(cell or "").strip() for cell in column.to_pylist()] for column in last_rows.columns]
    numeric = [at for at, cells in enumerate(ends) if shape_of(cells[-1]) == "number"]
    mark: DecimalMark = "," if any(DECIMAL_COMMA.search(" ".join(ends[at])) for at in numeric) else "."
    has_label = any(re.search(LABEL, cells[-1]) for cells in ends[:LABEL_COLUMNS])
    if not numeric or not (has_label or 2 * sum(_dwarfs_the_others(ends[at], mark) for at in numeric) >= len(numeric)):
        return []
    labelled = np.zeros(rows.num_rows, bool)
    for column in rows.columns[:LABEL_COLUMNS]:
        labelled |= pc.match_substring_regex(column, LABEL).fill_null(False).to_numpy()
    values = np.array([_values(whole(rows.column(at)).take(positions), mark) for at in numeric]).T
    has_gap = any(not cells[-1] and all(cells[:-1]) for cells in ends)
    return positions[_sums(values, labelled[positions], has_gap)].tolist()


def _dwarfs_the_others(cells: list[str], mark: DecimalMark) -> bool:
    """A rough test that spares nearly all tables the adding up."""
    sizes = (NO_PART_OF_SIZE[mark].sub("", cell).replace(",", ".") for cell in reversed(cells))
    numbers = (float(size) if size.replace(".", "", 1).isdecimal() else 0.0 for size in sizes)
    room = next(numbers) * (1 + ROUNDING)
    return all(total < room for total in accumulate(numbers))


def _values(texts: pa.Array, mark: DecimalMark) -> np.ndarray:
    plain = numerals.plain_numerals(numerals.undecorated(pc.utf8_trim_whitespace(texts)), mark)
    return numerals.as_floats(plain).fill_null(0).to_numpy()


def _sums(values: np.ndarray, labelled: np.ndarray, ends_with_gap: bool) -> list[int]:
    """The labelled rows, and the last, that hold the sums of the (rows, columns) values since the last such, or all."""
    found: list[int] = []
    start, overall = 0, np.zeros(values.shape[1])
    running, terms = np.cumsum(values, axis=0) - values, np.cumsum(values != 0, axis=0) - (values != 0)
    for at in sorted({*np.flatnonzero(labelled).tolist(), len(values) - 1}):
        section = running[at] - running[start]
        fewest_terms = 2 if labelled[at] else FEWEST_UNLABELLED_TERMS
        is_telling = (values[at] != 0) & (terms[at] >= fewest_terms)
        fits = max(
            np.count_nonzero(is_telling & (np.abs(sums - values[at]) <= ROUNDING * np.abs(sums)))
            for sums in (section, overall + section)
        )
        # One column can add up by chance.
        if 2 * fits >= np.count_nonzero(values[at]) and fits >= (1 if labelled[at] or ends_with_gap else 2):
            found.append(at)
            start, overall = min(at + 1, len(values) - 1), overall + section
    # A sheet's subtotals come with a total. Without one, a product called Total has matched by chance.
    return found if len(values) - 1 in found else []
