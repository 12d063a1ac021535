"""Large tables on a standalone Spark master with two one-core executors: `python -m benchmarks.scale [SECTION...]`.

It needs about 50 GB of disk in the temporary folder.
"""

import argparse
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import polars as pl
import psutil
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

from benchmarks.harness import DATA, begin, duration, show, timed
from benchmarks.mllib import mllib_costs
from clustering.analysis.job import run_sweep
from clustering.analysis.result import Result
from clustering.engines.spark import SparkEngine, spark_context
from clustering.kmeans.options import KMeansOptions
from clustering.recipes.schema import Recipe
from clustering.sources.importing import import_dataset
from tests.platform.services import SparkCluster, spark_cluster

HOUSEHOLD_RECIPE = Recipe.read(Path(__file__).parents[1] / "docs" / "recipes" / "household.json")
FEATURES = [f"x{number}" for number in range(10)]
UNSCALED = Recipe.from_features(FEATURES, scale="none")
FILE_ROWS = 1_000_000


@dataclass(frozen=True)
class Timing:
    importing: float
    running: float
    result: Result

    @property
    def fitting(self) -> float:
        """From prepared rows to labelled points: the part that MLlib's `fit` stands for."""
        traces = [self.result.trace, *(self.result.solution(k).trace for k in self.result.ks)]
        return sum(sum(trace.seconds.values()) for trace in traces)


@dataclass(frozen=True)
class Bench:
    cluster: SparkCluster
    spark: SparkSession
    folder: Path

    def job(self, source: Path, recipe: Recipe, k: int, executors: int = 2, **options: object) -> Timing:
        work = Path(mkdtemp(dir=self.folder))
        with SparkEngine(self.spark.sparkContext, work, executors, self.folder / "code") as engine:
            importing, dataset = timed(lambda: import_dataset([source], work / "dataset", engine))
            settings = {"engine": engine, "folder": work / "run", "options": KMeansOptions(**options)}
            running, result = timed(lambda: run_sweep(dataset.table, recipe, [k], **settings))
        shutil.rmtree(work / "dataset")
        return Timing(importing, running, result)

    def mixture(self, rows: int) -> Path:
        """Parquet files of 50 overlapping Gaussian groups in 10 dimensions."""
        folder, centers = Path(mkdtemp(dir=self.folder)), np.random.default_rng(0).normal(0, 2, (50, 10))
        for number in range(rows // FILE_ROWS):
            rng = np.random.default_rng([1, number])
            X = rng.standard_normal((FILE_ROWS, 10), np.float32) + centers[rng.integers(0, 50, FILE_ROWS)]
            frame = pl.DataFrame(X.astype(np.float32), FEATURES)
            frame.write_parquet(folder / f"{number:03}.parquet", compression="uncompressed")
        return folder

    @contextmanager
    def peak_memory(self) -> Iterator[dict[str, int]]:
        """The most that any one process held, without mapped files, which the system can drop at any time."""
        peaks, done = {"driver": 0, "executor": 0}, threading.Event()

        def watch() -> None:
            while not done.wait(0.25):
                driver = [psutil.Process(), psutil.Process(self.spark.sparkContext._gateway.proc.pid)]
                executors = [process for worker in self.cluster.workers for process in worker.descendants()]
                peaks["driver"] = max(peaks["driver"], sum(map(_own_memory, driver)))
                peaks["executor"] = max(peaks["executor"], *map(_own_memory, executors))

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield peaks
        finally:
            done.set()


def _own_memory(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_info()
        return memory.rss - memory.shared
    return 0


def _write_households(path: Path, size: float) -> None:
    rows = pl.read_csv(DATA / "household_power_consumption.txt.gz", separator=";", null_values="?")
    rng, meters = np.random.default_rng(0), rows.columns[6:]
    with path.open("wb") as file:
        while file.tell() < size:
            part = rows.sample(100_000, seed=int(rng.integers(2**31)))
            part = part.with_columns(pl.col(meter) + rng.uniform(0, 1, len(part)) for meter in meters)
            part.write_csv(file, separator=";", float_precision=3, null_value="?", include_header=file.tell() == 0)
            file.seek(0, 2)


def linear(bench: Bench) -> None:
    rows, path = [], bench.folder / "households.txt"
    # The first run on these rows compiles kernels, and a short one is the most easily disturbed.
    for size, repeats in ((0.2e9, 4), (0.8e9, 1), (2e9, 1)):
        _write_households(path, size)
        timings = [bench.job(path, HOUSEHOLD_RECIPE, 3) for _ in range(repeats)]
        timing = min(timings, key=lambda each: each.importing + each.running)
        n, times = timing.result.info.n_rows, (timing.importing, timing.running)
        rows.append([f"{size / 1e9:g} GB", f"{n:,}", *map(duration, times), f"{sum(times) / n * 1e9:.0f} ns"])
    path.unlink()
    show("Jittered household rows, k = 3", ["File", "Rows", "Import", "Run", "Both, per row"], rows)


def executors(bench: Bench) -> None:
    source = bench.mixture(5_000_000)
    timings = {count: bench.job(source, UNSCALED, 10, count) for count in (1, 2)}
    rows = [[count, duration(timing.importing), duration(timing.running)] for count, timing in timings.items()]
    show("5M rows × 10, k = 10", ["Executors", "Import", "Run"], rows)


def _watched_job(bench: Bench, source: Path, k: int, **options: object) -> Timing:
    with bench.peak_memory() as peaks:
        timing = bench.job(source, UNSCALED, k, **options)
    times = [duration(seconds) for seconds in (timing.importing, timing.running, timing.fitting)]
    header = ["Import", "Run", "Of that, k-means", "Driver with its JVM", "Largest executor process"]
    title = f"{timing.result.info.n_rows / 1e6:g}M rows × 10, k = {k}"
    show(title, header, [[*times, *(f"{peak / 1e6:.0f} MB" for peak in peaks.values())]])
    return timing


def many_centers(bench: Bench) -> None:
    _watched_job(bench, bench.mixture(6_000_000), 3000, max_iter=5)


def large(bench: Bench) -> None:
    source = bench.mixture(100_000_000)
    ours = _watched_job(bench, source, 10)
    frame = VectorAssembler(inputCols=FEATURES, outputCol="features").transform(bench.spark.read.parquet(str(source)))
    seconds, (cost,) = timed(lambda: mllib_costs(frame.select("features"), [10]))
    ratios = [f"{seconds / each:.1f}×" for each in (ours.fitting, ours.running, ours.importing + ours.running)]
    row = [duration(seconds), *ratios, f"{cost / ours.result.solution(10).summary.sse:.4f}"]
    show("MLlib on the same files", ["Time", "Over our k-means", "Over our run", "With import", "SSE over ours"], [row])


def main() -> None:
    sections = {section.__name__: section for section in (linear, executors, many_centers, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    chosen = [sections[name] for name in parser.parse_args().sections or sections]
    begin("pyspark")
    with TemporaryDirectory() as folder, spark_cluster(Path(folder)) as cluster:
        context = spark_context(cluster.url, {"spark.driver.host": "127.0.0.1", "spark.executor.memory": "4g"})
        with SparkSession(context) as spark:
            bench = Bench(cluster, spark, Path(folder))
            for _ in range(2):  # The executors compile the kernels.
                bench.job(bench.mixture(2 * FILE_ROWS), UNSCALED, 3)
            for section in chosen:
                section(bench)


if __name__ == "__main__":
    main()
