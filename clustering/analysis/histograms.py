"""Histogram bins that all clusters of a run share."""

import numpy as np

from clustering.analysis.records import NO_BIN

MOST_BINS = 30
TAIL = 0.002


def choose_edges(ranked: np.ndarray) -> np.ndarray:
    """Even bins that a few far values cannot stretch, from sorted values. Whole numbers get bins of a whole width."""
    values = ranked[: ranked.searchsorted(np.nan)]
    if not len(values):
        return np.array([0.0, 1.0])
    cut = int(TAIL * len(values))
    low, high = values[cut], values[-1 - cut]
    if high - low >= (values[-1] - values[0]) / 3 or low == high:
        low, high = values[0], values[-1]
    if low == high or (low.is_integer() and high.is_integer() and np.array_equal(values, np.round(values))):
        width = np.ceil((high - low + 1) / MOST_BINS)
        n_bins = min(MOST_BINS, np.ceil((high - low + 1) / width))
        return low - 0.5 + width * np.arange(n_bins + 1)
    return np.linspace(low, high, MOST_BINS + 1)


def bin_shares(bins: np.ndarray, labels: np.ndarray, weight: np.ndarray, k: int, n_bins: int) -> np.ndarray:
    """(k, n_bins) shares of each cluster's values."""
    known = bins != NO_BIN
    totals = np.bincount(labels[known] * n_bins + bins[known], weight[known], k * n_bins).reshape(k, n_bins)
    return as_shares(totals)


def as_shares(totals: np.ndarray) -> np.ndarray:
    sums = totals.sum(axis=1, keepdims=True)
    return totals / np.where(sums > 0, sums, 1)
