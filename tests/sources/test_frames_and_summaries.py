from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from clustering.engines.local import LocalEngine
from clustering.errors import SourceError
from clustering.sources.frames import table_from
from clustering.sources.options import ImportOptions
from clustering.sources.profiling import summarise
from tests.sources.conftest import rows_of

VALUES = {"n": [1, 2, 3], "x": [0.5, None, 2.0], "t": ["a", None, "c"], "at": [datetime(2024, 1, 2, 3)] * 3}


def summaries_of(columns, block_rows=None):
    engine = LocalEngine()
    summaries, _ = summarise(table_from(pa.table(columns), engine, block_rows), engine)
    return {summary.name: summary for summary in summaries}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_kind_of_frame_gives_the_same_table(make, tmp_path):
    with LocalEngine(scratch=tmp_path) as engine:
        table = table_from(make(VALUES), engine, block_rows=2)
        assert [column.kind for column in table.columns] == ["integer", "number", "text", "datetime"]
        assert rows_of(table).to_pydict() == VALUES


def test_a_named_index_and_mixed_objects_survive():
    frame = pd.DataFrame({"x": [1, "a", None]}, index=pd.Index(["p", "q", "r"], name="id"))
    assert rows_of(table_from(frame, LocalEngine())).to_pydict() == {"id": ["p", "q", "r"], "x": ["1", "a", None]}


def test_an_array_is_not_copied_and_its_gaps_are_nulls():
    array = np.array([[1, np.nan], [3, np.inf], [5, 6]], np.float32)
    table = table_from(array, LocalEngine(), block_rows=2)
    assert np.shares_memory(table.blocks[1].matrix.get(), array)
    assert rows_of(table).to_pydict() == {"x1": [1, 3, 5], "x2": [None, None, 6]}
    assert table.blocks[1].read(["x2", "x1"]).to_pylist() == [{"x2": 6, "x1": 5}]


@pytest.mark.parametrize("data", [np.empty((0, 2)), pd.DataFrame(), [[1, 2], [3]], 5, np.array([1j])])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(SourceError):
        table_from(data, LocalEngine())


def test_the_blocks_of_a_spark_frame_ignore_its_partitions(spark, tmp_path):
    from pyspark.sql import SparkSession

    from clustering.engines.spark import SparkEngine

    frame = SparkSession(spark).range(0, 25, numPartitions=3).selectExpr("id AS `my id`", "array(id / 2, 1d) AS e")
    with SparkEngine(spark, tmp_path) as engine:
        table = table_from(frame, engine, block_rows=10)
        assert [block.n_rows for block in table.blocks] == [10, 10, 5]
        assert rows_of(table).to_pydict() == {
            "my id": list(range(25)),
            "e_1": [n / 2 for n in range(25)],
            "e_2": [1] * 25,
        }


def test_a_small_table_is_summarised_exactly():
    values = np.random.default_rng(0).lognormal(size=500)
    found = summaries_of({"x": [*values, None]}, block_rows=64)["x"]
    assert (found.count, found.missing, found.distinct, found.maximum) == (500, 1, 500, values.max())
    assert (found.mean, found.sd, found.skew) == pytest.approx((values.mean(), values.std(), stats.skew(values)))
    assert list(found.quantiles.values()) == pytest.approx(np.percentile(values, list(found.quantiles)))
    assert list(found.histogram) == np.histogram(values, 24)[0].tolist()


def test_a_large_table_is_summarised_alike_whatever_its_blocks():
    rising = np.arange(100_000)
    columns = {"n": rising, "t": [f"t{n % 30_000}" for n in rising], "rare": rising == 77}
    found = summaries_of(columns, block_rows=7_000)
    assert found == summaries_of(columns)
    assert (found["n"].distinct, found["t"].distinct) == pytest.approx((100_000, 30_000), rel=0.06)
    assert found["n"].quantiles[50] == pytest.approx(50_000, rel=0.02)
    assert (found["rare"].distinct, found["rare"].distinct_exact, found["n"].distinct_exact) == (2, True, False)


