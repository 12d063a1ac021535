"""The thread that shows a worker to be alive, carries its progress and notices when its job is taken away."""

import logging
import math
import os
import time

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from workbench.models import Worker
from workbench.services.jobs import held
from worker.context import JobContext
from worker.runner import Runner

JOB_BEAT_SECONDS = 0.2
REPORT_SECONDS = 1
STOP_GRACE_SECONDS = 10

logger = logging.getLogger(__name__)


class Heartbeat:
    def __init__(self, runner: Runner, lacks_java: bool) -> None:
        self._runner = runner
        self._lacks_java = lacks_java
        self._reported_at = -math.inf

    def run(self) -> None:
        while True:
            try:
                if context := self._runner.current:
                    beat(context)
                if time.monotonic() - self._reported_at >= REPORT_SECONDS:
                    self._report()
                    self._exit_if_useless()
            except DatabaseError as error:
                logger.debug("A heartbeat failed: %s", error)
                connection.close()
            time.sleep(JOB_BEAT_SECONDS)

    def _report(self) -> None:
        spark = self._runner.spark
        Worker(
            name=self._runner.name,
            queue=self._runner.queue,
            engine="spark" if spark else "local",
            lacks_java=self._lacks_java,
            problem=spark.problem if spark else "",
            is_warm=self._runner.warming_stage is None and not (spark and spark.is_starting),
            heartbeat_at=timezone.now(),
        ).save()
        self._reported_at = time.monotonic()

    def _exit_if_useless(self) -> None:
        """The supervisor then starts a new process."""
        context, spark = self._runner.current, self._runner.spark
        if spark and not self._runner.is_busy and (spark.has_died() or spark.wants_another_try()):
            logger.error("Spark is not running, so this worker ends")
            os._exit(1)
        if context and context.stopped_at and time.monotonic() - context.stopped_at > STOP_GRACE_SECONDS:
            logger.error("Job %s does not react to being stopped, so this worker ends", context.job)
            os._exit(1)


def beat(context: JobContext) -> None:
    stage, done, total = context.position()
    if not held(context.job).update(heartbeat_at=timezone.now(), stage=stage, steps_done=done, steps_total=total):
        context.stop()
