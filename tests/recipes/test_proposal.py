"""The proposed recipe, untouched, on made-up cases and on real files."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from clustering.engines.local import LocalEngine
from clustering.errors import RecipeError
from clustering.kmeans.arrays import fit_array
from clustering.recipes.pipeline import prepare
from clustering.recipes.proposal import propose
from clustering.recipes.schema import Recipe
from clustering.sources.importing import import_dataset
from tests.processes import WORKBENCH
from tests.recipes.helpers import joined, proposed, real_files

RECIPES = Path(__file__).parents[2] / "docs" / "recipes"
RNG = np.random.default_rng(0)
BLOB = RNG.integers(0, 4, 1000)
BLOBS = {"x": BLOB // 2 * 10 - 5 + RNG.normal(size=1000), "y": BLOB % 2 * 10 - 5 + RNG.normal(size=1000)}
COLOUR = RNG.choice(["red", "green", "blue", "grey"], 1000)


def from_file(path, folder, recipe=None):
    with LocalEngine() as engine:
        dataset = import_dataset([path], folder, engine)
        return joined(prepare(dataset.table, recipe or propose(dataset.summaries).recipe, engine))


@pytest.mark.parametrize("features", [None, ["x", "y", "colour"]])
def test_the_blobs_win_over_an_unrelated_category(features):
    _, outcome = proposed(BLOBS | {"colour": COLOUR}, features)
    assert adjusted_rand_score(BLOB, fit_array(outcome.X, 4)[1]) > 0.99


@pytest.mark.parametrize("values", [np.arange(1000), [f"u{at * 7919 % 1000:03}" for at in range(1000)]])
@pytest.mark.parametrize("features", [None, ["y", "X"]])
def test_a_running_number_or_unique_text_is_the_id(values, features):
    fitted = proposed({"thing": values} | BLOBS, features)[1].prepared.fitted
    assert (fitted.id_columns, sorted(fitted.feature_names)) == (("thing",), ["x", "y"])


def test_a_constant_is_left_out_with_its_reason():
    proposal, outcome = proposed(BLOBS | {"c": [14.62] * 1000})
    assert outcome.prepared.fitted.feature_names == ("x", "y")
    assert "c: Left out: the same in every row, so it contributes nothing." in map(str, proposal.reasons)


def test_a_small_far_group_in_few_features_is_not_capped_away():
    _, outcome = proposed({"x": np.append(RNG.normal(size=20_000), 1000 + RNG.normal(size=12))})
    assert np.bincount(fit_array(outcome.X, 2)[1]).tolist() == [20_000, 12]


def test_a_table_of_categories_with_gaps_loses_no_row():
    gaps = RNG.random(1000) < 0.1
    columns = {"colour": COLOUR, "member": BLOB > 1, "flag": BLOB % 2}
    _, outcome = proposed({name: pa.array(values, mask=gaps) for name, values in columns.items()})
    assert outcome.X.shape == (1000, 5 + 3 + 1)


def test_a_half_empty_column_is_used_if_it_is_all_there_is():
    assert len(proposed({"x": pa.array(BLOBS["x"], mask=BLOB < 2)})[1].X) == 1000


def test_a_date_is_profiled_by_its_rhythms_or_its_age_and_shapes_no_cluster():
    days = np.datetime64("2024-01-01") + np.arange(1000)
    moments = days.astype("datetime64[us]")[0] + np.arange(1000) * np.timedelta64(5, "m")
    open_ends = np.append(days[1:], np.datetime64("9999-12-31"))
    columns = {"Date": days, "event_time": moments, "Joined": days, "last_login": moments, "Ends": open_ends}
    _, outcome = proposed(BLOBS | columns)
    assert outcome.prepared.fitted.feature_names == ("x", "y")
    described = {name: values[-1] for name, values in outcome.profile.items() if name not in BLOBS}
    assert described == {
        "Month of Date": "9",
        "Weekday of Date": "6",
        "Hour of event_time": 11,
        "Days since Joined": 0,
        "Days since last_login": 0.53125,
    }
    assert outcome.profile["Days since Joined"][0] == 999


def test_proposed_rules_start_without_the_sql_libraries(tmp_path):
    (tmp_path / "rows.csv").write_text("Date,x\n" + "".join(f"2024-01-{day:02},{day % 7}.5\n" for day in range(1, 30)))
    program = """
