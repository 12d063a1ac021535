"""Looks up single rows in a result's per-row files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from clustering.analysis.records import RunInfo
from clustering.analysis.storage import load_table


@dataclass(frozen=True)
class Rows:
    row: np.ndarray
    ids: pa.Table
    values: pa.Table
    """The first few profile columns; null for a row that was left out."""


def read_rows(run: Path, info: RunInfo, row_numbers: np.ndarray) -> Rows:
    """These rows, numbered from 1, in the order given."""
    return Rows(row_numbers, _take(run, "ids", info, row_numbers), _take(run, "values", info, row_numbers))


def _take(run: Path, name: str, info: RunInfo, row_numbers: np.ndarray) -> pa.Table:
    if not len(row_numbers):
        return load_table(run, f"{name}/0", np.empty(0, int))
    first_rows = np.array([first_row for first_row, _ in info.blocks])
    positions = row_numbers - 1
    blocks = np.searchsorted(first_rows, positions, side="right") - 1
    pieces = [
        load_table(run, f"{name}/{block}", positions[blocks == block] - first_rows[block])
        for block in np.unique(blocks)
    ]
    table = pa.concat_tables(pieces, promote_options="permissive")
    return table.take(np.argsort(np.argsort(blocks, kind="stable"))) if table.num_columns else table
