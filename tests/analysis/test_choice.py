from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris, load_wine

from clustering.analysis.choice import Candidate, recommend
from clustering.analysis.ks import format_ks, parse_ks
from clustering.errors import ClusteringError
from tests.analysis.helpers import CORNERS, blobs, solve


@pytest.mark.parametrize(
    ("name", "ks", "true_k", "natural"),
    [
        ("s1", range(2, 26), 15, True),
        ("s3", range(2, 26), 15, False),
        ("a1", range(2, 26), 20, True),
        ("unbalance", range(2, 26), 8, True),
        ("a3", range(40, 61), 50, False),
    ],
)
def test_the_true_k_of_a_known_set_is_recommended(tmp_path, data, name, ks, true_k, natural):
    result = solve(tmp_path, np.loadtxt(data / "known_clusters" / f"{name}.data.gz"), ks)
    assert (result.recommendation.k, result.recommendation.edge) == (true_k, None)
    assert [row["k"] for row in result.metrics if row["recommended"]] == [true_k]
    assert len(result.recommendation.runners_up) == 2
    if natural:
        assert result.solution(true_k).verdict == "natural"


NOISE = {
    "uniform": lambda random: random.random((2000, 2)),
    "gaussian": lambda random: random.normal(size=(2000, 2)),
    "lognormal": lambda random: random.lognormal(0, 1.5, (2000, 2)),
    "student": lambda random: random.standard_t(1.5, (2000, 2)),
    "elongated": lambda random: random.normal(size=(2000, 3)) * [10, 1, 1],
    "few rows": lambda random: random.random((40, 2)),
    "more features than rows": lambda random: random.normal(size=(80, 300)),
    "ratings": lambda random: random.integers(1, 6, (2000, 2)).astype(float),
    "counts": lambda random: random.poisson(1.5, (2000, 3)).astype(float),
    "binary": lambda random: (random.random((2000, 4)) < [0.5, 0.3, 0.2, 0.1]).astype(float),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_never_natural(tmp_path, kind):
    result = solve(tmp_path, NOISE[kind](np.random.default_rng(7)), range(2, 7))
    assert "natural" not in [row["verdict"] for row in result.metrics]


def test_an_unrelated_category_makes_no_natural_groups_and_is_named(tmp_path):
    random = np.random.default_rng(8)
    data = pa.table({"x": random.normal(0, 0.1, 1000), "side": random.choice(["left", "right"], 1000)})
    recipe = {"format": 1, "columns": [{"names": ["x"]}, {"names": ["side"], "weight": 4}]}
    solution = solve(tmp_path, data, [2], recipe).solution(2)
    assert solution.verdict == "constructed"
    assert "The category side makes" in solution.summary.warnings[0]


def test_a_repeatable_cut_is_constructed_and_an_arbitrary_one_unstable(tmp_path):
    random = np.random.default_rng(9)
    assert solve(tmp_path / "square", random.random((2000, 2)), [4]).solution(4).verdict == "constructed"
    assert solve(tmp_path / "ball", random.normal(size=(2000, 8)), [4]).solution(4).verdict == "unstable"


def test_a_split_that_only_cuts_off_outliers_is_passed_over(tmp_path):
    X = np.vstack([blobs([(0, 0), (3, 0)], 500), [(300, 300), (301, 300)]])
    result = solve(tmp_path, X, [2, 3])
    assert result.solution(2).summary.silhouette > 0.95
    assert result.recommendation.k == 3
    assert "one cluster holds 99.8% of the rows" in result.recommendation.reasons[0]


def test_the_recommendation_says_when_no_k_can_be_trusted(tmp_path):
    advice = solve(tmp_path, np.random.default_rng(11).normal(size=(2000, 10)), [3, 4, 5]).recommendation
    assert any(reason.startswith("No k is stable") for reason in advice.reasons)


def test_an_untested_k_does_not_win_because_the_tested_one_is_unstable(tmp_path):
    solution = solve(tmp_path, np.random.default_rng(11).normal(size=(2000, 10)), [4]).solution(4)
    assert solution.verdict == "unstable"
    weaker = solution.summary.model_copy(update={"k": 150, "silhouette": solution.summary.silhouette / 2})
    assert recommend([Candidate(solution.summary, solution.evidence), Candidate(weaker, None)], 2000).k == 4


def grouped_sets():
    random = np.random.default_rng(10)
    yield pytest.param(blobs([(0, 0), (9, 0), (0, 9)], [3000, 300, 60]), 3, id="unequal sizes")
    yield pytest.param(blobs([(0, 0), (0, 14), (0, 28)], 300) * [3, 1], 3, id="elongated")
    yield pytest.param(blobs(random.normal(size=(5, 100)), 80), 5, id="many features")
    yield pytest.param(blobs(CORNERS, 200, sd=1.5).round(), 4, id="whole numbers")
    yield pytest.param(blobs([(0, 0), (7, 0), (100, 0), (100, 7), (107, 0)], 100), 5, id="families")
    yield pytest.param(blobs(CORNERS, 10), 4, id="few rows")
    patterns = np.repeat(random.random((3, 20)) < 0.5, 300, axis=0)
    yield pytest.param((patterns ^ (random.random(patterns.shape) < 0.08)).astype(float), 3, id="binary")


@pytest.mark.parametrize(("X", "true_k"), list(grouped_sets()))
def test_real_groups_are_recommended_and_natural(tmp_path, X, true_k):
    result = solve(tmp_path, X, range(2, 8))
    assert result.recommendation.k == true_k
    assert result.solution(true_k).verdict == "natural"
    assert all(row["verdict"] != "natural" for row in result.metrics if row["k"] > true_k)


def test_real_tables(tmp_path):
    iris = solve(tmp_path / "iris", load_iris().data, range(2, 6))
    assert [row["verdict"] for row in iris.metrics[:2]] == ["natural", "constructed"]
    wine = load_wine().data
    assert solve(tmp_path / "wine", (wine - wine.mean(0)) / wine.std(0), range(2, 7)).recommendation.k == 3


def test_the_cluster_that_was_cut_in_two_is_the_unstable_one(tmp_path):
    clusters = solve(tmp_path, blobs(np.eye(6)[:3] * 20, [400, 150, 150]), [4]).solution(4).clusters.to_pylist()
    whole = [cluster for cluster in clusters if cluster["separated"]]
    assert [cluster["size"] for cluster in whole] == [150, 150]
    assert all((cluster["stability"] > 0.9) == cluster["separated"] for cluster in clusters)


def test_a_best_k_at_the_edge_asks_to_extend_the_range(tmp_path):
    X = blobs(list(product(range(0, 40, 10), range(0, 30, 10))), 60, sd=0.5)
    advice = solve(tmp_path / "low", X, range(4, 12)).recommendation
    assert (advice.k, advice.edge) == (11, "upper")
    assert advice.edge_note.startswith("The best k is at the edge: extend the range")
    extended = solve(tmp_path / "low", X, advice.further_ks).recommendation
    assert (extended.k, extended.edge) == (12, None)
    above = solve(tmp_path / "high", X, range(14, 18)).recommendation
    assert (above.k, above.edge) == (14, "lower")
    assert 12 in above.further_ks


def test_lists_of_k_are_read_and_written():
    assert parse_ks(" 10, 3 - 5,4") == [3, 4, 5, 10]
    assert format_ks([10, 3, 4, 5]) == "3-5,10"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "Write k as"), ("2.5", "Write k as"), ("0", "from 1 to"), ("7-3", "backwards"), ("2-999999999999", "up to")],
)
def test_a_bad_list_of_k_names_its_fault(text, cause):
    with pytest.raises(ClusteringError, match=cause):
        parse_ks(text)


@pytest.mark.parametrize("seed", range(12))
def test_the_two_values_of_a_count_within_a_group_are_no_natural_clusters(tmp_path, seed):
    random = np.random.default_rng(seed)
    group = random.integers(0, 3, 200)
    counts = np.array([30, 40, 90])[group] + (random.random(200) < 0.5)
    X = np.column_stack([counts / counts.std(), group * 1.2 + random.normal(0, 0.002, 200)])
    assert [row["verdict"] == "natural" for row in solve(tmp_path, X, [3, 4]).metrics] == [True, False]
