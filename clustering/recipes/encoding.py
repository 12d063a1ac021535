"""From cleaned rows to X, given the fitted statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.errors import RecipeError
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, Projection, Repair
from clustering.recipes.plan import Plan
from clustering.recipes.rows import Rows, Tally, as_floats, drop_unsampled, fill_constant, from_floats
from clustering.recipes.schema import ColumnRule

LARGEST_VALUE = 1e100
ROWS_PER_TILE = 512


@dataclass(frozen=True)
class Values:
    """The kept rows of a block in the user's units."""

    profile: pa.Table
    weights: np.ndarray | None


def select_rows(plan: Plan, seed: int, rows: Rows) -> Rows:
    """Draw the sample, and drop the rows that lack a value which no rule will fill."""
    if plan.recipe.sample < 1:
        drop_unsampled(rows, plan.recipe.sample, seed)
    for column in plan.profile:
        fill_constant(rows, column.name, plan.rules[column.name])
        if column.role == "feature" and plan.rules[column.name].fill is None:
            rows.drop_missing(column.name)
    if plan.weight:
        if plan.rules[plan.weight].fill is None:
            rows.drop_missing(plan.weight)
        rows.drop(f"{plan.weight} is not above 0", as_floats(rows.columns[plan.weight]) <= 0)
    return rows


def repair(plan: Plan, repairs: Mapping[str, Repair], rows: Rows) -> Values:
    """Cap or drop outliers, and fill gaps with the mean or median."""
    for name, fitted in repairs.items():
        values = as_floats(rows.columns[name])
        if fitted.low is not None and fitted.high is not None:
            outside = (values < fitted.low) | (values > fitted.high)
            if plan.rules[name].outliers == "drop":
                rows.drop(f"{name} is an outlier", outside)
            else:
                rows.tally.capped[name] += rows.count(outside)
                values = values.clip(fitted.low, fitted.high)
        if fitted.fill is not None and rows.columns[name].null_count:
            rows.tally.filled[name] += rows.count(np.isnan(values))
            values = np.where(np.isnan(values), fitted.fill, values)
        rows.columns[name] = from_floats(values)

    kept = rows.kept(column.name for column in plan.profile)
    profile = {}
    for column, values in zip(plan.profile, kept.columns, strict=True):
        wanted_type = pa.float64() if column.kind == "number" else pa.string()
        profile[column.name] = values if values.type == wanted_type else values.cast(wanted_type, safe=False)
    weights = as_floats(rows.columns[plan.weight])[rows.keep] if plan.weight else None
    return Values(pa.table(profile), weights)


def transform(values: np.ndarray, rule: ColumnRule) -> np.ndarray:
    if rule.multiply != 1 or rule.divide != 1:
        values = values * rule.multiply / rule.divide
    return signed_log(values) if rule.log else values


def signed_log(values: np.ndarray) -> np.ndarray:
    """ln(1 + x), mirrored for negative x, so that no row is lost to a zero or a refund."""
    return np.copysign(np.log1p(np.abs(values)), values)


def encode(plan: Plan, encodings: Sequence[Encoding], profile: pa.Table, tally: Tally) -> np.ndarray:
    """(d, m) float64, one dimension to a row: X transposed, before PCA."""
    dimensions = np.empty((sum(len(encoding.dimensions) for encoding in encodings), profile.num_rows))
    start = 0
    for encoding, column in zip(encodings, profile.columns, strict=False):
        rule = plan.rules[encoding.name]
        out = dimensions[start : start + len(encoding.dimensions)]
        start += len(out)
        if isinstance(encoding, CategoryEncoding):
            tally.unseen[encoding.name] += _encode_category(encoding, column, out)
        elif isinstance(encoding, CycleEncoding):
            angles = np.mod(transform(column.to_numpy(), rule) / rule.cycle, 1) * (2 * np.pi)
            out[0], out[1] = np.sin(angles) * encoding.factor, np.cos(angles) * encoding.factor
        else:
            np.subtract(transform(column.to_numpy(), rule), encoding.center, out=out[0])
            out *= encoding.factor
        if out.size:
            check_magnitude(encoding.name, out.min(), out.max())
    if plan.recipe.unit_length:
        lengths = np.sqrt(np.einsum("dm,dm->m", dimensions, dimensions))
        dimensions /= np.where(lengths > 0, lengths, 1)
    return dimensions


def check_magnitude(name: str, low: float, high: float) -> None:
    if not (low >= -LARGEST_VALUE and high <= LARGEST_VALUE):
        raise RecipeError(
            f"“{name}” has values beyond ±{LARGEST_VALUE:g}, too large to measure distances with. "
            "Give it a valid range or a missing code."
        )


def to_points(dimensions: np.ndarray, projection: Projection | None) -> np.ndarray:
    """(m, d) in C order, and in float32 if that changes no value."""
    if projection:
        dimensions -= np.array(projection.mean)[:, None]
        return dimensions.T @ projection.axes.T
    with np.errstate(over="ignore"):
        is_lossless = all(np.array_equal(values, values.astype(np.float32)) for values in dimensions)
    X = np.empty(dimensions.shape[::-1], np.float32 if is_lossless else np.float64)
    for start in range(0, len(X), ROWS_PER_TILE):  # Tiles keep the transposition within the cache.
        X[start : start + ROWS_PER_TILE] = dimensions[:, start : start + ROWS_PER_TILE].T
    return X


def _encode_category(encoding: CategoryEncoding, column: pa.ChunkedArray, out: np.ndarray) -> int:
    """Fill `out`, and count the rows of unseen levels."""
    known = encoding.levels + encoding.rare
    codes = pc.index_in(column, pa.array(known, pa.string())).fill_null(len(known)).to_numpy()
    np.multiply(np.minimum(codes, len(encoding.levels)) == np.arange(len(out))[:, None], encoding.factor, out=out)
    return int(np.count_nonzero(codes == len(known)))
