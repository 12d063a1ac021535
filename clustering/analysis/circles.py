"""Means and spreads of cyclic columns, where 350° and 10° lie around 0°, not 180°."""

import numpy as np

LEAST_LENGTH = 0.1
"""Values whose mean point lies closer to the circle's middle go evenly round, as the hours of whole days do."""


def point_sums(values: np.ndarray, period: float, labels: np.ndarray, weight: np.ndarray, k: int) -> np.ndarray:
    """(k,) weighted sums of the values' places on the unit circle, as complex numbers. Gaps add nothing."""
    angles = values * (2 * np.pi / period)
    x, y = (np.bincount(labels, np.nan_to_num(wave(angles)) * weight, k) for wave in (np.cos, np.sin))
    return x + 1j * y


def mean_and_spread(
    points: np.ndarray, period: float, is_signed: bool, plain_means: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From mean points: the mean direction and the angular deviation, which for close values is their SD.

    Values that go evenly round have no direction, and keep their plain mean.
    """
    radius, lengths = period / (2 * np.pi), np.abs(points)
    means = np.round(np.angle(points) * radius, 12)  # Or -1e-15 would become a full turn.
    means = np.where(lengths < LEAST_LENGTH, plain_means, means if is_signed else means % period)
    return means, radius * np.sqrt(2 * np.round(1 - lengths, 14).clip(min=0))


def shortest(differences: np.ndarray, periods: np.ndarray | float) -> np.ndarray:
    """The short way round. A period of 0 leaves a difference as it is."""
    return differences - periods * np.round(differences / np.where(periods, periods, np.inf))
