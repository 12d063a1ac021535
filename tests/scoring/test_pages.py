"""Scoring through the pages, with the real job."""

import io
import json
import re

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from clustering.recipes.schema import Recipe
from workbench.models import Job, Scoring, UploadedModel
from workbench.services.datasets import dataset_upload
from workbench.services.deletion import dataset_delete
from workbench.services.results import cluster_rename, k_choose
from workbench.services.runs import RunSettings, run_create

OLD = b"id,x,region\n007,0,NA\nA1,1,NA\nA2,2,NA\nA3,20,EU\nA4,21,EU\n"
NEW = b"REGION,X,ID\nNA,1,1\nNA,90,2\n<b>new</b>,20,3\nNA,,4\n"


def upload(content, name="new.csv"):
    return SimpleUploadedFile(name, content)


@pytest.fixture
def add_dataset(user, work):
    def add(content):
        dataset = dataset_upload(owner=user, files=[upload(content)])
        work()
        dataset.refresh_from_db()
        return dataset

    return add


@pytest.fixture
def run(user, work, add_dataset):
    recipe = Recipe.parse({"columns": [{"names": "id", "role": "id"}, {"names": ["x", "region"]}]})
    run = run_create(owner=user, dataset=add_dataset(OLD), recipe=recipe, settings=RunSettings([2, 3]))
    work()
    k_choose(run=run, k=2, note="")
    cluster_rename(run=run, k=2, cluster=1, name="=<i>low</i>")
    return run


@pytest.fixture
def score(signed_in, run, work):
    def score(url=None, **fields):
        response = signed_in.post(url or reverse("scoring:run", args=[run.id]), fields)
        assert response.status_code == 302, response.text
        work()
        return Scoring.objects.first()

    return score


@pytest.fixture
def download(signed_in):
    def download(scoring, name="scores.csv"):
        content = io.BytesIO(signed_in.get(reverse("scoring:download", args=[scoring.id, name])).getvalue())
        return pd.read_parquet(content) if name.endswith("parquet") else pd.read_csv(content, dtype={"id": str})

    return download


def test_an_upload_is_labelled_and_reported(score, download, signed_in):
    scoring = score(files=upload(NEW))
    labels = download(scoring)
    assert labels["cluster"].fillna(0).tolist() == [1, 2, 2, 0]
    assert labels["name"][0] == "'=<i>low</i>"
    assert download(scoring, "scores.parquet")["name"][0] == "=<i>low</i>"
    assert download(scoring, "flagged.csv")["row"].tolist() == [2, 3, 4]
    page = signed_in.get(scoring.get_absolute_url()).text
    for shown in ("x is missing: 1 row left out", "&lt;b&gt;new", "&lt;i&gt;low", "Far from every centre: 2", "-26.7"):
        assert shown in page
    assert "<b>new" not in page
    assert "<i>low" not in page


def test_a_scoring_says_that_it_keeps_its_names_after_a_rename(score, signed_in, run):
    scoring = score(files=upload(NEW))
    cluster_rename(run=run, k=2, cluster=1, name="Renamed")
    page = signed_in.get(scoring.get_absolute_url()).text
    assert "keep the names that the clusters had when scored" in page
    assert "Renamed" not in page


def test_the_forms_send_a_date_only_if_the_run_has_a_recency(signed_in, run, user, work, add_dataset):
    group = {"by": "who", "aggregates": [{"name": "age", "take": "recency", "of": "day"}]}
    recipe = Recipe.parse({"group": group, "columns": [{"names": "age"}]})
    dataset = add_dataset(b"who,day\na,2024-01-01\nb,2024-01-03\nc,2024-03-01\n")
    dated = run_create(owner=user, dataset=dataset, recipe=recipe, settings=RunSettings([2]))
    work()
    without, with_date = (signed_in.get(reverse("scoring:run", args=[each.id])).text for each in (run, dated))
    assert not re.search("as[-_]of", without)
    assert (with_date.count('id="as-of"'), with_date.count('hx-include="#as-of"')) == (1, 2)


