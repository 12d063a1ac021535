import csv
import inspect
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.data
import polars as pl
import pyarrow as pa
import pytest

import clustering
import manage
from clustering import sweep
from clustering.analysis.glossary import CLUSTER_METRICS, METRICS, VERDICTS
from clustering.errors import ClusteringError
from clustering.model import Model
from tests.analysis.helpers import CORNERS, blobs, file_bytes

DOCS = Path(__file__).parents[2] / "docs"
X = blobs(CORNERS, [40, 30, 20, 10]).round(3)
FRAME = pd.DataFrame({"id": [f"c{row}" for row in range(100)], "x, m": X[:, 0], "<b>y</b>": X[:, 1]})


@pytest.fixture
def command(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("points.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["workbench", "cluster", "--k", "2-5", "--out", "out", *arguments])
        manage.main()

    return run


def read(name):
    with Path("out", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_the_files_and_ends_with_the_table_and_the_recommendation(command, capsys):
    command("points.csv")
    names = {
        "metrics.csv",
        "clusters.csv",
        "profiles.csv",
        "assignments.csv",
        "recipe.json",
        "model.json",
        "report.html",
    }
    assert {path.name for path in Path("out").iterdir()} == names
    assert [(row["k"], row["verdict"]) for row in read("metrics.csv") if row["recommended"] == "true"] == [
        ("4", "natural")
    ]
    assert [row["id"] for row in read("assignments.csv")] == FRAME["id"].tolist()
    printed = capsys.readouterr().out
    assert re.search(r"^4 .* natural +recommended$", printed, re.MULTILINE)
    assert "k = 4 is recommended." in printed


def test_the_written_recipe_and_sweep_repeat_the_command(command):
    command("points.csv", "--scale", "none", "--seed", "3")
    sweep("points.csv", "2-5", "out/recipe.json", seed=3).write("again")
    assert file_bytes(Path("again")) == file_bytes(Path("out"))


def test_the_model_holds_centres_and_names(command):
    command("points.csv", "--features", '"x, m", <b>y</b>', "--scale", "none")
    text = Path("out/model.json").read_text(encoding="utf-8")
    model = Model.model_validate_json(text)
    assert (json.loads(text)["format"], model.recommended_k) == (2, 4)
    assert np.array(model.solutions[2].centers) == pytest.approx(np.array(CORNERS), abs=1)
    assert model.solutions[2].names == [row["name"] for row in read("clusters.csv") if row["k"] == "4"]


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (b"", [], "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, [], "picture|image|not a table"),
        (b"a,b\n1,x\n1,x\n1,x\n", [], "column"),
        (b"a\n0\n0\n1\n1\n", ["--k", "3"], "only 2 distinct rows"),
        (b"a\n0\n1\n", ["--features", "nope"], "nope"),
        (b"a\n0\n1\n", ["--recipe", "absent.json"], "absent.json"),
        (b"a\n0\n1\n", ["--features", "a", "--scale", "big"], "big"),
        (b"a\n0\n1\n", ["--k", "many"], "Write k as"),
        (b"a\n0\n1\n", ["--seed", "-1"], "seed"),
        (b"a\n0\n1\n", ["--header-row", "-1"], "--header-row"),
        (b"a\n0\n1\n", ["--out", "points.csv/results"], "is a file"),
        (b"a\n0\n1\n", ["--out", "."], "would replace the source"),
        (b"day,a\n01/02/2020,1\n03/04/2020,2\n", [], "--date-order dmy"),
    ],
)
def test_bad_input_ends_with_a_message_and_no_files(command, content, arguments, cause):
    Path("clusters.csv").write_bytes(content)
    with pytest.raises(SystemExit, match=cause):
        command("clusters.csv", *arguments)
    assert not Path("out").exists()
    assert Path("clusters.csv").read_bytes() == content


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, lambda frame: X])
def test_sweep_takes_frames_and_arrays(convert):
    outcome = sweep(convert(FRAME), k=[3, 4, 5])
    assert outcome.recommendation.k == 4
    assert np.array_equal(outcome.labels(), 1 + 2 * (X[:, 0] < 0) + (X[:, 1] < 0))


def test_an_outcome_shows_itself_safely_and_carries_an_edited_name(monkeypatch):
    monkeypatch.setattr("clustering.analysis.brief.BRIEF_WORK", 0)
    stages = []
    outcome = sweep(FRAME, k=2, progress=lambda stage, done, total: stages.append(stage))
    assert {"Describing k = 2", "Testing stability"} <= set(stages)
    assert "<table>" in outcome._repr_html_()
    assert "<b>" not in outcome._repr_html_()
    outcome.rename(1, "Regulars")
    assert outcome.clusters["name"][0].as_py() == outcome.model.solutions[0].names[0] == "Regulars"
    assert "Regulars" in outcome.figure("heat_map").to_json()


def test_a_kept_folder_is_extended_and_a_temporary_one_removed(tmp_path):
    sweep(X, k=[2, 3], folder=tmp_path)
    assert sweep(X, k=4, folder=tmp_path).result.ks == [2, 3, 4]
    assert not list(tmp_path.glob(".*"))
    solution = sweep(X, k=2).result.solution(2)
    assert solution.clusters.num_rows == 2
    folder = solution.path.parent
    del solution
    assert not folder.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"k": 2.5}, "whole number"), ({"k": []}, "at least one"), ({"engine": "gpu"}, "local, spark")],
)
def test_sweep_names_a_bad_argument(arguments, cause):
    with pytest.raises(ClusteringError, match=cause):
        sweep(X, **arguments)


def test_the_public_names():
    assert clustering.sweep is sweep
    assert clustering.KMeans.__module__ == "clustering.kmeans.estimator"


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)), names)
    assert len(names["labels"]) == 150
    assert "Large petals" in Path("iris-clusters/clusters.csv").read_text("utf-8-sig")


def test_every_metric_verdict_and_argument_is_documented():
    pages = {
        "metrics.md": [*METRICS, *CLUSTER_METRICS, *VERDICTS],
        "python.md": list(inspect.signature(sweep).parameters),
    }
    for page, keys in pages.items():
        assert [key for key in keys if f"`{key}`" not in (DOCS / page).read_text("utf-8")] == []


def test_a_new_result_leaves_no_file_of_the_one_before(tmp_path):
    flowers = plotly.data.iris()
    sweep(flowers, k=2).write(tmp_path)
    assert (tmp_path / "categories.csv").exists()
    written = sweep(flowers[["petal_length", "petal_width"]], k=2).write(tmp_path)
    assert sorted(tmp_path.iterdir()) == written
