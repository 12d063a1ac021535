from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.errors import CancelledError, ClusteringError, TooFewRowsError
from clustering.kmeans import fitter as fitter_module
from clustering.kmeans.arranging import ArrayRows, array_blocks
from clustering.kmeans.arrays import fit_array, joined
from clustering.kmeans.fitter import Fitter
from clustering.kmeans.options import KMeansOptions
from clustering.kmeans.runners_up import runners_up
from tests.kmeans.test_assigning import brute_force, problems

KNOWN_SETS = [
    ("s1", 15, 8.91765e12),
    ("s3", 15, 1.68896e13),
    ("a1", 20, 1.21463e10),
    ("a3", 50, 2.89374e10),
    ("unbalance", 8, 2.14492e11),
    ("birch1", 100, 9.27729e13),
]
SEEDINGS = ["lsh", "k-means++", "k-means||", "sample", "random"]


def fit_each(X, ks, weights=None, after=None, seed=0, **options):
    return list(Fitter(LocalEngine(1), array_blocks(X, weights), KMeansOptions(**options), seed).fit_each(ks, after))


def fingerprint(fits):
    return [(fit.centers.tobytes(), fit.sse, joined(fit.labels).tobytes(), fit.trace.costs) for fit in fits]


@pytest.fixture(scope="module")
def blobs():
    return make_blobs(40_000, 5, centers=9, cluster_std=2, random_state=0)[0]


@pytest.mark.parametrize(("name", "k", "true_sse"), KNOWN_SETS)
def test_known_sets_are_solved_for_every_seed(data, name, k, true_sse):
    X = np.loadtxt(data / "known_clusters" / f"{name}.data.gz")
    assert max(fit_array(X, k, seed=seed)[2] for seed in range(10)) < 1.005 * true_sse


@settings(max_examples=120)
@given(problems(), st.sampled_from(SEEDINGS), st.booleans())
def test_a_solution_has_k_clusters_true_labels_and_its_true_sse(problem, init, refine):
    _, X, weights, centers = problem
    k = min(len(centers), len(np.unique(X + 0.0, axis=0)))
    (fit,) = fit_each(X, [k], weights, init=init, refine=refine)
    labels = joined(fit.labels)
    np.testing.assert_array_equal(labels, brute_force(X, fit.centers))
    sizes = np.bincount(labels, weights, k)
    assert sizes.min() > 0
    assert np.diff(sizes).max(initial=0) < 1e-9
    errors = ((X - fit.centers[labels]) ** 2).sum(axis=1)
    assert fit.sse == pytest.approx(errors.sum() if weights is None else errors @ weights, rel=1e-9, abs=0)


@settings(max_examples=40)
@given(problems(), st.sampled_from([{}, {"init": "random", "refine": False, "max_iter": 1}]))
def test_sse_never_rises_with_k(problem, options):
    _, X, weights, _ = problem
    fits = fit_each(X, range(1, min(12, len(np.unique(X + 0.0, axis=0))) + 1), weights, **options)
    assert all(later.sse <= earlier.sse for earlier, later in pairwise(fits))


@pytest.mark.parametrize("seed", range(10))
def test_small_far_groups_are_found(seed):
    lonely = np.vstack([np.zeros((248, 2)), np.ones((1, 2))])
    assert np.bincount(fit_array(lonely, 2, seed=seed)[1]).tolist() == [248, 1]
    rng = np.random.default_rng(seed)
    few = np.vstack([rng.standard_normal((20_000, 3)), rng.normal(1000, 1, (12, 3))])
    assert np.bincount(fit_array(few, 2, seed=seed)[1]).tolist() == [20_000, 12]


def test_too_few_distinct_rows_are_named():
    with pytest.raises(TooFewRowsError, match="only 2 distinct rows"):
        fit_array(np.array([[0.0], [-0.0], [1], [1]]), 3)


def test_values_that_would_overflow_are_refused():
    with pytest.raises(ClusteringError, match=r"1e\+200 is too large"):
        fit_array(np.array([[0.0], [1e200]]), 2)


def test_empty_clusters_are_repaired(blobs):
    (fit,) = fit_each(blobs, [4], centers=[[0] * 5, [0] * 5, [1e6] * 5, [-1e6] * 5])
    assert np.bincount(joined(fit.labels)).min() > 1000


def test_an_outlier_passing_through_a_cluster_leaves_no_trace():
    X = np.array([[0.1], [0.2], [0.6], [1e17], [3e17]])
    (fit,) = fit_each(X, [3], centers=[[0], [2.1e17], [9e17]], tol=0)
    assert fit.centers[0, 0] == pytest.approx(0.3, rel=1e-12)
    assert fit.sse == pytest.approx(0.14)


def test_a_cluster_of_over_2_to_the_24_rows_has_its_exact_mean():
    X = np.zeros((2**24 + 3, 1), np.float32)
    X[-3:, 0] = 1, 1, 1000
    centers, labels, _ = fit_array(X, 2)
    assert np.bincount(labels).tolist() == [2**24 + 2, 1]
    assert centers[0, 0] == pytest.approx(2 / (2**24 + 2), rel=1e-12)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"tol": 0}, "converged"),
        ({"tol": 0.1}, "small move"),
        ({"tol": 0, "cost_tol": 0.01}, "small gain"),
        ({"max_iter": 2}, "iteration limit"),
    ],
)
def test_the_trace_says_why_it_stopped(blobs, options, reason):
    (fit,) = fit_each(blobs, [20], centers=blobs[:20].tolist(), **options)
    assert fit.trace.stop_reason == reason
    assert fit.trace.costs == sorted(fit.trace.costs, reverse=True)
    assert fit.trace.costs[-1] == pytest.approx(fit.sse, rel=1e-9)


