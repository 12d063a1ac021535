"""What users stored with an earlier version must open, whole, in this one."""

import csv
import io
import tarfile
from pathlib import Path

import pytest

from clustering.model import Model
from tests.platform.tables import RULES
from tests.processes import Server
from tests.stored.make import USER
from tests.visitor import Visitor

FORMATS = ["format-1", "format-2", "format-3", "format-4"]


def columns(content):
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    return dict(zip(header, zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize("name", FORMATS)
def test_a_stored_data_folder_opens_whole_and_its_run_can_be_extended(name, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (dataset,), (run,) = ([path.name for path in (tmp_path / "data" / kind).iterdir()] for kind in ("datasets", "runs"))
    with Server(tmp_path, engine="local") as server:
        visitor = Visitor(server, server.command("link", USER, "--port", server.port))
        exported = visitor.download(run)
        for stored in (tmp_path / "exports").glob("*.csv"):
            assert columns(stored.read_bytes()).items() <= columns(exported[stored.name]).items(), stored.name
        model = Model.parse(exported["model.json"])
        assert Model.read(tmp_path / "exports" / "model.json").model_copy(update={"format": model.format}) == model
        for page in ("compare/", "k/3/", "k/3/clusters/1/"):
            assert "Größte" in visitor.get(f"/runs/{run}/{page}?k=3").text
        again = visitor.results(visitor.start_run(dataset, RULES, "2-3"))
        assert columns(again["clusters.csv"])["size"] == columns(exported["clusters.csv"])["size"]
        visitor.post(f"/runs/{run}/extend/", {"ks": "4"}).raise_for_status()
        extended = columns(visitor.results(run)["assignments.csv"])
        assert extended["cluster_k3"] == columns(exported["assignments.csv"])["cluster_k3"]
        assert set(extended["cluster_k4"]) == set("1234")
