import gc
import io
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import silhouette_score

from clustering import score, sweep
from clustering.analysis.result import Result
from clustering.analysis.selection import Selection
from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.errors import CancelledError, ClusteringError, TooFewRowsError
from clustering.outcome import Outcome
from clustering.reports import tables
from clustering.reports.files import FILES, Export
from clustering.reports.labelled_rows import labelled_tables
from clustering.sources.frames import table_from
from manage import main
from tests.analysis.helpers import file_bytes, labels_of, solve
from tests.periods.samples import SIZES, check_weather, recipe, visits

VISITS = visits()


def numbers_by_group(result, k=3, frame=VISITS):
    """For each year, each true group's one cluster."""
    found = frame.assign(cluster=labels_of(result, k) + 1).groupby([frame["day"].dt.year, "group"])["cluster"]
    return {key: clusters.unique().item() for key, clusters in found}


@pytest.fixture(scope="module")
def each(tmp_path_factory):
    return solve(tmp_path_factory.mktemp("each"), VISITS, [2, 3, 4], recipe(), block_rows=100)


def test_the_weather_study_with_the_command(data, tmp_path, monkeypatch):
    rules = Path(__file__).parents[2] / "docs" / "recipes" / "weather.json"
    arguments = ["cluster", data / "noaa" / "010010-*", "--k", 3, "--recipe", rules, "--out", tmp_path]
    monkeypatch.setattr("sys.argv", ["workbench", *map(str, arguments)])
    main()
    check_weather(*(pd.read_csv(tmp_path / f"{name}.csv") for name in ("metrics", "clusters", "profiles")))
    assignments = pd.read_csv(tmp_path / "assignments.csv")
    assert list(assignments) == ["period", "row", "time", "cluster_k3", "name_k3"]
    assert (len(assignments), assignments["cluster_k3"].count()) == (23_209, 22_912)


def test_the_first_part_numbers_the_clusters_and_the_others_inherit_number_name_and_colour(each):
    expected = {"low": 1, "middle": 2, "high": 3, "new": 1}
    assert numbers_by_group(each) == {(year, group): expected[group] for year in SIZES for group in SIZES[year]}
    for k in each.ks:
        first, *later = (part.solution(k).clusters.select(["name", "color"]) for part in each.parts)
        assert later == [first, first]


def test_only_the_cluster_that_was_replaced_is_flagged(each):
    clusters = tables.clusters_table(each, [3]).to_pandas()
    assert clusters["matched_with"].fillna("").tolist() == [""] * 3 + ["2020"] * 3 + ["2021"] * 3
    assert clusters["poor_match"].tolist() == [None] * 3 + [False] * 3 + [True, False, False]
    assert clusters["match_quality"][3:6].tolist() == pytest.approx([0.95] * 3, abs=0.03)
    assert "Poorly matched at k = 3: cluster 1 in “2022”." in repr(Outcome(each, []))


@pytest.mark.parametrize("fit", ["each", "all", "first"])
def test_every_figure_is_that_of_the_parts_own_rows(fit, tmp_path):
    outcome = Outcome(solve(tmp_path, VISITS, [3, 4], recipe(fit=fit), block_rows=100), [])
    rows = outcome.assignments.to_pandas().merge(VISITS, on="id")
    assert rows["period"].tolist() == VISITS["day"].dt.year.astype(str).tolist()
    profiles = outcome.profiles.to_pandas().query("k == 4 and feature == 'x'").set_index(["period", "cluster"])
    expected = rows.groupby(["period", "cluster_k4"])["x"].agg(["mean", "std", "min", "max"])
    np.testing.assert_allclose(profiles[["mean", "sd", "min", "max"]].dropna(), expected.fillna(0))
    metrics = outcome.metrics.to_pandas().query("k == 4").set_index("period")
    for period, own in rows.groupby("period"):
        assert metrics["silhouette"][period] == pytest.approx(silhouette_score(own[["x", "y"]], own["cluster_k4"]))
    sizes = outcome.clusters.to_pandas().query("k == 4 and period == '2020'")["size"]
    assert sizes.is_monotonic_decreasing


def test_one_fitted_recipe_serves_all_parts_and_ignores_rows_outside_them(tmp_path):
    rules = recipe(by="day", periods=[{"start": year, "end": year} for year in (2020, 2021)]) | {"scale": "standard"}
    first, second = (part.info.fitted for part in solve(tmp_path, VISITS, [3], rules).parts)
    assert first == second
    assert first.encodings[0].center == pytest.approx(VISITS["x"][VISITS["day"].dt.year < 2022].mean())


