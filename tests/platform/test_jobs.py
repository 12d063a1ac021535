"""A job's life, through the real services and runner, with handlers that the tests supply."""

import errno
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from clustering.errors import CancelledError, SourceError
from workbench.job_kinds import KINDS, JobKind, Queue
from workbench.models import Dataset, Job, Run, Worker
from workbench.services import jobs
from workbench.services.scratch import job_scratch, scratch_remove_abandoned
from workbench.services.waiting import waiting_reason
from worker.context import JobContext
from worker.heartbeat import beat

KIND = JobKind("trial", "Trial", Queue.RUNS, f"{__name__}.handler")
handler = None


@pytest.fixture
def submit(user, monkeypatch):
    monkeypatch.setitem(KINDS, KIND.name, KIND)

    def submit(handle=None, owner=user, **links):
        monkeypatch.setitem(globals(), "handler", handle)
        return jobs.job_submit(kind=KIND, owner=owner, **links)

    return submit


def claim(worker="one"):
    return jobs.job_claim_next(queue=Queue.RUNS, worker=worker)


def stored(job):
    return Job.objects.get(id=job.id)


def lose_worker():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
    jobs.jobs_requeue_stale()


def report_worker(name="one"):
    Worker.objects.create(name=name, queue=Queue.RUNS, engine="local", heartbeat_at=timezone.now())


def test_a_job_runs_once_and_leaves_its_result_and_no_scratch(submit, work, settings):
    calls = []

    def handle(job, context):
        calls.append(context.engine.map(abs, [-1, -2]))
        (context.scratch / "draft").touch()
        job.result = {"answer": 42}

    job = submit(handle)
    work()
    work()
    assert calls == [[1, 2]]
    assert (stored(job).status, stored(job).result, stored(job).engine) == ("done", {"answer": 42}, "local")
    assert list(settings.WORKBENCH.scratch_dir.iterdir()) == []


def test_the_message_is_sent_only_on_commit(submit, monkeypatch, django_capture_on_commit_callbacks):
    sent = []
    monkeypatch.setattr(jobs, "wake_workers", sent.append)
    with django_capture_on_commit_callbacks(execute=True):
        submit()
        assert sent == []
    assert sent == ["runs"]


def test_only_one_worker_gets_a_job(submit):
    job = submit()
    assert claim("one").id == job.id
    assert claim("two") is None


def test_a_run_has_one_job_at_a_time(submit, user):
    run = Run.objects.create(owner=user, dataset=Dataset.objects.create(owner=user), recipe={}, ks=[2])
    first, second, unrelated = submit(run=run), submit(run=run), submit()
    running = claim()
    assert [running, claim(), claim()] == [first, unrelated, None]
    jobs.job_finish(job=running)
    assert claim() == second


def test_users_take_turns_however_many_jobs_one_has_queued(submit, user, other_user):
    for owner in [user] * 4 + [other_user] * 2:
        submit(owner=owner)
    served = []
    while job := claim():
        served.append(job.owner)
        jobs.job_finish(job=job)
    assert served == [user, other_user, user, other_user, user, user]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (SourceError("The file is empty."), "The file is empty."),
        (OSError(errno.ENOSPC, "No space left on device"), "disk is full"),
        (MemoryError(), "ran out of memory"),
        (KeyError("private detail"), "Something unexpected went wrong"),
    ],
)
def test_a_failure_is_told_in_plain_words(submit, work, error, words):
    def handle(job, context):
        raise error

    job = submit(handle)
    work()
    assert stored(job).status == "failed"
    assert words in stored(job).error
    assert "private detail" not in stored(job).error


def test_a_task_that_is_killed_every_time_is_not_retried_for_ever(submit, work):
    def handle(job, context):
        raise RuntimeError("Python worker exited unexpectedly (crashed)")

    job = submit(handle)
    work()
    assert (stored(job).status, stored(job).attempt) == ("failed", 3)
    assert "Gave up after 3 attempts" in stored(job).error


def test_a_heartbeat_carries_progress_and_a_cancel_stops_the_engine(submit):
    submit()
    job = claim()
    with JobContext(job, spark=None) as context:
        engine = context.engine
        context.progress("Seeding", 2, 5)
        beat(context)
        assert (stored(job).stage, stored(job).steps_done, stored(job).steps_total) == ("Seeding", 2, 5)
        jobs.job_cancel(job=job)
        beat(context)
        with pytest.raises(CancelledError):
            engine.map(abs, [1])
        with pytest.raises(CancelledError):
            context.progress("Seeding", 3, 5)


def test_a_cancelled_job_never_starts_until_it_is_resumed(submit):
    job = submit()
    jobs.job_cancel(job=job)
    assert claim() is None
    jobs.job_retry(job=job)
    assert claim() == job


def test_a_worker_that_was_given_up_on_can_write_nothing(submit):
    submit()
    frozen = claim("frozen")
    lose_worker()
    successor = claim("successor")
    with JobContext(frozen, spark=None) as context, pytest.raises(CancelledError), context.publishing():
        pytest.fail("It was let in.")
    assert not jobs.job_finish(job=frozen, error="Late news")
    assert jobs.job_finish(job=successor)
    assert (stored(frozen).status, stored(frozen).error) == ("done", "")


def test_a_job_that_keeps_losing_its_worker_fails(submit):
    job = submit()
    while claim():
        lose_worker()
    assert (stored(job).status, stored(job).attempt) == ("failed", 3)


def test_planned_stops_cost_no_attempt(submit):
    job = submit()
    for _ in range(5):
        claim("one")
        jobs.worker_retire(name="one", cause=None)
    assert (stored(job).status, stored(job).interruptions) == ("queued", 0)


def test_only_abandoned_scratch_folders_are_removed(submit):
    submit()
    abandoned = job_scratch(claim())
    lose_worker()
    in_use = job_scratch(claim())
    abandoned.mkdir()
    in_use.mkdir()
    scratch_remove_abandoned()
    assert (abandoned.exists(), in_use.exists()) == (False, True)


def test_a_queued_job_says_what_it_waits_for(submit):
    first, _, third = submit(), submit(), submit()
    assert waiting_reason(first) == "Waiting for a worker to start"
    report_worker()
    assert waiting_reason(first) == "Starting"
    claim()
    assert waiting_reason(third) == "Waiting for 2 jobs ahead of it"


def test_a_queue_is_woken_again_only_while_a_worker_is_free(submit):
    submit()
    submit()
    report_worker()
    assert jobs.queues_to_wake() == {"runs"}
    claim()
    assert jobs.queues_to_wake() == set()


def test_the_progress_fragment_follows_a_job_to_its_end(submit, signed_in):
    url = reverse("jobs:progress", args=[submit().id])
    job = claim()
    with JobContext(job, spark=None) as context:
        context.progress("<b>Seeding</b>", 1, 4)
        beat(context)
        response = signed_in.get(url, {"seen": 0})
        assert "&lt;b&gt;Seeding" in response.text
        assert "25%" in response.text
        assert "HX-Trigger-After-Swap" not in response.headers
        with context.publishing():
            pass
    assert "job-published" in signed_in.get(url, {"seen": 0}).headers["HX-Trigger-After-Swap"]
    signed_in.post(reverse("jobs:cancel", args=[job.id]))
    assert signed_in.get(url).headers["HX-Refresh"] == "true"
