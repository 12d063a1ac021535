"""The mistakes of a first try with curl."""

import errno
import os
from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from xlsxwriter.exceptions import FileCreateError

from tests.platform.tables import blobs
from workbench.models import Scoring


def rows():
    return SimpleUploadedFile("rows.csv", blobs())


@pytest.mark.parametrize("path", ["", "runs/", "run"])
def test_an_unknown_path_is_answered_in_json(api, path):
    assert "no such path" in api.get(path, 404)["detail"]
    assert "no such path" in api.send("post", path, {}, 404)["detail"]


def test_a_wrong_method_is_told_the_right_one(api):
    assert api.get("uploads", 405)["detail"] == "This path takes POST, not GET."


def test_a_misspelt_or_misplaced_field_is_refused_and_not_passed_over(api, run):
    at, form = f"runs/{run.id}", {"run_id": run.id}
    assert api.get(f"{at}/exports/clusters.csv", 422, K=3)["detail"] == "K: There is no such field here. It takes k."
    assert "It takes limit, offset." in api.get(f"{at}/solutions/3/clusters", 422, k=4)["detail"]
    assert "It takes none." in api.send("post", "runs?k=5", {"dataset_id": run.dataset_id}, 422)["detail"]
    assert api.upload("scoring-uploads", 422, files=rows(), K=4, **form)["detail"].startswith("K: ")
    assert "in the form" in api.upload("scoring-uploads?k=4", 422, files=rows(), **form)["detail"]
    assert not Scoring.objects.exists()


def test_a_body_of_the_wrong_kind_is_told_the_right_one(api):
    assert "curl -F files=@" in api.upload("uploads", 422, file=rows())["detail"]
    assert "Files go to /uploads" in api.upload("datasets", 400, files=rows())["detail"]
    assert api.send("post", "runs", [1], 422)["detail"] == "Send a JSON object as the body."


def test_a_failed_scoring_says_why_when_its_labels_are_asked_for(api, run, work):
    scoring = api.upload("scoring-uploads", run_id=run.id, files=SimpleUploadedFile("new.csv", b"a,c\n1,2\n"))
    work()
    for path in ("report", "files/scores.csv"):
        assert "“failed”. The data lacks “b”" in api.get(f"scorings/{scoring['id']}/{path}", 400)["detail"]


def test_the_rejects_of_a_clean_file_are_a_header_alone(api, dataset):
    assert api.get(f"datasets/{dataset.id}/rejects").decode("utf-8-sig") == "file,line,column,problem,text\n"


def test_a_crash_is_logged_and_answered_in_json_without_its_details(api, monkeypatch, caplog):
    monkeypatch.setattr("workbench.api.datasets.accessible", lambda *_, **__: {}["a secret"])
    assert api.get("datasets", 500) == {"detail": "Something went wrong on the server. Its log has the cause."}
    assert "a secret" in caplog.text


@pytest.mark.parametrize(
    "error",
    [OperationalError("database or disk is full"), FileCreateError(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))],
)
def test_a_full_disk_is_named_whichever_library_meets_it(api, monkeypatch, error):
    monkeypatch.setattr("workbench.api.datasets.accessible", Mock(side_effect=error))
    assert "disk is full" in api.get("datasets", 507)["detail"]


def test_a_subset_of_a_deleted_run_is_neither_extended_nor_offered_for_repeating(api, run, work):
    subset = api.send("post", f"runs/{run.id}/solutions/3/subset", {"clusters": [1], "mode": "without"}, 202)
    work()
    at = f"runs/{subset['id']}"
    assert api.get(f"{at}/record")["command"].startswith("workbench repeat")
    api.send("delete", f"runs/{run.id}", status=204)
    for k in (1, 5):
        assert "has been deleted" in api.send("post", f"{at}/extend", {"k": k}, 400)["detail"]
    assert (api.get(at)["ks"], api.get(at)["job"]["status"]) == ([2, 3, 4], "done")
    assert api.get(f"{at}/record")["command"] is None
