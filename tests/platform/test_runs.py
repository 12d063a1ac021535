"""Runs, from their form to their deletion, with real jobs in this process."""

import itertools
import json

import pytest
from django.urls import reverse
from django.utils import timezone

from clustering.analysis.result import Result
from clustering.kmeans.options import KMeansOptions
from tests.platform.tables import RULES
from tests.visitor import RESULT_FILES
from workbench.forms.runs import RunSettingsForm, run_initial
from workbench.models import Job, Run, Worker
from workbench.services.deletion import dataset_delete
from workbench.services.exports import export_stream
from workbench.services.jobs import job_retry
from workbench.services.runs import run_cancel
from worker.context import JobContext
from worker.heartbeat import beat


def files_of(run):
    return {name: b"".join(export_stream(run=run, result=Result(run.folder), name=name)) for name in RESULT_FILES}


def form_with(**fields):
    return RunSettingsForm({f"run-{name}": value for name, value in ({"ks": "3"} | fields).items()})


def act(client, action, run, **fields):
    return client.post(reverse(f"runs:{action}", args=[run.id]), fields)


def at_report(monkeypatch, number, action):
    """Call `action` and then the heartbeat when a job reports its progress for this time, counting from 0."""
    reports, report = itertools.count(), JobContext.progress

    def progress(context, *position):
        if next(reports) == number:
            action()
            beat(context)
        report(context, *position)

    monkeypatch.setattr(JobContext, "progress", progress)


def test_an_untouched_form_gives_the_default_options_and_stays_folded():
    shown = RunSettingsForm()
    form = RunSettingsForm({field.html_name: "" if field.value() is None else str(field.value()) for field in shown})
    assert form.is_valid(), form.errors
    assert form.run_settings().options == KMeansOptions()
    assert not shown.is_unfolded()
    assert not form.is_unfolded()


def test_a_runs_settings_come_back_through_the_form(start):
    options = KMeansOptions(centers=[[0.1, 2], [3, -4e-7]], refine=False, init="random", cost_tol=0.01)
    shown = RunSettingsForm(initial=run_initial(start([2], seed=7, options=options)))
    form = RunSettingsForm({field.html_name: "" if field.value() is None else str(field.value()) for field in shown})
    assert form.is_valid(), form.errors
    assert (form.run_settings().ks, form.run_settings().seed, form.run_settings().options) == ([2], 7, options)
    assert shown.is_unfolded()


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"ks": "7-3"}, "ks", "runs backwards"),
        ({"ks": ""}, "ks", "required"),
        ({"seed": "-1"}, "seed", "greater than or equal to 0"),
        ({"restarts": "0"}, "restarts", "greater than or equal to 1"),
        ({"centers": "1, 2\n3"}, "centers", "same number of values"),
        ({"centers": "1, x"}, "centers", "as numbers"),
        ({"centers": "1, 2\n3, 4"}, "ks", "k must be 2"),
    ],
)
def test_a_bad_setting_is_explained_at_its_field(fields, field, words):
    assert words in form_with(**fields).errors[field][0]


def test_a_run_shows_progress_and_then_its_comparison(start, work, signed_in):
    run = start()
    assert "Waiting for a worker" in signed_in.get(run.get_absolute_url()).text
    work()
    assert signed_in.get(run.get_absolute_url()).url == reverse("results:compare", args=[run.id])
    assert Result(run.folder).solution(3).clusters["size"].to_pylist() == [150, 100, 50]
    assert "k = 3 <span" in signed_in.get(reverse("runs:list")).text


def test_the_list_is_searched_by_name(start, signed_in):
    start(name="Spring <b>")
    start(name="Autumn")
    page = signed_in.get(reverse("runs:list"), {"q": "spr"}).text
    assert "Spring &lt;b&gt;" in page
    assert "Autumn" not in page


def test_the_algorithm_page_shows_the_trace(run, signed_in):
    page = signed_in.get(reverse("runs:algorithm", args=[run.id]), {"k": 4})
    trace = Result(run.folder).solution(4).trace
    assert page.context["trace"].data.distinct_rows == 300
    assert [step.cost for step in page.context["trace"].selected.iterations] == trace.costs
    assert f"{trace.costs[-1]:.9g}" in page.text
    assert trace.stop_reason in page.text


def test_without_java_the_pages_say_so(run, signed_in):
    pages = [reverse("recipes:edit", args=[run.dataset_id]), reverse("results:compare", args=[run.id]), "/status/"]
    assert not any("Java was not found" in signed_in.get(page).text for page in pages)
    Worker(name="one", queue="runs", engine="local", lacks_java=True, heartbeat_at=timezone.now()).save()
    assert all("Java was not found" in signed_in.get(page).text for page in pages)


