"""Outlier limits, and means and medians for gaps: learning them from all rows, and applying them."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from clustering.engines.sharing import side_by_side
from clustering.errors import RecipeError
from clustering.recipes.encoding import check_magnitude
from clustering.recipes.fitted import Repair
from clustering.recipes.passes import Passes
from clustering.recipes.plan import Plan
from clustering.recipes.rows import Rows, as_floats
from clustering.recipes.schema import ColumnRule
from clustering.recipes.statistics import Distribution, merge_each, points_per_column


def fit_repairs(plan: Plan, passes: Passes) -> dict[str, Repair]:
    rules = {name: rule for name, rule in plan.rules.items() if rule.needs_fitting}
    if not rules:
        return {}
    distributions = passes.survey(partial(_survey, plan, rules), merge_each)
    return {name: _fit(name, rule, distributions[name]) for name, rule in rules.items()}


def repair(plan: Plan, repairs: Mapping[str, Repair], rows: Rows) -> Rows:
    """Cap or drop outliers, and fill gaps with the mean or median."""
    for name, fitted in repairs.items():
        rule = plan.rules.get(name)
        if not rule or not rule.needs_fitting:
            continue  # Scoring has no use for this column.
        if fitted.low is not None and fitted.high is not None:
            if rule.outliers == "drop":
                rows.drop(f"{name} is an outlier", rows.outside(name, fitted.low, fitted.high))
            else:
                rows.cap(name, fitted.low, fitted.high)
        # An id must have one type in all blocks, with gaps or without.
        if fitted.fill is not None and (rows.columns[name].null_count or name in plan.ids):
            rows.fill(name, pa.scalar(fitted.fill))
    return rows


def _survey(plan: Plan, rules: Mapping[str, ColumnRule], rows: Rows) -> dict[str, Distribution]:
    # A row whose weight is yet to be filled counts once, as do the rows that its fill is taken from.
    weights = np.nan_to_num(as_floats(rows.columns[plan.weight]), nan=1) if plan.weight else None
    is_whole = rows.keep.all()

    def distribution(name: str) -> Distribution:
        rule, values = rules[name], as_floats(rows.columns[name])
        present = slice(None) if is_whole and not rows.columns[name].null_count else rows.keep & ~np.isnan(values)
        by_rank = rule.fill == "median" or (rule.outliers != "keep" and rule.outlier_test != "sd")
        row_weights = None if weights is None or name == plan.weight else weights[present]
        return Distribution.of(values[present], row_weights, points_per_column(len(rules)) if by_rank else 0)

    return dict(zip(rules, side_by_side(distribution, rules, len(rows.keep)), strict=True))


def _fit(name: str, rule: ColumnRule, values: Distribution) -> Repair:
    check_magnitude(name, values.low, values.high)
    if not values.weight:
        if rule.has_fitted_fill and rule.role != "describe":
            raise RecipeError(f"“{name}” has no values, so there is no {rule.fill} to fill it with. Ignore it.")
        return Repair()
    low, high = _outlier_limits(rule, values)
    fill = None
    if rule.has_fitted_fill:
        fill = values.quantiles(0.5)[0] if rule.fill == "median" else min(max(values.mean, values.low), values.high)
        fill = fill if low is None or high is None else min(max(fill, low), high)
    return Repair(low=low, high=high, fill=fill)


def _outlier_limits(rule: ColumnRule, values: Distribution) -> tuple[float, float] | tuple[None, None]:
    if rule.outliers == "keep":
        return None, None
    if rule.outlier_test == "percentile":
        low, high = values.quantiles(rule.cutoff / 100, 1 - rule.cutoff / 100)
        return low, high
    if rule.outlier_test == "sd":
        low, high, spread = values.mean, values.mean, values.sd
    else:
        low, high = values.quantiles(0.25, 0.75)
        spread = high - low
    # Where most values are equal there is no yardstick, and all the others would be called outliers.
    return (low - rule.cutoff * spread, high + rule.cutoff * spread) if spread else (None, None)
