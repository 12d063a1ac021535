"""The rule that keeps the first of equal rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.recipes.exchanges import Piece, Pieces, into_pieces, joined, key_hashes
from clustering.recipes.groups import Groups
from clustering.recipes.rows import Rows, RowSource, Tally, as_mask
from clustering.sources.packing import take, unpacked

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
        firsts = Groups.of(table).firsts
        table, positions = take(table, firsts), positions[firsts]
    return into_pieces(unpacked(table).append_column(POSITION, pa.array(positions)), len(keys), parts, Tally())


def _find_firsts(store: Store, pieces: list[Piece]) -> Ref[np.ndarray]:
    """Their rising positions. Many keys are slow to compare, so only rows that share their hash with another are."""
    table = joined(pieces)
    keys, positions = table.drop_columns(POSITION), table[POSITION].to_numpy()
    is_suspect = np.ones(len(table), bool) if keys.num_columns == 1 else _is_shared(key_hashes(keys))
    suspects, is_first = np.flatnonzero(is_suspect), ~is_suspect
    is_first[suspects[Groups.of(take(keys, suspects)).firsts]] = True
    return store.put(np.sort(positions[is_first]))


def _is_shared(hashes: np.ndarray) -> np.ndarray:
    ordered = np.sort(hashes)
    return as_mask(pc.is_in(hashes, pc.unique(ordered[1:][ordered[1:] == ordered[:-1]])))


def _drop_repeats(firsts: list[Ref[np.ndarray]], rows: Rows) -> Rows:
    is_repeat = np.ones_like(rows.keep)
    for part in firsts:
        rising = part.get()
        start, end = np.searchsorted(rising, [rows.first_row, rows.first_row + len(is_repeat)])
        is_repeat[rising[start:end] - rows.first_row] = False
    rows.drop(DUPLICATE_RULE, is_repeat)
    return rows
