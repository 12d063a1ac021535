"""The principal axes of a sample: the plane of the map, and the box that the gap statistic fills with noise."""

from dataclasses import dataclass

import numpy as np

from clustering.recipes.fitted import FittedRecipe


@dataclass(frozen=True)
class PrincipalAxes:
    mean: np.ndarray
    axes: np.ndarray
    """(d, r) by falling variance."""
    variances: np.ndarray
    extents: np.ndarray


def principal_axes(X: np.ndarray, weight: np.ndarray) -> PrincipalAxes:
    mean = np.average(X, axis=0, weights=weight)
    centered = X - mean
    scaled = centered * np.sqrt(weight / weight.sum())[:, None]
    if len(X) >= X.shape[1]:
        variances, axes = np.linalg.eigh(scaled.T @ scaled)
        variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    else:
        axes, singular_values, _ = np.linalg.svd(scaled.T, full_matrices=False)
        variances = singular_values**2
    # An axis has no direction of its own: let its strongest feature grow along it.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return PrincipalAxes(mean, axes, variances, np.ptp(centered @ axes, axis=0))


def choose_map(principal: PrincipalAxes, fitted: FittedRecipe) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The origin (d,), the axes (d, 2) and their titles. One or two dimensions are shown as they are."""
    d = len(principal.mean)
    if d <= 2 or not principal.variances.sum():
        return np.zeros(d), np.eye(d, 2), [*fitted.dimension_names, ""][:2]
    shares = principal.variances / principal.variances.sum()
    titles = [f"Principal axis {at + 1} ({shares[at]:.0%} of the variance)" for at in range(2)]
    return principal.mean, np.ascontiguousarray(principal.axes[:, :2]), titles
