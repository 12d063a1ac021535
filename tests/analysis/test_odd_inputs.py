"""Whatever can be clustered can be described, read back and exported."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering.kmeans.options import KMeansOptions
from tests.analysis.helpers import CORNERS, blobs, labels_of, rules, solve

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    n_rows=st.integers(1, 60),
    n_values=st.sampled_from([1, 2, 5, 1000]),
    scale=st.sampled_from([1e-12, 1, 1e12]),
    offset=st.sampled_from([0, 1e6]),
    weight_spread=st.sampled_from([0, 4]),
    block_rows=st.sampled_from([7, 100]),
)
def test_every_figure_is_finite_and_consistent(
    tmp_path_factory, seed, n_rows, n_values, scale, offset, weight_spread, block_rows
):
    random = np.random.default_rng(seed)
    X = (random.integers(n_values, size=(3, n_rows)) + offset) * scale
    weight = random.lognormal(0, weight_spread, n_rows)
    empty = pa.nulls(n_rows, pa.float64())
    data = pa.table({"a": X[0], "b": X[1], "c": X[2], "w": weight, "empty": empty, "blank": empty.cast(pa.string())})
    recipe = rules(["a", "b", "c"], weight=["w"], describe=["empty", "blank"])
    result = solve(tmp_path_factory.mktemp("odd"), data, {1, 2, 5, n_rows}, recipe, block_rows)

    assert sum(row["recommended"] for row in result.metrics) == 1
    for row in result.metrics:
        assert np.isfinite([value for value in row.values() if isinstance(value, float)]).all()
        solution = result.solution(row["k"])
        clusters = solution.clusters.to_pydict()
        assert clusters["size"] == np.bincount(labels_of(result, row["k"])).tolist()
        assert sorted(clusters["color"]) == list(range(row["k"]))
        assert len(set(clusters["name"])) == row["k"]
        for key in ("rule_precision", "rule_coverage", "stability", "share"):
            assert all(0 <= value <= 1 + 1e-12 for value in clusters[key]), key
        profile = solution.profile
        ladder = np.array([profile.min, profile.q1, profile.median, profile.q3, profile.max])
        assert (np.diff(ladder[:, :, :3], axis=0) >= 0).all()
        assert np.isnan(ladder[:, :, 3]).all()
        assert solution.shares("blank").levels == ["(missing)"]
        assert solution.distribution("a").share.sum(axis=1) == pytest.approx(1)
        assert np.isfinite([solution.map.x, solution.map.y]).all()
        assert len(solution.examples(1).typical.row) == min(5, clusters["size"][0])


def test_starting_centres_that_attract_no_row_still_give_k_clusters(tmp_path):
    options = KMeansOptions(centers=[[5, 5], [5, 5], [900, 900]])
    solution = solve(tmp_path, blobs(CORNERS, 20), [3], options=options).solution(3)
    assert min(solution.clusters["size"].to_pylist()) > 0


def test_a_cyclic_feature_is_described_on_its_circle(tmp_path):
    data = pa.table({"hour": np.tile([23, 0, 1, 0, 11, 12, 13], 20)})
    recipe = {"format": 1, "columns": [{"names": ["hour"], "cycle": 24}]}
    clusters = solve(tmp_path, data, [2], recipe).solution(2).clusters.to_pydict()
    assert clusters["name"] == ["hour around 0", "hour around 12"]
    assert re.fullmatch(r"\(hour > (1[3-9]|2[0-2]) or hour ≤ ([1-9]|10)\)", clusters["rule"][0])
    assert clusters["rule_precision"] == clusters["rule_coverage"] == [1, 1]


def test_profiles_and_drivers_undo_logs_and_pca(tmp_path):
    X = np.exp(blobs([(3, 3, 3), (9, 3, 3)], [60, 40], sd=0.3))
    recipe = {"format": 1, "columns": [{"names": ["x1", "x2", "x3"], "log": True}], "scale": "none", "pca": 2}
    result = solve(tmp_path, X, [2], recipe)
    solution = result.solution(2)
    assert solution.centers.shape == (2, 2)
    assert solution.profile.mean[1] == pytest.approx(X[labels_of(result, 2) == 1].mean(axis=0), rel=1e-9)
    assert (solution.summary.drivers[0].feature, round(solution.summary.drivers[0].share, 2)) == ("x1", 1)
