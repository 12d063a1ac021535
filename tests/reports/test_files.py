import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from clustering.reports import workbook
from clustering.reports.files import FILES, Export, write_files
from clustering.reports.report import Cover
from tests.analysis.helpers import CORNERS, blobs, file_bytes, rules, solve
from tests.periods.samples import SIZES, recipe, visits
from tests.reports.samples import FORMULA, INCOMPLETE_ROWS, MARKUP, RECIPE, customers

PROMISED_COLUMNS = {
    "metrics.csv": "k,sse,calinski_harabasz,davies_bouldin,silhouette,simplified_silhouette,stability,verdict,"
    "recommended",
    "clusters.csv": "k,cluster,name,size,share,mean_squared_distance,mean_distance,pooled_sd",
    "profiles.csv": "k,cluster,name,feature,mean,sd,min,max",
    "assignments.csv": "row,id,cluster_k2,cluster_k3,cluster_k4",
}


def download(result, name, ks=None, **more):
    return b"".join(FILES[name](Export(result, ks or result.ks, **more)))


def frame(result, name, ks=None, **more):
    return pd.read_csv(io.BytesIO(download(result, name, ks, **more)), dtype={"id": str})


def sheets(result, **more):
    return openpyxl.load_workbook(io.BytesIO(download(result, "workbook.xlsx", **more)))


@pytest.fixture
def members(result):
    return customers().assign(cluster=frame(result, "assignments.csv")["cluster_k3"]).dropna()


@pytest.mark.parametrize("name", PROMISED_COLUMNS)
def test_files_start_with_the_promised_columns(result, name):
    assert download(result, name).decode("utf-8-sig").startswith(PROMISED_COLUMNS[name])


def test_one_k_is_recommended(result):
    lines = download(result, "metrics.csv").decode().splitlines()
    assert [line[0] for line in lines if ",true," in line] == ["3"]


def test_assignments_hold_every_row_and_id_and_no_cluster_for_rows_left_out(result):
    assignments = frame(result, "assignments.csv")
    assert assignments["row"].tolist() == list(range(1, 301))
    assert assignments["id"].tolist() == customers()["id"].tolist()
    assert tuple(np.flatnonzero(assignments["cluster_k4"].isna())) == INCOMPLETE_ROWS


@pytest.mark.parametrize(("feature", "spelled"), [(FORMULA, f"'{FORMULA}"), (MARKUP, MARKUP), ("balance", "balance")])
def test_long_and_wide_profiles_agree_with_pandas(result, members, feature, spelled):
    expected = members.groupby("cluster")[feature].agg(["mean", "min", "max"])
    long = frame(result, "profiles.csv").query("k == 3 and feature == @spelled")
    wide = frame(result, "profiles_wide.csv").query("k == 3")
    np.testing.assert_allclose(long[["mean", "min", "max"]], expected, rtol=1e-9)
    np.testing.assert_allclose(wide[[f"{spelled} {key}" for key in expected]], expected, rtol=1e-9)
    np.testing.assert_allclose(long["population_mean"], members[feature].mean(), rtol=1e-9)


def test_category_shares_and_lifts_agree_with_pandas(result, members):
    shares = pd.crosstab(members["cluster"], members["region"], normalize="index")
    lifts = shares / members["region"].value_counts(normalize=True)
    exported = frame(result, "categories.csv", [3])
    for column, expected in (("share", shares), ("lift", lifts)):
        np.testing.assert_allclose(exported.pivot(index="cluster", columns="level", values=column), expected)


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".csv") and name != "metrics.csv"])
def test_an_edited_name_reaches_its_own_cluster_in_each_file(result, name):
    table = frame(result, name, [3], names={(3, 2): "=Big, spenders", (2, 1): "Elsewhere"})
    table = table.rename(columns={"cluster_k3": "cluster", "name_k3": "name"}).dropna(subset="cluster")
    assert ((table["name"] == "'=Big, spenders") == (table["cluster"] == 2)).all()
    assert "Elsewhere" not in set(table["name"])


def test_the_same_run_writes_the_same_bytes(result, tmp_path):
    (tmp_path / "run").mkdir()
    write_files(result, tmp_path / "first")
    write_files(solve(tmp_path / "run", customers(), result.ks, RECIPE, block_rows=64), tmp_path / "second")
    assert file_bytes(tmp_path / "first") == file_bytes(tmp_path / "second")
    assert set(file_bytes(tmp_path / "first")) == {*PROMISED_COLUMNS, "categories.csv", "report.html"}


def test_an_id_column_named_like_one_of_ours_is_kept_beside_it(tmp_path):
    data = pd.DataFrame({"Row": list("abcd"), "x": [0.0, 1, 10, 11]})
    assignments = frame(solve(tmp_path, data, [2], rules(["x"], id=["Row"])), "assignments.csv")
    assert assignments[["row", "Row_source"]].to_numpy().tolist() == [[1, "a"], [2, "b"], [3, "c"], [4, "d"]]


def test_the_workbook_holds_text_as_text_and_numbers_as_numbers(result):
    book = sheets(result, names={(3, 1): "{=1+1}"}, cover=Cover(FORMULA, 4, "=Four teams"))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert {FORMULA, MARKUP, "{=1+1}", "=Four teams", "007"} <= {cell.value for cell in cells}
    means = [cell.value for cell in book["Profiles"]["E"][1:]]
    np.testing.assert_allclose(means, frame(result, "profiles.csv")["mean"])


