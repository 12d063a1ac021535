import re

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

from tests.analysis.helpers import CORNERS, blobs, labels_of, rules, solve


@pytest.fixture(scope="module")
def shoppers():
    X = blobs(CORNERS, [200, 150, 100, 50])
    random = np.random.default_rng(0)
    town = np.where(X[:, 0] > 0, random.choice(["Ayr", "Bath"], 500, p=[0.9, 0.1]), "Bath")
    return pa.table(
        {
            "who": [f"c{number:03}" for number in range(500)],
            "income": pa.array(X[:, 0] * 4000 + 60_000, mask=np.arange(500) % 50 == 7),
            "age": (X[:, 1] * 2 + 45).round(),
            "town": pa.array(town, mask=np.arange(500) % 10 == 0),
        }
    )


@pytest.fixture(scope="module")
def result(shoppers, tmp_path_factory):
    recipe = rules(["income", "age"], "standard", describe=["town"], id=["who"])
    return solve(tmp_path_factory.mktemp("shoppers"), shoppers, [2, 3, 4, 6], recipe, block_rows=64)


def column(table, name):
    return table[name].to_numpy(zero_copy_only=False)


def test_names_and_sentences_say_what_sets_a_cluster_apart(result):
    solution = result.solution(4)
    sides = [{"high income", "high age"}, {"high income", "low age"}, {"low income", "high age"}]
    for cluster, expected in zip(solution.clusters.to_pylist(), sides, strict=False):
        assert set(cluster["name"].lower().split(", ")) == expected
        assert f"{solution.profile.mean[cluster['cluster'] - 1, 0]:,.0f} against" in cluster["description"]
    assert len(set(result.solution(6).clusters["name"].to_pylist())) == 6


def assert_rules_hold(result, k, table, least):
    labels = labels_of(result, k)
    for label, cluster in enumerate(result.solution(k).clusters.to_pylist()):
        met = labels >= 0
        for part in cluster["rule"].split(" and "):
            low, name, sign, bound = re.fullmatch(r"(?:(\S+) < )?(\w+) ([≤>]) (\S+)", part).groups()
            values = column(table, name)
            met &= (values <= float(bound)) if sign == "≤" else (values > float(bound))
            met &= values > float(low or "-inf")
        assert cluster["rule_precision"] == pytest.approx((labels[met] == label).mean())
        assert cluster["rule_coverage"] == pytest.approx(met[labels == label].mean())
        assert min(cluster["rule_precision"], cluster["rule_coverage"]) > least


@pytest.mark.parametrize(("k", "least"), [(2, 0.97), (4, 0.97), (6, 0.7)])
def test_a_rule_as_written_has_the_precision_and_coverage_it_claims(result, shoppers, k, least):
    assert_rules_hold(result, k, shoppers, least)


def test_a_category_can_name_a_cluster_and_be_its_rule(tmp_path):
    data = pa.table({"x": np.linspace(0, 0.01, 90), "plan": ["free", "free", "paid"] * 30})
    recipe = {"format": 1, "columns": [{"names": ["x"]}, {"names": ["plan"], "weight": 4}]}
    clusters = solve(tmp_path, data, [2], recipe).solution(2).clusters.to_pydict()
    assert clusters["name"] == ["plan = free", "plan = paid"]
    assert clusters["rule"] == ["plan is free", "plan is paid"]


def test_rule_figures_come_from_all_rows_when_the_rule_comes_from_a_sample(tmp_path):
    x = np.random.default_rng(2).normal(size=(70_000, 2)) @ [[1, 0.8], [0, 0.6]]
    result = solve(tmp_path, x, [3])
    assert result.solution(3).summary.sampled
    assert_rules_hold(result, 3, pa.table({"x1": x[:, 0], "x2": x[:, 1]}), least=0.8)


def test_category_shares_and_lift_count_missing_values_too(result, shoppers):
    shares, labels, town = result.solution(4).shares("town"), labels_of(result, 4), column(shoppers, "town")
    assert shares.levels == ["Ayr", "Bath", "(missing)"]
    for place, level in enumerate(["Ayr", "Bath", None]):
        within = np.array([(town[labels == label] == level).mean() for label in range(4)])
        assert shares.share[:, place] == pytest.approx(within)
        assert shares.lift[:, place] == pytest.approx(within / (town[labels >= 0] == level).mean())


def test_a_category_with_a_level_for_each_row_stays_small(tmp_path):
    data = pa.table({"x": np.arange(6000.0), "note": [f"n{row}" if row % 4 else "usual" for row in range(6000)]})
    shares = solve(tmp_path, data, [2], rules(["x"], describe=["note"]), block_rows=1000).solution(2).shares("note")
    assert (len(shares.levels), shares.levels[0], shares.levels[-1]) == (51, "usual", "(other)")
    assert shares.overall[0] == pytest.approx(0.25)
    assert shares.share.sum(axis=1) == pytest.approx(1)


