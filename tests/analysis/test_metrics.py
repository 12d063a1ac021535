import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from clustering.analysis.evidence import agreement
from clustering.analysis.moments import Moments
from tests.analysis.helpers import CORNERS, blobs, labels_of, rules, solve


def assert_metrics_match(solution, X, labels):
    summary, clusters = solution.summary, solution.clusters.to_pydict()
    to_centers = cdist(X, solution.centers)
    own, other = np.sort(to_centers, axis=1)[:, :2].T
    assert np.array_equal(to_centers.argmin(axis=1), labels)
    assert summary.sse == pytest.approx((own**2).sum(), rel=1e-9)
    assert summary.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(X, labels), rel=1e-9)
    assert summary.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(X, labels), rel=1e-9)
    assert summary.simplified_silhouette == pytest.approx((1 - own / other).mean(), rel=1e-9)
    silhouettes = metrics.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert summary.silhouette == pytest.approx(silhouettes.mean(), rel=1e-9)
    assert not summary.silhouette_sampled
    for label in range(solution.k):
        inside = labels == label
        expected = {
            "weight": inside.sum(),
            "share": inside.mean(),
            "mean_distance": own[inside].mean(),
            "mean_squared_distance": (own[inside] ** 2).mean(),
            "max_distance": own[inside].max(),
            "pooled_sd": np.sqrt(X[inside].var(axis=0, ddof=1).mean()),
            "silhouette": silhouettes[inside].mean(),
        }
        assert {key: clusters[key][label] for key in expected} == pytest.approx(expected, rel=1e-9)
        plot = np.quantile(silhouettes[inside], np.linspace(1, 0, 21))
        assert solution.silhouettes[label] == pytest.approx(plot, abs=1e-9)


def assert_profile_matches(profile, X, labels):
    for label in range(labels.max() + 1):
        rows = X[labels == label]
        quartiles = dict(zip(("q1", "median", "q3"), np.nanquantile(rows, [0.25, 0.5, 0.75], axis=0), strict=True))
        expected = {"mean": np.nanmean(rows, 0), "sd": np.nanstd(rows, 0, ddof=1), **quartiles}
        for name, values in (expected | {"min": np.nanmin(rows, 0), "max": np.nanmax(rows, 0)}).items():
            assert getattr(profile, name)[label] == pytest.approx(values, rel=1e-9), name


@pytest.mark.parametrize("block_rows", [None, 97])
def test_metrics_and_profiles_agree_with_scikit_learn_and_numpy(tmp_path, block_rows):
    X = np.random.default_rng(1).gamma(2, size=(900, 4)) * [1, 3, 0.2, 2]
    result = solve(tmp_path, X, [2, 7], block_rows=block_rows)
    assert_profile_matches(result.population, X, np.zeros(len(X), int))
    for k in result.ks:
        assert_metrics_match(result.solution(k), X, labels_of(result, k))
        assert_profile_matches(result.solution(k).profile, X, labels_of(result, k))


def test_weights_count_as_repeated_rows(tmp_path):
    random = np.random.default_rng(2)
    X, weight = random.normal(size=(300, 2)), random.integers(1, 6, 300)
    data = pa.table({"a": X[:, 0], "b": X[:, 1], "w": weight})
    result = solve(tmp_path, data, [4], rules(["a", "b"], weight=["w"]), block_rows=64)
    repeated, labels = np.repeat(X, weight, axis=0), np.repeat(labels_of(result, 4), weight)
    assert_metrics_match(result.solution(4), repeated, labels)
    assert_profile_matches(result.solution(4).profile, repeated, labels)
    assert sum(result.solution(4).clusters["size"].to_pylist()) == 300


def test_weights_that_add_up_to_one_give_the_figures_of_equal_rows(tmp_path):
    X = blobs(CORNERS, 25)
    data = pa.table({"a": X[:, 0], "b": X[:, 1], "w": np.full(100, 0.01)})
    weighted = solve(tmp_path / "weighted", data, [4], rules(["a", "b"], weight=["w"])).solution(4)
    plain = solve(tmp_path / "plain", X, [4]).solution(4)
    for key in ("calinski_harabasz", "davies_bouldin", "silhouette"):
        assert getattr(weighted.summary, key) == pytest.approx(getattr(plain.summary, key), rel=1e-9)
    for name in ("sd", "q1", "median"):
        assert np.sort(getattr(weighted.profile, name), 0) == pytest.approx(np.sort(getattr(plain.profile, name), 0))


def test_profiles_are_in_the_users_units_and_skip_missing_values(tmp_path):
    X = blobs(CORNERS, 50) * [1000, 0.01] + [50_000, 3]
    extra = np.where(np.arange(200) % 3, X[:, 0] / 7, np.nan)
    data = pa.table({"income": X[:, 0], "rate": X[:, 1], "extra": pa.array(extra, from_pandas=True)})
    result = solve(tmp_path, data, [4], rules(["income", "rate"], "standard", describe=["extra"]), block_rows=30)
    assert_profile_matches(result.solution(4).profile, np.column_stack([X, extra]), labels_of(result, 4))
    assert result.solution(4).profile.count.sum(axis=0).tolist() == [200, 200, 133]


