"""What scoring does with rows, columns and files that training did not see."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clustering import score, sweep
from clustering.engines.local import LocalEngine
from clustering.errors import ClusteringError
from clustering.scoring.reading import options_like_training
from clustering.sources.access import Access
from clustering.sources.importing import import_dataset
from clustering.sources.in_place import parquet_in_place
from clustering.sources.options import ImportOptions
from tests.scoring.helpers import train

X = [0, 1, 2, 1, 1, 1, 10, 12]


def model_of(rows, *columns, **rules):
    return train(rows, {"columns": list(columns), "scale": "none"} | rules, k=2).model


def test_far_rows_and_the_change_in_shares():
    scores = score(model_of({"x": X}, {"names": "x"}), pa.table({"x": [2, 3, 11, 12, 1e60, None]}))
    assert scores.table.to_pydict() == {
        "row": [1, 2, 3, 4, 5, 6],
        "cluster": [1, 1, 2, 2, 1, None],  # At 1e60, both centres are equally far to a float.
        "name": ["Cluster '1'"] * 2 + ["Cluster '2'"] * 2 + ["Cluster '1'", None],
        "distance": [*map(pytest.approx, [1, 2, 0, 1, 1e60]), None],
        "far": [False, True, False, False, True, None],
        "note": [None] * 5 + ["x is missing"],
    }
    report = scores.report
    assert [(each.rows, each.share, each.training_share, each.far) for each in report.clusters] == [
        (3, 0.6, 0.75, 2),
        (2, 0.4, 0.25, 0),
    ]
    assert (report.n_far, report.removed) == (2, [("x is missing", 1)])
    assert (report.moved_share, report.far_by_chance) == pytest.approx((0.15, 3 / 7 + 2 / 3))
    assert "-15.0" in repr(scores)


def test_roughly_as_many_like_rows_are_far_as_chance_predicts():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc")) for n in (2000, 20_000))
    model = train(pa.table(old), {"columns": [{"names": list("abc")}]}, k=40, block_rows=None).model
    report = score(model, new).report
    assert 0.5 < report.n_far / report.far_by_chance < 2
    assert not report.is_far_unusual
    assert score(model, new * 2).report.is_far_unusual


def test_new_rows_get_the_training_statistics_and_unseen_levels_are_reported():
    rules = [{"names": "x", "fill": "mean"}, {"names": "kind", "rare_share": 0.3}]
    model = model_of({"x": [0, 0, 4, 4], "kind": ["1", "1", "1", "2"]}, *rules)
    scores = score(model, pa.table({"x": [2, None, 4, 4, 4], "kind": [1, 1, 2, 3, 3]}))
    distances = scores.table["distance"].to_pylist()
    assert (distances[0], distances[2]) == (distances[1], distances[3])
    assert scores.table["note"].to_pylist() == [None] * 3 + ["kind has an unseen value"] * 2
    assert [(each.feature, each.rows, each.examples) for each in scores.report.unseen] == [("kind", 2, ["3"])]
    assert scores.report.notes == ["Missing values filled: x (1)."]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"z": [1]}, "lacks “x” and “y”"), ({"x": [1] * 3, "y": ["high"] * 3}, "'y' cannot be read.*'high'")],
)
def test_a_missing_or_mistyped_column_is_named(columns, message):
    with pytest.raises(ClusteringError, match=message):
        score(model_of({"x": X, "y": X}, {"names": ["x", "y"]}), pa.table(columns))


def test_an_empty_column_is_filled_whatever_its_type_and_no_row_need_be_left():
    empty = pa.table({"x": pa.nulls(2, pa.string())})
    assert score(model_of({"x": X}, {"names": "x", "fill": "median"}), empty).labels.tolist() == [1, 1]
    assert score(model_of({"x": X}, {"names": "x"}), empty).labels.tolist() == [0, 0]


def test_columns_that_do_not_decide_the_label_may_be_absent():
    rows = {"x": X, "id": range(8), "churned": X, "w": [1] * 8, "other": range(8)}
    described = {"names": "churned", "role": "describe", "fill": "median", "outliers": "cap"}
    others = [described, {"names": "id", "role": "id"}, {"names": "w", "role": "weight"}]
    scores = score(model_of(rows, {"names": "x"}, *others, drop_duplicates=True), pa.table({"x": [1, 11]}))
    assert scores.labels.tolist() == [1, 2]
    assert scores.report.notes == ["The data has no “id”, so the labels come without that id."]


def test_unsampled_and_repeated_rows_get_a_label_and_outliers_and_filtered_rows_do_not():
    rows = pa.table({"x": [*X * 10, 500, -1]})
    rules = {"sample": 0.9, "drop_duplicates": True, "filters": ["x >= 0"]}
    scores = score(model_of(rows, {"names": "x", "outliers": "drop"}, **rules), rows)
    assert scores.labels[:80].all()
    assert scores.table["note"].to_pylist()[80:] == ["x is an outlier", "Fails the filter x >= 0"]


def test_recency_moves_forward_with_newer_data_and_never_back():
    def visits(*days):
        return pa.table({"who": range(len(days)), "day": [date.fromordinal(738_886 + day) for day in days]})

    group = {"by": "who", "aggregates": [{"name": "age", "take": "recency", "of": "day"}]}
    model = model_of(visits(30, 30, 0), {"names": "age"}, group=group)
    assert score(model, visits(0)).labels.tolist() == [2]
    later = score(model, visits(60, 30))
    assert (later.labels.tolist(), later.report.notes) == ([1, 2], ["“age” is counted up to 2024-03-01."])
    assert score(model, visits(60, 30), as_of=date(2024, 4, 1)).labels.tolist() == [2, 2]
    with pytest.raises(ClusteringError, match="no recency"):
        score(model_of({"x": X}, {"names": "x"}), pa.table({"x": X}), as_of=date(2024, 4, 1))


@pytest.fixture(scope="module")
def from_a_file(tmp_path_factory):
    """Trained on a file that proves month-first dates, decimal commas, and that NA is a region."""
    path = tmp_path_factory.mktemp("training") / "old.csv"
    path.write_text("id;region;day;x\n007;NA;01/25/2024;1,5\n008;EU;01/02/2024;2,5\nA9;NA;12/01/2024;1,25\n")
    recipe = {
        "derived": [{"name": "month", "part": "month", "of": "day"}],
        "columns": [{"names": "id", "role": "id"}, {"names": ["region", "month", "x"]}],
    }
    return sweep(path, 3, recipe)


@pytest.mark.parametrize(
    "content",
    [
        "id;region;day;x\n12;NA;12/01/2024;1,250\n",
        "X,DAY,extra,Region,ID\n1.25,2024-12-01,1,NA,12\n",
        "id;region;day;x\n12;NA;01/12/2024;1,25\n13;NA;31/12/2024;1,25\n",
    ],
    ids=["proves nothing", "another layout", "proves day first"],
)
def test_a_new_file_is_read_as_the_training_file_was_unless_it_proves_otherwise(from_a_file, tmp_path, content):
    (tmp_path / "new.csv").write_text(content)
    first = score(from_a_file, tmp_path / "new.csv").table.to_pylist()[0]
    assert (first["id"], first["cluster"], first["distance"]) == ("12", from_a_file.labels()[2], 0)


@pytest.mark.parametrize(
    ("changes", "is_in_place"),
    [({}, True), ({"day": ["12/01/2024"] * 4}, False), ({"id": [1, 2, 3, 4]}, False)],
)
def test_parquet_read_in_place_gives_what_an_import_gives(from_a_file, tmp_path, changes, is_in_place):
    columns = {
        " X ": pa.array([1.25, np.nan, 2, 3], pa.float32()),
        "id": ["007", " 8 ", "?", ""],
        "REGION": pa.array(["NA", "EU", " EU", "NA"]).dictionary_encode(),
        "day": [date(2024, 12, 1)] * 4,
    }
    for name in ("a", "b"):
        pq.write_table(pa.table(columns | changes), tmp_path / f"{name}.parquet", row_group_size=2)
    stated = ImportOptions(block_rows=2)
    options = options_like_training(from_a_file.model, stated)
    assert (
        parquet_in_place([tmp_path], list(options.types), options, Access.unrestricted()) is not None
    ) == is_in_place
    scores = score(from_a_file, tmp_path, import_options=stated).table
    imported = import_dataset([tmp_path], tmp_path / ".imported", LocalEngine(1), options).table
    rows = pa.concat_tables(block.read([column.name for column in imported.columns]) for block in imported.blocks)
    assert scores.to_pydict() == score(from_a_file, rows).table.to_pydict()
    assert scores["distance"].to_pylist()[:2] == [0, None]


def test_small_parquet_files_of_different_widths_share_a_block_and_keep_their_order(tmp_path):
    model = model_of({"x": X}, {"names": "x"})
    for name, values, kind in (("a", [11, 0], pa.int8()), ("b", [300], pa.uint16()), ("c", [1, None], pa.int64())):
        pq.write_table(pa.table({"x": pa.array(values, kind)}), tmp_path / f"{name}.parquet")
    assert len(parquet_in_place([tmp_path], ["x"], ImportOptions(), Access.unrestricted()).blocks) == 1
    scores = score(model, tmp_path).table
    assert (scores["row"].to_pylist(), scores["distance"].to_pylist()) == ([1, 2, 3, 4, 5], [0, 1, 289, 0, None])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frames_needed_columns_are_found_among_extras_and_inside_nested_ones(frame):
    too_wide = [list(range(20_000))] * 2
    assert score(model_of({"x": X}, {"names": "x"}), frame({"v": too_wide, "X": [11, 0]})).labels.tolist() == [2, 1]
    nested = frame({"extra": ["a", "b"], "at": [{"x": 11}, {"x": 0}]})
    assert score(model_of({"at.x": X}, {"names": "at.x"}), nested).labels.tolist() == [2, 1]


def test_an_array_is_scored_like_the_array_that_was_clustered():
    X = np.random.default_rng(0).normal(size=(60, 3))
    outcome = sweep(X, [2, 3])
    assert score(outcome, X, k=3).labels.tolist() == outcome.labels(3).tolist()
    with pytest.raises(ClusteringError, match="no solution for k = 4, only for k = 2"):
        score(outcome, X, k=4)


def test_a_large_row_group_is_labelled_in_pieces_that_keep_each_rows_note(tmp_path):
    x = np.arange(300_000) % 14 - 1.0
    pq.write_table(pa.table({"x": pa.array(x, mask=x == 5)}), tmp_path / "rows.parquet")
    scores = score(model_of({"x": X}, {"names": "x", "min": 0}), tmp_path / "rows.parquet")
    notes = np.select([x < 0, x == 5], ["x is outside its valid range", "x is missing"], None)
    assert scores.table["note"].to_pylist() == notes.tolist()
    assert np.array_equal(scores.labels, np.where((x < 0) | (x == 5), 0, 1 + (x > 6)))
    assert np.array_equal(scores.table["row"], np.arange(300_000) + 1)
    assert [rows for _, rows in scores.report.removed] == [(x < 0).sum(), (x == 5).sum()]


@pytest.mark.parametrize("ids", [["007", "008"], ["A7", "8"], [7, 8]])
def test_ids_stay_as_typed_though_the_training_ids_were_numbers(tmp_path, ids):
    model = model_of({"x": X, "id": range(8)}, {"names": "x"}, {"names": "id", "role": "id"})
    new = pd.DataFrame({"ID": ids, "x": [1, 11]})
    new.to_csv(tmp_path / "new.csv", index=False)
    new.to_parquet(tmp_path / "new.parquet")
    for source in (new, tmp_path / "new.csv", tmp_path / "new.parquet"):
        assert score(model, source).table["id"].to_pylist() == ids


def test_a_column_that_the_model_does_not_read_raises_no_question_and_no_note(tmp_path):
    (tmp_path / "new.csv").write_text("day,x\n01/02/2020,1\n03/04/2020,11\n")
    scores = score(model_of({"x": X}, {"names": "x"}), tmp_path / "new.csv")
    assert (scores.labels.tolist(), scores.report.notes) == ([1, 2], [])


def test_a_column_in_another_unit_is_named():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"income": random.lognormal(10, 0.4, 600), "age": random.normal(40, 10, 600)})
    rows.loc[::30, "income"] = None
    model = train(rows[:300], {"columns": [{"names": ["income", "age"], "fill": "median"}]}).model
    new = rows[300:]
    for alike in (new, new[new.age > 50], new.assign(age=70.3)):
        assert score(model, alike).report.shifted == []
    report = score(model, new.assign(income=new.income / 1000)).report
    assert report.shifted == [("income", "lower")]
    assert "The values of income are far lower than in training. Check the unit." in str(report)


def test_a_feature_that_cannot_be_read_is_not_filled_in(tmp_path):
    model = model_of({"x": X}, {"names": "x", "fill": "median"})
    (tmp_path / "new.csv").write_text("x,y\n1 kg,1\n2 kg,2\n11 kg,3\n")
    with pytest.raises(ClusteringError, match="Most values of 'x' cannot be read as in training: '1 kg' in line 2"):
        score(model, tmp_path / "new.csv")


def test_a_capped_outlier_has_a_note():
    model = model_of({"x": range(20)}, {"names": "x", "outliers": "cap"})
    scores = score(model, pa.table({"x": [2, 1e6, None]}))
    assert scores.table["note"].to_pylist() == [None, "x was capped", "x is missing"]