def test_a_dataset_that_was_typed_otherwise_is_read_again(score, download, add_dataset):
    labels = download(score(dataset=add_dataset(b"id,x,region\n1,1,NA\n2,2,NA\n").id), "scores.parquet")
    assert (labels["id"].tolist(), labels["cluster"].tolist()) == (["1", "2"], [1, 1])


def test_the_training_dataset_gets_its_labels_and_nothing_is_flagged(score, download, run):
    scoring = score(dataset=run.dataset_id)
    assert download(scoring)["cluster"].tolist() == [1, 1, 1, 2, 2]
    assert download(scoring, "flagged.csv").empty


def test_a_path_is_read_only_under_the_roots(score, signed_in, run, configure, tmp_path):
    (tmp_path / "new.csv").write_bytes(NEW)
    refused = signed_in.post(reverse("scoring:run", args=[run.id]), {"location": tmp_path / "new.csv"})
    assert (refused.status_code, Scoring.objects.count()) == (400, 0)
    configure(import_roots=(tmp_path,))
    assert score(location="new.csv").report().n_scored == 3


def test_a_missing_column_is_named(score, signed_in, run, add_dataset, data_dir):
    refused = signed_in.post(reverse("scoring:run", args=[run.id]), {"dataset": add_dataset(b"x,y\n1,2\n").id})
    assert "lacks “region”" in refused.text
    assert not list(data_dir.glob("scorings/*"))
    failed = signed_in.get(score(files=upload(b"x,y\n1,2\n")).get_absolute_url()).text
    assert "lacks “region”" in failed
    assert "Score another file" in failed


def test_a_downloaded_model_scores_alike_when_uploaded(score, download, signed_in, run):
    content = signed_in.get(reverse("results:download", args=[run.id, "model.json"])).getvalue()
    url = signed_in.post(reverse("scoring:upload_model"), {"model": upload(content, "model.json")}).url
    assert "Model of x and region" in signed_in.get(url).text
    assert download(score(f"{url}?k=2", files=upload(NEW))).equals(download(score(files=upload(NEW))))
    assert signed_in.get(f"{url}model.json").getvalue() == content
    queries = [f"{url}query.sql", reverse("scoring:run_query", args=[run.id])]
    options = {"k": 2, "dialect": "postgresql", "table": "a.b"}
    first, second = (signed_in.get(query, options).getvalue() for query in queries)
    assert first == second
    assert b'FROM "a"."b"' in first

    damaged = json.loads(content)
    damaged["fitted"]["recipe"]["filters"] = ["x in (select 1)"]
    refused = signed_in.post(reverse("scoring:upload_model"), {"model": upload(json.dumps(damaged).encode())})
    assert (refused.status_code, UploadedModel.objects.count()) == (400, 1)


def test_labels_outlast_their_run_and_deleting_frees_them(
    score, download, signed_in, run, django_capture_on_commit_callbacks
):
    scoring = score(dataset=run.dataset_id)
    with django_capture_on_commit_callbacks(execute=True):
        dataset_delete(dataset=run.dataset)
    assert len(download(scoring)) == 5
    assert run.name in signed_in.get(scoring.get_absolute_url()).text
    with django_capture_on_commit_callbacks(execute=True):
        signed_in.post(reverse("scoring:delete", args=[scoring.id]))
    assert (scoring.folder.exists(), Scoring.objects.count(), Job.objects.count()) == (False, 0, 0)


def test_a_cancelled_scoring_has_no_labels_until_it_is_resumed(signed_in, run, work):
    url = signed_in.post(reverse("scoring:run", args=[run.id]), {"files": upload(NEW)}).url
    scoring = Scoring.objects.get()
    assert signed_in.post(reverse("jobs:cancel", args=[scoring.job_id])).url == url
    work()
    assert signed_in.get(reverse("scoring:download", args=[scoring.id, "scores.csv"])).status_code == 400
    signed_in.post(reverse("jobs:retry", args=[scoring.job_id]))
    work()
    assert scoring.is_ready


def test_the_chosen_k_is_marked_whichever_is_selected(run, signed_in):
    text = signed_in.get(reverse("scoring:run", args=[run.id]), {"k": 3}).text
    assert [link[0] for link in text.split('<a href="?k=')[1:] if ", chosen" in link.partition("</a>")[0]] == ["2"]
