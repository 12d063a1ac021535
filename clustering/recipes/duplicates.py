"""The rule that keeps the first of equal rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.recipes.exchanges import HASH, Piece, Pieces, into_pieces, joined, key_hashes
from clustering.recipes.rows import Rows, RowSource, Tally
from clustering.recipes.sql import summarise

DUPLICATE_RULE = "Repeats an earlier row"
POSITION = "row_position"


def without_duplicates(source: RowSource, keys: Sequence[str], engine: Engine, parts: int) -> RowSource:
    split = partial(_split_keys, source.read, keys, parts)
    repeats = engine.exchange(split, source.blocks, partial(_find_repeats, engine.store), parts)
    return source.then(partial(_drop_repeats, repeats))


def _split_keys(read: Callable[[Any], Rows], keys: Sequence[str], parts: int, block: Any) -> Pieces:
    rows = read(block)
    table = rows.kept(keys).rename_columns([f"key{at}" for at in range(len(keys))])
    table = table.append_column(HASH, pa.array(key_hashes(table)))
    table = table.append_column(POSITION, pa.array(rows.first_row + np.flatnonzero(rows.keep)))
    return into_pieces(table, parts, Tally())


def _find_repeats(store: Store, pieces: list[Piece]) -> Ref[np.ndarray]:
    """Their rising positions. Keys are slow to compare, so only rows that share their hash with another are."""
    table = joined(pieces)
    hashes = np.sort(table[HASH].to_numpy())
    shared = pc.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    suspects = table.filter(pc.is_in(table[HASH], shared)).drop_columns(HASH)
    keys = suspects.drop_columns(POSITION).column_names
    firsts = summarise([f"min({POSITION})"], suspects, by=keys).column(0).to_numpy()
    positions = suspects[POSITION].to_numpy()
    return store.put(positions[~np.isin(positions, firsts, assume_unique=True)])


def _drop_repeats(repeats: list[Ref[np.ndarray]], rows: Rows) -> Rows:
    is_repeat = np.zeros_like(rows.keep)
    for part in repeats:
        rising = part.get()
        start, end = np.searchsorted(rising, [rows.first_row, rows.first_row + len(is_repeat)])
        is_repeat[rising[start:end] - rows.first_row] = True
    rows.drop(DUPLICATE_RULE, is_repeat)
    return rows
