"""Claiming a queue's jobs one after another, and recording how each ended."""

import logging
import time

import pyarrow as pa
from django.db import connection
from django.utils.module_loading import import_string

from clustering.errors import CancelledError, ClusteringError
from workbench.job_kinds import KINDS
from workbench.models import Job
from workbench.services.jobs import held, job_claim_next, job_finish, job_interrupt
from worker.context import JobContext
from worker.failures import SPARK_STOPPED, explain, passing_cause
from worker.spark_host import SparkHost

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, name: str, queue: str, spark: SparkHost | None) -> None:
        self.name = name
        self.queue = queue
        self.spark = spark
        self.is_busy = False
        self.warming_stage: tuple[str, int, int] | None = None
        self.current: JobContext | None = None

    def drain(self) -> None:
        """Work until no job waits, or until this process is of no more use."""
        self.is_busy = True
        try:
            while not self._has_lost_spark() and (job := job_claim_next(queue=self.queue, worker=self.name)):
                self._execute(job)
        finally:
            self.is_busy = False

    def _has_lost_spark(self) -> bool:
        return self.spark is not None and self.spark.has_died()

    def _execute(self, job: Job) -> None:
        logger.info("Job %s started, attempt %d", job, job.attempt)
        started = time.monotonic()
        try:
            with JobContext(job, self.spark) as self.current:
                while stage := self.warming_stage:
                    self.current.progress(*stage)
                    time.sleep(0.05)
                import_string(KINDS[job.kind].handler)(job, self.current)
        except Exception as error:
            _drop_broken_connection()
            outcome = self._record_failure(job, error)
        else:
            outcome = "finished" if job_finish(job=job) else "was stopped"
        finally:
            self.current = None
        pa.default_memory_pool().release_unused()  # An idle worker would hold hundreds of megabytes.
        logger.info("Job %s %s after %.1f s", job, outcome, time.monotonic() - started)

    def _record_failure(self, job: Job, error: Exception) -> str:
        # Once the claim is gone, the job's files may be too: any error is then a mere consequence.
        if isinstance(error, CancelledError) or not held(job).exists():
            return "was stopped"
        if cause := SPARK_STOPPED if self._has_lost_spark() else passing_cause(error):
            job_interrupt(job=job, cause=cause)
            return "was interrupted"
        if not isinstance(error, ClusteringError):
            logger.error("Job %s crashed", job, exc_info=error)
        job_finish(job=job, error=explain(error, job))
        return "failed"


def _drop_broken_connection() -> None:
    if connection.connection is not None and not connection.is_usable():
        connection.close()
