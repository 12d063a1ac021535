"""How rows move between two solutions, and the lineage that lets a cluster keep its colour."""

import numpy as np

from clustering.analysis.records import Flows

MOST_DENSE_PAIRS = 1 << 16


def count_flows(source: np.ndarray, target: np.ndarray) -> Flows:
    """From each row's cluster in two solutions, where 0 marks a row that was left out."""
    width = int(target.max(initial=0)) + 1
    pairs = source.astype(np.int64) * width + target
    if pairs.max(initial=0) < MOST_DENSE_PAIRS:
        counts = np.bincount(pairs)
        pairs = np.flatnonzero(counts)
        rows = counts[pairs]
    else:
        pairs, rows = np.unique(pairs, return_counts=True)
    return _largest_first(pairs, rows, width)


def merge_flows(*parts: Flows) -> Flows:
    source = np.concatenate([part.source for part in parts])
    target = np.concatenate([part.target for part in parts])
    width = int(target.max(initial=0)) + 1
    pairs, places = np.unique(source * width + target, return_inverse=True)
    rows = np.bincount(places, np.concatenate([part.rows for part in parts]))
    return _largest_first(pairs, rows.astype(np.int64), width)


def _largest_first(pairs: np.ndarray, rows: np.ndarray, width: int) -> Flows:
    order = np.argsort(-rows, kind="stable")
    order = order[pairs[order] >= width]
    source, target = np.divmod(pairs[order], width)
    return Flows(source, target, rows[order])


def inherit_colors(flows: Flows, earlier: np.ndarray, k: int) -> np.ndarray:
    """(k,) palette places. Each earlier cluster hands its colour on along the largest flow that is still free."""
    colors = np.full(k, -1)
    handed_on = np.zeros(k, bool)
    for source, target in zip(flows.source.tolist(), flows.target.tolist(), strict=True):
        color = earlier[source - 1]
        if colors[target - 1] < 0 and not handed_on[color]:
            colors[target - 1] = color
            handed_on[color] = True
    colors[colors < 0] = np.flatnonzero(~handed_on)
    return colors
