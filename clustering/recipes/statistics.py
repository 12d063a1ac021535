"""Summaries of a column's weighted values that merge across blocks in bounded memory."""

import math
from collections.abc import Mapping, Sequence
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
        return cls.of_each(values[None], weights, [limit])[0]

    @classmethod
    def of_each(cls, columns: np.ndarray, weights: np.ndarray | None, limits: Sequence[int]) -> list[Self]:
        """Of (c, m) values in C order. Taking short columns together saves many calls."""
        if not columns.size:
            return [cls() for _ in limits]
        columns = columns.astype(np.float64, copy=False)
        # NumPy's own sums are the same wherever an array lies in memory, which BLAS does not promise.
        total = float(columns.shape[1] if weights is None else weights.sum())
        with np.errstate(over="ignore", invalid="ignore"):
            means = (columns if weights is None else columns * weights).sum(axis=1) / total
            squares = columns - means[:, None]
            squares *= squares
            if weights is not None:
                squares *= weights
            figures = np.column_stack([means, squares.sum(axis=1), columns.min(axis=1), columns.max(axis=1)])
        return [
            cls(total, mean, square_sum, low, high, _compress(values, weights, limit) if limit else None, limit)
            for (mean, square_sum, low, high), values, limit in zip(figures.tolist(), columns, limits, strict=True)
        ]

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

    def quantiles(self, *shares: float) -> list[float]:
        """As NumPy's `averaged_inverted_cdf`: the usual median, and a weight acts as repeated rows."""
        assert self.points, "Quantiles need a limit above 0."
        values, weights = self.points
        ranks = np.cumsum(weights)
        wanted = np.array(shares) * ranks[-1]
        below, above = ranks[:-1].searchsorted(wanted, side="left"), ranks[:-1].searchsorted(wanted, side="right")
        return ((values[below] + values[above]) / 2).tolist()


def merge_each(left: Mapping[str, Distribution], right: Mapping[str, Distribution]) -> dict[str, Distribution]:
    return {name: values.merge(right[name]) for name, values in left.items()}


def points_per_column(n_columns: int) -> int:
    return min(MAX_POINTS, max(MIN_POINTS, POINTS_IN_ALL // max(1, n_columns)))


def _compress(values: np.ndarray, weights: np.ndarray | None, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values with their weights or, if those are too many, the values at `limit` evenly spaced ranks."""
    if weights is None:
        return _compress_sorted(np.sort(values), limit)
    values, positions = np.unique(values, return_inverse=True)
    weights = np.bincount(positions, weights)
    if len(values) <= limit:
        return values, weights
    ranks = np.cumsum(weights)
    step = ranks[-1] / limit
    return values[np.searchsorted(ranks, (np.arange(limit) + 0.5) * step)], np.full(limit, step)


def _compress_sorted(values: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Without weights, a value's rank is its place."""
    is_border = np.concatenate([[True], values[1:] != values[:-1], [True]])
    if np.count_nonzero(is_border) - 1 <= limit:
        borders = np.flatnonzero(is_border)
        return values[borders[:-1]], borders[1:] - borders[:-1]
    step = len(values) / limit
    return values[np.ceil((np.arange(limit) + 0.5) * step).astype(int) - 1], np.full(limit, step)
