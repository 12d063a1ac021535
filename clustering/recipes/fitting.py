"""Learning each feature's encoding: the centre and spread of a number, the levels of a category."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from clustering.engines.sharing import side_by_side
from clustering.errors import RecipeError
from clustering.recipes.encoding import TILE_CELLS, check_magnitude, kept_values, kept_weights, transform, weigh_levels
from clustering.recipes.fitted import CategoryEncoding, CycleEncoding, Encoding, NumberEncoding
from clustering.recipes.passes import Passes
from clustering.recipes.plan import Plan
from clustering.recipes.rows import Rows, as_matrix, columns_of
from clustering.recipes.schema import ColumnRule, Scale
from clustering.recipes.statistics import Distribution, merge_each, points_per_column

MAX_LEVELS = 10_000
MAX_DIMENSIONS = 10_000
MAX_PCA_DIMENSIONS = 4096


@dataclass(frozen=True)
class Survey:
    """What one pass learns about some columns."""

    numbers: dict[str, Distribution]
    levels: dict[str, Counter[str]]


def fit_encodings(plan: Plan, passes: Passes) -> tuple[Encoding, ...]:
    numbers = [column.name for column in plan.features if column.kind == "number" and not column.cycle]
    survey = Survey({}, {})
    if len(numbers) < len(plan.features) or any(_scale_of(plan, name) != "none" for name in numbers):
        survey = passes.survey(partial(_survey, plan, numbers), _merge_surveys)
    for name, values in survey.numbers.items():
        check_magnitude(name, values.low, values.high)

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


def _scale_of(plan: Plan, name: str) -> Scale:
    return plan.rules[name].scale or plan.recipe.scale


def _survey(plan: Plan, numbers: Sequence[str], rows: Rows) -> Survey:
    columns, weights = columns_of(kept_values(plan.features, rows)), kept_weights(plan, rows)
    step = max(1, TILE_CELLS // max(1, rows.n_kept))

    def distributions_from(start: int) -> list[Distribution]:
        names = numbers[start : start + step]
        tile = as_matrix(pa.table({name: transform(columns[name], plan.rules[name]) for name in names}))
        limits = [points_per_column(len(numbers)) if _scale_of(plan, name) == "robust" else 0 for name in names]
        return Distribution.of_each(tile.T, weights, limits)

    distributions = chain.from_iterable(side_by_side(distributions_from, range(0, len(numbers), step)))
    categories = [column.name for column in plan.features if column.kind == "category"]
    levels = side_by_side(lambda name: _level_weights(name, columns[name], weights), categories, rows.n_kept)
    return Survey(dict(zip(numbers, distributions, strict=True)), dict(zip(categories, levels, strict=True)))


def _level_weights(name: str, column: pa.ChunkedArray, weights: np.ndarray | None) -> Counter[str]:
    levels, totals = weigh_levels(column, weights)
    _check_levels(name, len(levels))
    return Counter(dict(zip(levels.to_pylist(), totals.tolist(), strict=True)))


def _merge_surveys(left: Survey, right: Survey) -> Survey:
    levels = {name: weights + right.levels[name] for name, weights in left.levels.items()}
    for name, weights in levels.items():
        _check_levels(name, len(weights))
    return Survey(merge_each(left.numbers, right.numbers), levels)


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


def _scaling(scale: Scale, values: Distribution) -> tuple[float, float]:
    """The centre and the factor. A constant gets the factor 0, so it has no say in new data either."""
    if scale == "none":
        return 0.0, 1.0
    if not values.sd:
        return values.low, 0.0
    if scale == "minmax":
        return values.low, 1 / (values.high - values.low)
    if scale == "robust":
        low, median, high = values.quantiles(0.25, 0.5, 0.75)
        return median, 1 / (high - low or values.sd)
    return values.mean, 1 / values.sd


def _category_encoding(name: str, rule: ColumnRule, weights: Counter[str], factor: float) -> CategoryEncoding:
    ranked = sorted(sorted(weights), key=weights.__getitem__, reverse=True)
    least = rule.rare_share * weights.total()
    n_common = sum(weight >= least for weight in weights.values())
    levels, rare = tuple(ranked[:n_common]), tuple(ranked[n_common:])
    return CategoryEncoding(name=name, levels=levels, rare=rare, factor=factor * rule.weight)
