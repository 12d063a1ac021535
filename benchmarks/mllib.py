"""Our Spark engine beside MLlib's k-means, on one warm session and with the rows already loaded for both."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.clustering import KMeans as MLlibKMeans
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession

from benchmarks.harness import duration, show, timed
from clustering.engines.spark import SparkEngine, spark_context
from clustering.kmeans.arranging import array_blocks
from clustering.kmeans.fitter import Fitter


def session() -> SparkSession:
    return SparkSession(spark_context("local[*]", {"spark.driver.memory": "8g"}))


def cached_vectors(spark: SparkSession, X: np.ndarray, folder: Path) -> Any:
    rows = pa.FixedSizeListArray.from_arrays(pa.array(X.ravel(), pa.float64()), X.shape[1])
    pq.write_table(pa.table({"values": rows}), folder / "rows.parquet")
    frame = spark.read.parquet(str(folder / "rows.parquet")).repartition(spark.sparkContext.defaultParallelism)
    frame = frame.select(array_to_vector("values").alias("features")).cache()
    frame.count()
    return frame


def mllib_costs(frame: Any, ks: Sequence[int]) -> list[float]:
    return [MLlibKMeans(k=k, seed=0).fit(frame).summary.trainingCost for k in ks]


def beside_mllib(name: str, X: np.ndarray, ks: Sequence[int]) -> None:
    spark = session()
    with TemporaryDirectory() as folder, SparkEngine(spark.sparkContext) as engine:
        frame = cached_vectors(spark, X, Path(folder))
        blocks = [engine.store.put(block.get()) for block in array_blocks(X, None)]
        mllib_costs(frame.limit(20_000), [20])
        our_time, ours = timed(lambda: [fit.sse for fit in Fitter(engine, blocks).fit_each(ks)], repeats=3)
        their_time, theirs = timed(lambda: mllib_costs(frame, ks))
    rows = [
        [library, duration(seconds), f"{seconds / our_time:.1f}×", ", ".join(f"{cost:.5g}" for cost in costs)]
        for library, seconds, costs in [("ours", our_time, ours), ("MLlib", their_time, theirs)]
    ]
    show(f"{name}, k = {', '.join(map(str, ks))}, on Spark", ["Library", "Time", "Time over ours", "SSE"], rows)