def test_four_points_on_a_line(tmp_path):
    summary = solve(tmp_path, np.array([[1.0, 1], [2, 2], [3, 3], [4, 4]]), [2]).solution(2).summary
    assert (summary.silhouette, summary.simplified_silhouette) == pytest.approx((0.4667, 0.7333), abs=5e-5)


def test_a_large_offset_costs_no_digits(tmp_path):
    solution = solve(tmp_path, 1.7e9 + np.array([[0.0], [1], [10], [11]]), [2]).solution(2)
    assert solution.clusters["size"].to_pylist() == [2, 2]
    assert solution.summary.sse == pytest.approx(1, rel=1e-9)
    assert solution.summary.silhouette == pytest.approx(0.8997, abs=5e-5)
    assert solution.profile.sd.ravel() == pytest.approx([0.5**0.5] * 2, rel=1e-9)


def test_a_cluster_of_over_two_to_the_24_rows_has_an_exact_count_and_mean(tmp_path):
    info = solve(tmp_path, np.array([[0.0], [1]]), [1]).info
    n_rows = 2**16 + 1
    values = pa.table({"x1": 0.1 + np.arange(n_rows) % 2})
    block = total = Moments.of(values, np.zeros(n_rows, np.int32), np.ones(n_rows), 1, info)
    for _ in range(256):
        total = total.merge(block)
    assert total.count.item() == 257 * n_rows > 2**24
    assert total.mean.item() == pytest.approx(0.1 + 2**15 / n_rows, rel=1e-12)


def large_sets():
    random = np.random.default_rng(3)
    yield pytest.param(blobs([(0, 0), (3, 0), (0, 9)], [9000, 2900, 100]), 3, id="unequal")
    yield pytest.param(random.lognormal(0, 1.5, (12_000, 3)), 4, id="skewed")
    yield pytest.param(random.normal(size=(12_000, 6)), 150, id="many clusters")


@pytest.mark.parametrize(("X", "k"), list(large_sets()))
def test_the_sampled_silhouette_is_within_two_hundredths(tmp_path, X, k):
    result = solve(tmp_path, X, [k])
    summary = result.solution(k).summary
    assert summary.silhouette_sampled
    assert summary.silhouette == pytest.approx(metrics.silhouette_score(X, labels_of(result, k)), abs=0.02)


def test_the_sample_holds_a_tiny_far_cluster(tmp_path):
    solution = solve(tmp_path, blobs([(0,), (1000,)], [20_000, 12]), [2]).solution(2)
    assert solution.clusters["size"].to_pylist() == [20_000, 12]
    assert solution.summary.silhouette_sampled
    assert solution.silhouettes[1].min() > 0.99
    assert np.count_nonzero(solution.map.cluster == 2) == 12
    assert (solution.summary.dominating, solution.summary.tiny) == ([1], [2])


def test_estimates_from_the_sample_follow_uneven_weights(tmp_path):
    random = np.random.default_rng(4)
    x = random.normal(size=120_000)
    weight = np.exp(x) * random.lognormal(size=len(x))
    result = solve(tmp_path, pa.table({"x": x, "w": weight}), [2], rules(["x"], weight=["w"]))
    solution, labels = result.solution(2), labels_of(result, 2)
    assert solution.summary.sampled
    for label in range(2):
        inside = labels == label
        median = np.quantile(x[inside], 0.5, weights=weight[inside], method="inverted_cdf")
        assert solution.profile.median[label, 0] == pytest.approx(median, abs=0.02)
        assert solution.profile.mean[label, 0] == pytest.approx(np.average(x[inside], weights=weight[inside]), rel=1e-9)


def test_agreement_is_the_adjusted_rand_index_of_many_rows():
    random = np.random.default_rng(5)
    labels = random.integers(4, size=50_000)
    others = np.where(random.random(len(labels)) < 0.7, labels, random.integers(5, size=len(labels)))
    overall, overlaps = agreement(labels, others, np.ones(len(labels)))
    assert overall == pytest.approx(metrics.adjusted_rand_score(labels, others), abs=1e-3)
    assert overlaps == pytest.approx(metrics.jaccard_score(labels, others, average=None)[:4])


def test_the_gap_peaks_at_the_true_k_and_is_flat_on_uniform_noise(tmp_path):
    gaps = {row["k"]: row["gap"] for row in solve(tmp_path / "blobs", blobs(CORNERS, 100), range(1, 8)).metrics}
    assert max(gaps, key=gaps.get) == 4
    noise = np.random.default_rng(6).random((1500, 2)) * [3, 1]
    assert all(abs(row["gap"]) < 0.1 for row in solve(tmp_path / "noise", noise, range(1, 6)).metrics)
