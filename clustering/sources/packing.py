"""Columns as they are stored: values that repeat as a dictionary, and numbers in the width that they came in."""

from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FEWEST_ROWS_TO_PACK, FEWEST_ROWS_TO_PROBE = 512, 8192
PROBE_ROWS, MOST_DISTINCT_IN_PROBE = 512, 400
MOST_DISTINCT_SHARE = 0.5
DICTIONARY_ID = pa.dictionary(pa.int32(), pa.string()).id
NARROW_TYPE_IDS = {
    pa.type_for_alias(name).id for name in ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32")
}
PACKED_TYPE_IDS = {*NARROW_TYPE_IDS, DICTIONARY_ID}


def packed(column: pa.Array) -> pa.Array:
    """A dictionary in the result holds no null and no value twice, but it may hold values that no row has."""
    if pa.types.is_dictionary(column.type):
        if not _pays(column.indices, column.dictionary):
            return column.dictionary_decode()
        distinct = column.dictionary.dictionary_encode()
        is_tidy = len(distinct.dictionary) == len(column.dictionary)
        return _coded(column.indices if is_tidy else take(distinct.indices, column.indices), distinct.dictionary)
    if len(column) < FEWEST_ROWS_TO_PACK or column.type == pa.bool_() or is_narrow(column):
        return column
    if column.type == pa.int64() and column.null_count < len(column):
        low, high = pc.min_max(column).as_py().values()
        if high - low < len(column) / 8:
            return _coded(pc.subtract(column, low), pa.array(low + np.arange(high - low + 1)))
    if len(column) < FEWEST_ROWS_TO_PROBE or len(column[:PROBE_ROWS].unique()) > MOST_DISTINCT_IN_PROBE:
        return column
    encoded = column.dictionary_encode()
    return _coded(encoded.indices, encoded.dictionary)


def _pays(indices: pa.Array, values: pa.Array) -> bool:
    return 0 < len(values) <= MOST_DISTINCT_SHARE * len(indices) and values.type != pa.bool_()


def _coded(indices: pa.Array, values: pa.Array) -> pa.Array:
    if not _pays(indices, values):
        return values.take(indices)
    narrow = indices.cast(pa.from_numpy_dtype(np.min_scalar_type(len(values) - 1)), safe=False)
    return pa.DictionaryArray.from_arrays(narrow, values, safe=False)


def unpacked(rows: pa.Table, spared: Collection[str] = ()) -> pa.Table:
    """Without dictionaries, and with numbers of 64 bits. A `spared` column may keep narrow numbers or coded texts."""
    if PACKED_TYPE_IDS.isdisjoint(found.id for found in rows.schema.types):
        return rows

    def unpack(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if name in spared and (is_narrow(column) or is_coded_text(column)):
            return column
        return widened(decoded(column))

    return pa.table(list(map(unpack, rows.column_names, rows.columns)), rows.column_names)


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return per_value(lambda values: values, column)


def per_value(function: Callable[[pa.Array], pa.Array], column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A function of each row's value, worked out once for each value of a dictionary. There a gap stays a gap."""
    if column.type.id != DICTIONARY_ID:
        return function(column)
    chunks = column.chunks or [column.combine_chunks()]
    return pa.chunked_array([take(function(chunk.dictionary), chunk.indices) for chunk in chunks])


def encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """As one array with a dictionary, which it may have already."""
    return whole(column).dictionary_encode()


def codes_of(column: pa.DictionaryArray) -> np.ndarray:
    """Each row's place in the dictionary, and for a gap the place after its last."""
    return column.indices.cast(pa.int64()).fill_null(len(column.dictionary)).to_numpy()


def whole(column: pa.ChunkedArray) -> pa.Array:
    """Unlike `combine_chunks`, it does not copy a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def take(values: pa.Array | pa.Table, positions: pa.Array | np.ndarray) -> pa.Array | pa.Table:
    """At positions that are known to exist. Unchecked, this is several times as fast as Arrow's filter."""
    return pc.take(values, positions, boundscheck=False)


def is_coded_text(column: pa.ChunkedArray) -> bool:
    return column.type.id == DICTIONARY_ID and column.type.value_type == pa.string()


def is_narrow(column: pa.Array | pa.ChunkedArray) -> bool:
    return column.type.id in NARROW_TYPE_IDS


def widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.float64() if column.type == pa.float32() else pa.int64()) if is_narrow(column) else column
