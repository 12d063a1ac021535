"""Hartigan's method: move single points between clusters while that lowers the SSE.

Lloyd's step overlooks that a point pulls its own centre towards itself, which matters in small clusters.
"""

import numpy as np

from clustering.kmeans.blocks import Block, read_row
from clustering.kmeans.compiling import kernel, step
from clustering.kmeans.lloyd import Visit, open_visit
from clustering.kmeans.tallies import squared_gap

SWEEPS = 10


def transfer(means: np.ndarray, weights: np.ndarray, visit: Visit) -> np.ndarray:
    """The means after the moves, for points that lie in one block."""
    block, memo = open_visit(visit)
    return _transfer(block, memo.labels.flatten(), means.copy(), weights.copy())


@kernel
def _transfer(block: Block, labels: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    x = np.empty(means.shape[1])
    for _ in range(SWEEPS):
        moved = False
        for row, weight in enumerate(block.weights):
            home = best = labels[row]
            if weights[home] - weight < 1e-6 * weight:
                continue
            read_row(block, row, x)
            least = squared_gap(x, means[home]) * weights[home] / (weights[home] - weight)
            for other in range(len(means)):
                cost = squared_gap(x, means[other]) * weights[other]
                if other != home and cost < least * (weights[other] + weight):
                    best, least = other, cost / (weights[other] + weight)
            if best != home:
                _add(x, -weight, means, weights, home)
                _add(x, weight, means, weights, best)
                labels[row], moved = best, True
        if not moved:
            break
    return means


@step
def _add(x: np.ndarray, weight: float, means: np.ndarray, weights: np.ndarray, cluster: int) -> None:
    weights[cluster] += weight
    share = weight / weights[cluster]
    for j in range(len(x)):
        means[cluster, j] += share * (x[j] - means[cluster, j])
