"""Checks of what the server depends on, for its start, the status page and the health endpoint.

Each finding says how to mend what is wrong, and none repeats an address that may hold a password.
"""

import shutil
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.template.defaultfilters import filesizeformat, pluralize

from workbench.broker import broker_is_reachable
from workbench.job_kinds import Queue
from workbench.models import Worker
from workbench.services.jobs import live_workers

LOW_DISK_BYTES = 2 * 2**30
FULL_DISK_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["good", "warn", "bad"]
    summary: str
    remedy: str = ""


def check_everything() -> list[Finding]:
    findings = check_services()
    if findings[0].level == "bad":
        return findings
    workers = list(live_workers())
    return [*findings, _check_workers(workers), *_check_engine(workers)]


def check_services() -> list[Finding]:
    """What can be known before any worker has reported. The database comes first."""
    return [_check_database(), _check_broker(), _check_disk()]


def _check_database() -> Finding:
    try:
        Worker.objects.exists()
    except DatabaseError:
        remedy = "Start it, check WORKBENCH_DATABASE_URL, and run `workbench migrate` if it is new."
        return Finding("Database", "bad", "The database cannot be used.", remedy)
    return Finding("Database", "good", f"{connection.display_name} answers.")


def _check_broker() -> Finding:
    if not broker_is_reachable():
        remedy = "Start Redis, or check WORKBENCH_REDIS_URL. Waiting jobs start by themselves once it is back."
        return Finding("Broker", "bad", "Redis cannot be reached.", remedy)
    return Finding(
        "Broker", "good", "Redis answers." if settings.WORKBENCH.redis_url else "Embedded, in the data folder."
    )


def _check_disk() -> Finding:
    free = shutil.disk_usage(settings.WORKBENCH.data_dir).free
    summary = f"{filesizeformat(free)} free for the data folder."
    if free >= LOW_DISK_BYTES:
        return Finding("Disk", "good", summary)
    remedy = "Delete datasets or runs, or move the data folder to a larger disk."
    return Finding("Disk", "warn" if free >= FULL_DISK_BYTES else "bad", summary, remedy)


def _check_workers(workers: list[Worker]) -> Finding:
    unserved = [queue for queue in Queue if all(worker.queue != queue for worker in workers)]
    if unserved:
        remedy = "Run `workbench worker` with the web server's settings. A new worker needs a few seconds to report."
        return Finding("Workers", "bad", f"No worker takes {' or '.join(unserved)}.", remedy)
    return Finding("Workers", "good", f"{len(workers)} worker{pluralize(len(workers))} answer.")


def _check_engine(workers: list[Worker]) -> list[Finding]:
    if not workers:
        return []
    if any(worker.lacks_java for worker in workers):
        summary = "Java was not found, or is too old, so jobs run on the local engine. Their results are the same."
        return [Finding("Java", "warn", summary, "To use Spark, install Java 17 or later and restart the workers.")]
    if all(worker.engine == "local" for worker in workers):
        return [Finding("Spark", "good", "Not used: WORKBENCH_ENGINE is local.")]
    java = Finding("Java", "good", "Found.")
    if problem := next((worker.problem for worker in workers if worker.problem), None):
        return [java, Finding("Spark", "bad", "Spark is not running.", problem)]
    state = "Ready" if all(worker.is_warm for worker in workers) else "Warming up"
    return [java, Finding("Spark", "good", f"{state}, on {settings.WORKBENCH.spark_master}.")]