def test_the_head_and_the_sample_of_a_large_table_ignore_its_blocks(read):
    whole, cut = (read("n\n" + "".join(f"{n}\n" for n in range(30_000)), block_rows=rows) for rows in (None, 70))
    assert whole.head()["n"].to_pylist() == cut.head()["n"].to_pylist() == list(range(100))
    assert whole.sample() == cut.sample()
    sampled = whole.sample()["n"].to_numpy()
    assert (len(set(sampled)), (sampled < 100).sum() < 90) == (20_000, True)


def test_hints_name_what_is_odd_and_nothing_else():
    random = np.random.default_rng(0)
    normal = random.normal(50, 5, 400)
    far_groups = np.repeat([0, 1000], 200)
    expected_and_values = {
        "plain": ((), normal),
        "fahrenheit": (("duplicate",), normal * 1.8 + 32),
        "running": (("id",), np.arange(400)),
        "CustomerID": (("id",), np.append(random.integers(12_000, 18_000, 399), np.nan)),
        "zone": (("coded_category",), random.integers(1, 5, 400) * 1.0),
        "token": (("id",), [f"u{n}" for n in range(400)]),
        "income": ((), random.choice(10**5, 400, replace=False)),
        "age": ((), np.append(random.integers(18, 99, 399), 99)),
        "signed": ((), random.integers(-1, 30, 400)),
        "coded": (("missing_code",), np.where(random.random(400) < 0.1, 9999, random.normal(20, 3, 400))),
        "spend": (("skewed",), random.lognormal(size=400)),
        "same": (("constant",), [14.62] * 400),
        "none": (("empty",), [None] * 400),
        "region": (("coded_category",), random.integers(1, 5, 400)),
        "remark": (("free_text",), [f"The parcel {n} came late and was wet" for n in range(400)]),
        "a": ((), far_groups + random.normal(size=400)),
        "b": ((), far_groups + random.normal(size=400)),
    }
    found = summaries_of({name: values for name, (_, values) in expected_and_values.items()})
    assert {name: summary.hints for name, summary in found.items()} == {
        name: hints for name, (hints, _) in expected_and_values.items()
    }
    assert (found["fahrenheit"].duplicate_of, found["coded"].missing_codes) == ("plain", (9999,))
    assert found["coded"].mean == pytest.approx(20, abs=1)


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize("odd", [" a", "a\t", "", "null", "?", "NA", "e\u0301", "a\xa0", "a\0", "None", "North"])
def test_a_frame_gives_the_values_of_its_parquet_file(load, tmp_path, odd, copies):
    rows = pa.table({"t": ["b", None, odd, "a"] * copies, "place": ["DE", "NA", odd, "US"] * copies})
    pq.write_table(rows, tmp_path / "rows")
    assert rows_of(table_from(rows, LocalEngine())) == rows_of(load(tmp_path / "rows").table)


def test_stated_markers_hold_in_frames_and_arrays():
    options = ImportOptions(missing=["-200"])
    table = table_from(pa.table({"t": ["?", "-200"], "x": [-200.0, 1]}), LocalEngine(), options=options)
    assert rows_of(table).to_pydict() == {"t": ["?", None], "x": [None, 1]}
    assert rows_of(table_from(np.array([1, -200]), LocalEngine(), options=options)).to_pydict() == {"x1": [1, None]}


def test_a_decimal_is_the_number_that_was_written():
    table = table_from(pa.table({"d": [Decimal("2.30"), None, Decimal("0.07")]}), LocalEngine())
    assert rows_of(table).to_pydict() == {"d": [2.3, None, 0.07]}


def test_na_is_a_place_in_blocks_that_hold_no_other():
    table = table_from(pa.table({"place": ["DE", "US", "NA", "NA"], "t": ["a", "b", "NA", "NA"]}), LocalEngine(), 2)
    assert rows_of(table).to_pydict() == {"place": ["DE", "US", "NA", "NA"], "t": ["a", "b", None, None]}
