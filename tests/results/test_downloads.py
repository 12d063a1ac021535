import io
import re
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from clustering import sweep
from tests.reports.samples import FORMULA, RECIPE, customers
from workbench.services.exports import DOWNLOADS


@pytest.fixture
def download(signed_in, run):
    return lambda name, **query: signed_in.get(f"/runs/{run.id}/exports/{name}", query)


def test_the_pages_and_the_library_give_the_same_bytes(run, download, tmp_path):
    written = sweep(next(run.dataset.uploads.iterdir()), k=run.ks, recipe=RECIPE).write(tmp_path)
    same = {path.name for path in written if download(path.name).getvalue() == path.read_bytes()}
    assert {path.name for path in written} - same == {"report.html"}, "only the report has the run's name"


def test_an_edited_name_reaches_every_export_that_has_clusters(run, download, signed_in):
    signed_in.post(f"/runs/{run.id}/k/3/names/", {"name-2": "Night owls"})
    contents = {one.name: download(one.name, k=3).getvalue() for one in DOWNLOADS}
    book = openpyxl.load_workbook(io.BytesIO(contents.pop("workbook.xlsx")))
    assert book["Clusters"]["C3"].value == "Night owls"
    assert "Night owls" in set(pd.read_parquet(io.BytesIO(contents.pop("rows.parquet")))["name_k3"])
    assert {name for name, content in contents.items() if b"Night owls" not in content} == {
        "metrics.csv",
        "recipe.json",
    }


def test_one_k_is_exported_alone_under_its_own_name(download):
    response = download("clusters.csv", k=4)
    assert response.headers["Content-Disposition"] == 'attachment; filename="clusters_k4.csv"'
    assert pd.read_csv(io.BytesIO(response.getvalue()))["k"].tolist() == [4] * 4


def test_the_original_rows_are_streamed_with_their_assignments(download):
    response = download("rows.csv")
    assert response.streaming
    rows = pd.read_csv(io.BytesIO(response.getvalue()), dtype={"id": str}).rename(columns={f"'{FORMULA}": FORMULA})
    assignments = pd.read_csv(io.BytesIO(download("assignments.csv").getvalue()), dtype={"id": str})
    pd.testing.assert_frame_equal(rows[customers().columns], customers().replace("@north", "'@north"))
    pd.testing.assert_frame_equal(rows[assignments.columns[1:]], assignments.iloc[:, 1:])


def test_every_download_is_documented():
    documented = re.findall(r"`([^`]+)`", (Path(__file__).parents[2] / "docs/exports.md").read_text())
    assert {one.name for one in DOWNLOADS} <= set(documented)
