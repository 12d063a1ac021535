"""From the features in the user's units to X, given the fitted statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.errors import RecipeError
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, NumberEncoding, Projection
from clustering.recipes.plan import Plan, ProfileColumn
from clustering.recipes.rows import Rows, Tally, as_floats, as_matrix
from clustering.recipes.schema import ColumnRule
from clustering.sources.columns import is_narrow

LARGEST_VALUE = 1e100
TILE_CELLS = 2**18
"""So many values stay in the processor's cache from one NumPy call to the next."""
TILE_WIDTH = 32


@dataclass(frozen=True)
class Points:
    X: np.ndarray
    """(m, d) in C order, and in float32 if that changes no value."""
    low: np.ndarray
    high: np.ndarray
    """The range of each dimension before unit length and PCA."""


def kept_values(columns: Sequence[ProfileColumn], rows: Rows) -> pa.Table:
    """In the user's units: numbers, or text for categories."""
    values = {}
    for column in columns:
        found, wanted_type = rows.columns[column.name], pa.float64() if column.kind == "number" else pa.string()
        is_ready = found.type == wanted_type or is_narrow(found)
        values[column.name] = found if is_ready else found.cast(wanted_type, safe=False)
    return rows.only_kept(pa.table(values))


def kept_weights(plan: Plan, rows: Rows) -> np.ndarray | None:
    return as_floats(rows.columns[plan.weight])[rows.keep] if plan.weight else None


def transform(column: pa.ChunkedArray, rule: ColumnRule) -> pa.ChunkedArray:
    """Multiply, divide and log."""
    if rule.multiply == 1 and rule.divide == 1 and not rule.log:
        return column
    values = as_floats(column)
    if rule.multiply != 1 or rule.divide != 1:
        values = values * rule.multiply / rule.divide
    return pa.chunked_array([signed_log(values) if rule.log else values])


def signed_log(values: np.ndarray) -> np.ndarray:
    """ln(1 + x), mirrored for negative x, so that no row is lost to a zero or a refund."""
    return np.copysign(np.log1p(np.abs(values)), values)


def to_points(
    plan: Plan, encodings: Sequence[Encoding], projection: Projection | None, profile: pa.Table, tally: Tally
) -> Points:
    """Raises if squaring a coordinate could overflow."""
    names = owners(encodings)
    is_final = not plan.recipe.unit_length and not plan.recipe.pca
    X: np.ndarray = np.empty((profile.num_rows, len(names)), np.float32 if is_final else np.float64)
    low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        for rows, places, tile in _scaled_tiles(plan, encodings, profile, tally):
            low[places] = np.minimum(low[places], tile.min(axis=0))
            high[places] = np.maximum(high[places], tile.max(axis=0))
            tile = _narrowed(tile) if X.dtype == np.float32 else tile
            if X.dtype == np.float32 and tile.dtype != np.float32:
                is_begun = rows.start or places.start
                X = X.astype(np.float64) if is_begun else np.empty(X.shape)
            X[rows, places] = tile
    for name, least, most in zip(names, low.tolist(), high.tolist(), strict=True):
        check_magnitude(name, least, most)
    if plan.recipe.unit_length:
        _normalise(X)
    if projection:
        X -= projection.mean
        X = X @ projection.axes.T
    return Points(X, low, high)


def owners(encodings: Sequence[Encoding]) -> list[str]:
    """For each dimension, the feature that it belongs to."""
    return [encoding.name for encoding in encodings for _ in encoding.dimensions]


def check_magnitude(name: str, low: float, high: float) -> None:
    if not (low >= -LARGEST_VALUE and high <= LARGEST_VALUE):
        raise RecipeError(
            f"“{name}” has values beyond ±{LARGEST_VALUE:g}, too large to measure distances with. "
            "Give it a valid range or a missing code."
        )


def _scaled_tiles(
    plan: Plan, encodings: Sequence[Encoding], profile: pa.Table, tally: Tally
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """X before unit length and PCA, in rectangles: the rows, the columns and the values of each."""
    columns, centers, factors = [], [], []
    for encoding, column in zip(encodings, profile.columns, strict=False):
        for dimension in _dimensions(encoding, plan.rules[encoding.name], column, tally):
            columns.append(dimension)
            centers.append(encoding.center if isinstance(encoding, NumberEncoding) else 0.0)
            factors.append(encoding.factor)
    for left in range(0, len(columns), TILE_WIDTH):
        places = slice(left, left + TILE_WIDTH)
        strip = pa.table(columns[places], names=[""] * len(columns[places]))
        center, factor = np.array(centers[places]), np.array(factors[places])
        is_scaled, height = center.any() or (factor != 1).any(), TILE_CELLS // strip.num_columns
        for top in range(0, strip.num_rows, height):
            tile = as_matrix(strip.slice(top, height))
            if is_scaled:
                tile = tile.astype(np.float64, copy=False)
                tile -= center
                tile *= factor
            yield slice(top, top + height), places, tile


def _narrowed(tile: np.ndarray) -> np.ndarray:
    """In float32, if that changes no value."""
    narrow = tile.astype(np.float32, copy=False)
    return narrow if np.can_cast(tile.dtype, np.float32) or (narrow == tile).all() else tile


def _normalise(X: np.ndarray) -> None:
    """To rows of length 1, in place."""
    height = TILE_CELLS // X.shape[1]
    for top in range(0, len(X), height):
        tile = X[top : top + height]
        lengths = np.linalg.norm(tile, axis=1, keepdims=True)
        tile /= np.where(lengths > 0, lengths, 1)


def _dimensions(encoding: Encoding, rule: ColumnRule, column: pa.ChunkedArray, tally: Tally) -> list[object]:
    """A feature's columns of X, before their centre and factor."""
    if isinstance(encoding, CategoryEncoding):
        return _one_hot(encoding, column, tally)
    if isinstance(encoding, CycleEncoding):
        turns = as_floats(transform(column, rule)) / rule.cycle
        angles = (turns - np.floor(turns)) * (2 * np.pi)
        return [np.sin(angles), np.cos(angles)]
    return [transform(column, rule)]


def _one_hot(encoding: CategoryEncoding, column: pa.ChunkedArray, tally: Tally) -> list[object]:
    known = encoding.levels + encoding.rare
    codes = pc.index_in(column, pa.array(known, pa.string())).fill_null(len(known)).to_numpy()
    tally.unseen[encoding.name] += int(np.count_nonzero(codes == len(known)))
    pooled = np.minimum(codes, len(encoding.levels))
    return [(pooled == code).view(np.uint8) for code in range(len(encoding.dimensions))]
