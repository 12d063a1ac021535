"""Scoring on a machine that has compiled nothing yet."""

from types import SimpleNamespace

from clustering.analysis.kernels import squared_distances_to
from clustering.score import score
from clustering.scoring.labelling import FIRST_STAGE, STAGE
from clustering.sweep import sweep
from tests.platform.tables import blobs


def test_scoring_says_when_it_has_to_compile(tmp_path, monkeypatch):
    rows, stages = tmp_path / "rows.csv", []
    rows.write_bytes(blobs())
    model = sweep(rows, 3).model
    score(model, rows, progress=lambda stage, *_: stages.append(stage))
    assert stages[-1] == STAGE
    monkeypatch.setattr(type(squared_distances_to), "stats", SimpleNamespace(cache_path=tmp_path))
    score(model, rows, progress=lambda stage, *_: stages.append(stage))
    assert stages[-1] == FIRST_STAGE
