"""Wide points on their leading axes, where a search for few centres takes a fraction of the time.

k centres span k - 1 directions, and the best lie close to the leading axes (Drineas et al., 2004).
"""

from dataclasses import replace
from functools import partial

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.kmeans.blocks import Block, Points, WeightedRows, packed_in_order
from clustering.kmeans.frame import FEW_ROWS, STAGE_AXES, Frame

AXES = STAGE_AXES[1]
MOST_CENTERS = 20
MOST_REMAINDER = 25
"""A row whose error about the axes is this many times the mean may be a cluster that they do not show."""


def may_flatten(points: Points, k: int) -> bool:
    return 1 < k <= MOST_CENTERS and len(points.frame.stage_axes) > 1 and points.count > FEW_ROWS


def flatten(store: Store, engine: Engine, points: Points) -> Points | None:
    """`None` if outliers lie off the axes. The blocks go to `store`."""
    scale, zero = points.frame.scale, np.zeros(AXES)
    pieces, largest, totals = zip(*engine.map(partial(_flat_rows, engine.store, scale), points.blocks), strict=True)
    if max(largest) * points.count > MOST_REMAINDER * sum(totals):
        discard(pieces)
        return None
    frame = Frame(zero, scale, False, zero, np.eye(STAGE_AXES[0], AXES), np.array(STAGE_AXES[:1]))
    return replace(packed_in_order(engine, store, frame, pieces, points.sizes), wide=points.frame)


def lowered(centers: np.ndarray, points: Points) -> np.ndarray:
    """From the space of the rows to that of the points."""
    if (wide := points.wide) is None:
        return centers
    return (centers - wide.origin - wide.mean / wide.scale) @ wide.axes[:AXES].T


def lifted(centers: np.ndarray, points: Points) -> np.ndarray:
    """Back in the space of the rows, which they divide as they did the points."""
    if (wide := points.wide) is None:
        return centers
    return centers @ wide.axes[:AXES] + wide.mean / wide.scale + wide.origin


def _flat_rows(store: Store, scale: float, ref: Ref[Block]) -> tuple[Ref[WeightedRows], float, float]:
    """Also the largest and the sum of the rows' weighted squared distances from the axes."""
    block, start = ref.get(), STAGE_AXES[0] + 1
    sketch = block.sketch[:, start : start + AXES + 1].transpose(0, 2, 1).reshape(-1, AXES + 1)[: len(block.weights)]
    remainders = np.square(sketch[:, AXES], dtype=np.float64) * block.weights
    X = np.divide(sketch[:, :AXES], scale, dtype=np.float64)
    return store.put((X, block.weights)), remainders.max(), remainders.sum()
