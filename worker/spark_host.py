"""A worker's Spark context, which starts in the background and lives as long as the process."""

import logging
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkContext

from clustering.engines.spark import SparkEngine, spark_context
from clustering.errors import EngineError
from workbench.config import Config

logger = logging.getLogger(__name__)


class SparkHost:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._context: Future[SparkContext] = Future()
        self._starting = threading.Lock()

    def wait_until_started(self, seconds: float | None = None) -> bool:
        """The first call starts it."""
        if self._starting.acquire(blocking=False):
            threading.Thread(target=self._start, name="spark-start", daemon=True).start()
        return bool(wait([self._context], timeout=seconds).done)

    def wait_for_executors(self, seconds: float) -> bool:
        return True

    def engine(self, scratch: Path) -> SparkEngine:
        return SparkEngine(self._context.result(), scratch)

    @property
    def problem(self) -> str:
        """Why it could not start."""
        return str(self._context.exception() or "") if self._context.done() else ""

    def has_died(self) -> bool:
        """PySpark cannot replace a JVM, so after this only a new process helps."""
        if not self._context.done() or self.problem:
            return False
        try:
            return self._context.result()._jsc.sc().isStopped()
        except (Py4JError, OSError):
            return True

    def _start(self) -> None:
        started = time.monotonic()
        try:
            self._context.set_result(spark_context(self._config.spark_master, self._config.spark_properties))
            logger.info("Spark started in %.1f s", time.monotonic() - started)
        except EngineError as error:
            logger.error("%s", error)
            self._context.set_exception(error)
        except Exception:
            logger.exception("Spark could not start")
            self._context.set_exception(EngineError("Spark could not start. The worker's log has the details."))
