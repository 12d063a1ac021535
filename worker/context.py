"""What a job's handler works with: engines, progress, a scratch folder and a safe way to publish."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Self

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from clustering.engines.base import Engine
from clustering.engines.local import LocalEngine
from clustering.errors import CancelledError
from workbench.models import Job
from workbench.services.jobs import held
from workbench.services.scratch import job_scratch
from worker.spark_host import SparkHost


class JobContext:
    def __init__(self, job: Job, spark: SparkHost | None) -> None:
        self.job = job
        self.scratch = job_scratch(job)
        self._position = ("Starting", 0, 0)
        self.stopped_at: float | None = None
        self._spark = spark
        self._is_on_spark = False
        self._engines: list[Engine] = []
        self._cleanup = ExitStack()

    @cached_property
    def engine(self) -> Engine:
        """Spark, where this worker has it."""
        if self._spark is None:
            return self.local_engine
        self._spark.start()
        while not self._spark.wait_until_started(seconds=0.1):
            self.progress("Starting Spark", 0, 0)
        self._is_on_spark = True
        return self._adopt(self._spark.engine(self.scratch))

    @cached_property
    def local_engine(self) -> Engine:
        """This process's threads, for work that is too short to wait for Spark."""
        return self._adopt(LocalEngine(scratch=self.scratch))

    def progress(self, stage: str, done: int, total: int) -> None:
        """The heartbeat carries it to the database."""
        if self.stopped_at:
            raise CancelledError
        self._position = (stage, done, total)

    def position(self) -> tuple[str, int, int]:
        if self._spark and self._is_on_spark and self._spark.lacks_executors():
            return "Waiting for free cores on the Spark cluster", 0, 0
        return self._position

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """A transaction that holds the job's row, so that no cancel, deletion or takeover can come between."""
        with transaction.atomic():
            if connection.vendor == "postgresql":
                # Should this process freeze here, its lock on the row must not stop the takeover for ever.
                connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            if not held(self.job).update(publications=F("publications") + 1, heartbeat_at=timezone.now()):
                raise CancelledError
            yield
            held(self.job).update(result=self.job.result)

    def stop(self) -> None:
        """From any thread: make the handler raise `CancelledError` as soon as it can."""
        if not self.stopped_at:
            self.stopped_at = time.monotonic()
            for engine in self._engines:
                engine.cancel()

    def _adopt(self, engine: Engine) -> Engine:
        self._engines.append(self._cleanup.enter_context(engine))
        if self.stopped_at or not held(self.job).update(engine=engine.name):
            raise CancelledError
        return engine

    def __enter__(self) -> Self:
        self.scratch.mkdir(parents=True)
        self._cleanup.callback(shutil.rmtree, self.scratch, ignore_errors=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
