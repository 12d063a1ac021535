"""The data skeleton (LSH paper, section 4.2): near points merge into weighted representatives.

Blocks hold neighbours already, whatever file or partition they came from, so each round works block by block.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.kmeans.blocks import Block, Points, packed_in_order, read_row
from clustering.kmeans.compiling import kernel
from clustering.kmeans.frame import Frame
from clustering.kmeans.hashing import GOLDEN, find_equal_rows, scramble
from clustering.kmeans.tallies import squared_gap
from clustering.kmeans.tiles import project
from clustering.kmeans.trace import SkeletonRound
from clustering.kmeans.vectors import LANES

HASHES = 8
ROUNDS = 3
MEMBER_SHARE = 0.75
"""ε is chosen so that this share of the rows that share a bucket become members."""
SAMPLE_BLOCKS = 12
SAMPLE_DISTANCES = 500
WIDTH_OCTAVES, WIDTH_STEPS = 32, 10


class SkeletonSettings(NamedTuple):
    """r and ε are in the data's units. `None` means: chosen from the data."""

    bucket_width: float | None = None
    epsilon: float | None = None
    rounds: int | None = None
    rows_per_bucket: int = 8
    """What r is chosen for. With the outliers, the skeleton comes out about half this many times smaller."""


class _Hashes(NamedTuple):
    """Functions `floor((a·v + b) / r)` with Gaussian a, which is 2-stable, and b uniform below r (equation 2)."""

    directions: np.ndarray
    offsets: np.ndarray
    """b / r"""


@dataclass(frozen=True)
class _Plan:
    frame: Frame
    hashes: Sequence[_Hashes]
    width: float
    epsilon: float


