import json
import pickle
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from clustering.analysis import brief, describe
from clustering.analysis.job import add_evidence
from clustering.analysis.result import Result
from clustering.analysis.selection import Selection
from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.engines.store import Filed
from clustering.errors import CancelledError, ClusteringError, TooFewRowsError
from clustering.outcome import Outcome
from tests.analysis.helpers import CORNERS, blobs, file_bytes, labels_of, rules, solve

CLOUD = np.random.default_rng(0).gamma(2, size=(3000, 3))


def test_extending_upward_equals_a_fresh_run_and_changes_nothing_published(tmp_path):
    solve(tmp_path / "fresh", CLOUD, range(2, 7), block_rows=500)
    solve(tmp_path / "extended", CLOUD, [2, 3], block_rows=500)
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "extended").rglob("*")}
    solve(tmp_path / "extended", CLOUD, range(2, 7), block_rows=500)
    assert file_bytes(tmp_path / "extended") == file_bytes(tmp_path / "fresh")
    assert before == {path: path.stat().st_mtime_ns for path in before}


@pytest.mark.parametrize("allowed", range(6))
def test_a_run_stopped_at_any_rename_is_readable_and_resumes_to_the_same_bytes(tmp_path, allowed):
    renames = iter(range(allowed))

    @contextmanager
    def publishing():
        if next(renames, None) is None:
            raise CancelledError
        yield

    with pytest.raises(CancelledError):
        solve(tmp_path / "stopped", CLOUD[:300], [2, 3], publishing=publishing)
    partial = Result(tmp_path / "stopped")
    assert partial.ks == [2, 3][: max(0, allowed - 2)]
    assert len(list(partial.folder.iterdir())) == allowed
    if partial.ks:
        assert partial.metrics[-1]["stability"] is None
        assert "not been measured" in partial.solution(partial.ks[-1]).verdict_reason
    solve(tmp_path / "stopped", CLOUD[:300], [2, 3])
    solve(tmp_path / "whole", CLOUD[:300], [2, 3])
    assert file_bytes(tmp_path / "stopped") == file_bytes(tmp_path / "whole")


def test_a_folder_is_not_continued_downward_or_with_other_data_or_seed(tmp_path):
    solve(tmp_path, CLOUD[:200], [3])
    with pytest.raises(ClusteringError, match="passed k = 2"):
        solve(tmp_path, CLOUD[:200], [2, 3])
    with pytest.raises(ClusteringError, match="other data"):
        solve(tmp_path, CLOUD[200:400], [4])
    with pytest.raises(ClusteringError, match="seed"):
        solve(tmp_path, CLOUD[:200], [4], seed=1)
    assert Result(tmp_path).ks == [3]


def test_a_k_above_the_distinct_rows_is_refused_and_the_possible_ones_finish(tmp_path):
    X = np.array([[0.0], [0], [1], [1]])
    with pytest.raises(TooFewRowsError, match="only 2 distinct rows"):
        solve(tmp_path / "none", X, [3])
    result = solve(tmp_path / "some", X, range(1, 5))
    assert (result.ks, result.skipped) == ([1, 2], [3, 4])
    assert (result.recommendation.k, result.recommendation.edge) == (2, None)


def test_every_row_may_be_its_own_cluster(tmp_path):
    summary = solve(tmp_path, CLOUD[:5], [5]).solution(5).summary
    assert (summary.sse, summary.silhouette, summary.calinski_harabasz) == (0, 0, None)


def test_blocks_without_a_kept_row_keep_their_place(tmp_path):
    X = blobs(CORNERS, 25)
    X[:20] = X[40:60] = np.nan
    result = solve(tmp_path, X, [2, 4], block_rows=20)
    assert np.array_equal(labels_of(result, 4) < 0, np.isnan(X[:, 0]))
    assert result.rows([21, 1]).values["x1"].to_pylist() == [X[20, 0], None]


def test_above_k_100_stability_comes_on_request(tmp_path):
    assert solve(tmp_path, CLOUD[:600], [101]).solution(101).evidence is None
    with LocalEngine() as engine:
        add_evidence(tmp_path, [101], engine=engine)
    assert Result(tmp_path).solution(101).clusters["stability"].null_count == 0


def test_many_clear_clusters_are_stable_and_a_cancel_reaches_into_their_refits(tmp_path, monkeypatch):
    solve(tmp_path, blobs([(x, y) for x in range(0, 320, 20) for y in range(0, 200, 20)], 20), [160])
    with monkeypatch.context() as patch, LocalEngine() as engine, pytest.raises(CancelledError):  # noqa: PT012
        patch.setattr("clustering.analysis.evidence.agreement", lambda *_: engine.cancel() or (1, np.ones(160)))
        add_evidence(tmp_path, [160], engine=engine)
    with LocalEngine() as engine:
        add_evidence(tmp_path, [160], engine=engine)
    assert Result(tmp_path).solution(160).evidence.stability == 1


