"""What happens between two assignment passes: book the tally, decide whether to stop, move the centres."""

from typing import NamedTuple

import numpy as np

from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.tallies import ERROR, MEMBERS, WEIGHT, Tally, squared_gap

GO_ON, EMPTY_CLUSTER, CONVERGED, SMALL_MOVE, SMALL_GAIN, ITERATION_LIMIT = range(6)
CANCELLATION = 1e-5
"""Running totals that shrink by this factor have lost too many digits, and are counted again."""


class StopRule(NamedTuple):
    max_iter: int
    tol: float = 0.0
    """As in scikit-learn: on the centres' summed squared moves, relative to the mean variance of the features."""
    cost_tol: float = 0.0
    """The metrics paper's rule (algorithm kM-4), relative to the cost."""


class Ledger(NamedTuple):
    """The arrays that `advance` updates in place."""

    centers: np.ndarray
    totals: np.ndarray
    costs: np.ndarray


class Position(NamedTuple):
    outcome: int = GO_ON
    iteration: int = 0
    afresh: bool = True
    """Whether the next tally must count all rows."""
    moved: int = 0
    """Rows that changed their cluster since the centres last moved."""
    shift: float = 0.0
    peak_cost: float = 0.0
    variance: float = 0.0


@kernel
def advance(ledger: Ledger, position: Position, change: Tally, rule: StopRule) -> Position:
    """Unless the outcome is `GO_ON`, the centres stay as the pass saw them, so labels and cost belong to them."""
    centers, totals, costs = ledger
    _, iteration, afresh, moved, shift, peak_cost, variance = position
    moved += change.moved
    if afresh:
        totals.fill(0.0)
    digits_lost = _book(totals, change)
    cost, fewest_members = 0.0, np.inf
    for row in totals:
        cost, fewest_members = cost + row[ERROR], min(fewest_members, row[MEMBERS])
    if not afresh and (digits_lost or cost < CANCELLATION * peak_cost):
        return Position(GO_ON, iteration, True, moved, shift, peak_cost, variance)
    peak_cost = cost if afresh else peak_cost
    costs[iteration] = cost
    if fewest_members == 0:
        outcome = EMPTY_CLUSTER
    elif iteration > 0 and moved == 0:
        outcome = CONVERGED
    elif iteration > 0 and shift <= rule.tol * variance:
        outcome = SMALL_MOVE
    elif iteration > 0 and rule.cost_tol > 0 and costs[iteration - 1] - cost <= rule.cost_tol * cost:
        outcome = SMALL_GAIN
    elif iteration == rule.max_iter:
        outcome = ITERATION_LIMIT
    else:
        shift, digits_lost = _move_to_means(centers, totals)
        variance = _mean_variance(centers, totals) if iteration == 0 else variance
        return Position(GO_ON, iteration + 1, digits_lost, int(digits_lost), shift, peak_cost, variance)
    return Position(outcome, iteration, False, moved, shift, peak_cost, variance)


@step
def _book(totals: np.ndarray, change: Tally) -> bool:
    """Add a tally to the totals, and tell whether a cluster's weight or error all but cancelled."""
    digits_lost = False
    for at, cluster in enumerate(change.clusters):
        row, added = totals[cluster], change.changes[at]
        weight, error, emptied = row[WEIGHT], row[ERROR], row[MEMBERS] + added[MEMBERS] == 0
        for column in range(len(row)):
            row[column] = 0.0 if emptied else row[column] + added[column]
        digits_lost |= not emptied and (row[WEIGHT] <= CANCELLATION * weight or row[ERROR] < CANCELLATION**2 * error)
    return digits_lost


@step
def _move_to_means(centers: np.ndarray, totals: np.ndarray) -> tuple[float, bool]:
    """Move each centre to its members' mean and restate the totals about it.

    Return the summed squared moves, and whether a centre came from so far away that its new place is inexact.
    """
    shift, digits_lost = 0.0, False
    for cluster in range(len(centers)):
        center, row = centers[cluster], totals[cluster]
        weight, travelled, size = row[WEIGHT], 0.0, 0.0
        for j in range(len(center)):
            if row[j] != 0:
                move = (center[j] + row[j] / weight) - center[j]
                center[j] += move
                row[ERROR] -= move * (2 * row[j] - weight * move)
                # Dropping the rounding remainder lets a cluster that keeps its members keep its centre.
                row[j] = 0.0
                travelled += move * move
            size += center[j] * center[j]
        shift += travelled
        digits_lost |= size + row[ERROR] / weight < CANCELLATION**2 * travelled
    return shift, digits_lost


@kernel
def _mean_variance(means: np.ndarray, totals: np.ndarray) -> float:
    overall, weight = np.zeros(means.shape[1]), 0.0
    for cluster in range(len(means)):
        weight += totals[cluster, WEIGHT]
        for j in range(len(overall)):
            overall[j] += (means[cluster, j] - overall[j]) * (totals[cluster, WEIGHT] / weight)
    scatter = 0.0
    for cluster in range(len(means)):
        scatter += totals[cluster, ERROR] + totals[cluster, WEIGHT] * squared_gap(means[cluster], overall)
    return scatter / weight / len(overall)
