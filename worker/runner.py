"""Claiming a queue's jobs one after another, and recording how each ended."""

import logging
import time

from django.utils.module_loading import import_string

from clustering.errors import CancelledError, ClusteringError
from workbench.job_kinds import KINDS
from workbench.models import Job
from workbench.services.jobs import held, job_claim_next, job_finish, job_interrupt
from worker.context import JobContext
from worker.failures import explain
from worker.spark_host import SparkHost

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, name: str, queue: str, spark: SparkHost | None) -> None:
        self.name = name
        self.queue = queue
        self.spark = spark
        self.current: JobContext | None = None

    def drain(self) -> None:
        """Work until no job waits, or until this process is of no more use."""
        while not self.has_lost_spark() and (job := job_claim_next(queue=self.queue, worker=self.name)):
            self._execute(job)

    def has_lost_spark(self) -> bool:
        return self.spark is not None and self.spark.has_died()

    def _execute(self, job: Job) -> None:
        logger.info("Job %s started, attempt %d", job, job.attempt)
        started = time.monotonic()
        try:
            with JobContext(job, self.spark) as self.current:
                import_string(KINDS[job.kind].handler)(job, self.current)
        except Exception as error:
            outcome = self._record_failure(job, error)
        else:
            outcome = "finished" if job_finish(job=job) else "was stopped"
        finally:
            self.current = None
        logger.info("Job %s %s after %.1f s", job, outcome, time.monotonic() - started)

    def _record_failure(self, job: Job, error: Exception) -> str:
        # Once the claim is gone, the job's files may be too: any error is then a mere consequence.
        if isinstance(error, CancelledError) or not held(job).exists():
            return "was stopped"
        if self.has_lost_spark():
            job_interrupt(job=job, cause="Spark stopped, which most often means that it ran out of memory.")
            return "was interrupted"
        if not isinstance(error, ClusteringError):
            logger.error("Job %s crashed", job, exc_info=error)
        job_finish(job=job, error=explain(error, job))
        return "failed"
