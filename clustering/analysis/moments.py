"""Exact, mergeable totals of the profile columns for each cluster (the metrics paper, 3.2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from clustering.analysis.blocks import level_codes, number_values
from clustering.analysis.circles import point_sums
from clustering.analysis.kernels import column_moments, rows_by_label
from clustering.analysis.records import RunInfo
from clustering.engines.sharing import side_by_side


@dataclass(frozen=True)
class Moments:
    """Each is (k, numeric columns), but `level_weight` is (k, levels of all categories)."""

    count: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    min: np.ndarray
    max: np.ndarray
    level_weight: np.ndarray
    points: np.ndarray
    """(k, cyclic columns): see `point_sums`."""

    @classmethod
    def of(cls, profile: pa.Table, labels: np.ndarray, weight: np.ndarray, k: int, info: RunInfo) -> Self:
        totals = np.empty((len(info.numbers), 6, k))
        order, borders = rows_by_label(labels, k)
        in_order = weight.take(order)

        def fill_in(at: int) -> None:
            totals[at] = column_moments(number_values(profile, info.numbers[at]), order, borders, in_order)

        side_by_side(fill_in, range(len(info.numbers)), len(labels))
        level_weights: list[np.ndarray] = [np.empty((k, 0))]
        for category, codes in zip(info.categories, level_codes(profile, info.categories), strict=True):
            width = len(category.levels) + 2
            level_weights.append(np.bincount(labels * width + codes, weight, k * width).reshape(k, width))
        points = np.empty((k, len(info.cycles)), complex)
        for at, (name, period) in enumerate(info.cycles.items()):
            points[:, at] = point_sums(number_values(profile, name), period, labels, weight, k)
        count, total, mean, squares, low, high = totals.transpose(1, 2, 0)
        return cls(count.astype(np.int64), total, mean, squares, low, high, np.hstack(level_weights), points)

    def merge(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's update. Unlike the paper's SD about the previous centre, it is exact."""
        weight = self.weight + other.weight
        others_share = other.weight / np.where(weight > 0, weight, 1)
        step = other.mean - self.mean
        return Moments(
            self.count + other.count,
            weight,
            self.mean + step * others_share,
            self.squares + other.squares + step * self.weight * others_share * step,
            np.minimum(self.min, other.min),
            np.maximum(self.max, other.max),
            self.level_weight + other.level_weight,
            self.points + other.points,
        )


def sample_sd(squares: np.ndarray, weight: np.ndarray, unit_weight: float) -> np.ndarray:
    """The paper's equation 3, with N - 1 below the line. A single row has no spread."""
    return np.sqrt(squares / np.where(weight > unit_weight, weight - unit_weight, np.inf))
