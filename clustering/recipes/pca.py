"""The principal components of the encoded rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from clustering.engines.blas import one_blas_thread
from clustering.recipes.encoding import kept_values, kept_weights, to_points
from clustering.recipes.fitted import Encoding, Projection
from clustering.recipes.passes import Passes
from clustering.recipes.plan import Plan
from clustering.recipes.rows import Rows, Tally


@dataclass(frozen=True)
class Scatter:
    weight: float
    mean: np.ndarray
    products: np.ndarray
    """(d, d) weighted sums of products about the mean."""


def fit_projection(plan: Plan, encodings: Sequence[Encoding], passes: Passes) -> Projection | None:
    if plan.recipe.pca is None:
        return None
    scatter = passes.survey(partial(_scatter, plan, encodings), _merge_scatters)
    with one_blas_thread():
        variances, axes = np.linalg.eigh(scatter.products)
    variances, axes = variances[::-1].clip(min=0), axes.T[::-1]
    kept = np.cumsum(variances) / variances.sum() if variances.any() else np.ones(len(variances))
    wanted = plan.recipe.pca if isinstance(plan.recipe.pca, int) else int(np.searchsorted(kept, plan.recipe.pca)) + 1
    axes = axes[:wanted]
    # An axis has no sign of its own: let its largest entry be positive.
    axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return Projection(mean=scatter.mean.tolist(), components=axes.tolist(), variance_kept=kept[len(axes) - 1])


def _scatter(plan: Plan, encodings: Sequence[Encoding], rows: Rows) -> Scatter:
    X = to_points(plan, encodings, None, kept_values(plan.features, rows), Tally()).X
    row_weights = kept_weights(plan, rows)
    weights = np.ones(len(X)) if row_weights is None else row_weights
    mean = np.einsum("m,md->d", weights, X) / (weights.sum() or 1)
    X -= mean
    if row_weights is not None:
        X *= np.sqrt(weights)[:, None]
    return Scatter(float(weights.sum()), mean, X.T @ X)


def _merge_scatters(left: Scatter, right: Scatter) -> Scatter:
    if not left.weight or not right.weight:
        return left if left.weight else right
    weight, gap = left.weight + right.weight, right.mean - left.mean
    products = left.products + right.products + np.outer(gap, gap) * (left.weight * right.weight / weight)
    return Scatter(weight, left.mean + gap * (right.weight / weight), products)
