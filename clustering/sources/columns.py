"""Columns of any Arrow type or NumPy array, brought to plain names and our few kinds."""

import json
import math
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.errors import SourceError
from clustering.sources.packing import whole
from clustering.sources.table import ARROW_TYPES, Kind

MOST_COLUMNS = 10_000
MOST_BLOCK_ROWS = 2**17
MOST_BLOCK_CELLS = 2**23


def rows_per_block(n_columns: int) -> int:
    return min(MOST_BLOCK_ROWS, 2 ** int(math.log2(MOST_BLOCK_CELLS / max(1, n_columns))))


def check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise SourceError(f"The table has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}.")


def default_name(position: int) -> str:
    return f"x{position + 1}"


def unique_names(names: Iterable[str]) -> list[str]:
    """Tidy names that differ in more than letter case; a repeat gets a number."""
    taken: dict[str, str] = {}
    last_number: dict[str, int] = {}
    for position, raw in enumerate(names):
        stem = " ".join(unicodedata.normalize("NFC", raw).replace("\0", "").split()) or default_name(position)
        name = stem
        while name.casefold() in taken:
            last_number[stem] = last_number.get(stem, 1) + 1
            name = f"{stem}_{last_number[stem]}"
        taken[name.casefold()] = name
    check_width(len(taken))
    return list(taken.values())


def kind_of(arrow_type: pa.DataType) -> Kind:
    """The kind of a column that `flatten` returned."""
    if pa.types.is_integer(arrow_type):
        return "integer"
    if pa.types.is_floating(arrow_type):
        return "number"
    return next(kind for kind, known in ARROW_TYPES.items() if known == arrow_type)


def flatten(rows: pa.Table) -> pa.Table:
    """One plain column for each field of a struct and each position in a list of numbers."""
    named = [
        pair
        for name, column in zip(rows.column_names, rows.columns, strict=True)
        for pair in _plain_columns(name, whole(column))
    ]
    return pa.table([column for _, column in named], names=unique_names(name for name, _ in named))


def matrix_columns(matrix: np.ndarray) -> list[pa.Array]:
    """The columns of an (n, d) array."""
    if matrix.dtype.kind not in "biuf":
        return [plain_column(pa.array(column, from_pandas=True)) for column in matrix.T]
    transposed = np.empty(matrix.shape[::-1], matrix.dtype.newbyteorder("="))
    # Strips that fit the cache turn several times as fast as the whole.
    for start in range(0, len(matrix), 256):
        transposed[:, start : start + 256] = matrix[start : start + 256].T
    return [plain_column(pa.array(column)) for column in transposed]


def _plain_columns(name: str, column: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    column = _stored(column)
    if isinstance(column, pa.StructArray):
        for field, child in zip(column.type, column.flatten(), strict=True):
            yield from _plain_columns(f"{name}.{field.name}", child)
    elif width := _vector_width(column):
        check_width(width)
        vectors = pc.list_slice(column, 0, width, return_fixed_size_list=True)
        starts = np.arange(vectors.offset, vectors.offset + len(vectors)) * width
        positions = pa.array(starts, mask=column.is_null().to_numpy(zero_copy_only=False))
        values = plain_column(vectors.values)
        for at in range(width):
            yield f"{name}_{at + 1}", values.slice(at).take(positions)
    else:
        yield name, plain_column(column)


def _vector_width(column: pa.Array) -> int:
    """The length of the longest list, if the column holds lists of numbers."""
    if not isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return 0
    if not (pa.types.is_integer(column.type.value_type) or pa.types.is_floating(column.type.value_type)):
        return 0
    return pc.max(pc.list_value_length(column)).as_py() or 0


def _stored(column: pa.Array) -> pa.Array:
    return column.storage if isinstance(column, pa.ExtensionArray) and column.type != pa.uuid() else column


def plain_column(column: pa.Array) -> pa.Array:
    """In one of our kinds. What is nested becomes text."""
    column = _stored(column)
    types, found = pa.types, column.type
    if isinstance(column, pa.FloatArray | pa.DoubleArray):
        return column if all_finite(column) else pc.if_else(pc.is_finite(column), column, None)
    if types.is_dictionary(found):
        return plain_column(column.dictionary).take(column.indices)
    if types.is_uint64(found):
        fits = (pc.max(column).as_py() or 0) < 2**63
        return column.cast(pa.int64() if fits else pa.string())
    if types.is_integer(found) or types.is_boolean(found):
        return column
    if types.is_decimal(found) and found.scale == 0 and found.precision <= 18:
        return column.cast(pa.int64())
    if types.is_decimal(found):
        return column.cast(pa.string()).cast(pa.float64())  # The direct cast makes 2.3000000000000003 of 2.30.
    if types.is_float16(found) or types.is_null(found):
        return plain_column(column.cast(pa.float64()))
    if types.is_timestamp(found):
        # The hour on the local clock is what a recipe asks for.
        return (pc.local_timestamp(column) if found.tz else column).cast(ARROW_TYPES["datetime"], safe=False)
    if types.is_date(found) or types.is_time(found):
        return column.cast(ARROW_TYPES["date" if types.is_date(found) else "time"], safe=False)
    if types.is_duration(found):
        return pc.divide(
            column.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False), 1e6
        )
    if types.is_string(found) or types.is_large_string(found) or types.is_string_view(found):
        return column.cast(pa.string())
    return pa.array([as_text(value) for value in column.to_pylist()], pa.string())


def all_finite(numbers: pa.Array) -> bool:
    """Apart from the gaps."""
    return not pc.is_finite(numbers).false_count if numbers.null_count else bool(np.isfinite(numbers.to_numpy()).all())


def borders_and_bytes(texts: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """Text `i` is `bytes[borders[i] : borders[i + 1]]`. Nothing is copied."""
    _, offsets, content = texts.buffers()
    return np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset), np.frombuffer(content, np.uint8)


def texts_between(borders: np.ndarray, content: bytes | np.ndarray) -> pa.StringArray:
    """The reverse of `borders_and_bytes`. Each piece must be valid UTF-8."""
    offsets = pa.py_buffer(borders.astype(np.int32, copy=False))
    return pa.StringArray.from_buffers(len(borders) - 1, offsets, pa.py_buffer(content))


def as_text(value: object) -> str | None:
    """Any Python value as a text cell."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