def test_one_fit_keeps_its_centres_and_a_cluster_may_be_empty_in_a_part(tmp_path):
    result = solve(tmp_path, VISITS, [4], recipe(fit="all"))
    outcome = Outcome(result, [])
    assert outcome.clusters["size"].to_pylist() == [90, 60, 30, 0, 20, 50, 80, 0, 0, 70, 40, 25]
    assert all(np.array_equal(part.solution(4).centers, result.solution(4).centers) for part in result.parts)
    last = result.parts[-1].solution(4)
    assert (len(last.members(1).row), set(last.map.cluster)) == (0, {2, 3, 4})
    assert set(VISITS["group"][last.members(4).row - 1]) == set(VISITS["group"][last.examples(4).typical.row - 1])
    assert set(VISITS["group"][last.members(4).row - 1]) == {"new"}


def test_a_fit_on_the_first_part_knows_nothing_of_later_rows(tmp_path):
    result = solve(tmp_path, VISITS, [3], recipe(fit="first"))
    assert result.parts[-1].solution(3).centers[:, 0] == pytest.approx([0, 20, 40], abs=0.5)
    assert numbers_by_group(result)[2022, "new"] == 3


def test_one_k_is_recommended_even_where_a_part_would_choose_another(tmp_path):
    frame = visits({2019: {"low": 15, "high": 15}} | SIZES)
    result = solve(tmp_path, frame, [2, 3, 4], recipe())
    assert Result(result.parts[0].folder).recommendation.k == 2
    recommended = tables.metrics_table(result).to_pandas().query("recommended")
    assert recommended[["period", "k"]].to_numpy().tolist() == [[str(year), 3] for year in range(2019, 2023)]


def test_parts_with_too_few_rows_are_reported_and_the_others_finish(tmp_path):
    frame = visits({2018: {"low": 1}, 2019: {"low": 1, "high": 1}} | SIZES)
    periods = [{"start": year, "end": year} for year in range(2017, 2023)]
    outcome = Outcome(solve(tmp_path, frame, [2, 3], recipe(by="day", periods=periods)), [])
    assert outcome.notes == [
        "The part “2017” has no rows, so it was skipped.",
        "The part “2018” (1 row) has too few rows, so k = 2-3 was skipped.",
        "The part “2019” (2 rows) has too few rows, so k = 3 was skipped.",
    ]
    assert outcome.recommendation.k == 3
    assert outcome.metrics["period"].to_pylist() == ["2019", "2020", "2020", "2021", "2021", "2022", "2022"]
    unlabelled = outcome.assignments.to_pandas().query("cluster_k3.isna()")
    assert sorted(unlabelled["period"]) == ["2018", "2019", "2019"]
    assert "“2018” (1 row) has too few rows" in b"".join(FILES["report.html"](Export(outcome.result, [3]))).decode()


def test_an_odd_part_in_between_does_not_scramble_the_numbers_after_it(tmp_path):
    frame = visits({2019: SIZES[2020], 2020: {"middle": 4}, 2021: SIZES[2021]})
    frame["cluster"] = labels_of(solve(tmp_path, frame, [3], recipe()), 3) + 1
    usual = frame[frame["day"].dt.year != 2020]
    assert usual["cluster"].equals(usual["group"].map({"low": 1, "middle": 2, "high": 3}).astype(np.int32))


def test_a_run_whose_parts_are_all_too_small_says_so(tmp_path):
    with pytest.raises(TooFewRowsError, match="No part has enough distinct rows for k = 3"):
        solve(tmp_path, VISITS[:8], [3], recipe(by="id"))


@pytest.mark.parametrize("fit", ["each", "all"])
def test_a_run_that_is_cancelled_again_and_again_and_extended_equals_an_unbroken_one(fit, tmp_path):
    def attempt(ks):
        publications = count()

        @contextmanager
        def three_publications():
            if next(publications) == 3:
                raise CancelledError
            yield

        try:
            return solve(tmp_path / "broken", VISITS, ks, recipe(fit=fit), publishing=three_publications)
        except CancelledError:
            partial = Result(tmp_path / "broken")
            assert not partial.ks or partial.recommendation.k in partial.ks

    for ks in ([2, 3], [2, 3, 5]):
        assert any(attempt(ks) for _ in range(20))
    solve(tmp_path / "whole", VISITS, [2, 3, 5], recipe(fit=fit))
    assert file_bytes(tmp_path / "broken") == file_bytes(tmp_path / "whole")


def test_a_folder_is_not_continued_with_another_split_or_other_dates(tmp_path):
    solve(tmp_path, VISITS, [2], recipe())
    swapped = VISITS.assign(day=VISITS["day"].to_numpy()[::-1])
    for frame, rules in [(VISITS, recipe() | {"split": None}), (VISITS, recipe(fit="all")), (swapped, recipe())]:
        with pytest.raises(ClusteringError, match="holds a run with other"):
            solve(tmp_path, frame, [2], rules)


