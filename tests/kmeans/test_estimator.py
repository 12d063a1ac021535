import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from clustering.kmeans.estimator import KMeans

# scikit-learn skips this check unless SciPy's array API mode was set before start-up. KMeans takes NumPy input only.
CHECKS = [pair for pair in estimator_checks_generator(KMeans(3)) if "array_api" not in pair[1].func.__name__]


@pytest.fixture
def X():
    return make_blobs(3000, 7, centers=12, cluster_std=4, random_state=0)[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("estimator", "check"), CHECKS, ids=[check.func.__name__ for _, check in CHECKS])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("max_iter", "tol"), [(1, 0), (4, 0), (300, 0), (300, 1e-2)])
@pytest.mark.parametrize("weighted", [False, True])
def test_given_centers_follow_scikit_learn_step_by_step(X, max_iter, tol, weighted):
    weights = np.random.default_rng(0).uniform(0.9, 1.1, len(X)) if weighted else None
    settings = {"init": X[:60], "max_iter": max_iter, "tol": tol}
    ours = KMeans(60, **settings).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(60, **settings).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-12)
    assert ours.n_iter_ == theirs.n_iter_


def test_weights_count_as_repeated_rows(X):
    times = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = KMeans(5, random_state=0).fit(X, sample_weight=times)
    repeated = KMeans(5, random_state=0).fit(X.repeat(times, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(X))


def test_predict_transform_and_score_agree_with_the_centers(X):
    model = KMeans(9, random_state=0).fit(X[:2000])
    distances = cdist(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.predict(X), distances.argmin(axis=1))
    np.testing.assert_allclose(model.transform(X), distances)
    assert model.score(X) == pytest.approx(-(distances.min(axis=1) ** 2).sum())
    assert model.score(X[:2000]) == pytest.approx(-model.inertia_)


def test_a_large_offset_costs_no_precision():
    X = 1.7e9 + np.array([[0.0], [1], [10], [11]])
    model = KMeans(2, random_state=0).fit(X)
    assert model.inertia_ == 1
    assert sorted(model.cluster_centers_.ravel() - 1.7e9) == [0.5, 10.5]
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.transform(X).min(axis=1), 0.5)


def test_it_works_in_a_pipeline_with_frames(X):
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    pipeline = make_pipeline(StandardScaler(), KMeans(2, random_state=0)).set_output(transform="pandas")
    assert list(pipeline.fit_transform(frame).columns) == ["kmeans0", "kmeans1"]
    np.testing.assert_array_equal(pipeline.predict(frame), pipeline[-1].labels_)


def test_too_few_distinct_rows_give_a_warning_and_a_usable_model():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = KMeans(3).fit([[0], [0], [1], [1]])
    assert model.inertia_ == 0
    assert set(model.predict([[0], [1]])) == {0, 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init": "best"}, "init='best' is invalid"),
        ({"n_init": 0}, "n_init=0 is invalid"),
        ({"tol": -1}, "tol=-1 is invalid"),
        ({"init": np.zeros((2, 7))}, r"init has the shape \(2, 7\), not \(8, 7\)"),
        ({"n_clusters": 0}, "n_clusters == 0"),
    ],
)
def test_a_bad_setting_is_quoted(X, settings, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**settings).fit(X)


def test_the_callers_arrays_stay_untouched(X):
    init, weights = X[:4].copy(), np.ones(len(X))
    before = X.copy()
    KMeans(4, init=init).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(X, before)
    np.testing.assert_array_equal(init, before[:4])
    assert weights.sum() == len(X)


def test_distances_to_near_centres_survive_a_centre_far_away():
    X = np.array([[0, 0], [0.01, 0], [1, 0], [1.01, 0], [1e9, 1e9], [1e9 + 1, 1e9]])
    model = KMeans(3, random_state=0).fit(X)
    np.testing.assert_allclose(model.transform(X), np.linalg.norm(X[:, None] - model.cluster_centers_, axis=2), 1e-6)
