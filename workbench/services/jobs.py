"""A job's life: submitted, claimed, and then finished, cancelled or queued again.

Each change of status is one conditional UPDATE, so that of two processes only one can make it.
"""

import logging
from functools import partial
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Count, F, Max, Q, QuerySet
from django.utils import timezone

from workbench.broker import wake_workers
from workbench.job_kinds import JobKind
from workbench.models import Dataset, Job, Run, User, Worker
from workbench.models.jobs import stale_before

logger = logging.getLogger(__name__)

Status = Job.Status
WAITING = {"status": Status.QUEUED, "stage": "", "steps_done": 0, "steps_total": 0, "finished_at": None}


def job_submit(
    *,
    kind: JobKind,
    owner: User,
    dataset: Dataset | None = None,
    run: Run | None = None,
    arguments: dict[str, Any] | None = None,
) -> Job:
    job = Job.objects.create(
        kind=kind.name, queue=kind.queue, owner=owner, dataset=dataset, run=run, arguments=arguments or {}
    )
    transaction.on_commit(partial(wake_workers, job.queue))
    return job


def job_cancel(*, job: Job) -> None:
    """This ends the worker's claim: from now on it can publish nothing, and its next heartbeat stops its engine."""
    Job.objects.filter(id=job.id, status__in=Job.ACTIVE).update(status=Status.CANCELLED, finished_at=timezone.now())


def job_retry(*, job: Job) -> None:
    stopped = Job.objects.filter(id=job.id, status__in=(Status.FAILED, Status.CANCELLED))
    if stopped.update(error="", interruptions=0, **WAITING):
        transaction.on_commit(partial(wake_workers, job.queue))


def job_claim_next(*, queue: str, worker: str) -> Job | None:
    for job in jobs_in_turn(queue):
        now = timezone.now()
        unclaimed = Job.objects.filter(id=job.id, status=Status.QUEUED, attempt=job.attempt)
        claim = {"status": Status.RUNNING, "attempt": job.attempt + 1, "worker": worker}
        try:
            with transaction.atomic():
                if unclaimed.update(started_at=now, heartbeat_at=now, **claim):
                    return Job.objects.get(id=job.id)
        except IntegrityError:
            continue  # Its run is busy with another job.
    return None


def jobs_in_turn(queue: str) -> list[Job]:
    """The waiting jobs, with users taking turns: first whoever has the least going, then the longest unserved."""
    waiting = list(Job.objects.filter(queue=queue, status=Status.QUEUED).order_by("created_at"))
    history = Job.objects.filter(queue=queue, owner__in={job.owner_id for job in waiting}).values("owner")
    owners = history.annotate(running=Count("id", filter=Q(status=Status.RUNNING)), served_at=Max("started_at"))
    load = {owner["owner"]: owner["running"] for owner in owners}
    served_at = {owner["owner"]: owner["served_at"].timestamp() for owner in owners if owner["served_at"]}
    turns = {}
    for job in waiting:
        jobs_before = load.get(job.owner_id, 0)
        turns[job.id] = (jobs_before, served_at.get(job.owner_id, 0))
        load[job.owner_id] = jobs_before + 1
    return sorted(waiting, key=lambda job: turns[job.id])


def held(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as the claim that returned `job` stands. Workers write only through this."""
    return Job.objects.filter(id=job.id, status=Status.RUNNING, attempt=job.attempt)


def job_finish(*, job: Job, error: str = "") -> bool:
    status = Status.FAILED if error else Status.DONE
    return bool(held(job).update(status=status, error=error, result=job.result, finished_at=timezone.now()))


def job_interrupt(*, job: Job, cause: str) -> None:
    """Queue a job again that lost its worker or its engine, unless that keeps happening."""
    attempts = job.interruptions + 1
    logger.warning("Job %s was interrupted (%d of %d): %s", job, attempts, settings.WORKBENCH.max_attempts, cause)
    if attempts >= settings.WORKBENCH.max_attempts:
        job_finish(job=job, error=f"Gave up after {attempts} attempts. {cause}")
    elif held(job).update(interruptions=F("interruptions") + 1, **WAITING):
        transaction.on_commit(partial(wake_workers, job.queue))


def jobs_requeue_stale() -> None:
    for job in Job.objects.filter(status=Status.RUNNING, heartbeat_at__lt=stale_before()):
        job_interrupt(job=job, cause="The worker stopped answering.")
    # One by one, as a DELETE that finds nothing would still take SQLite's write lock at every tick.
    for worker in Worker.objects.filter(heartbeat_at__lt=stale_before()):
        worker.delete()


def worker_retire(*, name: str, cause: str | None) -> None:
    """Free the job of a worker that is known to be gone. A planned stop has no cause, and costs no attempt."""
    for job in Job.objects.filter(status=Status.RUNNING, worker=name):
        if cause:
            job_interrupt(job=job, cause=cause)
        else:
            held(job).update(**WAITING)
    Worker.objects.filter(name=name).delete()


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(heartbeat_at__gte=stale_before())


def queues_to_wake() -> set[str]:
    """Queues in which a job waits although a worker is free."""
    busy = Job.objects.filter(status=Status.RUNNING).values("worker")
    waiting = Job.objects.filter(status=Status.QUEUED).values("queue")
    return set(live_workers().filter(queue__in=waiting).exclude(name__in=busy).values_list("queue", flat=True))
