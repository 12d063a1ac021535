"""Means and spreads of cyclic columns, where 350° and 10° lie around 0°, not 180°.

Each value is a point on the unit circle, as a complex number. A mean point lies inside it.
"""

import numpy as np

LEAST_LENGTH = 0.05
"""Values whose mean point lies closer to the middle go evenly round, as the hours of whole days do."""


def point_sums(values: np.ndarray, period: float, labels: np.ndarray, weight: np.ndarray, k: int) -> np.ndarray:
    """(k,) weighted sums of the values' points. Gaps add nothing."""
    angles = values * (2 * np.pi / period)
    x, y = (np.bincount(labels, np.nan_to_num(wave(angles)) * weight, k) for wave in (np.cos, np.sin))
    return x + 1j * y


def mean_direction(points: np.ndarray, period: float, least: float, most: float) -> np.ndarray:
    """In the turn that the values from `least` to `most` use, so that months get 12.4, not 0.4. NaN for none."""
    is_signed = least < 0 and most <= period / 2
    start = -period / 2 if is_signed else np.clip((max(least, 0) + max(most, 0) - period) / 2, 0, min(0.5, period / 14))
    directions = np.round(np.angle(points) * period / (2 * np.pi), 12)  # Or -1e-15 would become a full turn.
    return np.where(np.abs(points) < LEAST_LENGTH, np.nan, (directions - start) % period + start)


def angular_deviation(points: np.ndarray, period: float) -> np.ndarray:
    """For close values, this is their SD."""
    return period / (2 * np.pi) * np.sqrt(2 * np.round(1 - np.abs(points), 14).clip(min=0))


def mean_points(mean: np.ndarray, deviation: np.ndarray, period: float) -> np.ndarray:
    """Back from `mean_direction` and `angular_deviation`. Without a direction, the middle."""
    radius = period / (2 * np.pi)
    return np.nan_to_num((1 - (deviation / radius) ** 2 / 2) * np.exp(1j * mean / radius))


def offsets_from(overall: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Of mean points from that of all rows, in the spread of those."""
    spread = np.sqrt(np.round(1 - np.abs(overall) ** 2, 14).clip(min=0))
    return (points - overall) / spread if spread else np.zeros_like(points)


def shortest(difference: float, period: float) -> float:
    """The short way round. A period of 0 leaves a difference as it is."""
    return (difference + period / 2) % period - period / 2 if period else difference
