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
MOST_SUBTOTALS = 2000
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
    if has_label:
        ends = [cells[-2:] for cells in ends]  # Subtotals may lie close above.
    if not numeric or 2 * sum(_dwarfs_the_others(ends[at], mark) for at in numeric) < len(numeric):
        return []
    labelled = np.zeros(rows.num_rows, bool)
    for column in rows.columns[:LABEL_COLUMNS]:
        labelled |= pc.match_substring_regex(column, LABEL).fill_null(False).to_numpy()
    if 2 * np.count_nonzero(labelled) > len(positions):
        return []
    values = np.array([_values(whole(rows.column(at)).take(positions), mark) for at in numeric]).T
    return positions[_sums(values, labelled[positions])].tolist()


def _dwarfs_the_others(cells: list[str], mark: DecimalMark) -> bool:
    """A rough test that spares nearly all tables the adding up."""
    sizes = (NO_PART_OF_SIZE[mark].sub("", cell).replace(",", ".") for cell in reversed(cells))
    numbers = (float(size) if size.replace(".", "", 1).isdecimal() else 0.0 for size in sizes)
    room = next(numbers) * (1 + ROUNDING)
    return all(total < room for total in accumulate(numbers))


def _values(texts: pa.Array, mark: DecimalMark) -> np.ndarray:
    plain = numerals.plain_numerals(numerals.undecorated(pc.utf8_trim_whitespace(texts)), mark)
    return numerals.as_floats(plain).fill_null(0).to_numpy()


def _sums(values: np.ndarray, labelled: np.ndarray) -> list[int]:
    """The last row if it holds sums of the (rows, columns) values, and the labelled ones that do too."""
    last = len(values) - 1
    running, terms = np.cumsum(values, axis=0) - values, np.cumsum(values != 0, axis=0) - (values != 0)
    # Neither 1, 2, 3 nor a doubling series ends in a sum, and a huge code that recurs is none.
    doubles = np.isclose(values[-3:-1] * 2, values[-2:], rtol=10 * ROUNDING, atol=0).all(axis=0)
    recurs = np.isclose(values[:last][~labelled[:last]], values[last], rtol=ROUNDING, atol=0).any(axis=0)
    is_measure = ~((np.diff(values, axis=0) == 1).all(axis=0) | doubles | recurs)

    def holds(at: int, sums: np.ndarray, start: int) -> bool:
        is_telling = is_measure & (terms[at] - terms[start] >= (2 if labelled[at] else FEWEST_UNLABELLED_TERMS))
        n_fits = np.count_nonzero(is_telling & (np.abs(sums - values[at]) < ROUNDING * np.abs(sums)))
        # Beside an average, a sum may be alone. Among few rows, or without a label, one column fits by chance.
        n_filled, is_sure = np.count_nonzero(values[at]), labelled[at] and at - start >= FEWEST_UNLABELLED_TERMS
        return bool(n_fits >= (1 if is_sure or at < last else 2) and 2 * n_fits + is_sure > n_filled)

    found: list[int] = []
    start, overall = 0, np.zeros(values.shape[1])
    for at in np.flatnonzero(labelled[:last])[:MOST_SUBTOTALS].tolist():
        if holds(at, running[at] - running[start], start):
            found.append(at)
            start, overall = at + 1, overall + running[at] - running[start]
    section = running[last] - running[start]
    # Without a closing total or subtotal, a product called Total has matched by chance.
    return [*found, last] if holds(last, section, start) or holds(last, overall + section, 0) else []
