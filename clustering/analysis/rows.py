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
    first_rows = np.array([first_row for first_row, _ in info.blocks])
    blocks = np.searchsorted(first_rows, row_numbers - 1, side="right") - 1
    positions = row_numbers - 1 - first_rows[blocks]
    wanted = {block: positions[blocks == block] for block in np.unique(blocks).tolist() or [0]}
    ids = pa.concat_tables(load_table(run, f"ids/{block}", own) for block, own in wanted.items())
    values = pa.concat_tables(_values(run, block, own) for block, own in wanted.items())
    order = np.argsort(np.argsort(blocks, kind="stable"))
    return Rows(row_numbers, ids.take(order) if ids.num_columns else ids, values.take(order))


def _values(run: Path, block: int, positions: np.ndarray) -> pa.Table:
    """Numbers are floats, whichever type a block stores them in."""
    table = load_table(run, f"values/{block}", _places(run, block, positions))
    columns = [column.cast(pa.float64()) if column.type == pa.int64() else column for column in table.columns]
    return pa.table(columns, table.column_names)


def _places(run: Path, block: int, positions: np.ndarray) -> np.ndarray | pa.Array:
    """Among the rows that have values; null for a row that was left out."""
    if not (run / "kept" / f"{block}.arrow").exists():
        return positions
    kept = load_table(run, f"kept/{block}")["position"].to_numpy()
    places = kept.searchsorted(positions)
    return pa.array(places, mask=places == kept.searchsorted(positions, side="right"))
