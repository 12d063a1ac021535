import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import manage
from clustering.model import FileHabits, Model, ModelSolution
from clustering.scoring.files import FLAG_COLUMNS, LABEL_COLUMNS
from clustering.scoring.report import Report


@pytest.fixture
def workbench(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["workbench", *map(str, arguments)])
        manage.main()
        return capsys.readouterr().out

    return run


@pytest.fixture
def small(workbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("name,x,y\n007,0,0\n=1+1,1,0\nc,9,9\nd,10,\ne,9,8\n")
    workbench("cluster", "old.csv", "--k", "2", "--features", "x,y", "--out", "out")


@pytest.mark.parametrize("name", ["marketing_campaign.csv", "penguins_raw.csv", "AirQualityUCI.csv"])
def test_the_training_file_scored_gives_the_training_labels_and_ids(workbench, data, tmp_path, name):
    source = data / "tables" / name
    workbench("cluster", source, "--k", "3-4", "--out", tmp_path)
    printed = workbench("score", tmp_path, source, "--k", 4, "--out", tmp_path / "scores.csv")
    assigned, scored = (pd.read_csv(tmp_path / file, dtype=str) for file in ("assignments.csv", "scores.csv"))
    assigned = assigned.drop(columns="cluster_k3").rename(columns={"cluster_k4": "cluster"})
    assert list(scored) == [*assigned, "name", "distance"]
    assert scored[list(assigned)].equals(assigned)
    assert printed.count("+0.0") == 4
    assert "Far from" not in printed


@pytest.mark.usefixtures("small")
def test_flags_parquet_and_text_that_stays_text(workbench):
    Path("new.csv").write_text("Y,X,NAME\n0,0,12\n0,0,=1+1\n,3,007\n")
    workbench("score", "out", "new.csv", "--out", "deep/labels.csv")
    lines = Path("deep/labels.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [line.split(",")[1] for line in lines] == ["name_source", '"12"', '"\'=1+1"', '"007"']
    workbench("score", "out/model.json", "new.csv", "--flags", "--out", "labels.parquet")
    labels = pd.read_parquet("labels.parquet")
    assert list(labels) == ["row", "name_source", *LABEL_COLUMNS, *FLAG_COLUMNS]
    assert labels["note"][2] == "y is missing"
    assert not list(Path().glob(".*"))


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out", "old.csv", "--out", "old.csv"], "would replace old.csv"),
        (["out", "ol*.csv", "--out", "old.csv"], "would replace old.csv"),
        (["out", "old.csv", "--out", "out/model.json"], "would replace"),
        (["out", "old.csv", "--out", "out"], "name of a file"),
        (["out", "old.csv", "--k", "5", "--out", "a.csv"], "only for k = 2"),
        (["out", "out/metrics.csv", "--out", "a.csv"], "lacks “x” and “y”"),
        ([".", "old.csv", "--out", "a.csv"], "model.json cannot be read"),
        (["out/recipe.json", "old.csv", "--out", "a.csv"], "not a model"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(workbench, arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with pytest.raises(SystemExit, match=message):
        workbench("score", *arguments)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.usefixtures("small")
def test_the_printed_query_labels_a_table(workbench):
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE people AS FROM 'old.csv'")
        labels = connection.sql(workbench("sql", "out", "--table", "people")).df().sort_values("name")
    assigned = pd.read_csv("out/assignments.csv")
    assert labels["cluster"].fillna(0).tolist() == assigned["cluster_k2"].fillna(0).tolist()


def test_every_column_key_and_figure_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "scoring.md").read_text(encoding="utf-8")
    fields = [name for record in (Model, ModelSolution, FileHabits, Report) for name in record.model_fields]
    assert [name for name in (*LABEL_COLUMNS, *FLAG_COLUMNS, *fields) if f"`{name}`" not in page] == []
