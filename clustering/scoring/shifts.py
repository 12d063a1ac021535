"""Finds a feature whose new values lie far from those of training, as they do in another unit.

Values that are a thousand times too small all land near one cluster, so no row is far from its centre.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clustering.recipes.fitted import FittedRecipe

ROWS_OF_A_PIECE = 128
FEWEST_ROWS = 20
LEAST_SPREADS = 3
"""How far the mean must have moved, in SDs of the new values."""


@dataclass(frozen=True)
class Spread:
    """Of an even sample of the rows, in the centres' space."""

    count: int
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        sample = X[:: 1 + len(X) // ROWS_OF_A_PIECE].astype(np.float64, copy=False)
        return cls(len(sample), sample.sum(axis=0), np.einsum("ij,ij->j", sample, sample))

    def merge(self, other: "Spread") -> "Spread":
        return Spread(self.count + other.count, self.sums + other.sums, self.squares + other.squares)


def shifted_features(
    spread: Spread, fitted: FittedRecipe, centers: np.ndarray, sizes: list[int]
) -> list[tuple[str, str]]:
    """Each with "higher" or "lower". After PCA or unit length, no dimension belongs to one feature."""
    if spread.count < FEWEST_ROWS or fitted.projection or fitted.recipe.unit_length:
        return []
    means = spread.sums / spread.count
    variances = spread.squares / spread.count - means**2
    gaps = means - np.array(sizes) @ centers / sum(sizes)
    # One value throughout is a file of one month or one shop, and so is a file within the range of the centres.
    is_outside = (means < centers.min(axis=0)) | (means > centers.max(axis=0))
    is_shifted = is_outside & (variances > 1e-13 * means**2) & (gaps**2 > LEAST_SPREADS**2 * variances)
    if not is_shifted.any():
        return []
    dimensions = [encoding for encoding in fitted.encodings for _ in encoding.dimensions]
    return [
        (dimensions[at].name, "higher" if gaps[at] > 0 else "lower")
        for at in np.flatnonzero(is_shifted)
        if dimensions[at].kind == "number"
    ]
