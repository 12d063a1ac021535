"""Finds a feature whose new values lie far from those of training, as they do in another unit.

Values that are a thousand times too small all land near one cluster, so no row is far from its centre. So do a
month's sums and counts under a model of a year's, though they are only a few times smaller.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clustering.recipes.fitted import FittedRecipe, NumberEncoding
from clustering.recipes.plan import Plan

ROWS_OF_A_PIECE = 128
FEWEST_ROWS = 20
LEAST_SPREADS = 3
"""How far the mean must have moved, in SDs of the new values."""
LEAST_FACTOR = 8
"""And how many times smaller or larger than every centre it must be. One species or the latest years are less so."""
TOTALS = ("count", "distinct", "sum")
LEAST_TOTAL_FACTOR = 1.5
"""How many times smaller or larger than in training the mean of a group's total must be."""
LEAST_ERRORS = 4
"""And how far it must have moved, in standard errors."""
GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class SampleSums:
    """Of a sample of the rows, in the centres' space."""

    count: int
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        # Even steps could keep time with the hours of a day.
        places = (np.arange(ROWS_OF_A_PIECE) * GOLDEN_RATIO % 1 * len(X)).astype(np.intp)
        sample = (X if len(X) <= ROWS_OF_A_PIECE else X[places]).astype(np.float64, copy=False)
        return cls(len(sample), sample.sum(axis=0), np.einsum("ij,ij->j", sample, sample))

    def merge(self, other: "SampleSums") -> "SampleSums":
        return SampleSums(self.count + other.count, self.sums + other.sums, self.squares + other.squares)


def shifted_features(
    sample: SampleSums, plan: Plan, fitted: FittedRecipe, centers: np.ndarray, sizes: list[int]
) -> list[tuple[str, str]]:
    """Each with "higher" or "lower". After PCA or unit length, no dimension belongs to one feature."""
    if sample.count < FEWEST_ROWS or fitted.projection or fitted.recipe.unit_length:
        return []
    shares = np.array(sizes) / sum(sizes)
    means, trained = sample.sums / sample.count, shares @ centers
    variances = sample.squares / sample.count - means**2
    # One value throughout is a file of one month or one shop.
    is_shifted = (variances > 1e-13 * means**2) & ((means - trained) ** 2 > LEAST_SPREADS**2 * variances)
    # A sample that misses the few large totals understates their spread, which the centres still show.
    spreads = np.maximum(variances, shares @ (centers - trained) ** 2)
    has_moved = (means - trained) ** 2 * sample.count > LEAST_ERRORS**2 * spreads
    group = fitted.recipe.group
    totals = {each.name for each in group.aggregates if each.take in TOTALS} if group else set()
    suspects = np.flatnonzero(is_shifted | has_moved if totals else is_shifted)
    dimensions = [encoding for encoding in fitted.encodings for _ in encoding.dimensions] if len(suspects) else []
    found = []
    for at in suspects:
        if isinstance(encoding := dimensions[at], NumberEncoding) and encoding.factor:
            if encoding.name in totals and has_moved[at]:
                places, factor = [trained[at]], LEAST_TOTAL_FACTOR
            elif is_shifted[at]:
                places, factor = centers[:, at].tolist(), LEAST_FACTOR
            else:
                continue
            values = np.abs(np.append(places, means[at]) / encoding.factor + encoding.center)
            *usual, new = np.expm1(values.clip(max=700)) if plan.rules[encoding.name].log else values
            if new * factor < min(usual) or new > factor * max(usual):
                found.append((encoding.name, "higher" if new > max(usual) else "lower"))
    return found
