"""The loops over rows. All sums are float64 and run in row order; labels are from 0."""

import numpy as np

from clustering.analysis.records import NO_BIN
from clustering.kmeans.compiling import kernel

RULE_CHUNK = 1024


@kernel
def column_moments(values: np.ndarray, labels: np.ndarray, weight: np.ndarray, k: int) -> np.ndarray:
    """(6, k): count, weight, mean, sum of squared deviations, minimum and maximum. NaN values are skipped."""
    totals = np.zeros((6, k))
    count, total, mean, squares, low, high = totals[0], totals[1], totals[2], totals[3], totals[4], totals[5]
    low[:], high[:] = np.inf, -np.inf
    # Summing offsets from a member keeps the digits of values with a large common part.
    anchor = np.zeros(k)
    for row, value in enumerate(values):
        if not np.isnan(value):
            label = labels[row]
            if count[label] == 0:
                anchor[label] = value
            count[label] += 1
            total[label] += weight[row]
            mean[label] += weight[row] * (value - anchor[label])
            low[label], high[label] = min(low[label], value), max(high[label], value)
    for label in range(k):
        if count[label]:
            mean[label] = anchor[label] + mean[label] / total[label]
    for row, value in enumerate(values):
        if not np.isnan(value):
            squares[labels[row]] += weight[row] * (value - mean[labels[row]]) ** 2
    return totals


@kernel
def offset_sums(X: np.ndarray, labels: np.ndarray, weight: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """(k, d) weighted sums of each cluster's differences from its centre."""
    sums = np.zeros(centers.shape)
    for row, label in enumerate(labels):
        values, center, total, row_weight = X[row], centers[label], sums[label], weight[row]
        for axis in range(len(values)):
            total[axis] += row_weight * (values[axis] - center[axis])
    return sums


@kernel
def squared_distances_to(X: np.ndarray, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(m,) of each row to `points[label]`."""
    squares = np.empty(len(X))
    for row, label in enumerate(labels):
        total = 0.0
        for axis in range(X.shape[1]):
            total += (X[row, axis] - points[label, axis]) ** 2
        squares[row] = total
    return squares


@kernel
def smallest_by_label(keys: np.ndarray, labels: np.ndarray, k: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's smallest keys and their positions, both (k, count), padded with infinity and -1."""
    smallest = np.full((k, count), np.inf)
    positions = np.full((k, count), -1)
    for row, key in enumerate(keys):
        label = labels[row]
        if key < smallest[label, count - 1]:
            place = count - 1
            while place and key < smallest[label, place - 1]:
                smallest[label, place] = smallest[label, place - 1]
                positions[label, place] = positions[label, place - 1]
                place -= 1
            smallest[label, place], positions[label, place] = key, row
    return smallest, positions


@kernel
def find_bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(columns, m) uint8 from (columns, m) values and each column's edges, padded with NaN. The end bins are open."""
    bins = np.zeros(values.shape, np.uint8)
    for column in range(len(values)):
        own, numbers = bins[column], values[column]
        for at in range(1, edges.shape[1] - 1):
            edge = np.nan if np.isnan(edges[column, at + 1]) else edges[column, at]
            for row in range(len(numbers)):
                own[row] += numbers[row] >= edge
        for row in range(len(numbers)):
            if np.isnan(numbers[row]):
                own[row] = NO_BIN
    return bins


@kernel
def code_totals(codes: np.ndarray, columns: np.ndarray, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(columns, 256) weight of these rows at each code of `codes`, which is (all columns, m) uint8."""
    totals = np.zeros((len(columns), 256))
    for row in rows:
        for place, column in enumerate(columns):
            totals[place, codes[column, row]] += weight[row]
    return totals


@kernel
def rule_totals(
    values: np.ndarray, columns: np.ndarray, tests: np.ndarray, ends: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """(2, k) weight of the rows that meet each cluster's rule, and of its own rows among them.

    Condition c tests `values[columns[c]]` against the low, high and negated in `tests[c]`; `ends` parts the rules.
    """
    totals = np.zeros((2, len(ends)))
    met = np.empty(RULE_CHUNK, np.bool_)
    for start in range(0, len(labels), RULE_CHUNK):
        count = min(RULE_CHUNK, len(labels) - start)
        for label in range(len(ends)):
            met[:] = True
            for condition in range(ends[label - 1] if label else 0, ends[label]):
                chunk = values[columns[condition], start : start + count]
                low, high, negated = tests[condition, 0], tests[condition, 1], tests[condition, 2] != 0
                for row in range(count):
                    met[row] &= ((low < chunk[row]) & (chunk[row] <= high)) != negated
            for row in range(count):
                if met[row]:
                    totals[0, label] += weight[start + row]
                    totals[1, label] += weight[start + row] * (labels[start + row] == label)
    return totals
