"""From the features in the user's units to X, given the fitted statistics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.sharing import side_by_side
from clustering.errors import RecipeError
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, NumberEncoding, Projection
from clustering.recipes.plan import Plan, ProfileColumn
from clustering.recipes.rows import Rows, Tally, as_floats, as_matrix
from clustering.recipes.schema import ColumnRule
from clustering.sources.packing import codes_of, encoded, per_value

LARGEST_VALUE = 1e100
TILE_CELLS = 2**18
"""Few enough values to stay in the processor's cache, and enough that the cost of a NumPy call does not count."""
TILE_WIDTH = 32
SHORT_ROW = 5


@dataclass(frozen=True)
class Points:
    X: np.ndarray
    """(m, d) in C order, and in float32 if that changes no value."""
    low: np.ndarray
    high: np.ndarray
    """The range of each dimension before unit length and PCA."""


class _Tile(NamedTuple):
    """A rectangle of X before unit length and PCA."""

    rows: slice
    places: slice
    unscaled: pa.Table
    centers: tuple[float, ...]
    factors: tuple[float, ...]

    def scaled(self) -> np.ndarray:
        values = as_matrix(self.unscaled)
        if any(self.centers) or set(self.factors) != {1}:
            values = values.astype(np.float64, copy=False)
            values -= self.centers
            values *= self.factors
        return values


def kept_values(columns: Sequence[ProfileColumn], rows: Rows) -> pa.Table:
    """In the user's units: numbers, or coded texts for categories."""
    names = [column.name for column in columns]
    kept = map(rows.columns.__getitem__, names) if rows.keep.all() else rows.kept(names).columns
    return pa.table(list(map(_in_profile_type, columns, kept)), names=names)


def kept_weights(plan: Plan, rows: Rows) -> np.ndarray | None:
    return as_floats(rows.columns[plan.weight])[rows.keep] if plan.weight else None


def transform(column: pa.ChunkedArray, rule: ColumnRule) -> pa.ChunkedArray:
    """Multiply, divide and log."""
    if rule.multiply == 1 and rule.divide == 1 and not rule.log:
        return column
    values = as_floats(column)
    if rule.multiply != 1 or rule.divide != 1:
        values = values * rule.multiply
        values /= rule.divide
    return pa.chunked_array([signed_log(values) if rule.log else values])


def signed_log(values: np.ndarray) -> np.ndarray:
    """ln(1 + x), mirrored for negative x, so that no row is lost to a zero or a refund."""
    sizes = np.abs(values)
    return np.copysign(np.log1p(sizes, out=sizes), values, out=sizes)


def to_points(
    plan: Plan, encodings: Sequence[Encoding], projection: Projection | None, profile: pa.Table, tally: Tally
) -> Points:
    """Raises if squaring a coordinate could overflow."""
    names = owners(encodings)
    is_final = not plan.recipe.unit_length and not plan.recipe.pca
    X = _allocate(profile.num_rows, len(names), np.float32 if is_final else np.float64)
    low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    tiles = _tiles(plan, encodings, profile, tally)
    with np.errstate(over="ignore", invalid="ignore"):
        ranges: list[tuple[slice, np.ndarray, np.ndarray]] = []
        # Any tile may show that float32 will not do. From then on, their order does not matter.
        while X.dtype == np.float32 and (tile := next(tiles, None)):
            if (values := _narrowed(tile.scaled())).dtype != np.float32:
                X = X.astype(np.float64) if ranges else _allocate(len(X), len(names), np.float64)
            ranges.append(_place(tile, values, X))
        ranges += side_by_side(lambda tile: _place(tile, tile.scaled(), X), tiles, X.size)
    for places, least, most in ranges:
        low[places], high[places] = np.minimum(low[places], least), np.maximum(high[places], most)
    for at in np.flatnonzero(~(np.maximum(-low, high) <= LARGEST_VALUE)):
        check_magnitude(names[at], low[at], high[at])
    if plan.recipe.unit_length:
        _normalise(X)
    if projection:
        X -= projection.mean
        X = X @ projection.axes.T
    return Points(X, low, high)


def owners(encodings: Sequence[Encoding]) -> list[str]:
    """For each dimension, the feature that it belongs to."""
    return [encoding.name for encoding in encodings for _ in encoding.dimensions]


def weigh_levels(category: pa.ChunkedArray, weights: np.ndarray | None) -> tuple[pa.Array, np.ndarray]:
    """The texts that occur, in the order of their bytes, and the weight of their rows."""
    coded = encoded(category)
    totals = np.bincount(codes_of(coded), weights, len(coded.dictionary))
    order = pc.sort_indices(coded.dictionary).to_numpy()
    occurring = order[totals[order] > 0]
    return coded.dictionary.take(occurring), totals[occurring]


