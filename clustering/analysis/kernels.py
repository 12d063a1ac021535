"""The loops over rows. All sums are float64, in an order that depends on the rows alone; labels are from 0."""

from typing import Any

import numpy as np

from clustering.analysis.records import NO_BIN
from clustering.kmeans.compiling import kernel, reordered_step, step
from clustering.kmeans.tallies import squared_gap
from clustering.kmeans.tiles import add_squared_gap
from clustering.kmeans.vectors import (
    LANES,
    add_product,
    fill,
    lane_sum,
    largest,
    load,
    maximum,
    minimum,
    root,
    smallest,
    store,
    where_less,
)

RULE_CHUNK = 1024
COLUMNS_AT_ONCE = 12
ROUNDING = 1e-14


@kernel
def rows_by_label(labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each cluster's rows, rising, and (k + 1,) the borders between the clusters."""
    borders, order = np.zeros(k + 2, np.int64), np.empty(len(labels), np.uint32)
    for label in labels:
        borders[label + 2] += 1
    for at in range(2, k + 2):
        borders[at] += borders[at - 1]
    for row, label in enumerate(labels):
        order[borders[label + 1]] = row
        borders[label + 1] += 1
    return order, borders[:-1]


@kernel
def column_moments(values: np.ndarray, order: np.ndarray, borders: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(6, k): count, weight, mean, sum of squared deviations, minimum and maximum. NaN values are skipped.

    `order` and `borders` are those of `rows_by_label`, and `weight` is in that order.
    """
    totals, ordered = np.zeros((6, len(borders) - 1)), np.empty(len(order))
    for label in range(len(borders) - 1):
        span = slice(borders[label], borders[label + 1])
        own, rows = ordered[span], order[span]
        for at in range(len(own)):
            own[at] = values[rows[at]]
        low, high = _range_of(own)
        # Summing offsets from a member keeps the digits of values with a large common part.
        count, total, offsets, _ = _sums_about(low, own, weight[span])
        mean = low + offsets / total if count else 0.0
        for at, figure in enumerate((count, total, mean, _sums_about(mean, own, weight[span])[3], low, high)):
            totals[at, label] = figure
    return totals


@step
def _range_of(values: np.ndarray) -> tuple[float, float]:
    """Each comparison passes over NaN."""
    lows, highs = fill(np.inf), fill(-np.inf)
    for group in range(len(values) // LANES):
        lows, highs = minimum(load(values, group), lows), maximum(load(values, group), highs)
    low, high = smallest(lows), largest(highs)
    for value in values[len(values) // LANES * LANES :]:
        low, high = value if value < low else low, value if value > high else high
    return low, high


@reordered_step
def _sums_about(origin: float, values: np.ndarray, weight: np.ndarray) -> tuple[float, float, float, float]:
    count = total = offsets = squares = 0.0
    for at in range(len(values)):
        is_known, own = values[at] == values[at], weight[at]
        gap = values[at] - origin if is_known else 0.0
        count += 1.0 if is_known else 0.0
        total += own if is_known else 0.0
        offsets += own * gap
        squares += own * gap * gap
    return count, total, offsets, squares


@kernel
def label_sums(figures: tuple[np.ndarray, ...], labels: np.ndarray, weight: np.ndarray, k: int) -> np.ndarray:
    """(k, figures) weighted sums of (m,) figures. One `bincount` each would wait for every addition in turn."""
    sums = np.zeros((k, len(figures)))
    for row, label in enumerate(labels):
        for at in range(len(figures)):
            sums[np.uint32(label), at] += weight[row] * figures[at][row]
    return sums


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
        squares[row] = squared_gap(X[row], points[np.uint32(label)])
    return squares


@kernel
def products_to_distances(products: np.ndarray, lengths: np.ndarray, other_lengths: np.ndarray) -> None:
    """In place, from the (m, n) products of two sets of rows and their squared lengths."""
    for row in range(len(lengths)):
        line, length = products[row], lengths[row]
        for at in range(len(line)):
            square = length - 2 * line[at] + other_lengths[at]
            # The root would blow up what rounding leaves between equal rows.
            line[at] = np.sqrt(square if square > ROUNDING * length else 0.0)


@kernel
def distance_sums(X: np.ndarray, members: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(m,) each row's weighted sum of distances to (groups, d, LANES) members."""
    sums = np.zeros((len(X) + 1, LANES))
    for group in range(len(members)):
        _add_distances(X, members[group], load(weight, group), sums)
    totals = np.empty(len(X))
    for row in range(len(X)):
        totals[row] = lane_sum(load(sums, row))
    return totals


@step
def _add_distances(X: np.ndarray, tile: np.ndarray, weight: Any, sums: np.ndarray) -> None:
    """Two rows share each load."""
    for row in range(0, len(X), 2):
        first, second = X[row], X[min(row + 1, len(X) - 1)]
        to_first = to_second = fill(0.0)
        for j in range(len(first)):
            x = load(tile, j)
            to_first, to_second = add_squared_gap(to_first, x, first[j]), add_squared_gap(to_second, x, second[j])
        store(sums, row, add_product(load(sums, row), weight, root(to_first)))
        store(sums, row + 1, add_product(load(sums, row + 1), weight, root(to_second)))


@kernel
def smallest_by_label(keys: np.ndarray, labels: np.ndarray, k: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's smallest keys and their positions, both (k, count), padded with infinity and -1."""
    least = np.full((k, count), np.inf)
    positions = np.full((k, count), -1)
    for row, key in enumerate(keys):
        label = labels[row]
        if key < least[label, count - 1]:
            place = count - 1
            while place and key < least[label, place - 1]:
                least[label, place] = least[label, place - 1]
                positions[label, place] = positions[label, place - 1]
                place -= 1
            least[label, place], positions[label, place] = key, row
    return least, positions


@kernel
def find_bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(columns, m) uint8 from (columns, m) values and each column's edges, padded with NaN. The end bins are open."""
    bins, found = np.empty(values.shape, np.uint8), np.zeros(values.shape[1] + LANES)
    for column in range(len(values)):
        _count_edges_reached(values[column], edges[column], found)
        for row in range(values.shape[1]):
            bins[column, row] = NO_BIN if np.isnan(values[column, row]) else np.uint8(np.int32(found[row]))
    return bins


@step
def _count_edges_reached(values: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    """Without the first and the last. `counts` has room for a whole last group."""
    for row in range(len(values)):
        counts[row] = values[row]
    for group in range((len(values) + LANES - 1) // LANES):
        x, reached = load(counts, group), fill(0.0)
        for at in range(1, len(edges) - 1):
            if not np.isnan(edges[at + 1]):
                reached = where_less(x, edges[at], reached, at)
        store(counts, group, reached)


@kernel
def count_below(cuts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """As `searchsorted`, for 256 rising cuts of which the last is not below any value. It never branches."""
    codes = np.empty(len(values), np.uint8)
    for row, value in enumerate(values):
        code = np.uint64(0)
        for stride in (128, 64, 32, 16, 8, 4, 2, 1):
            code += np.uint64(stride * (cuts[code + np.uint64(stride - 1)] < value))
        codes[row] = code
    return codes


@kernel
def code_totals(codes: np.ndarray, columns: np.ndarray, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(columns, 256) weight of these rows at each code of `codes`, which is (all columns, m) uint8."""
    totals = np.zeros((len(columns), 256))
    # A few columns at a time keep each other's additions busy, and stay in the cache.
    for start in range(0, len(columns), COLUMNS_AT_ONCE):
        for row in rows:
            for place in range(start, min(start + COLUMNS_AT_ONCE, len(columns))):
                totals[place, codes[columns[place], row]] += weight[row]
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
            meeting, own = _weights_where(met, labels[start : start + count], label, weight[start : start + count])
            totals[0, label] += meeting
            totals[1, label] += own
    return totals


@reordered_step
def _weights_where(met: np.ndarray, labels: np.ndarray, label: int, weight: np.ndarray) -> tuple[float, float]:
    meeting = own = 0.0
    for row in range(len(labels)):
        counted = weight[row] * met[row]
        meeting += counted
        own += counted if labels[row] == label else 0.0
    return meeting, own