def build_skeleton(
    engine: Engine, store: Store, points: Points, settings: SkeletonSettings, rng: np.random.Generator
) -> tuple[Points, list[SkeletonRound]]:
    """The skeleton's blocks go to `store`."""
    frame = points.frame
    # Directions in the span of the leading axes keep buckets narrow where clusters differ most.
    leading = frame.axes[: frame.stage_axes[0]]
    hashes = [
        _Hashes(rng.standard_normal((HASHES, len(leading))) @ leading, rng.random(HASHES))
        for _ in range(settings.rounds or ROUNDS)
    ]
    sample = points.blocks[:: -(-len(points.blocks) // SAMPLE_BLOCKS)]
    width = settings.bucket_width or _choose_width(engine, sample, frame, hashes[0], settings.rows_per_bucket)
    epsilon = settings.epsilon or _choose_epsilon(engine, sample, frame, hashes[0], width)
    task = partial(_condense, engine.store, _Plan(frame, hashes, width, epsilon))
    pieces, counts = zip(*engine.map(task, points.blocks), strict=True)
    rounds = [
        SkeletonRound(bucket_width=width, epsilon=epsilon, representatives=found, outliers=left, size=found + left)
        for found, left in np.sum(counts, axis=0).tolist()
    ]
    sizes = [int(block_counts[-1].sum()) for block_counts in counts]
    return replace(packed_in_order(engine, store, frame, pieces, sizes), wide=points.wide), rounds


def _project(block: Block, frame: Frame, hashes: _Hashes) -> np.ndarray:
    """a·v for each row and hash, in the frame's scale."""
    return project(block.tiles, frame._replace(axes=hashes.directions, stage_axes=np.array([HASHES])), 1)


def _choose_width(
    engine: Engine, sample: Sequence[Ref[Block]], frame: Frame, hashes: _Hashes, rows_per_bucket: int
) -> float:
    """Bisect for the r that gives this many rows per bucket on average."""
    projections, extents = zip(
        *engine.map(partial(_store_projection, engine.store, frame, hashes), sample), strict=True
    )
    width, factor = max(extents) * 2.0 ** (4 - WIDTH_OCTAVES / 2), 2.0 ** (WIDTH_OCTAVES / 4)
    for _ in range(WIDTH_STEPS):
        rows, buckets = engine.reduce(partial(_count_buckets, hashes, width), projections, operator.add)
        width = width * factor if buckets * rows_per_bucket > rows else width / factor
        factor **= 0.5
    discard(projections)
    return width / frame.scale


def _store_projection(store: Store, frame: Frame, hashes: _Hashes, ref: Ref[Block]) -> tuple[Ref[np.ndarray], float]:
    block = ref.get()
    return store.put(_project(block, frame, hashes)), float(block.extents.max())


def _count_buckets(hashes: _Hashes, width: float, projection: Ref[np.ndarray]) -> np.ndarray:
    keys = np.sort(_bucket_keys(projection.get(), hashes.offsets, width))
    return np.array([len(keys), 1 + np.count_nonzero(keys[1:] != keys[:-1])])


def _choose_epsilon(engine: Engine, sample: Sequence[Ref[Block]], frame: Frame, hashes: _Hashes, width: float) -> float:
    distances = np.concatenate(engine.map(partial(_sample_distances, frame, hashes, width), sample))
    return float(np.quantile(distances, MEMBER_SHARE)) if len(distances) else width


def _sample_distances(frame: Frame, hashes: _Hashes, width: float, ref: Ref[Block]) -> np.ndarray:
    block = ref.get()
    rows = np.arange(len(block.weights))
    buckets, distances = _distances_in_buckets(block, rows, frame, hashes, width)
    shared = np.bincount(buckets)[buckets] > 1
    chosen = slice(None, None, -(-len(rows) // SAMPLE_DISTANCES))
    return distances[chosen][shared[chosen]]


def _distances_in_buckets(
    block: Block, rows: np.ndarray, frame: Frame, hashes: _Hashes, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's bucket, numbered from 0, and its distance from the bucket's mean."""
    keys = _bucket_keys(_project(block, frame, hashes), hashes.offsets, width * frame.scale)[rows]
    firsts, buckets = find_equal_rows(np.empty((len(rows), 0)), keys)
    return buckets, _distances(block, rows, buckets, _means(block, rows, buckets, len(firsts))[0])


def _condense(store: Store, plan: _Plan, ref: Ref[Block]) -> tuple[Ref[tuple[np.ndarray, np.ndarray]], np.ndarray]:
    """One block's part of the skeleton, and its representatives and outliers after each round."""
    block = ref.get()
    outliers = rows = np.arange(len(block.weights))
    owners, counts, found = rows.astype(np.uint64), np.empty((len(plan.hashes), 2), int), 0
    for turn, hashes in enumerate(plan.hashes):
        buckets, distances = _distances_in_buckets(block, outliers, plan.frame, hashes, plan.width)
        near = distances <= plan.epsilon
        members_per_bucket = np.bincount(buckets, near)
        members = near & (members_per_bucket[buckets] > 1)
        owners[outliers[members]] = buckets[members] + (turn + 1) * len(rows)
        outliers, found = outliers[~members], found + int(np.sum(members_per_bucket > 1))
        counts[turn] = found, len(outliers)
    # Numbering by first member keeps the order of neighbours.
    firsts, elements = find_equal_rows(np.empty((len(rows), 0)), owners)
    return store.put(_means(block, rows, elements, len(firsts))), counts


@kernel
def _bucket_keys(projection: np.ndarray, offsets: np.ndarray, width: float) -> np.ndarray:
    keys = np.zeros((len(projection), LANES), np.uint64)
    per_width = 1 / width
    for group in range(len(keys)):
        for function, offset in enumerate(offsets):
            factor = scramble(np.uint64(function + 1) * GOLDEN)
            for lane in range(LANES):
                bucket = np.floor(projection[group, function, lane] * per_width + offset)
                keys[group, lane] += np.uint64(np.int64(min(max(bucket, -1e18), 1e18))) * factor
    return keys.ravel()


@kernel
def _means(block: Block, rows: np.ndarray, buckets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each bucket's weighted mean and weight."""
    x = np.empty(block.tiles.shape[1])
    means, weights = np.zeros((count, len(x))), np.zeros(count)
    for at, row in enumerate(rows):
        read_row(block, row, x)
        bucket = buckets[at]
        weights[bucket] += block.weights[row]
        share = block.weights[row] / weights[bucket]
        for j in range(len(x)):
            means[bucket, j] += share * (x[j] - means[bucket, j])
    return means, weights


@kernel
def _distances(block: Block, rows: np.ndarray, buckets: np.ndarray, means: np.ndarray) -> np.ndarray:
    x, distances = np.empty(means.shape[1]), np.empty(len(rows))
    for at, row in enumerate(rows):
        read_row(block, row, x)
        distances[at] = np.sqrt(squared_gap(x, means[buckets[at]]))
    return distances
