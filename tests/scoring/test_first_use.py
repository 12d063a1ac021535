"""Scoring on a machine that has compiled nothing yet."""

import os
import subprocess
import sys

from clustering import score
from clustering.scoring.labelling import FIRST_STAGE, STAGE
from tests.scoring.helpers import train

FIRST_REPORT = "import sys, clustering; clustering.score(sys.argv[1], [1], progress=lambda stage, *_: sys.exit(stage))"


def test_scoring_says_when_it_has_to_compile(tmp_path):
    model = train({"x1": [0, 1, 5]}, {"columns": [{"names": "x1"}]}, k=2).model
    (tmp_path / "model.json").write_text(model.to_json())
    score(model, [1])
    for cache, stage in (({}, STAGE), ({"NUMBA_CACHE_DIR": str(tmp_path / "empty")}, FIRST_STAGE)):
        command = [sys.executable, "-c", FIRST_REPORT, tmp_path]
        assert subprocess.run(command, env=os.environ | cache, capture_output=True, text=True).stderr.strip() == stage
