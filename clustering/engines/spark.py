"""The engine on Spark: each pass is one RDD job over block handles."""

import gc
import os
import sys
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext, cloudpickle
from pyspark.java_gateway import launch_gateway

from clustering.engines.base import Engine, new_store
from clustering.engines.blas import one_blas_thread
from clustering.engines.java import QUIET_LOGGING, filtered_stderr, java_is_installed
from clustering.engines.local import run_job
from clustering.engines.memory import let_malloc_reuse_memory
from clustering.engines.shipping import library_versions, run_if_alike, ship_package
from clustering.engines.tree import Subtree, merge_all, merge_siblings
from clustering.errors import ClusteringError, EngineError

T = TypeVar("T")
R = TypeVar("R")

PROPERTIES = {
    "spark.app.name": "Cluster Workbench",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.defaultJavaOptions": QUIET_LOGGING,
    # An empty job takes a third of the time that it takes over TCP.
    "spark.python.unix.domain.socket.enabled": "true",
}
EMBEDDED_PROPERTIES = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}

# Words in Spark's errors, and what they mean on a cluster.
CLUSTER_FAULTS = {
    "PYTHON_VERSION_MISMATCH": f"The Spark executors need Python {sys.version_info[0]}.{sys.version_info[1]}, as here.",
    "Cannot run program": "The Spark executors cannot start Python. Set PYSPARK_PYTHON to its path on their machines.",
    "No module named 'clustering'": "The Spark executors cannot read the shared folder. Mount it at the same path.",
    "No module named": "The Python of the Spark executors lacks a package. Set PYSPARK_PYTHON to one like this.",
}


def spark_context(master: str = "local[*]", properties: Mapping[str, str] | None = None) -> SparkContext:
    """The process's Spark context, started with these settings if there is none yet."""
    if not java_is_installed():
        raise EngineError("Spark needs Java 17 or later, and none was found. Install it, or use the local engine.")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = PROPERTIES | (EMBEDDED_PROPERTIES if is_embedded(master) else {}) | dict(properties or {})
    conf = SparkConf().setMaster(master).setAll(list(settings.items()))
    if SparkContext._gateway is None:
        # PySpark probes for pandas as it starts, and warns of a version that only its DataFrames care about.
        warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark.testing")
        with filtered_stderr() as stderr:
            SparkContext._ensure_initialized(gateway=launch_gateway(conf, {"stderr": stderr}))
    return SparkContext.getOrCreate(conf)


def is_embedded(master: str) -> bool:
    return master == "local" or master.startswith("local[")


class SparkEngine(Engine):
    """Blocks lie in files under `scratch`, which on a cluster is storage that all executors share.

    Executors get this package through a folder in `code_dir`, which is shared too and by default is `scratch`.
    """

    name = "spark"

    def __init__(
        self,
        context: SparkContext | None = None,
        scratch: Path | None = None,
        partitions: int | None = None,
        code_dir: Path | None = None,
    ) -> None:
        self.context = context or spark_context()
        self.is_one_machine = is_embedded(self.context.master or "")
        if not self.is_one_machine:
            if scratch is None:
                raise EngineError("On a Spark cluster, give a scratch folder that the driver and all executors share.")
            _put_on_executors_path(self.context, ship_package(code_dir or scratch))
        super().__init__(new_store(scratch or Path(tempfile.gettempdir())))
        self.slots = partitions or self.context.defaultParallelism
        self._job_group = uuid.uuid4().hex

    def map(self, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return self._collect(partial(_map_partition, task), items)

    def reduce(self, task: Callable[[T], R], items: Sequence[T], merge: Callable[[R, R], R]) -> R:
        return merge_all(self._collect(partial(_reduce_partition, task, merge), list(enumerate(items))), merge)

    def spread(self, job: Callable[[Engine, T], R], items: Sequence[T]) -> Iterator[R]:
        # One wave at a time, so that early results are out while later jobs wait.
        for start in range(0, len(items), self.slots):
            wave = items[start : start + self.slots]
            threads_each = max(1, self.context.defaultParallelism // len(wave)) if self.is_one_machine else 1
            yield from self.map(partial(run_job, job, threads_each), wave)

    def cancel(self) -> None:
        super().cancel()
        # PySpark's own cancelJobGroup loses a cancel that arrives between two jobs.
        self.context._jsc.sc().cancelJobGroupAndFutureJobs(self._job_group)

    def _collect(self, work: Callable[[Iterable[Any]], list[R]], items: Sequence[Any]) -> list[R]:
        self.raise_if_cancelled()
        if not items:
            return []
        count = min(self.slots, len(items))
        shares = [items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count)]
        attempt: Callable[[Any], Any] = partial(_attempt, work)
        if not self.is_one_machine:
            attempt = partial(run_if_alike, library_versions(), cloudpickle.dumps(attempt))
            shares = [cloudpickle.dumps(share) for share in shares]
        try:
            self.context.setJobGroup(self._job_group, "Cluster Workbench", interruptOnCancel=True)
            outcomes = self.context.parallelize(shares, count).map(attempt).collect()
        except Py4JError as error:
            self.raise_if_cancelled()
            if not self.is_one_machine:
                _raise_if_known(error)
            raise
        for outcome in outcomes:
            if isinstance(outcome, ClusteringError):
                raise outcome
        return [result for outcome in outcomes for result in outcome]


def _put_on_executors_path(context: SparkContext, folder: Path) -> None:
    others = context.environment.get("PYTHONPATH", "").split(os.pathsep)
    context.environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([str(folder), *filter(None, others)]))


def _raise_if_known(error: Py4JError) -> None:
    for words, message in CLUSTER_FAULTS.items():
        if words in str(error):
            raise EngineError(message) from error


def _attempt(work: Callable[[Iterable[T]], list[R]], items: Iterable[T]) -> Any:
    """Return an expected failure as a value: Spark would retry it and bury its message in a Java trace."""
    let_malloc_reuse_memory()
    try:
        with one_blas_thread():
            return work(items)
    except ClusteringError as error:
        return error
    finally:
        _freeze_imports(len(sys.modules))


@cache
def _freeze_imports(n_modules: int) -> None:
    """Runs once after each task that imported something.

    PySpark collects garbage after every task. Searching all that Numba has loaded costs far more than a small task.
    """
    gc.collect()
    gc.freeze()


def _map_partition(task: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return [task(item) for item in items]


def _reduce_partition(
    task: Callable[[T], R], merge: Callable[[R, R], R], items: Iterable[tuple[int, T]]
) -> list[Subtree[R]]:
    return merge_siblings((Subtree(at, 1, task(item)) for at, item in items), merge)