def test_pruning_switches_change_the_work_but_not_the_result(blobs):
    switches = [{"theorem1": first, "theorem2": second} for first in ("off", "on") for second in ("off", "on")]
    plain, *pruned = (fit_each(blobs, [70], **switch) for switch in switches)
    assert plain[0].trace.skipped_share == 0
    for fits in pruned:
        assert fingerprint(fits) == fingerprint(plain)
        assert fits[0].trace.skipped_share > 0.2


def test_resuming_and_extending_equal_a_fresh_run(blobs):
    fresh = fit_each(blobs, [*range(2, 14), 200])
    first = fit_each(blobs, range(2, 11))
    assert fingerprint(first + fit_each(blobs, [11, 12, 13, 200], after=first[-1].centers)) == fingerprint(fresh)


def run_on(engine, X, ks):
    with engine:
        blocks = [engine.store.put(ArrayRows(part, None)) for part in [X[:0], *np.array_split(X, 7)]]
        return fingerprint(Fitter(engine, blocks).fit_each(ks))


def test_threads_files_and_the_place_of_the_passes_change_no_byte(blobs, tmp_path, monkeypatch):
    ks = [3, 4, 60, 400]
    expected = run_on(LocalEngine(1), blobs, ks)
    assert run_on(LocalEngine(3), blobs, ks) == expected
    monkeypatch.setattr(fitter_module, "ONE_TASK_VALUES", 100_000)
    assert run_on(LocalEngine(2, tmp_path), blobs, ks) == expected


def test_spark_passes_over_many_blocks_change_no_byte(blobs, spark, monkeypatch):
    expected = run_on(LocalEngine(1), blobs, [3, 9])
    monkeypatch.setattr(fitter_module, "ONE_TASK_VALUES", 100_000)
    assert run_on(SparkEngine(spark, partitions=2), blobs, [3, 9]) == expected


def test_passes_leave_no_files_behind(blobs, tmp_path, monkeypatch):
    monkeypatch.setattr(fitter_module, "ONE_TASK_VALUES", 0)
    with LocalEngine(1, tmp_path) as engine:
        fitter = Fitter(engine, [engine.store.put(ArrayRows(blobs, None))], KMeansOptions(skeleton="off"))
        before = set(engine.store.folder.iterdir())
        labels = {fit.labels[0].path for fit in fitter.fit_each([5, 6])}
        assert set(engine.store.folder.iterdir()) == before | labels


def test_a_cancel_reaches_the_search(blobs):
    with LocalEngine(2) as engine:
        fits = Fitter(engine, array_blocks(blobs, None)).fit_each([2, 3000])
        next(fits)
        engine.cancel()
        with pytest.raises(CancelledError):
            next(fits)


@pytest.mark.parametrize("k", [1, 2, 37])
def test_the_runner_up_is_the_nearest_other_centre_beside_a_far_one(k):
    rng = np.random.default_rng(k)
    centers = np.vstack([1.7e9 + rng.normal(size=(k, 3)), [[9e15, 0, 0]]])[: k + (k > 2)]
    X = 1.7e9 + rng.normal(size=(1001, 3))
    distances = np.linalg.norm(X[:, None] - centers, axis=2)
    ranked = distances.argsort(axis=1)
    np.testing.assert_array_equal(runners_up(X, ranked[:, 0].astype(np.int32), centers), ranked[:, min(1, k - 1)])


def unequal_blobs(seed):
    rng = np.random.default_rng(seed)
    d, sizes = rng.choice([2, 20, 60, 150]), rng.choice([20, 50, 250], rng.choice([3, 4, 10]))
    centers = rng.standard_normal((len(sizes), d)) * 8 / np.sqrt(d)
    return centers.repeat(sizes, axis=0) + rng.standard_normal((sizes.sum(), d)), len(sizes)


@pytest.mark.parametrize("seed", range(12))
def test_defaults_are_no_worse_than_ten_starts_of_scikit_learn(seed):
    X, k = unequal_blobs(seed)
    assert fit_array(X, k)[2] <= sklearn.cluster.KMeans(k, n_init=10, random_state=0).fit(X).inertia_ * (1 + 1e-9)


def test_borders_stuck_between_whole_hours_are_shaken_loose(data):
    frame = pd.read_csv(data / "household_power_consumption.txt.gz", sep=";", na_values="?")
    weekdays = pd.to_datetime(frame["Date"], format="%d/%m/%Y").dt.day_of_week
    rows = pd.concat([weekdays, frame["Time"].str[:2].astype(int), frame.iloc[:, 6:].fillna(0)], axis=1)
    counts = rows.value_counts().sort_index()
    X, weights = counts.index.to_frame().to_numpy(float), counts.to_numpy(float)
    for seed in range(12):
        columns = np.random.default_rng(seed).permutation(5)
        assert fit_array(X[:, columns], 7, weights, seed)[2] < 1.002 * 5.21361e7


def test_starts_that_end_far_apart_among_heavy_tails_are_followed_by_more():
    random = np.random.default_rng(4)
    X = np.hstack([random.lognormal(0, 2, (500_000, 4)), random.standard_t(1.5, (500_000, 4))]).round(3)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    best = sklearn.cluster.KMeans(6, n_init=10, random_state=0).fit(X).inertia_
    assert max(fit_array(X, 6, seed=seed)[2] for seed in range(6)) <= 1.002 * best
