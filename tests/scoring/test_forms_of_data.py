"""The same rows get the same labels, whether they come as text, as typed files or as frames."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from clustering import score, sweep
from clustering.engines.local import LocalEngine
from clustering.errors import ClusteringError
from clustering.model import Model
from clustering.scoring.reading import is_read_alike, options_like_training
from clustering.sources.importing import import_dataset
from clustering.sources.options import ImportOptions
from tests.scoring.helpers import train

BY_HOUR = {"derived": [{"name": "h", "part": "hour", "of": "at"}], "columns": [{"names": "h"}]}


@pytest.fixture
def shifts(tmp_path):
    """Early and late hours in Berlin, in winter and in summer."""
    days = pd.date_range("2024-03-20", periods=20).repeat(2) + pd.to_timedelta([0, 20] * 20, "h")
    rows = pd.DataFrame({"at": days.tz_localize("Europe/Berlin")})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    return {"frame": rows, "text": rows.astype(str), "csv": tmp_path / "rows.csv", "parquet": tmp_path / "rows.parquet"}


@pytest.mark.parametrize("trained_on", ["frame", "csv", "parquet"])
def test_a_time_with_a_zone_has_one_hour(shifts, trained_on):
    outcome = sweep(shifts[trained_on], 2, BY_HOUR)
    assert sorted(outcome.profiles["mean"].to_pylist()) == [0, 20]
    for source in shifts.values():
        assert list(score(outcome, source).labels) == list(outcome.labels())


def test_a_model_that_does_not_say_reads_text_as_utc(shifts):
    outcome = sweep(shifts["csv"], 2, BY_HOUR, import_options={"offsets": "utc"})
    stored = json.loads(outcome.model.to_json())
    del stored["files"]["offsets"]
    stored["format"] = 1
    scores = score(Model.parse(json.dumps(stored).encode()), shifts["csv"])
    assert min(outcome.profiles["mean"].to_pylist()) > 18
    assert list(scores.labels) == list(outcome.labels())


def test_a_frame_is_read_with_the_types_and_markers_of_training(tmp_path):
    lines = [
        f"2024-01-{day:02},{day % 2 == 0}, {'ab'[day % 3 == 0]} ,{day if day != 9 else -200}" for day in range(1, 31)
    ]
    (path := tmp_path / "rows.csv").write_text("\n".join(["day,flag,kind,x", *lines]))
    rules = {"derived": [{"name": "d", "part": "day", "of": "day"}], "columns": [{"names": ["d", "flag", "kind", "x"]}]}
    outcome, frame = sweep(path, 3, rules, import_options={"missing": ["-200"]}), pd.read_csv(path)
    assert outcome.labels()[8] == 0
    for source in (frame, frame.astype({"flag": int}), frame.astype({"day": "datetime64[s]"}), frame.astype(str)):
        scores = score(outcome, source)
        assert (list(scores.labels), scores.report.unseen) == (list(outcome.labels()), [])
    with pytest.raises(ClusteringError, match=r"Most values of 'day' cannot be read.*'soon'"):
        score(outcome, frame.assign(day="soon"))


def test_a_model_of_format_1_finds_its_untrimmed_levels():
    stored = train({"kind": ["a", "b", "b"]}, {"columns": [{"names": "kind"}]}, k=2).model.to_json()
    model = Model.parse(stored.replace('"a"', '" a"').replace('"format":2', '"format":1').encode())
    scores = score(model, pa.table({"kind": [" a", "b"]}))
    assert (scores.report.unseen, np.ptp(scores.labels)) == ([], 1)


def test_a_fill_may_look_like_a_marker():
    rows = pa.table({"kind": [" a", "b", None, "?"]})
    outcome = sweep(rows, 3, {"columns": [{"names": "kind", "fill": "N/A"}]})
    scores = score(outcome, rows)
    assert (list(scores.labels), scores.report.unseen) == (list(outcome.labels()), [])


@pytest.mark.parametrize("form", ["frame", "csv"])
def test_na_stays_a_place_where_only_a_filter_reads_it(tmp_path, form):
    def given(rows):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        return rows if form == "frame" else tmp_path / "rows.csv"

    rows = pd.DataFrame({"place": ["US", "DE", "NA", "NA"], "x": [1, 2, 3, 9]})
    outcome = sweep(given(rows), 2, {"filters": ["place <> 'US'"], "columns": [{"names": "x"}]})
    assert list(score(outcome, given(rows[2:])).labels) == list(outcome.labels()[2:]) == [1, 2]


@pytest.mark.parametrize(("zone", "hours"), [("Asia/Tokyo", 9), ("UTC", 0)])
def test_another_zone_is_asked_about_where_the_clock_counts(shifts, tmp_path, zone, hours):
    shifts["frame"]["at"].dt.tz_convert(zone).to_csv(moved := tmp_path / "moved.csv", index=False)
    by_hour = sweep(shifts["csv"], 2, BY_HOUR)
    with pytest.raises(ClusteringError, match=rf"'at' has times in UTC\+{hours}.*training were in UTC\+1.*offsets"):
        score(by_hour, moved)
    assert score(by_hour, moved, import_options={"offsets": "local"}).report.n_scored == 40
    with LocalEngine() as engine:
        stored = [import_dataset([path], tmp_path / path.stem, engine) for path in (shifts["csv"], moved)]
    assert [is_read_alike(each, options_like_training(by_hour.model)) for each in stored] == [True, False]

    group = {"by": "at", "aggregates": [{"name": "days", "take": "recency", "of": "at"}]}
    by_recency = sweep(shifts["csv"], 2, {"group": group, "columns": [{"names": "days"}]})
    assert score(by_recency, moved).report.n_scored == 40
    for day, is_noted in ((date(2024, 4, 7), True), (date(2024, 4, 8), False)):
        assert ("goes on past the day" in str(score(by_recency, shifts["csv"], as_of=day))) == is_noted


def test_a_dataset_that_kept_its_places_is_not_imported_again(tmp_path):
    (trained := tmp_path / "trained.csv").write_text("place,x\nUS,1\nDE,2\nNA,9\nUS,NA\n")
    (lost := tmp_path / "lost.csv").write_text("place,x\nNA,1\nNA,2\n")
    options = options_like_training(sweep(trained, 2, {"columns": [{"names": ["place", "x"]}]}).model)
    with LocalEngine() as engine:
        kinds = ImportOptions(types={"place": "text"})
        stored = [import_dataset([path], tmp_path / path.stem, engine, kinds) for path in (trained, lost)]
    assert [is_read_alike(each, options) for each in stored] == [True, False]
