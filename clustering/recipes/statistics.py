"""Summaries of a column's weighted values that merge across blocks in bounded memory."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

POINTS_IN_ALL = 2**20
MIN_POINTS = 1024
MAX_POINTS = 2**16


@dataclass(frozen=True)
class Distribution:
    """Exact moments and range, and on request distinct values with their weights, for quantiles.

    Quantiles are exact up to `limit` distinct values. Beyond that, each merge moves a rank by at most 1 / limit.
    """

    weight: float = 0
    mean: float = 0
    squares: float = 0
    low: float = math.inf
    high: float = -math.inf
    points: tuple[np.ndarray, np.ndarray] | None = None
    limit: int = 0

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None, limit: int = 0) -> Self:
        """Of (m,) finite values. With a limit of 0, no quantiles are kept."""
        if not len(values):
            return cls()
        # NumPy's own sums are the same wherever an array lies in memory, which BLAS does not promise.
        total = len(values) if weights is None else weights.sum()
        mean = (values if weights is None else values * weights).sum() / total
        squares = np.square(values - mean)
        squares = squares if weights is None else squares * weights
        points = _compress(values, weights, limit) if limit else None
        low, high = float(values.min()), float(values.max())
        return cls(float(total), float(mean), float(squares.sum()), low, high, points, limit)

    def merge(self, other: Self) -> Self:
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        points = None
        if self.points and other.points:
            values, weights = (np.concatenate(pair) for pair in zip(self.points, other.points, strict=True))
            points = _compress(values, weights, self.limit)
        return type(self)(
            weight,
            self.mean + gap * other.weight / weight,
            self.squares + other.squares + gap * gap * self.weight * other.weight / weight,  # Chan et al., 1979.
            min(self.low, other.low),
            max(self.high, other.high),
            points,
            self.limit,
        )

    @property
    def sd(self) -> float:
        """Exactly 0 for a constant, whose mean may be off by a rounding error."""
        return math.sqrt(self.squares / self.weight) if self.low < self.high else 0.0

    def quantile(self, share: float) -> float:
        """As NumPy's `averaged_inverted_cdf`: the usual median, and a weight acts as repeated rows."""
        assert self.points, "Quantiles need a limit above 0."
        values, weights = self.points
        ranks = np.cumsum(weights)
        below = np.searchsorted(ranks[:-1], share * ranks[-1], side="left")
        above = np.searchsorted(ranks[:-1], share * ranks[-1], side="right")
        return float(values[below] + values[above]) / 2


def points_per_column(n_columns: int) -> int:
    return min(MAX_POINTS, max(MIN_POINTS, POINTS_IN_ALL // max(1, n_columns)))


def _compress(values: np.ndarray, weights: np.ndarray | None, limit: int) -> tuple[np.ndarray, np.ndarray]:
    if weights is None:
        values, weights = np.unique(values, return_counts=True)
    else:
        values, positions = np.unique(values, return_inverse=True)
        weights = np.bincount(positions, weights)
    if len(values) <= limit:
        return values, weights
    ranks = np.cumsum(weights)
    step = ranks[-1] / limit
    return values[np.searchsorted(ranks, (np.arange(limit) + 0.5) * step)], np.full(limit, step)
