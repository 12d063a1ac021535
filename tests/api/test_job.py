"""The job through the API alone."""

import io
import json
import os
import tempfile

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.platform.tables import RULES, blobs
from workbench.models import Run
from workbench.services.scratch import scratch_remove_abandoned


def frame(content):
    return pd.read_csv(io.BytesIO(content))


def test_from_an_upload_to_scores(api, work):
    dataset = api.upload("uploads", files=[SimpleUploadedFile("blobs.csv", blobs())])
    assert api.get(f"jobs/{dataset['job']['id']}")["waiting_for"] == "Waiting for a worker to start"
    work()
    at = f"datasets/{dataset['id']}"
    assert (api.get(at)["n_rows"], api.get(at)["job"]["status"]) == (300, "done")
    assert [column["name"] for column in api.get(f"{at}/columns")["items"]] == ["a", "b"]
    assert api.get(f"{at}/import")["options"]["separator"] == ","

    proposed = api.get(f"{at}/proposal")["recipe"]
    saved = api.send("post", "recipes", {"name": "Plain", "recipe": proposed | {"scale": "none"}}, 201)
    run = api.send("post", "runs", {"dataset_id": dataset["id"], "recipe_id": saved["id"], "k": "2-4"}, 202)
    at = f"runs/{run['id']}"
    assert "has not finished any k" in api.get(f"{at}/result", 400)["detail"]
    assert api.send("post", f"{at}/cancel")["job"]["status"] == "cancelled"
    work()
    assert api.get(at)["finished_ks"] == []
    assert api.send("post", f"jobs/{run['job']['id']}/retry")["status"] == "queued"
    api.send("post", f"{at}/extend", {"k": [5]}, 202)
    work()
    assert api.get(at)["finished_ks"] == [2, 3, 4, 5]

    assert api.get(f"{at}/result")["recommendation"]["k"] == 3
    assert api.get(f"{at}/solutions/3")["verdict"] == "natural"
    api.send("patch", f"{at}/solutions/3/clusters/1", {"name": "Origin"}, 204)
    api.send("put", f"{at}/chosen", {"k": 3, "note": "Clear"})
    assert api.get(f"{at}/result")["chosen"] == {"k": 3, "note": "Clear"}
    clusters = api.get(f"{at}/solutions/3/clusters")["items"]
    assert [cluster["size"] for cluster in clusters] == [150, 100, 50]
    assert clusters[0]["name"] == "Origin"
    profile = api.get(f"{at}/solutions/3/profiles")["items"][0]
    assert profile["mean"] == pytest.approx(frame(blobs())["a"][:150].mean())
    members = api.get(f"{at}/solutions/3/clusters/3/members", offset=48)
    assert (members["count"], [member["row"] for member in members["items"]]) == (50, [299, 300])

    labels = np.repeat([1, 2, 3], [150, 100, 50]).tolist()
    assert frame(api.get(f"{at}/exports/assignments.csv", k=3))["cluster_k3"].tolist() == labels

    new = api.upload("uploads", files=[SimpleUploadedFile("new.csv", b"B,A\n19.5,0.5\n0.5,21.5\n0.5,0.5\n")])
    work()
    scoring = api.send("post", "scorings", {"run_id": run["id"], "dataset_id": new["id"]}, 202)
    work()
    assert api.get(f"scorings/{scoring['id']}/report")["n_scored"] == 3
    scores = frame(api.get(f"scorings/{scoring['id']}/files/scores.csv"))
    assert (scores["cluster"].tolist(), scores["name"][2]) == ([3, 2, 1], "Origin")

    model = api.upload("models", 201, file=SimpleUploadedFile("model.json", api.get(f"{at}/exports/model.json")))
    files = [SimpleUploadedFile("again.csv", blobs())]
    scoring = api.upload("scoring-uploads", model_id=model["id"], files=files)
    work()
    assert frame(api.get(f"scorings/{scoring['id']}/files/scores.csv"))["cluster"].tolist() == labels
    assert api.get(f"models/{model['id']}/sql", table="t") == api.get(f"{at}/sql", table="t")

    for path in (f"scorings/{scoring['id']}", f"models/{model['id']}", f"recipes/{saved['id']}", at):
        api.send("delete", path, status=204)
        api.get(path, 404)


