"""Pruned labels must equal those of a plain float64 search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering.engines.local import LocalEngine
from clustering.engines.store import Held
from clustering.kmeans.arranging import arrange, array_blocks
from clustering.kmeans.arrays import joined, nearest_centers
from clustering.kmeans.assigning import assign, blank_memo
from clustering.kmeans.pruning import Pruning, lay_out

PRUNINGS = [Pruning(first, second) for first in (False, True) for second in (False, True)]
SHAPES = {
    "noise": lambda rng, n, d: rng.standard_normal((n, d)),
    "ties and equal rows": lambda rng, n, d: rng.integers(0, 3, (n, d)).astype(float),
    "blobs": lambda rng, n, d: rng.normal(0, 30, (9, d))[rng.integers(0, 9, n)] + rng.standard_normal((n, d)),
    "flat": lambda rng, n, d: rng.integers(-9, 9, (n, 2)) @ rng.integers(-2, 3, (2, d)).astype(float),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)) ** 3,
    "wild columns": lambda rng, n, d: rng.standard_normal((n, d)) * 10.0 ** rng.integers(-12, 13, d),
    "tight and far apart": lambda rng, n, d: rng.integers(0, 2, (n, 1)) * 1e7 + rng.standard_normal((n, d)),
}


def brute_force(X, centers):
    """Sums column by column, which is the order that defines a tie."""
    distances = np.zeros((len(X), len(centers)))
    for column, values in zip(X.T.astype(float), centers.T, strict=True):
        distances += (column[:, None] - values) ** 2
    return distances.argmin(axis=1)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    d = draw(st.sampled_from([1, 2, 3, 8, 9, 17, 18, 26, 60, 64, 200, 1000]))
    n = draw(st.sampled_from([1, 2, 31, 33, 200, 700, 1500][: 6 if d > 64 else None]))
    X = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, n, d)
    X = X * draw(st.sampled_from([1, 1, 1, 2.0**-100, 2.0**100])) + draw(st.sampled_from([0, 0, 20, 1.7e9]))
    if draw(st.booleans()) and np.abs(X).max() < 1e38:
        X = X.astype(np.float32)
    k = min(n, draw(st.sampled_from([1, 2, 5, 17, 40, 130, n if n * n * d < 3e7 else 60])))
    weights = rng.uniform(0.1, 9, n) if draw(st.booleans()) else None
    return rng, X, weights, X[rng.choice(n, k, replace=False)].astype(float)


def moves(rng, X, centers):
    """The centres, then the kinds of change that the shortcuts between passes must notice."""
    yield centers
    yield centers
    k, other = len(centers), X[rng.integers(0, len(X), len(centers))]
    yield (centers := centers + (other - centers) * 2.0**-12)
    yield (centers := np.where(rng.random((k, 1)) < 0.1, other, centers))
    yield (centers := (centers + centers[rng.permutation(k)]) / 2)
    yield (centers := np.concatenate([centers, other[:3], centers[:1]]))
    yield centers[: max(1, k // 2)]


@settings(max_examples=250)
@given(problems(), st.integers(1, 3))
def test_pruned_labels_equal_brute_force(problem, parts):
    rng, X, weights, centers = problem
    engine = LocalEngine(1)
    arrangement = arrange(engine, array_blocks(X, weights), parts)
    blocks, frame = [ref.get() for ref in arrangement.points.blocks], arrangement.points.frame
    memos, previous = {pruning: list(map(blank_memo, blocks)) for pruning in PRUNINGS}, centers[:0]
    for moved in moves(rng, X, centers):
        expected = brute_force(X, moved)
        for pruning in PRUNINGS:
            table = lay_out(moved, previous, frame, pruning)
            memos[pruning] = [assign(block, table, memo)[0] for block, memo in zip(blocks, memos[pruning], strict=True)]
            labels = arrangement.row_labels(
                engine, engine.store, [Held(memo.labels.ravel()) for memo in memos[pruning]]
            )
            np.testing.assert_array_equal(joined(labels), expected, err_msg=str(pruning))
        previous = moved


@settings(max_examples=60)
@given(problems())
def test_new_rows_get_their_nearest_center(problem):
    _, X, _, centers = problem
    np.testing.assert_array_equal(nearest_centers(X, centers), brute_force(X, centers))


@pytest.mark.parametrize("k", [4, 400])
def test_centers_beyond_float32_are_told_apart(k):
    rng = np.random.default_rng(0)
    X, centers = rng.standard_normal((600, 20)).astype(np.float32), rng.standard_normal((k, 20)) * 1e60
    np.testing.assert_array_equal(nearest_centers(X, centers), brute_force(X, centers))


def test_a_member_is_not_given_its_representatives_center():
    # Line 7 of the paper's Algorithm 3, as printed, sends 0.4 to -1.
    X, centers = np.array([[-0.4], [0.0], [0.4]]), np.array([[-1.0], [1.5]])
    points = arrange(LocalEngine(1), array_blocks(X, None)).points
    block = points.blocks[0].get()
    for pruning in PRUNINGS:
        memo, _ = assign(block, lay_out(centers, centers[:0], points.frame, pruning), blank_memo(block))
        assert sorted(memo.labels[0, :3]) == [0, 0, 1]


@pytest.mark.parametrize(("pruning", "most"), [(Pruning(True, False), 0.3), (Pruning(False, True), 0.1)])
def test_each_theorem_skips_most_distances(pruning, most):
    X = np.random.default_rng(0).random((8000, 2))
    points = arrange(LocalEngine(1), array_blocks(X, None)).points
    block = points.blocks[0].get()
    computed = {
        each: assign(block, lay_out(X[:200], X[:0], points.frame, each), blank_memo(block))[1]
        for each in (pruning, Pruning(False, False))
    }
    assert computed[Pruning(False, False)] == 8000 * 200
    assert computed[pruning] < most * 8000 * 200