import sys, pathlib
from clustering.engines.local import LocalEngine
from clustering.recipes import pipeline, proposal
from clustering.sources.dataset import open_dataset
dataset = open_dataset(pathlib.Path("dataset"))
prepared = pipeline.prepare(dataset.table, proposal.propose(dataset.summaries).recipe, LocalEngine(1))
print(len(prepared.fitted.recipe.derived), {"duckdb", "sqlglot"} & set(sys.modules))
"""
    import_dataset([tmp_path / "rows.csv"], tmp_path / "dataset", LocalEngine(1))
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "1 set()\n"


def test_a_date_is_left_out_if_the_name_of_its_part_is_taken():
    columns = {"Joined": np.datetime64("2024-01-01") + np.arange(1000), "days since joined": RNG.normal(size=1000)}
    assert proposed(BLOBS | columns)[0].recipe.derived == ()


@pytest.mark.parametrize(
    ("name", "values", "is_described"),
    [
        ("ZIP Code", RNG.integers(90_000, 90_300, 1000), False),
        ("StockCode", RNG.integers(10_000, 10_300, 1000), False),
        ("zip", np.append(RNG.integers(90_000, 90_300, 999), np.nan), False),
        ("Invoice No", np.append(RNG.integers(500, 800, 999), np.nan), True),
        ("target", RNG.integers(0, 3, 1000), True),
        ("sign", RNG.choice([-1, 1], 1000), True),
        ("latitude", RNG.choice([70.933, 70.935, 70.939], 1000), True),
    ],
)
def test_a_number_that_measures_nothing_is_no_feature(name, values, is_described):
    _, outcome = proposed(BLOBS | {name: values})
    assert (outcome.prepared.fitted.feature_names, name in outcome.profile) == (("x", "y"), is_described)


def test_two_values_count_in_full_where_there_is_only_one_other_number():
    _, outcome = proposed({"x": BLOB % 2 * 100, "noise": RNG.normal(size=1000)})
    assert adjusted_rand_score(BLOB % 2, fit_array(outcome.X, 2)[1]) == 1


def test_a_measurement_that_is_named_like_a_code_is_a_feature():
    columns = {"Lines of code": RNG.integers(100, 400, 1000), "Mach number": RNG.random(1000)}
    assert proposed(BLOBS | columns)[1].X.shape == (1000, 4)


def test_a_label_beside_pixels_does_not_get_them_rescaled():
    pixels = RNG.integers(0, 256, (1000, 5))
    _, outcome = proposed({"label": BLOB} | {f"pixel{at}": values for at, values in enumerate(pixels.T)})
    assert np.array_equal(outcome.X, pixels)


@pytest.mark.parametrize("values", [{"target": BLOBS["x"]}, {"at": 1.7e9 + RNG.choice([0.5, 1, 10, 11], 1000)}])
def test_a_doubtful_number_is_used_if_it_is_all_there_is(values):
    assert proposed(values)[1].X.shape == (1000, 1)


@pytest.mark.parametrize(("others", "is_feature"), [(BLOBS, True), (BLOBS | {"z": RNG.normal(size=1000)}, False)])
def test_a_column_with_many_gaps_is_filled_only_where_fuller_ones_are_few(others, is_feature):
    _, outcome = proposed(others | {"gappy": pa.array(RNG.normal(size=1000), mask=np.arange(1000) < 300)})
    assert ("gappy" in outcome.prepared.fitted.feature_names) == is_feature


def test_asking_for_no_scaling_gives_the_values_as_they_are():
    columns = BLOBS | {"spend": np.exp(BLOBS["x"] / 2 + RNG.normal(size=1000)) * 100}
    assert "Logged" in str(proposed(columns)[0].reasons)
    proposal, outcome = proposed(columns, scale="none")
    assert np.array_equal(outcome.X, np.column_stack(list(columns.values())))
    assert proposal.reasons == ()


@pytest.mark.full
def test_the_command_clusters_every_real_file_with_no_setting_changed(data, tmp_path):
    for at, path in enumerate(real_files(data)):
        subprocess.run([*WORKBENCH, "cluster", path, "--k", "2-5", "--out", tmp_path / str(at)], check=True)
        assignments = pd.read_csv(tmp_path / str(at) / "assignments.csv")
        assert sorted(assignments.cluster_k5.unique()) == [1, 2, 3, 4, 5], path
        assert assignments.cluster_k5.value_counts(normalize=True).max() < 0.85, path


def test_a_table_with_no_usable_column_names_the_causes():
    with pytest.raises(RecipeError, match=r"no usable column.*id: Used as the id.*c: Left out: the same"):
        proposed({"id": np.arange(50), "c": ["x"] * 50})
    with pytest.raises(RecipeError, match="Date: Left out: add a date part"):
        proposed({"Date": np.datetime64("2024-01-01") + np.arange(100)})


@pytest.mark.parametrize(
    ("name", "n_rows", "ids", "left_out"),
    [
        ("tables/Mall_Customers.csv", 200, ["CustomerID"], []),
        ("tables/Wholesale customers data.csv", 440, [], ["Channel", "Region"]),
        ("tables/marketing_campaign.csv", 2240, ["ID"], ["Z_CostContact", "Z_Revenue", "Complain"]),
        ("tables/AirQualityUCI.csv", 9357, [], ["NMHC(GT)"]),
        ("tables/AirQualityUCI.xlsx", 9357, [], ["NMHC(GT)"]),
        ("tables/API_NY.GDP*", 264, ["Country Name", "Country Code"], ["Indicator Name", "1975", "2017"]),
        ("tables/bikes.csv", 310, [], ["Date"]),
        ("tables/penguins_raw.csv", 344, ["Individual ID"], ["Comments", "Region", "Stage", "Sample Number"]),
        ("tables/winequality-red.csv", 1599, [], []),
        ("kddcup.data_10_percent.gz", 494_021, [], ["x20", "x21", "x42"]),
    ],
)
def test_real_files_cluster_sensibly(data, tmp_path, name, n_rows, ids, left_out):
    outcome = from_file(data / name, tmp_path)
    fitted = outcome.prepared.fitted
    assert (len(outcome.X), list(fitted.id_columns)) == (n_rows, ids)
    assert not {*ids, *left_out} & set(fitted.feature_names)
    assert not any(-200 in outcome.profile[feature] for feature in fitted.feature_names)
    points, counts = np.unique(outcome.X, axis=0, return_counts=True)
    for k in (2, 5):
        shares = np.bincount(fit_array(points, k, counts.astype(float))[1], counts) / n_rows
        assert 0.02 < shares.min() <= shares.max() < 0.85


@pytest.mark.parametrize("name", ["s1", "s3", "a1", "a3", "unbalance", "birch1"])
def test_the_known_sets_keep_their_geometry(data, tmp_path, name):
    path = data / "known_clusters" / f"{name}.data.gz"
    assert np.array_equal(from_file(path, tmp_path).X, np.loadtxt(path))


def test_the_weather_recipe_gives_the_rows_and_means_of_the_study(data, tmp_path):
    outcome = from_file(data / "noaa" / "010010-*", tmp_path, Recipe.read(RECIPES / "weather.json"))
    assert (outcome.prepared.n_rows, len(outcome.X)) == (23_209, 22_912)
    assert_allclose(outcome.X.mean(axis=0) * [1, 1, 1, 100], [6.6808, 0.3442, -1.6332, 1006.8867], atol=5e-5)
    assert np.mean(outcome.profile["pressure"]) == pytest.approx(1006.8867, abs=5e-5)


def test_the_household_recipe_gives_the_distinct_rows_of_the_study_in_one_pass(data, tmp_path):
    class CountingEngine(LocalEngine):
        passes = 0

        def reduce(self, *arguments):
            self.passes += 1
            return super().reduce(*arguments)

    with CountingEngine() as engine:
        table = import_dataset([data / "household_power_consumption.txt.gz"], tmp_path, engine).table
        engine.passes = 0
        prepared = prepare(table, Recipe.read(RECIPES / "household.json"), engine)
    X = np.concatenate([block.get().X for block in prepared.blocks])
    assert (engine.passes, X.shape, X.dtype, X[0].tolist()) == (1, (2_075_259, 5), np.float32, [6, 17, 0, 1, 17])
    assert len(np.unique(X @ 100.0 ** np.arange(5))) == 63_636