def test_every_export_is_the_one_that_the_page_gives(api, run, signed_in):
    names = [export["name"] for export in api.get(f"runs/{run.id}/exports")["items"]]
    assert {"metrics.csv", "model.json", "record.json"} <= set(names)
    for name in set(names) - {"workbook.xlsx"}:  # A workbook holds the time of its making.
        from_page = signed_in.get(reverse("results:download", args=[run.id, name]), {"k": 3}).getvalue()
        assert api.get(f"runs/{run.id}/exports/{name}", k=3) == from_page, name


def test_a_k_that_the_run_lacks_is_refused(api, run):
    for table in ("", "/clusters", "/profiles", "/categories", "/clusters/1/members"):
        for k in (-1, 0, 10**12):
            assert "It has: 2-4" in api.get(f"runs/{run.id}/solutions/{k}{table}", 404)["detail"]
    at = f"runs/{run.id}/solutions/9"
    api.send("post", f"{at}/subset", {"clusters": [1], "mode": "only"}, 404)
    api.send("post", f"{at}/stability", status=404)
    api.get(f"{at}/comparison", 404, other_run_id=run.id, other_k=2)


def test_a_cluster_or_a_part_that_the_run_lacks_is_absent(api, run):
    at = f"runs/{run.id}/solutions/3"
    for cluster in (0, 4):
        assert "no cluster" in api.get(f"{at}/clusters/{cluster}/members", 404)["detail"]
        api.send("patch", f"{at}/clusters/{cluster}", {"name": "Nobody"}, 404)
    assert api.get(at, part=1) == api.get(at)
    assert api.get(at, 404, part=2)["detail"] == "This run has no part 2. It has 1."


def test_an_ambiguous_file_is_settled_by_importing_again(api, work):
    dataset = api.upload("uploads", files=[SimpleUploadedFile("days.csv", b"day,x\n01/02/2020,1\n03/04/2020,2\n")])
    work()
    at = f"datasets/{dataset['id']}"
    assert "dmy" in api.get(at)["job"]["error"]
    refusal = api.send("post", "runs", {"dataset_id": dataset["id"]}, 400)["detail"]
    assert "has not been imported" in refusal
    assert "dmy" in refusal
    for refused in ({"block_rows": 1}, {"missing": ["\0"]}):
        api.send("post", f"{at}/import", refused, 422)
    assert api.send("post", f"{at}/import", {"date_order": "dmy"}, 202)["job"]["status"] == "queued"
    work()
    assert api.get(f"{at}/columns")["items"][0]["kind"] == "date"


def test_a_location_is_read_only_under_the_allowed_folders(api, work, configure, tmp_path):
    (tmp_path / "open").mkdir()
    for name in ("open/rows.csv", "closed.csv"):
        (tmp_path / name).write_bytes(blobs())
    configure(import_roots=(tmp_path / "open",))
    inside, outside = (api.send("post", "datasets", {"location": name}, 202) for name in ("rows.csv", "../closed.csv"))
    work()
    assert api.get(f"datasets/{inside['id']}")["n_rows"] == 300
    assert "outside what this server may read" in api.get(f"datasets/{outside['id']}")["job"]["error"]