@pytest.mark.parametrize("fit", ["each", "all"])
def test_both_engines_write_the_same_bytes(fit, tmp_path, spark, monkeypatch):
    frame, written = VISITS[VISITS["day"].dt.year > 2020], []
    # The whole run as one task, each part as one, and each pass as a job.
    for solutions, engine in [(64, LocalEngine(1)), *((most, SparkEngine(spark, partitions=2)) for most in (1, 0))]:
        monkeypatch.setattr("clustering.analysis.brief.BRIEF_SOLUTIONS", solutions)
        folder = tmp_path / str(solutions)
        Outcome(solve(folder / "result", frame, [4], recipe(fit=fit), 100, engine), []).write(folder)
        written.append(file_bytes(folder))
    assert "assignments.csv" in written[0]
    assert written[0] == written[1] == written[2]


def test_rows_keep_their_numbers_when_a_part_lies_in_only_some_blocks(tmp_path):
    frame = VISITS.sort_values("day", ignore_index=True)
    result = solve(tmp_path, frame, [3], recipe(), block_rows=50)
    members = result.parts[-1].solution(3).members(1)
    assert len(result.parts[-1].info.blocks) < len(result.overall.blocks)
    assert members.ids["id"].to_pylist() == frame["id"][frame["group"] == "new"].tolist()
    assert numbers_by_group(result, frame=frame)[2021, "high"] == 3


def test_a_cluster_of_all_parts_can_be_clustered_again(each, tmp_path):
    selection = Selection(each.split.folder, 3, (2,), "only")
    result = solve(tmp_path, VISITS, [2], recipe(), block_rows=100, selection=selection)
    assert ((labels_of(result, 2) >= 0) == (VISITS["group"] == "middle")).all()


def test_every_table_leads_with_the_period(each):
    export = Export(each, [3], {(3, 2): "Regulars"})
    for name in (name for name in FILES if name.endswith(".csv")):
        table = pd.read_csv(io.BytesIO(b"".join(FILES[name](export))))
        assert (table.columns[0], set(table["period"])) == ("period", set(SIZES)), name
        if "name" in table:
            assert set(table["name"][table["cluster"] == 2]) == {"Regulars"}
    book = openpyxl.load_workbook(io.BytesIO(b"".join(FILES["workbook.xlsx"](export))))
    assert [sheet["A1"].value for sheet in book.worksheets[1:]] == ["period"] * 6


def test_source_rows_get_the_period_and_cluster_of_their_group(tmp_path):
    frame = VISITS.assign(period=VISITS["day"].dt.year, customer=VISITS.index % 30)
    group = {"by": ["customer", "period"], "aggregates": [{"name": "mean_x", "take": "mean", "of": "x"}]}
    result = solve(tmp_path, frame, [2], {"group": group, "columns": [{"names": "mean_x"}], "split": {"by": "period"}})
    with LocalEngine(1) as engine:
        rows = pa.concat_tables(labelled_tables(result, table_from(frame, engine), [2], None)).to_pandas()
    assert rows["period"].astype(int).tolist() == rows["period_source"].tolist() == frame["period"].tolist()
    assert set(rows["cluster_k2"]) == {1, 2}


@pytest.mark.parametrize("fit", ["each", "all", "first"])
def test_scoring_the_training_rows_gives_the_training_labels(fit, tmp_path):
    outcome = sweep(VISITS, 4, recipe(fit=fit))
    outcome.write(tmp_path)
    scores = score(tmp_path, VISITS if fit == "each" else VISITS.drop(columns="day")).table
    assert scores["cluster"].to_pylist() == outcome.labels().tolist()
    assert any(scores["far"].to_pylist()) == (fit == "first")


def test_rows_after_the_last_period_get_the_newest_clusters(each):
    later = visits({2023: {"new": 5, "middle": 5}})
    scores = score(Outcome(each, []), later, 3).table
    assert scores["cluster"].to_pylist() == later["group"].map({"new": 1, "middle": 2}).tolist()


def test_a_part_can_be_read_after_the_outcome_is_gone():
    solution = sweep(VISITS, 3, recipe()).result.parts[1].solution(3)
    gc.collect()
    assert solution.clusters["size"].to_pylist() == [20, 50, 80]


def test_a_sweep_by_category_gives_figures_across_the_parts():
    outcome = sweep(VISITS, 2, recipe(by="group"))
    figure = outcome.figure("period_max", column="x")
    assert figure.layout.xaxis.ticktext == ("high", "low", "middle", "new")
    highest = np.max([trace.y for trace in figure.data], axis=0)
    assert highest == pytest.approx(VISITS.groupby("group")["x"].max().to_numpy())