def test_extending_upward_equals_a_fresh_run(run, start, work, signed_in):
    assert act(signed_in, "extend", run, ks="4-6").url == run.get_absolute_url()
    fresh = start(range(2, 7))
    work()
    assert files_of(run) == files_of(fresh)


def test_extending_downward_makes_a_new_run(start, work, signed_in):
    run = start([4, 5])
    act(signed_in, "extend", run, ks="2-3")
    work()
    assert [Result(each.folder).ks for each in Run.objects.all()] == [[2, 3, 4, 5], [4, 5]]


@pytest.mark.parametrize("mode", ["only", "without"])
def test_clusters_are_run_again_or_left_out(run, work, signed_in, mode):
    act(signed_in, "subset", run, k=3, cluster=[2, 3], mode=mode)
    work()
    labels = next(Result(run.children.get().folder).assignments([2])).clusters[2].to_pylist()
    kept = [label is not None for label in labels]
    assert kept == [mode == "without"] * 150 + [mode == "only"] * 150


def test_stability_above_k_100_comes_on_request(start, work, signed_in):
    run = start([101])
    work()
    assert Result(run.folder).solution(101).evidence is None
    act(signed_in, "stability", run, k=101)
    act(signed_in, "stability", run, k=101)
    work()
    assert 0 < Result(run.folder).solution(101).evidence.stability <= 1
    assert run.jobs.filter(kind="stability").count() == 1


@pytest.mark.parametrize(
    ("action", "fields", "words"),
    [
        ("extend", {"ks": "3"}, "already has k = 3"),
        ("extend", {"ks": "many"}, "Write k as"),
        ("subset", {"k": 9, "cluster": 1, "mode": "only"}, "no solution for k = 9"),
        ("subset", {"k": 2, "cluster": 3, "mode": "only"}, "from 1 to 2"),
        ("subset", {"k": 2, "cluster": [1, 2], "mode": "without"}, "no row would be left"),
        ("share", {"username": "nobody"}, "no active account"),
    ],
)
def test_an_impossible_request_is_refused_at_once(run, signed_in, action, fields, words):
    response = act(signed_in, action, run, **fields)
    assert response.status_code == 400
    assert words in response.text
    assert not Job.objects.filter(status="queued").exists()


def test_a_run_cancelled_at_any_stage_leaves_no_scratch_and_resumes_to_the_same_bytes(
    run, start, work, monkeypatch, settings
):
    for number in itertools.count():
        stopped = start()
        with monkeypatch.context() as patch:
            at_report(patch, number, lambda stopped=stopped: run_cancel(run=stopped))
            work()
        if stopped.jobs.get().status == "done":
            break
        assert stopped.jobs.get().status == "cancelled"
        assert list(settings.WORKBENCH.scratch_dir.iterdir()) == []
        job_retry(job=stopped.jobs.get())
        work()
        assert files_of(stopped) == files_of(run)
    assert number > len(run.ks)


def test_deleting_a_run_says_what_goes_and_frees_its_files(run, signed_in, django_capture_on_commit_callbacks):
    assert "3 solutions" in signed_in.get(reverse("runs:delete", args=[run.id])).text
    with django_capture_on_commit_callbacks(execute=True):
        act(signed_in, "delete", run)
    assert (Run.objects.count(), run.folder.exists(), run.dataset.folder.exists()) == (0, False, True)


def test_deleting_a_dataset_frees_its_runs_too(run, data_dir, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        dataset_delete(dataset=run.dataset)
    assert [path for path in data_dir.glob("*/*") if path.parent.name != "broker"] == []


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "empty"), (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "picture")],
    ids=["empty", "picture"],
)
def test_a_file_that_is_no_table_gets_a_message(upload, signed_in, content, words):
    dataset = upload(content)
    assert dataset.job.status == "failed"
    assert words in dataset.job.error
    assert words in signed_in.get(dataset.get_absolute_url()).text


def test_a_table_with_no_usable_column_gets_a_message(upload, signed_in):
    dataset = upload(b"country,unit\n" + b"DE,kg\n" * 20)
    editor = signed_in.get(reverse("recipes:edit", args=[dataset.id]))
    rules = json.dumps(editor.context["script_data"]["recipe"])
    response = signed_in.post(reverse("recipes:run", args=[dataset.id]), {"rules": rules, "run-ks": "2"})
    assert response.status_code == 422
    assert "feature" in response.context["form"].non_field_errors()[0]
    assert not Run.objects.exists()


def test_a_k_above_the_distinct_rows_gets_a_message(upload, work, signed_in):
    dataset = upload(b"a,b\n0,0\n0,0\n1,1\n1,1\n")
    started = signed_in.post(reverse("recipes:run", args=[dataset.id]), {"rules": json.dumps(RULES), "run-ks": "3"})
    work()
    assert "only 2 distinct rows" in signed_in.get(started.headers["HX-Redirect"]).text
    assert Run.objects.get().job.status == "failed"