def test_a_split_run_gives_every_part(api, work):
    dataset = api.send("post", "datasets", {"sample": "iris"}, 202)
    work()
    recipe = {"columns": [{"names": ["petal_length", "petal_width"]}], "split": {"by": "species"}}
    run = api.send("post", "runs", {"dataset_id": dataset["id"], "recipe": recipe, "k": 2}, 202)
    work()
    at = f"runs/{run['id']}"
    result = api.get(f"{at}/result")
    assert (result["periods"], result["n_clustered"]) == (["setosa", "versicolor", "virginica"], 150)
    assert [row["period"] for row in api.get(f"{at}/metrics")["items"]] == result["periods"]
    assert api.get(f"{at}/solutions/2/clusters")["count"] == 6
    assert all(member["row"] > 100 for member in api.get(f"{at}/solutions/2/clusters/1/members", part=3)["items"])
    api.get(f"{at}/solutions/2", 404, part=4)


def test_lists_are_paged_and_searched(api):
    for number in range(5):
        api.send("post", "recipes", {"name": f"Recipe {number}", "recipe": RULES}, 201)
    page = api.get("recipes", limit=2, offset=1)
    assert (page["count"], [item["name"] for item in page["items"]]) == (5, ["Recipe 3", "Recipe 2"])
    assert api.get("recipes", offset=9) == {"count": 5, "items": []}
    assert api.get("recipes", q="pe 4")["count"] == 1
    assert api.get("recipes", 422, limit=1001)["detail"].startswith("limit: ")


def test_refusals_name_their_cause_and_start_nothing(api, dataset):
    cases = [
        ({"k": "7-3"}, 400, "runs backwards"),
        ({"k": 2.5}, 422, "k: Give one or more whole numbers"),
        ({"recipe_id": str(dataset.id)}, 404, "This saved recipe does not exist"),
        ({"seeed": 1}, 422, "seeed: Extra inputs"),
        ({"recipe": {"columns": [{"names": ["a"], "lgo": True}]}}, 422, "there is no such rule"),
        ({"recipe": {"columns": [{"names": ["c"]}]}}, 400, "There is no column “c”"),
        ({"options": {"restarts": 0}}, 422, "options.restarts"),
        ({"name": "a\0b"}, 422, "name"),
        ({"name": "\ud800"}, 400, "JSON"),
        ({"options": {"tol": float("nan")}}, 400, "JSON"),
    ]
    for body, status, cause in cases:
        assert cause in api.send("post", "runs", json.dumps({"dataset_id": str(dataset.id)} | body), status)["detail"]
    assert not Run.objects.exists()


def test_an_upload_past_the_limit_is_refused(api, configure):
    configure(max_upload_gb=1e-6)
    assert "larger than the limit" in api.upload("uploads", 400, files=[SimpleUploadedFile("a.csv", blobs())])["detail"]


def test_a_workbook_is_written_while_the_scratch_folder_is_cleared(api, run, settings, monkeypatch):
    set_times = os.utime

    def date_back_and_clear(*arguments):
        set_times(*arguments)
        scratch_remove_abandoned()

    monkeypatch.setattr(tempfile, "tempdir", str(settings.WORKBENCH.scratch_dir))  # As the web server does.
    monkeypatch.setattr(os, "utime", date_back_and_clear)
    content = api.get(f"runs/{run.id}/exports/workbook.xlsx")
    assert pd.read_excel(io.BytesIO(content), "Metrics", engine="openpyxl")["k"].tolist() == [2, 3, 4]


def test_a_dataset_is_not_ready_while_it_is_imported_again(api, dataset, work):
    at = f"datasets/{dataset.id}"
    for options, n_columns in (({"separator": ";"}, 1), ({"encoding": "utf-8"}, 2)):
        assert not api.send("post", f"{at}/import", options, 202)["is_ready"]
        work()
        assert (api.get(at)["is_ready"], api.get(at)["n_columns"]) == (True, n_columns)


def test_what_would_change_published_results_makes_a_new_object(api, run):
    lower = api.send("post", f"runs/{run.id}/extend", {"k": 1}, 202)
    assert (lower["ks"], api.get(f"runs/{run.id}")["ks"]) == ([1, 2, 3, 4], [2, 3, 4])
    assert api.send("post", f"datasets/{run.dataset_id}/import", {}, 202)["id"] != str(run.dataset_id)
