import numpy as np
import pytest
from scipy.spatial import KDTree

from clustering.engines.local import LocalEngine
from clustering.engines.store import Held
from clustering.kmeans.arranging import ArrayRows, arrange, array_blocks
from clustering.kmeans.blocks import read_rows
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.options import KMeansOptions
from clustering.kmeans.skeleton import SkeletonSettings, build_skeleton


def skeleton_of(blocks, **settings):
    engine = LocalEngine(1)
    points = arrange(engine, blocks).points
    skeleton, rounds = build_skeleton(
        engine, engine.store, points, SkeletonSettings(**settings), np.random.default_rng(0)
    )
    packed = [ref.get() for ref in skeleton.blocks]
    X = np.concatenate([read_rows(block, np.arange(len(block.weights))) for block in packed])
    return X, np.concatenate([block.weights for block in packed]), rounds


@pytest.fixture
def X():
    return np.random.default_rng(0).standard_normal((50_000, 3))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_skeleton_is_much_smaller_and_keeps_the_weight_and_the_mean(X, scale):
    weights = np.random.default_rng(1).uniform(1, 5, len(X))
    skeleton, skeleton_weights, rounds = skeleton_of(array_blocks(X * scale, weights))
    assert len(X) / 20 < len(skeleton) == rounds[-1].size < len(X) / 4
    assert skeleton_weights.sum() == pytest.approx(weights.sum())
    np.testing.assert_allclose(skeleton_weights @ skeleton, weights @ X * scale, rtol=1e-9)


def test_members_stay_near_their_representative(X):
    skeleton, _, rounds = skeleton_of(array_blocks(X, None), bucket_width=3, epsilon=0.2, rounds=2)
    assert [(each.bucket_width, each.epsilon) for each in rounds] == [(3, 0.2)] * 2
    assert len(skeleton) < len(X)
    # Members lie within ε of their bucket's mean, and so does their own mean.
    assert KDTree(skeleton).query(X)[0].max() <= 0.4


def test_further_rounds_take_up_outliers(X):
    outliers = [each.outliers for each in skeleton_of(array_blocks(X, None), rounds=4)[2]]
    assert outliers[0] > outliers[1] > outliers[2] > outliers[3]


def test_neighbours_in_different_files_meet(X):
    files = [Held(ArrayRows(X[:20_000] + 1e-6 * copy, None)) for copy in range(4)]
    _, weights, _ = skeleton_of(files, bucket_width=1e-2, epsilon=1e-4)
    assert np.mean(weights == 4) > 0.95


def test_equal_rows_in_different_files_collapse(X):
    points = arrange(LocalEngine(1), [Held(ArrayRows(part, None)) for part in (X, X[::-1].copy(), X[:10])]).points
    assert points.count == len(X)
    assert len(points.blocks) > 1


@pytest.mark.parametrize(
    ("switch", "rows", "used"),
    [("auto", 50_000, True), ("off", 50_000, False), ("auto", 900, False), ("on", 900, True)],
)
def test_the_switch_decides_where_the_search_runs(X, switch, rows, used):
    fitter = Fitter(LocalEngine(1), array_blocks(X[:rows], None), KMeansOptions(skeleton=switch))
    assert [fit.trace.search_points < rows for fit in fitter.fit_each([3, 4])] == [used, used]
    assert len(fitter.trace.skeleton_rounds) == (3 if used else 0)
