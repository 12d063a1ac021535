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
from clustering.recipes.rows import Rows, RowSource, Tally, as_mask
from clustering.recipes.sql import summarise
from clustering.sources.packing import codes_of, encoded, take, unpacked

DUPLICATE_RULE = "Repeats an earlier row"
POSITION = "row_position"


def without_duplicates(source: RowSource, keys: Sequence[str], engine: Engine, parts: int) -> RowSource:
    split = partial(_split_keys, source.read, keys, parts)
    firsts = engine.exchange(split, source.blocks, partial(_find_firsts, engine.store), parts)
    return source.then(partial(_drop_repeats, firsts))


def _split_keys(read: Callable[[Any], Rows], keys: Sequence[str], parts: int, block: Any) -> Pieces:
    rows = read(block)
    table = rows.kept(keys).rename_columns([f"key{at}" for at in range(len(keys))])
    positions = rows.first_row + np.flatnonzero(rows.keep)
    if len(keys) == 1:
        # One key is quick to compare, and often repeats within its block.
        firsts = _first_of_each(table.column(0))
        table, positions = take(table, firsts), positions[firsts]
    table = unpacked(table)
    table = table.append_column(HASH, pa.array(key_hashes(table))).append_column(POSITION, pa.array(positions))
    return into_pieces(table, parts, Tally())


def _first_of_each(column: pa.ChunkedArray) -> np.ndarray:
    """The rising positions at which a value, or a gap, first occurs."""
    coded = encoded(column)
    firsts = np.full(len(coded.dictionary) + 1, len(coded))
    np.minimum.at(firsts, codes_of(coded), np.arange(len(coded)))
    return np.sort(firsts[firsts < len(coded)])


def _find_firsts(store: Store, pieces: list[Piece]) -> Ref[np.ndarray]:
    """Their rising positions. Keys are slow to compare, so only rows that share their hash with another are."""
    table = joined(pieces)
    hashes, positions = np.sort(table[HASH].to_numpy()), table[POSITION].to_numpy()
    is_suspect = pc.is_in(table[HASH], pc.unique(hashes[1:][hashes[1:] == hashes[:-1]]))
    firsts = positions[~as_mask(is_suspect)]
    if len(firsts) < len(positions):
        suspects = table.filter(is_suspect).drop_columns(HASH)
        keys = suspects.drop_columns(POSITION).column_names
        firsts = np.sort(np.append(firsts, summarise([f"min({POSITION})"], suspects, by=keys).column(0).to_numpy()))
    return store.put(firsts)


def _drop_repeats(firsts: list[Ref[np.ndarray]], rows: Rows) -> Rows:
    is_repeat = np.ones_like(rows.keep)
    for part in firsts:
        rising = part.get()
        start, end = np.searchsorted(rising, [rows.first_row, rows.first_row + len(is_repeat)])
        is_repeat[rising[start:end] - rows.first_row] = False
    rows.drop(DUPLICATE_RULE, is_repeat)
    return rows
