"""The passes that learn a recipe's statistics. Each is skipped when no rule needs it."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.base import Engine
from clustering.engines.blas import one_blas_thread
from clustering.errors import RecipeError
from clustering.recipes.encoding import check_magnitude, repair, to_points, transform
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, NumberEncoding, Projection, Repair
from clustering.recipes.plan import Plan
from clustering.recipes.rows import Rows, RowSource, Tally, as_floats
from clustering.recipes.schema import ColumnRule, Scale
from clustering.recipes.statistics import Distribution, points_per_column

MAX_LEVELS = 10_000
MAX_DIMENSIONS = 10_000
MAX_PCA_DIMENSIONS = 4096


@dataclass(frozen=True)
class Survey:
    """What one pass learns about some columns."""

    numbers: dict[str, Distribution]
    levels: dict[str, Counter[str]]
    n_kept: int
    tally: Tally


@dataclass(frozen=True)
class Scatter:
    weight: float
    mean: np.ndarray
    products: np.ndarray
    """(d, d) weighted sums of products about the mean."""


def fit_repairs(plan: Plan, source: RowSource, engine: Engine) -> dict[str, Repair]:
    rules = {name: rule for name, rule in plan.rules.items() if rule.needs_fitting}
    if not rules:
        return {}
    survey = engine.reduce(partial(_survey_raw, plan, source.read, rules), source.blocks, _merge_surveys)
    require_rows(survey.n_kept, survey.tally)
    return {name: _repair(name, rule, survey.numbers[name]) for name, rule in rules.items()}


def fit_encodings(plan: Plan, repairs: Mapping[str, Repair], source: RowSource, engine: Engine) -> tuple[Encoding, ...]:
    numbers = [column.name for column in plan.features if column.kind == "number" and not column.cycle]
    categories = [column.name for column in plan.features if column.kind == "category"]
    survey = Survey({}, {}, 0, Tally())
    if len(numbers) < len(plan.features) or any(_scale_of(plan, name) != "none" for name in numbers):
        task = partial(_survey_repaired, plan, repairs, source.read, numbers, categories)
        survey = engine.reduce(task, source.blocks, _merge_surveys)
        require_rows(survey.n_kept, survey.tally)

    scalings = {name: _scaling(_scale_of(plan, name), survey.numbers.get(name, Distribution())) for name in numbers}
    spreads = [spread for name, values in survey.numbers.items() if (spread := values.sd * scalings[name][1])]
    # A one-hot block and a circle have a total variance of at most factor², which is that of a typical number.
    block_factor = statistics.median_low(spreads) if spreads and plan.recipe.scale != "standard" else 1.0
    encodings: list[Encoding] = []
    for column in plan.features:
        name, rule = column.name, plan.rules[column.name]
        if column.kind == "category":
            encodings.append(_category_encoding(name, rule, survey.levels[name], block_factor))
        elif column.cycle:
            radius = column.cycle / (2 * math.pi) if _scale_of(plan, name) == "none" else block_factor
            encodings.append(CycleEncoding(name=name, factor=radius * rule.weight))
        else:
            center, factor = scalings[name]
            encodings.append(NumberEncoding(name=name, center=center, factor=factor * rule.weight))
    _check_width(encodings, MAX_PCA_DIMENSIONS if plan.recipe.pca else MAX_DIMENSIONS)
    return tuple(encodings)


def fit_projection(
    plan: Plan, repairs: Mapping[str, Repair], encodings: Sequence[Encoding], source: RowSource, engine: Engine
) -> Projection | None:
    if plan.recipe.pca is None:
        return None
    scatter = engine.reduce(partial(_scatter, plan, repairs, encodings, source.read), source.blocks, _merge_scatters)
    with one_blas_thread():
        variances, axes = np.linalg.eigh(scatter.products)
    variances, axes = variances[::-1].clip(min=0), axes.T[::-1]
    kept = np.cumsum(variances) / variances.sum() if variances.any() else np.ones(len(variances))
    wanted = plan.recipe.pca if isinstance(plan.recipe.pca, int) else int(np.searchsorted(kept, plan.recipe.pca)) + 1
    axes = axes[:wanted]
    # An axis has no sign of its own: let its largest entry be positive.
    axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return Projection(mean=scatter.mean.tolist(), components=axes.tolist(), variance_kept=kept[len(axes) - 1])


def require_rows(n_kept: int, tally: Tally) -> None:
    if n_kept:
        return
    causes = "; ".join(f"{rule} ({rows:,})" for rule, rows in tally.removed.most_common(3) if rows)
    raise RecipeError(f"The rules leave no rows. Removed: {causes}." if causes else "There are no rows to cluster.")


def _scale_of(plan: Plan, name: str) -> Scale:
    return plan.rules[name].scale or plan.recipe.scale


def _survey_raw(plan: Plan, read: Callable[[Any], Rows], rules: Mapping[str, ColumnRule], block: Any) -> Survey:
    rows = read(block)
    weights = as_floats(rows.columns[plan.weight]) if plan.weight else None
    numbers = {}
    for name, rule in rules.items():
        values = as_floats(rows.columns[name])
        present = rows.keep & ~np.isnan(values)
        by_rank = rule.fill == "median" or (rule.outliers != "keep" and rule.outlier_test != "sd")
        # A row whose weight is yet to be filled counts once, as do the rows that its fill is taken from.
        row_weights = None if weights is None or name == plan.weight else np.nan_to_num(weights[present], nan=1)
        limit = points_per_column(len(rules)) if by_rank else 0
        numbers[name] = _distribution(name, values[present], row_weights, limit)
    return Survey(numbers, {}, int(rows.keep.sum()), rows.tally)


def _survey_repaired(
    plan: Plan,
    repairs: Mapping[str, Repair],
    read: Callable[[Any], Rows],
    numbers: Sequence[str],
    categories: Sequence[str],
    block: Any,
) -> Survey:
    rows = read(block)
    values = repair(plan, repairs, rows)
    distributions = {}
    for name in numbers:
        limit = points_per_column(len(numbers)) if _scale_of(plan, name) == "robust" else 0
        transformed = transform(as_floats(values.profile[name]), plan.rules[name])
        distributions[name] = _distribution(name, transformed, values.weights, limit)
    levels = {name: _level_weights(name, values.profile[name], values.weights) for name in categories}
    return Survey(distributions, levels, values.profile.num_rows, rows.tally)


def _distribution(name: str, values: np.ndarray, weights: np.ndarray | None, limit: int) -> Distribution:
    with np.errstate(over="ignore", invalid="ignore"):
        distribution = Distribution.of(values, weights, limit)
    check_magnitude(name, distribution.low, distribution.high)
    return distribution


def _level_weights(name: str, column: pa.ChunkedArray, weights: np.ndarray | None) -> Counter[str]:
    encoded = pc.dictionary_encode(column.combine_chunks())
    _check_levels(name, len(encoded.dictionary))
    totals = np.bincount(encoded.indices.to_numpy(), weights)
    return Counter(dict(zip(encoded.dictionary.to_pylist(), totals.tolist(), strict=True)))


def _merge_surveys(left: Survey, right: Survey) -> Survey:
    levels = {name: weights + right.levels[name] for name, weights in left.levels.items()}
    for name, weights in levels.items():
        _check_levels(name, len(weights))
    numbers = {name: values.merge(right.numbers[name]) for name, values in left.numbers.items()}
    return Survey(numbers, levels, left.n_kept + right.n_kept, left.tally.add(right.tally))


def _check_levels(name: str, n_levels: int) -> None:
    if n_levels > MAX_LEVELS:
        raise RecipeError(
            f"“{name}” has more than {MAX_LEVELS:,} different values, too many for a category. "
            "Make it an id, or ignore it."
        )


def _check_width(encodings: Sequence[Encoding], limit: int) -> None:
    width = sum(len(encoding.dimensions) for encoding in encodings)
    if width > limit:
        raise RecipeError(
            f"The features make {width:,} columns, and these rules allow {limit:,}. "
            "Use fewer features, or pool more of the rare levels."
        )


def _repair(name: str, rule: ColumnRule, values: Distribution) -> Repair:
    if not values.weight:
        if rule.has_fitted_fill and rule.role != "describe":
            raise RecipeError(f"“{name}” has no values, so there is no {rule.fill} to fill it with. Ignore it.")
        return Repair()
    low, high = _outlier_limits(rule, values)
    fill = None
    if rule.has_fitted_fill:
        fill = values.quantile(0.5) if rule.fill == "median" else min(max(values.mean, values.low), values.high)
        fill = fill if low is None or high is None else min(max(fill, low), high)
    return Repair(low=low, high=high, fill=fill)


def _outlier_limits(rule: ColumnRule, values: Distribution) -> tuple[float, float] | tuple[None, None]:
    if rule.outliers == "keep":
        return None, None
    if rule.outlier_test == "percentile":
        return values.quantile(rule.cutoff / 100), values.quantile(1 - rule.cutoff / 100)
    if rule.outlier_test == "sd":
        low, high, spread = values.mean, values.mean, values.sd
    else:
        low, high = values.quantile(0.25), values.quantile(0.75)
        spread = high - low
    # Where most values are equal there is no yardstick, and all the others would be called outliers.
    return (low - rule.cutoff * spread, high + rule.cutoff * spread) if spread else (None, None)


def _scaling(scale: Scale, values: Distribution) -> tuple[float, float]:
    """The centre and the factor. A constant gets the factor 0, so it has no say in new data either."""
    if scale == "none":
        return 0.0, 1.0
    if not values.sd:
        return values.low, 0.0
    if scale == "minmax":
        return values.low, 1 / (values.high - values.low)
    if scale == "robust":
        return values.quantile(0.5), 1 / (values.quantile(0.75) - values.quantile(0.25) or values.sd)
    return values.mean, 1 / values.sd


def _category_encoding(name: str, rule: ColumnRule, weights: Counter[str], factor: float) -> CategoryEncoding:
    ranked = sorted(weights, key=lambda level: (-weights[level], level))
    least = rule.rare_share * weights.total()
    n_common = sum(weights[level] >= least for level in ranked)
    levels, rare = tuple(ranked[:n_common]), tuple(ranked[n_common:])
    return CategoryEncoding(name=name, levels=levels, rare=rare, factor=factor * rule.weight)


def _scatter(
    plan: Plan, repairs: Mapping[str, Repair], encodings: Sequence[Encoding], read: Callable[[Any], Rows], block: Any
) -> Scatter:
    values = repair(plan, repairs, read(block))
    X = to_points(plan, encodings, None, values.profile, Tally()).X.astype(np.float64, copy=False)
    weights = np.ones(len(X)) if values.weights is None else values.weights
    mean = np.einsum("m,md->d", weights, X) / (weights.sum() or 1)
    X -= mean
    if values.weights is not None:
        X *= np.sqrt(weights)[:, None]
    return Scatter(float(weights.sum()), mean, X.T @ X)


def _merge_scatters(left: Scatter, right: Scatter) -> Scatter:
    if not left.weight or not right.weight:
        return left if left.weight else right
    weight, gap = left.weight + right.weight, right.mean - left.mean
    products = left.products + right.products + np.outer(gap, gap) * (left.weight * right.weight / weight)
    return Scatter(weight, left.mean + gap * (right.weight / weight), products)
