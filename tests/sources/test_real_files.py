import numpy as np
import pandas as pd
import pytest

from tests.sources.conftest import rows_of

SHAPES = {
    "tables/Mall_Customers.csv": (200, 5),
    "tables/Wholesale customers data.csv": (440, 8),
    "tables/marketing_campaign.csv": (2240, 29),
    "tables/AirQualityUCI.csv": (9357, 15),
    "tables/AirQualityUCI.xlsx": (9357, 15),
    "tables/API_NY*": (264, 62),
    "tables/bikes.csv": (310, 10),
    "tables/penguins_raw.csv": (344, 17),
    "tables/winequality-red.csv": (1599, 12),
    "known_clusters/s1.data.gz": (5000, 2),
    "known_clusters/s3.data.gz": (5000, 2),
    "known_clusters/a1.data.gz": (3000, 2),
    "known_clusters/a3.data.gz": (7500, 2),
    "known_clusters/unbalance.data.gz": (6500, 2),
    "known_clusters/birch1.data.gz": (100_000, 2),
    "kddcup.data_10_percent.gz": (494_021, 42),
    "music_frames.parquet": (919_711, 26),
    "fashion_mnist.npz": (60_000, 784),
}


def hinted(dataset, hint):
    return [summary.name for summary in dataset.summaries if hint in summary.hints]


@pytest.mark.parametrize("name", SHAPES)
def test_each_file_has_its_published_shape_and_loses_nothing(load, data, name):
    manifest = load(data / name).manifest
    assert (manifest.n_rows, len(manifest.summaries)) == SHAPES[name]
    assert (manifest.rejected_rows, manifest.unreadable_cells) == (0, 0)


def test_the_household_file(load, data):
    dataset = load(data / "household_power_consumption.txt.gz")
    assert [(summary.kind, summary.missing) for summary in dataset.summaries] == [
        ("date", 0),
        ("time", 0),
        *[("number", 25_979)] * 7,
    ]
    assert dataset.manifest.n_rows == 2_075_259
    assert (dataset.summaries[1].distinct, dataset.summaries[1].distinct_exact) == (1440, True)
    days = np.concatenate([block.read(["Date"])["Date"].to_numpy() for block in dataset.table.blocks])
    assert set(np.diff(days).astype(int)) == {0, 1}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("AirQualityUCI.csv", {"sep": ";", "decimal": ","}),
        ("marketing_campaign.csv", {"sep": "\t"}),
        ("bikes.csv", {"sep": ";", "encoding": "latin-1"}),
        ("penguins_raw.csv", {}),
        ("API_NY.GDP.MKTP.CD_DS2_en_csv_v2.csv", {"skiprows": 4}),
    ],
)
def test_numbers_equal_those_of_pandas_with_the_right_options(load, data, name, settings):
    path = data / "tables" / name
    expected = pd.read_csv(path, **settings).dropna(how="all").select_dtypes("number")
    expected = expected.loc[:, ~expected.columns.str.startswith("Unnamed")]
    found = rows_of(load(path).table).to_pandas()[expected.columns]
    np.testing.assert_array_equal(found.to_numpy(float), expected.to_numpy(float))


def test_ids_constants_codes_and_free_text_are_pointed_out(load, data):
    assert hinted(load(data / "tables/Mall_Customers.csv"), "id") == ["CustomerID"]
    marketing = load(data / "tables/marketing_campaign.csv")
    assert hinted(marketing, "id") == ["ID"]
    assert hinted(marketing, "constant") == ["Z_CostContact", "Z_Revenue"]
    assert hinted(marketing, "missing_code") == []
    assert hinted(load(data / "tables/penguins_raw.csv"), "free_text") == ["Comments"]
    air = load(data / "tables/AirQualityUCI.csv")
    assert [summary.missing_codes for summary in air.summaries[2:]] == [(-200,)] * 13


def test_the_weather_files_give_the_known_counts_and_means(load, data):
    rows = rows_of(load(data / "noaa/010010-*").table).to_pandas()
    complete = rows[["wind_speed", "temperature", "dew_point", "pressure"]].dropna()
    assert (len(rows), len(complete), rows["file"].nunique()) == (23_209, 22_912, 7)
    assert complete.mean().tolist() == pytest.approx([6.6808, 0.3442, -1.6332, 1006.8867], abs=5e-5)
    assert (complete["pressure"] == 999.9).any()
    assert set(rows["station"]) == {"010010"}
    assert rows["time"][0] == pd.Timestamp("1988-01-01 00:00")


def test_suspect_weather_readings_go_on_request_and_broken_records_are_rejected(read, data):
    good = (data / "noaa/010010-99999-1988").read_text().splitlines()[0]
    content = "\n".join([good, good[:92] + "3" + good[93:], good[:70]])
    assert rows_of(read(content).table)["temperature"].to_pylist() == [-20.1, -20.1]
    strict = read(content, keep_suspect=False)
    assert rows_of(strict.table)["temperature"].to_pylist() == [-20.1, None]
    assert [reject[1] for reject in strict.rejects()] == ["3"]