@pytest.mark.parametrize("mode", ["only", "without"])
def test_a_run_on_some_clusters_of_another_fits_its_scaling_to_them(tmp_path, mode):
    X, recipe = blobs(CORNERS, [80, 60, 40, 20]), rules(["x1", "x2"], "standard")
    X[5] = np.nan
    labels = labels_of(solve(tmp_path / "all", X, [4], recipe, block_rows=32), 4)
    selection = Selection(tmp_path / "all", 4, (2,), mode)
    result = solve(tmp_path / "some", X, [1, 3], recipe, block_rows=32, selection=selection)
    chosen = (labels == 1) if mode == "only" else (labels >= 0) & (labels != 1)
    assert np.array_equal(labels_of(result, 3) >= 0, chosen)
    assert result.solution(1).summary.sse == pytest.approx(2 * chosen.sum(), rel=0.03)
    assert selection.rule in dict(result.info.removed)


def test_a_selection_that_cannot_be_met_names_the_cause(tmp_path):
    solve(tmp_path / "all", CLOUD[:100], [2])
    for selection, cause in [
        (Selection(tmp_path / "gone", 2, (1,), "only"), "is not there"),
        (Selection(tmp_path / "all", 2, (3,), "only"), "from 1 to 2"),
        (Selection(tmp_path / "all", 2, (1, 2), "without"), "leaves no rows"),
    ]:
        with pytest.raises(ClusteringError, match=cause):
            solve(tmp_path / "some", CLOUD[:100], [2], selection=selection)


def test_a_result_of_another_format_is_refused(tmp_path):
    solve(tmp_path, CLOUD[:50], [2])
    (tmp_path / "run" / "RunInfo.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ClusteringError, match="format 99"):
        Result(tmp_path).solution(2)


def test_reading_a_result_loads_no_compiler_or_spark(tmp_path):
    solve(tmp_path, CLOUD[:50], [2])
    script = (
        "import sys, pathlib, clustering.analysis.selection as s, clustering.scoring.from_result as m;"
        "r = s.Result(pathlib.Path(sys.argv[1])); m.model_from_result(r); r.solution(2).examples(1);"
        "print({'numba', 'pyspark', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "set()"


def test_threads_and_spark_partitions_write_the_same_bytes(tmp_path, spark, monkeypatch):
    engines = [LocalEngine(1), LocalEngine(3), *(SparkEngine(spark, partitions=count) for count in (1, 2, 5))]
    written = []
    for number, engine in enumerate(engines):
        # Small data is solved or described in one task. Two of these engines take the way of large data.
        monkeypatch.setattr(brief, "BRIEF_WORK", 10**9 if number in (0, 3) else 0)
        monkeypatch.setattr(describe, "ONE_MACHINE_CELLS", 0 if number in (1, 4) else 10**9)
        folder = tmp_path / str(number)
        result = solve(folder / "result", CLOUD, [2, 5], rules(["x1", "x2", "x3"], "standard"), 270, engine)
        Outcome(result, []).write(folder)
        written.append(file_bytes(folder))
    assert {"assignments.csv", "metrics.csv", "model.json"} <= written[0].keys()
    for other in written[1:]:
        assert [name for name in written[0] if written[0][name] != other[name]] == []


class WatchedSpark(SparkEngine):
    collected = 0

    def _collect(self, work, items):
        results = super()._collect(work, items)
        self.collected += len(pickle.dumps(results))
        return results


def test_rows_stay_in_the_executors_and_the_driver_collects_no_more_for_more_rows(tmp_path, spark, monkeypatch):
    monkeypatch.setattr(Filed, "get", lambda ref: pytest.fail("The driver opened a block of rows or labels."))
    monkeypatch.setattr(brief, "BRIEF_WORK", 0)
    monkeypatch.setattr(describe, "ONE_MACHINE_CELLS", 0)
    collected = []
    for n_rows in (60_000, 480_000):
        engine = WatchedSpark(spark, tmp_path / "scratch")
        X = blobs(CORNERS, n_rows // 4)
        result = solve(tmp_path / str(n_rows), X, [4], block_rows=n_rows // 12, engine=engine)
        assert len(result.info.blocks) == 12
        assert result.solution(4).clusters["size"].to_pylist() == [n_rows // 4] * 4
        collected.append(engine.collected)
    assert collected[1] < 1.5 * collected[0]
    assert collected[1] < 480_000
