"""A worker's Spark context, which starts in the background and lives as long as the process."""

import logging
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark import __version__ as spark_version

from clustering.engines.java import QUIET_LOGGING
from clustering.engines.spark import SparkEngine, is_embedded, spark_context
from clustering.errors import EngineError
from workbench.config import Config

RETRY_SECONDS = 120
# The JVM only schedules tasks, so its optimising compiler and parallel collector would just take cores from them.
# Without those, a start and an empty job each cost about 40% of the CPU time.
JAVA_OPTIONS = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC {QUIET_LOGGING}"

logger = logging.getLogger(__name__)


class SparkHost:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._context: Future[SparkContext] = Future()
        self._starting = threading.Lock()
        self._started = time.monotonic()

    def start(self) -> None:
        """Returns at once. Only the first call counts."""
        if self._starting.acquire(blocking=False):
            threading.Thread(target=self._start, name="spark-start", daemon=True).start()

    def wait_until_started(self, seconds: float) -> bool:
        return bool(wait([self._context], timeout=seconds).done)

    def engine(self, scratch: Path) -> SparkEngine:
        return SparkEngine(self._context.result(), scratch, code_dir=self._config.data_dir / "code")

    @property
    def is_starting(self) -> bool:
        return self._starting.locked() and not self._context.done()

    @property
    def problem(self) -> str:
        """Why it could not start."""
        return str(self._context.exception() or "") if self._context.done() else ""

    def wants_another_try(self) -> bool:
        """What kept it from starting may have been mended since."""
        return bool(self.problem) and time.monotonic() - self._started > RETRY_SECONDS

    def has_died(self) -> bool:
        """PySpark cannot replace a JVM, so after this only a new process helps."""
        if not self._context.done() or self.problem:
            return False
        try:
            return self._context.result()._jsc.sc().isStopped()
        except (Py4JError, OSError):
            return True

    def lacks_executors(self) -> bool:
        if is_embedded(self._config.spark_master) or not self._context.done() or self.problem:
            return False
        try:
            return self._context.result()._jsc.sc().getExecutorIds().isEmpty()
        except (Py4JError, OSError):
            return False

    def _start(self) -> None:
        self._started = time.monotonic()
        try:
            context = spark_context(self._config.spark_master, _properties(self._config))
            # After a minute without an answer from a standalone master, Spark hands over a context that is of no use.
            if self._config.spark_master.startswith("spark://") and not context.applicationId.startswith("app-"):
                raise EngineError("The master did not register this worker.")
            self._context.set_result(context)
            logger.info("Spark started in %.1f s", time.monotonic() - self._started)
        except Exception:
            logger.exception("Spark could not start")
            self._context.set_exception(EngineError(_start_advice(self._config)))


def _properties(config: Config) -> dict[str, str]:
    properties = {"spark.driver.defaultJavaOptions": JAVA_OPTIONS}
    if not is_embedded(config.spark_master):
        # A standalone master would give the first worker every core, and let it keep them while it is idle.
        properties |= {
            "spark.cores.max": str(config.spark_cores),
            "spark.default.parallelism": str(config.spark_cores),
            "spark.dynamicAllocation.enabled": "true",
            "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        }
    if config.spark_driver_host:
        properties["spark.driver.host"] = config.spark_driver_host
    return properties | config.spark_properties


def _start_advice(config: Config) -> str:
    advice = "Check that Java is version 17 or later, and that WORKBENCH_SPARK_PROPERTIES are valid."
    if not is_embedded(config.spark_master):
        advice = f"Check that {config.spark_master} is up and runs Spark {spark_version}. {advice}"
    return f"Spark could not start. {advice} The worker's log has the details."
