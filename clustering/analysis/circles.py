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
    start = -period / 2 if least < 0 else np.clip((least + most - period) / 2, 0, min(0.5, period / 14))
    directions = np.round(np.angle(points) * period / (2 * np.pi), 12)  # Or -1e-15 would become a full turn.
    return np.where(np.abs(points) < LEAST_LENGTH, np.nan, (directions - start) % period + start)


def angular_deviation(points: np.ndarray, period: float) -> np.ndarray:
    """For close values, this is their SD."""
    return period / (2 * np.pi) * np.sqrt(2 * np.round(1 - np.abs(points), 14).clip(min=0))


def distance_from(mean: float, deviation: float, points: np.ndarray, period: float) -> np.ndarray:
    """Of mean points from that of all rows, in their spread. It has no sign, as a circle has no above or below."""
    radius = period / (2 * np.pi)
    length = 1 - (deviation / radius) ** 2 / 2
    overall = np.nan_to_num(length * np.exp(1j * mean / radius))
    return np.abs(points - overall) / (np.sqrt(1 - length**2) if length < 1 else np.inf)


def shortest(differences: np.ndarray, periods: np.ndarray | float) -> np.ndarray:
    """The short way round. A period of 0 leaves a difference as it is."""
    return differences - periods * np.round(differences / np.where(periods, periods, np.inf))
