"""Wide points on their leading axes, where a search for few centres takes a fraction of the time.

k centres span k - 1 directions, and the best mostly lie close to the leading axes.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.kmeans.blocks import Block, Points, WeightedRows, packed_in_order, read_rows
from clustering.kmeans.frame import FEW_ROWS, STAGE_AXES, Frame

AXES = STAGE_AXES[1]
MOST_CENTERS = 20
MOST_REMAINDER = 25
"""A row whose error about the axes is this many times the mean may be a cluster that they do not show."""
SAMPLE_ROWS, PROBES, FAR_SDS = 2000, 32, 4
MOST_HIDDEN_SHARE = 6e-4
"""Pictures, sound and embeddings stay below this. One-hot and sparse columns lie above it."""


class _Piece(NamedTuple):
    """Of one block. An error is a row's weighted squared distance from the axes."""

    rows: Ref[WeightedRows]
    largest: float
    total: float
    sample: np.ndarray
    sample_errors: np.ndarray


def may_flatten(points: Points, k: int) -> bool:
    return 1 < k <= MOST_CENTERS and len(points.frame.stage_axes) > 1 and points.count > FEW_ROWS


def flatten(store: Store, engine: Engine, points: Points) -> Points | None:
    """`None` if outliers or small clusters lie off the axes. The blocks go to `store`."""
    scale, zero, stride = points.frame.scale, np.zeros(AXES), -(-points.count // SAMPLE_ROWS)
    pieces = engine.map(partial(_flat_piece, engine.store, scale, stride), points.blocks)
    rows = [piece.rows for piece in pieces]
    has_outliers = max(piece.largest for piece in pieces) * points.count > MOST_REMAINDER * sum(
        piece.total for piece in pieces
    )
    if has_outliers or _hidden_share(pieces, points.frame) > MOST_HIDDEN_SHARE:
        discard(rows)
        return None
    frame = Frame(zero, scale, False, zero, np.eye(STAGE_AXES[0], AXES), np.array(STAGE_AXES[:1]))
    return replace(packed_in_order(engine, store, frame, rows, points.sizes), wide=points.frame)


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


def _flat_piece(store: Store, scale: float, stride: int, ref: Ref[Block]) -> _Piece:
    block, start = ref.get(), STAGE_AXES[0] + 1
    sketch = block.sketch[:, start : start + AXES + 1].transpose(0, 2, 1).reshape(-1, AXES + 1)[: len(block.weights)]
    errors = np.square(sketch[:, AXES], dtype=np.float64) * block.weights
    rows = store.put((np.divide(sketch[:, :AXES], scale, dtype=np.float64), block.weights))
    return _Piece(
        rows, errors.max(), errors.sum(), read_rows(block, np.arange(0, len(errors), stride)), errors[::stride]
    )


def _hidden_share(pieces: list[_Piece], frame: Frame) -> float:
    """What a centre off the axes would save, on average, as a share of the scatter beyond the first few.

    It is tried in the directions of sampled rows that the axes serve badly: those of one cluster point the same way.
    """
    X, axes = np.concatenate([piece.sample for piece in pieces]), frame.axes[:AXES]
    X -= frame.origin + frame.mean / frame.scale
    worst = np.argsort(-np.concatenate([piece.sample_errors for piece in pieces]))[: len(X) // 4]
    probes = worst[:: -(-len(worst) // PROBES)]
    directions = X[probes] - X[probes] @ axes.T @ axes
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    along = directions / np.where(lengths > 0, lengths, 1) @ X.T
    along[np.arange(len(probes)), probes] = 0
    is_far = along > FAR_SDS * along.std(axis=1, keepdims=True)
    savings = (along * is_far).sum(axis=1) ** 2 / np.maximum(is_far.sum(axis=1), 1)
    leading = X @ axes[: STAGE_AXES[0]].T
    scatter = np.vdot(X, X) - np.vdot(leading, leading)
    return float(savings.mean() / scatter) if scatter > 0 else 0.0
