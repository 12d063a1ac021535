"""Keeps this machine's workers alive, and queues again the jobs of any worker that is lost."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import psutil
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from workbench.broker import broker_is_reachable, wake_workers
from workbench.job_kinds import Queue
from workbench.services.jobs import jobs_requeue_stale, live_workers, queues_to_wake, worker_retire
from workbench.services.scratch import scratch_remove_abandoned

TICK_SECONDS = 0.5
RESTART_PAUSE_SECONDS = 5
JVM_EXIT_SECONDS = 5

logger = logging.getLogger(__name__)


class WorkerProcess:
    """A worker is built to survive a kill at any moment, so that is also how it is stopped."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.name = f"{queue}-{uuid.uuid4().hex[:6]}@{socket.gethostname()}"
        self.started = time.monotonic()
        self.has_reported = False
        # The pipe closes however this process ends, which tells the worker to end too.
        self.process = subprocess.Popen(
            [sys.executable, "-m", "worker", queue, self.name],
            stdin=subprocess.PIPE,
            env=os.environ | {"PYTHONSAFEPATH": "1"},
            start_new_session=True,
        )

    def kill(self) -> list[psutil.Process]:
        """Returns its JVM and Spark's processes, which notice by themselves and clean up as they go."""
        descendants = []
        if self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                descendants = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.communicate()
        return descendants


class Supervisor:
    def __init__(self, queues: Sequence[Queue]) -> None:
        counts = {Queue.IMPORTS: 1, Queue.RUNS: settings.WORKBENCH.run_workers}
        self._workers = [WorkerProcess(queue) for queue in queues for _ in range(counts[queue])]
        self._last_tick = self._watching_since = time.time()

    def watch(self, until: threading.Event) -> None:
        is_failing = False
        while not until.wait(TICK_SECONDS):
            try:
                self._tick()
                is_failing = False
            except DatabaseError as error:
                if not is_failing:
                    logger.error("The database cannot be used, and will be tried until it can: %s", error)
                is_failing = True
                connection.close()
                if "database is locked" in str(error):  # A worker may have frozen while it held SQLite's one lock.
                    self._kill_silent_workers()

    def _tick(self) -> None:
        if self._has_watched_long_enough():
            self._kill_silent_workers()
        self._workers = [self._replace_if_dead(worker) for worker in self._workers]
        if self._has_watched_long_enough():
            jobs_requeue_stale()
        for queue in queues_to_wake():
            if broker_is_reachable():
                wake_workers(queue)
        scratch_remove_abandoned()
        self._last_tick = time.time()

    def _has_watched_long_enough(self) -> bool:
        """After a laptop's sleep or a database outage every heartbeat is old, and no worker is to blame."""
        now = time.time()
        if now - self._last_tick > settings.WORKBENCH.stale_seconds / 2:
            self._watching_since = now
        return now - self._watching_since > settings.WORKBENCH.stale_seconds / 3

    def _kill_silent_workers(self) -> None:
        live = set(live_workers().values_list("name", flat=True))
        for worker in self._workers:
            if worker.name in live:
                worker.has_reported = True
            elif worker.has_reported and worker.process.poll() is None:
                logger.warning("Worker %s has stopped answering", worker.name)
                _see_off(worker.kill())

    def _replace_if_dead(self, worker: WorkerProcess) -> WorkerProcess:
        if worker.process.poll() is None:
            return worker
        worker_retire(name=worker.name, cause="The worker was killed, most likely because it ran out of memory.")
        if time.monotonic() - worker.started < RESTART_PAUSE_SECONDS:
            return worker
        logger.warning("Worker %s ended with status %d; starting another", worker.name, worker.process.returncode)
        return WorkerProcess(worker.queue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        _see_off([descendant for worker in self._workers for descendant in worker.kill()])
        with suppress(DatabaseError):  # Then the jobs go stale, and are queued again later.
            for worker in self._workers:
                worker_retire(name=worker.name, cause=None)
            scratch_remove_abandoned()


def _see_off(processes: list[psutil.Process]) -> None:
    """Give them a moment to end, then kill them."""
    deadline = time.monotonic() + JVM_EXIT_SECONDS
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.05)
            process.kill()
