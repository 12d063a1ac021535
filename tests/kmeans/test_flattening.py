"""The search on the leading axes of wide rows."""

import numpy as np
import pytest
import sklearn.cluster
from sklearn.datasets import make_blobs

from clustering import KMeans
from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.kmeans import fitter as fitter_module
from clustering.kmeans.arranging import array_blocks
from clustering.kmeans.arrays import joined
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.flattening import flatten
from tests.kmeans.test_assigning import brute_force
from tests.kmeans.test_fitter import fingerprint


def wide_blobs(n_rows, width=200):
    return make_blobs(n_rows, width, centers=9, cluster_std=12, random_state=0)[0]


def is_flattened(X, weights=None):
    engine = LocalEngine(1)
    return flatten(engine.store, engine, Fitter(engine, array_blocks(X, weights))._rows) is not None


@pytest.mark.parametrize(("dtype", "factor"), [(np.float32, 1), (np.float64, 1e-30), (np.float64, 1e30)])
def test_wide_rows_get_true_labels_and_the_sse_of_ten_starts(dtype, factor):
    X = wide_blobs(1500).astype(dtype) * factor
    assert is_flattened(X)
    model = KMeans(9, random_state=0).fit(X)
    assert np.array_equal(model.labels_, brute_force(X, model.cluster_centers_))
    assert model.inertia_ <= 1.0001 * sklearn.cluster.KMeans(9, n_init=10, random_state=0).fit(X).inertia_


def test_small_clusters_off_the_axes_are_found():
    random = np.random.default_rng(0)
    X, groups = random.normal(size=(12_000, 80)), np.minimum(random.integers(0, 100, 12_000), 19)
    X[:, 32:] *= 0.05
    X[groups < 19, 50 + groups[groups < 19]] += 8
    planted = sum(X[groups == group].var(axis=0).sum() * np.sum(groups == group) for group in range(20))
    assert KMeans(20, random_state=0).fit(X).inertia_ <= 1.01 * planted


def test_a_heavy_row_keeps_the_search_on_all_axes():
    assert not is_flattened(wide_blobs(1500), np.append(1000.0, np.ones(1499)))


def test_neither_the_engine_nor_a_larger_k_in_the_run_changes_a_byte(spark, tmp_path, monkeypatch):
    X = wide_blobs(6000)

    def fits(engine, **arguments):
        blocks = [engine.store.put(block.get()) for block in array_blocks(X, None)]
        found = list(Fitter(engine, blocks, **arguments).fit_each([3, 4]))
        assert np.array_equal(joined(found[1].labels), brute_force(X, found[1].centers))
        return fingerprint(found)

    expected = fits(LocalEngine(1), largest_k=4)
    with LocalEngine(3) as threads, SparkEngine(spark, scratch=tmp_path) as on_spark:
        assert fits(threads) == expected
        monkeypatch.setattr(fitter_module, "ONE_TASK_VALUES", 500_000)
        assert fits(on_spark) == expected