def test_distributions_are_histograms_of_the_users_values(result, shoppers):
    distribution, labels, age = result.solution(4).distribution("age"), labels_of(result, 4), column(shoppers, "age")
    for shares, rows in [(distribution.overall, labels >= 0), (distribution.share[2], labels == 2)]:
        assert shares == pytest.approx(np.histogram(age[rows], distribution.edges)[0] / rows.sum())


def test_members_come_in_pages_with_their_ids_and_values(result, shoppers):
    solution, rows = result.solution(4), np.flatnonzero(labels_of(result, 4) == 1)
    page = solution.members(2, offset=30, limit=40)
    assert page.row.tolist() == (rows[30:70] + 1).tolist()
    assert page.ids["who"].to_pylist() == column(shoppers, "who")[rows[30:70]].tolist()
    assert page.values["income"].to_pylist() == column(shoppers, "income")[rows[30:70]].tolist()
    assert len(solution.members(2, offset=len(rows)).row) == 0


def test_rows_are_looked_up_across_blocks_of_other_types_and_with_rows_left_out(tmp_path):
    table = pa.table({"a": pa.array([1, None, 2, 50, 7, 8, 60, 9], pa.int8()), "b": [0, 0, 0, 0, 0, 0, None, 0.5]})
    recipe = {"columns": [{"names": "a", "fill": "median"}, {"names": "b"}]}
    values = solve(tmp_path, table, [2], recipe, block_rows=4).rows([8, 2, 7, 5]).values
    assert values.to_pydict() == {"a": [9, 7.5, None, 7], "b": [0.5, 0, None, 0]}
    assert values.schema.types == [pa.float64()] * 2


def test_typical_and_distant_rows_are_the_ends_of_the_members(result):
    members, examples = result.solution(4).members(3, limit=500), result.solution(4).examples(3)
    order = np.argsort(members.distance)
    assert examples.distant.distance[0] == result.solution(4).clusters["max_distance"][2].as_py()
    assert examples.typical.row.tolist() == members.row[order[:5]].tolist()
    assert examples.distant.row.tolist() == members.row[order[:-6:-1]].tolist()
    assert examples.distant.ids["who"].to_pylist() == [f"c{row - 1:03}" for row in examples.distant.row]


def test_the_map_shows_rows_with_their_cluster_and_id(result):
    solution = result.solution(4)
    assert np.array_equal(solution.map.cluster, labels_of(result, 4)[solution.map.row - 1] + 1)
    assert solution.map_ids["who"].to_pylist() == [f"c{row - 1:03}" for row in solution.map.row]
    points = np.column_stack([solution.map.x, solution.map.y])
    assert np.array_equal(cdist(points, solution.map.centers).argmin(axis=1) + 1, solution.map.cluster)


def test_nearest_clusters(result):
    solution = result.solution(6)
    apart = cdist(solution.centers, solution.centers)
    assert np.array_equal(solution.neighbors.cluster, apart.argsort(axis=1)[:, 1:] + 1)
    assert solution.neighbors.distance == pytest.approx(np.sort(apart, axis=1)[:, 1:])


@pytest.mark.parametrize(("k_from", "k_to"), [(3, 4), (2, 6), (4, 3)])
def test_flows_count_the_rows_that_two_clusters_share(result, k_from, k_to):
    flows, source, target = result.flows(k_from, k_to), labels_of(result, k_from), labels_of(result, k_to)
    assert flows.rows.sum() == 490
    for one, other, rows in zip(flows.source, flows.target, flows.rows, strict=True):
        assert rows == np.count_nonzero((source == one - 1) & (target == other - 1))


def test_a_cluster_keeps_its_colour_when_its_number_changes(tmp_path):
    result = solve(tmp_path, blobs([(0, 0), (9, 0), (100, 0)], [60, 50, 80]), [2, 3])
    assert [result.solution(k).clusters["size"].to_pylist() for k in (2, 3)] == [[110, 80], [80, 60, 50]]
    assert [result.solution(k).clusters["color"].to_pylist() for k in (2, 3)] == [[0, 1], [1, 0, 2]]


def test_drivers_share_out_the_separation(result, shoppers):
    labels = labels_of(result, 3)
    between = {}
    for name in ("income", "age"):
        values = column(shoppers, name)[labels >= 0]
        means = np.array([values[labels[labels >= 0] == label].mean() for label in range(3)])
        between[name] = means[labels[labels >= 0]].var() / values.var()
    found = {driver.feature: driver.share for driver in result.solution(3).summary.drivers}
    assert found == pytest.approx({name: part / sum(between.values()) for name, part in between.items()})
    assert result.solution(4).summary.warnings == []


def test_one_column_or_a_few_outliers_bring_a_warning(tmp_path):
    noise = np.random.default_rng(1).normal(size=(1000, 2))
    [warning] = solve(tmp_path / "column", noise * [1, 100], [3]).solution(3).summary.warnings
    assert warning.startswith("x2 alone makes 100%")
    noise[:3] += 500
    [warning] = solve(tmp_path / "outliers", noise, [3]).solution(3).summary.warnings
    assert warning.startswith("3 outlying rows make 100%")
