"""From cleaned rows to X, given the fitted statistics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.errors import RecipeError
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, Projection, Repair
from clustering.recipes.plan import Plan
from clustering.recipes.rows import Rows, Tally, as_floats, drop_unsampled, fill_constant, from_floats
from clustering.recipes.schema import ColumnRule
from clustering.sources.columns import is_narrow

LARGEST_VALUE = 1e100
STRIP_WIDTH = 16
PLACED_ROWS = 8192


@dataclass(frozen=True)
class Values:
    """The kept rows of a block in the user's units."""

    profile: pa.Table
    weights: np.ndarray | None


@dataclass(frozen=True)
class Points:
    X: np.ndarray
    """(m, d) in C order, and in float32 if that changes no value."""
    low: np.ndarray
    high: np.ndarray
    """The range of each dimension before unit length and PCA."""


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
        if name not in plan.rules or not plan.rules[name].needs_fitting:
            continue  # Scoring has no use for this column.
        if fitted.low is not None and fitted.high is not None:
            _limit(rows, name, plan.rules[name], fitted.low, fitted.high)
        column = rows.columns[name]
        # An id must have one type in all blocks, with gaps or without.
        if fitted.fill is not None and (column.null_count or name in plan.ids):
            rows.tally.filled[name] += rows.count_missing(column)
            rows.columns[name] = column.cast(pa.float64(), safe=False).fill_null(fitted.fill)

    kept = rows.kept(column.name for column in plan.profile)
    profile = {}
    for column, values in zip(plan.profile, kept.columns, strict=True):
        wanted_type = pa.float64() if column.kind == "number" else pa.string()
        is_ready = is_narrow(values) or values.type == wanted_type
        profile[column.name] = values if is_ready else values.cast(wanted_type, safe=False)
    weights = as_floats(rows.columns[plan.weight])[rows.keep] if plan.weight else None
    return Values(pa.table(profile), weights)


def _limit(rows: Rows, name: str, rule: ColumnRule, low: float, high: float) -> None:
    values = as_floats(rows.columns[name])
    outside = (values < low) | (values > high)
    if rule.outliers == "drop":
        rows.drop(f"{name} is an outlier", outside)
    else:
        rows.tally.capped[name] += rows.count(outside)
        rows.columns[name] = from_floats(values.clip(low, high))


def transform(values: np.ndarray, rule: ColumnRule) -> np.ndarray:
    if rule.multiply != 1 or rule.divide != 1:
        values = values * rule.multiply / rule.divide
    return signed_log(values) if rule.log else values


def signed_log(values: np.ndarray) -> np.ndarray:
    """ln(1 + x), mirrored for negative x, so that no row is lost to a zero or a refund."""
    return np.copysign(np.log1p(np.abs(values)), values)


def to_points(
    plan: Plan, encodings: Sequence[Encoding], projection: Projection | None, profile: pa.Table, tally: Tally
) -> Points:
    """Raises if squaring a coordinate could overflow."""
    names, dimensions = owners(encodings), _encode(plan, encodings, profile, tally)
    is_final = not plan.recipe.unit_length and not projection
    X: np.ndarray = np.empty((profile.num_rows, len(names)), np.float32 if is_final else np.float64)
    low, high = np.empty(len(names)), np.empty(len(names))
    # A few dimensions at a time stay within the cache, from their encoding to their place in X.
    for start in range(0, len(names), STRIP_WIDTH):
        places, strip = slice(start, start + STRIP_WIDTH), list(islice(dimensions, STRIP_WIDTH))
        low[places] = [values.min(initial=np.inf) for values in strip]
        high[places] = [values.max(initial=-np.inf) for values in strip]
        if X.dtype == np.float32 and not _fits_float32(strip):
            X, narrow = np.empty(X.shape), X
            X[:, :start] = narrow[:, :start]
        _place(strip, X[:, places])
    for name, least, most in zip(names, low.tolist(), high.tolist(), strict=True):
        check_magnitude(name, least, most)
    if plan.recipe.unit_length:
        lengths = np.linalg.norm(X, axis=1, keepdims=True)
        X /= np.where(lengths > 0, lengths, 1)
    if projection:
        X -= projection.mean
        X = X @ projection.axes.T
    return Points(X, low, high)


def _encode(plan: Plan, encodings: Sequence[Encoding], profile: pa.Table, tally: Tally) -> Iterator[np.ndarray]:
    """The d columns of X before PCA, each (m,) float64."""
    for encoding, column in zip(encodings, profile.columns, strict=False):
        if isinstance(encoding, CategoryEncoding):
            yield from _one_hot(encoding, column, tally)
            continue
        rule = plan.rules[encoding.name]
        values = transform(as_floats(column), rule)
        if isinstance(encoding, CycleEncoding):
            angles = np.mod(values / rule.cycle, 1) * (2 * np.pi)
            yield from (np.sin(angles) * encoding.factor, np.cos(angles) * encoding.factor)
        elif (encoding.center, encoding.factor) == (0, 1):
            yield values
        else:
            centered = values - encoding.center
            yield np.multiply(centered, encoding.factor, out=centered)


def _place(strip: Sequence[np.ndarray], target: np.ndarray) -> None:
    """Each dimension into its column, a few rows at a time, so that the target is fetched from memory once."""
    if not target.flags.c_contiguous:
        target[:] = np.array(strip, target.dtype).T
        return
    for start in range(0, len(target), PLACED_ROWS):
        for at, values in enumerate(strip):
            target[start : start + PLACED_ROWS, at] = values[start : start + PLACED_ROWS]


def _fits_float32(strip: Sequence[np.ndarray]) -> bool:
    with np.errstate(over="ignore"):
        return all((values == values.astype(np.float32)).all() for values in strip)


def owners(encodings: Sequence[Encoding]) -> list[str]:
    """For each dimension, the feature that it belongs to."""
    return [encoding.name for encoding in encodings for _ in encoding.dimensions]


def check_magnitude(name: str, low: float, high: float) -> None:
    if not (low >= -LARGEST_VALUE and high <= LARGEST_VALUE):
        raise RecipeError(
            f"“{name}” has values beyond ±{LARGEST_VALUE:g}, too large to measure distances with. "
            "Give it a valid range or a missing code."
        )


def _one_hot(encoding: CategoryEncoding, column: pa.ChunkedArray, tally: Tally) -> Iterator[np.ndarray]:
    known = encoding.levels + encoding.rare
    codes = pc.index_in(column, pa.array(known, pa.string())).fill_null(len(known)).to_numpy()
    tally.unseen[encoding.name] += int(np.count_nonzero(codes == len(known)))
    pooled = np.minimum(codes, len(encoding.levels))
    return ((pooled == code) * encoding.factor for code in range(len(encoding.dimensions)))