def test_the_workbook_gives_the_chosen_clusters_their_names_and_tells_of_fills(tmp_path):
    filled = {"columns": [{"names": [FORMULA, MARKUP, "balance"], "fill": "median"}], "filters": "id <> '000'"}
    result = solve(tmp_path, customers(), [2, 3], filled)
    book = sheets(result, names={(2, 1): "Many", (2, 2): "Few"}, cover=Cover(chosen_k=2))
    head, *rows = book["Assignments"].values
    assert head == ("row", "cluster_k2", "cluster_k3", "name_k2")
    assert {(row[1], row[3]) for row in rows} == {(1, "Many"), (2, "Few"), (None, None)}
    summary, size = dict(book["Summary"].values), sum(row[1] == 2 for row in rows)
    assert summary["Cluster 2 of 2"] == f"Few: {size} rows, share {size / 299:.1%}"
    assert summary["Values changed"] == "Missing values filled: balance (2)."


def test_the_workbook_sums_a_cluster_over_all_parts(tmp_path):
    summary = dict(sheets(solve(tmp_path, visits(), [3], recipe()))["Summary"].values)
    assert summary["Cluster 2 of 3"].endswith(": 180 rows, share 38.7%")
    assert summary["Clusters"].startswith("The sizes below are totals over all 3 parts. Automatic names describe")


def test_the_workbook_names_the_parts_and_a_poor_match(tmp_path):
    result = solve(tmp_path, visits(SIZES | {2023: {"low": 2}}), [3], recipe())
    lines = list(sheets(result)["Summary"].values)
    assert any("split by year of day: 2020 (180), 2021 (150), 2022 (135), 2023 (2)." in str(text) for _, text in lines)
    assert "cluster 1 in “2022”" in dict(lines)["Poor matches"]
    assert "totals over 3 of 4 parts" in dict(lines)["Clusters"]


def test_the_workbook_says_that_its_rows_are_groups_and_names_the_features(tmp_path):
    sales = pd.DataFrame({"who": np.arange(200) % 40, "price": np.arange(200.0)})
    group = {"by": "who", "aggregates": [{"name": "spend", "take": "sum", "of": "price"}]}
    lines = list(sheets(solve(tmp_path, sales, [2], rules(["spend"]) | {"group": group}))["Summary"].values)
    assert lines[1:4] == [
        ("Rows clustered", 40),
        ("", "A row here is a group: all of the data’s rows with the same who."),
        ("Method", "The data’s 200 rows were grouped by who into 40 groups: spend = sum of price."),
    ]
    assert ("", "Features: spend.") in lines
    assert re.search(r": \d+ groups, share", dict(lines)["Cluster 1 of 2"])


def test_the_workbook_keeps_every_digit_of_a_long_id(tmp_path):
    data = pd.DataFrame({"card": [10**17 + step for step in range(4)], "x": [0.0, 1, 10, 11]})
    assert sheets(solve(tmp_path, data, [2], rules(["x"], id=["card"])))["Assignments"]["B3"].value == str(10**17 + 1)


def test_the_workbook_names_a_sheet_that_is_too_large_rather_than_cut_it(result, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_CELLS", 1000)
    book = sheets(result)
    assert "Assignments" not in book.sheetnames
    assert any(str(cell.value).startswith("Assignments: too large") for cell in book["Summary"]["B"])


def test_the_report_describes_the_chosen_k_with_the_note_and_names_as_text(result):
    report = download(
        result, "report.html", names={(4, 1): "<i>Loyal</i>"}, cover=Cover("Q3", 4, "Four teams")
    ).decode()
    assert "4 clusters in 298 rows" in report
    assert "<blockquote>Four teams" in report
    assert "&lt;i&gt;Loyal" in report
    assert "<i>Loyal" not in report
    assert MARKUP not in report


@pytest.mark.parametrize(
    ("data", "ks", "features"),
    [
        (pd.DataFrame(blobs(CORNERS, 5), columns=["x", "y"]), [1], ["x", "y"]),
        (pd.DataFrame({"x": [0.0, 1.0]}), [1, 2], ["x"]),
        (pd.DataFrame({"x": [0.0, 1, 5, 6], "same": 14.62}), [2], ["x", "same"]),
        (pd.DataFrame({"kind": list("aabbcc")}), [2, 3], ["kind"]),
    ],
    ids=["one cluster", "one row in each", "a constant", "no number"],
)
def test_every_file_can_be_written_for_odd_runs(tmp_path, data, ks, features):
    result = solve(tmp_path, data, ks, rules(features, scale="standard"))
    assert all(download(result, name) for name in FILES)
    assert frame(result, "clusters.csv").groupby("k")["size"].sum().tolist() == [len(data)] * len(ks)


def test_every_file_and_column_is_documented(result):
    documented = set(re.findall(r"`([^`]+)`", (Path(__file__).parents[2] / "docs/exports.md").read_text()))
    tables = ("metrics.csv", "clusters.csv", "profiles.csv", "categories.csv")
    assert {*FILES, *(column for name in tables for column in frame(result, name))} <= documented