def places_among(levels: Sequence[str], category: pa.ChunkedArray) -> pa.ChunkedArray:
    """For coded texts, each row's place among the levels; their number for any other text, and null for a gap."""
    return per_value(lambda texts: pc.index_in(texts, pa.array(levels, pa.string())).fill_null(len(levels)), category)


def check_magnitude(name: str, low: float, high: float) -> None:
    if not (low >= -LARGEST_VALUE and high <= LARGEST_VALUE):
        raise RecipeError(
            f"“{name}” has values beyond ±{LARGEST_VALUE:g}, too large to measure distances with. "
            "Give it a valid range or a missing code."
        )


def _in_profile_type(column: ProfileColumn, values: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if column.kind == "category":
        levels = encoded(values)
        return pa.DictionaryArray.from_arrays(levels.indices, levels.dictionary.cast(pa.string()), safe=False)
    return values.cast(pa.float64(), safe=False) if values.type == pa.int64() else values


def _tiles(plan: Plan, encodings: Sequence[Encoding], profile: pa.Table, tally: Tally) -> Iterator[_Tile]:
    dimensions = (
        (values, encoding.center if isinstance(encoding, NumberEncoding) else 0.0, encoding.factor)
        for encoding, column in zip(encodings, profile.columns, strict=False)
        for values in _dimensions(encoding, plan.rules[encoding.name], column, tally)
    )
    places = slice(0, 0)
    while batch := list(islice(dimensions, TILE_WIDTH)):
        columns, centers, factors = zip(*batch, strict=True)
        places = slice(places.stop, places.stop + len(columns))
        strip = pa.table(list(columns), names=[""] * len(columns))
        height = TILE_CELLS // len(columns)
        for top in range(0, strip.num_rows, height):
            yield _Tile(slice(top, top + height), places, strip.slice(top, height), centers, factors)


def _allocate(n_rows: int, width: int, dtype: type[np.floating]) -> np.ndarray:
    """Arrow's pool has large pages and reuses them. With NumPy's, page faults can cost as much as the encoding."""
    return np.frombuffer(pa.allocate_buffer(n_rows * width * np.dtype(dtype).itemsize), dtype).reshape(n_rows, width)


def _narrowed(tile: np.ndarray) -> np.ndarray:
    """In float32, if that changes no value."""
    if tile.dtype == np.float64 and (tile[:1].astype(np.float32) != tile[:1]).any():
        return tile
    narrow = tile.astype(np.float32, copy=False)
    return narrow if np.can_cast(tile.dtype, np.float32) or (narrow == tile).all() else tile


def _place(tile: _Tile, values: np.ndarray, X: np.ndarray) -> tuple[slice, np.ndarray, np.ndarray]:
    """Copy a tile's values into X. Return its columns, and the lowest and the highest value of each."""
    target = X[tile.rows, tile.places]
    if values.shape[1] > SHORT_ROW:
        target[:] = values
    else:
        # NumPy copies row by row, which for short rows takes several times as long.
        for at, column in enumerate(values.T):
            target[:, at] = column
    return tile.places, values.min(axis=0), values.max(axis=0)


def _normalise(X: np.ndarray) -> None:
    """To rows of length 1, in place."""
    height = TILE_CELLS // X.shape[1]
    for top in range(0, len(X), height):
        tile = X[top : top + height]
        lengths = np.linalg.norm(tile, axis=1, keepdims=True)
        tile /= np.where(lengths > 0, lengths, 1)


def _dimensions(encoding: Encoding, rule: ColumnRule, column: pa.ChunkedArray, tally: Tally) -> Iterable[object]:
    """A feature's columns of X, before their centre and factor."""
    if isinstance(encoding, CategoryEncoding):
        return _one_hot(encoding, column, tally)
    if isinstance(encoding, CycleEncoding):
        turns = as_floats(transform(column, rule)) / rule.cycle
        angles = (turns - np.floor(turns)) * (2 * np.pi)
        return [np.sin(angles), np.cos(angles)]
    return [transform(column, rule)]


def _one_hot(encoding: CategoryEncoding, column: pa.ChunkedArray, tally: Tally) -> Iterable[object]:
    known = encoding.levels + encoding.rare
    codes = places_among(known, column).to_numpy()
    tally.unseen[encoding.name] += int(np.count_nonzero(codes == len(known)))
    pooled = np.minimum(codes, len(encoding.levels))
    return ((pooled == code).view(np.uint8) for code in range(len(encoding.dimensions)))
