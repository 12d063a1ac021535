"""Importing beside Polars, which is told the right options and only reads and writes Parquet.

python -m benchmarks.importing [--large]
"""

import argparse
import gzip
import resource
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import DATA, begin, duration, show, timed
from clustering.engines.local import LocalEngine
from clustering.sources.importing import import_dataset

LARGE_COPIES = 10


def ours(path: Path) -> int:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, LocalEngine() as engine:
        return import_dataset([path], Path(folder), engine).manifest.n_rows


def polars(read: Callable[[Path], pl.DataFrame], path: Path) -> int:
    frame = read(path)
    frame.write_parquet(path.with_suffix(".out"))
    return frame.height


def read_household(path: Path) -> pl.DataFrame:
    frame = pl.read_csv(path, separator=";", null_values=["?", ""])
    return frame.with_columns(pl.col("Date").str.to_date("%d/%m/%Y"), pl.col("Time").str.to_time("%H:%M:%S"))


def other_shapes(folder: Path) -> dict[Path, Callable[[Path], pl.DataFrame]]:
    random = np.random.default_rng(0)
    n = 500_000
    orders = pl.DataFrame(
        {
            "order": [f"A{number:07}" for number in range(n)],
            "at": np.datetime64("2024-01-01", "ms") + random.integers(0, 3 * 10**7, n) * 1000,
            "product": [f"Item {number}, boxed" for number in random.integers(0, 5_000, n)],
            "amount": random.lognormal(3, 1, n).round(2),
        }
    )
    orders.write_csv(folder / "orders.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    orders.write_ndjson(folder / "orders.jsonl")
    pl.DataFrame(random.normal(size=(200_000, 20))).write_csv(folder / "floats.csv")
    pl.DataFrame(random.integers(0, 256, (10_000, 784))).write_csv(folder / "wide.csv")
    return {
        folder / "orders.csv": partial(pl.read_csv, try_parse_dates=True),
        folder / "orders.jsonl": pl.read_ndjson,
        folder / "floats.csv": pl.read_csv,
        folder / "wide.csv": pl.read_csv,
    }


def compare(path: Path, read: Callable[[Path], pl.DataFrame]) -> list[str]:
    our_seconds, n_rows = timed(partial(ours, path), repeats=3)
    their_seconds, their_rows = timed(partial(polars, read, path), repeats=3)
    assert n_rows == their_rows
    return [
        path.name,
        f"{n_rows:,}",
        duration(our_seconds),
        duration(their_seconds),
        f"{our_seconds / their_seconds:.1f}×",
    ]


def time_and_memory(path: Path) -> list[str]:
    seconds, n_rows = timed(partial(ours, path))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    size = path.stat().st_size
    return [
        f"{size / 1e6:,.0f} MB",
        duration(seconds),
        f"{seconds / n_rows * 1e9:.0f} ns",
        f"{peak_bytes / 1e6:,.0f} MB",
    ]


def growth(household: Path) -> list[list[str]]:
    larger = household.with_name("larger.txt")
    with larger.open("wb") as target:
        for copy in range(LARGE_COPIES):
            with household.open("rb") as source:
                header = source.readline()
                target.write(b"" if copy else header)
                shutil.copyfileobj(source, target)
    # A new process each time, so that the peak is the import's own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        return list(processes.map(time_and_memory, (household, larger)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="measure time and memory up to 1.3 GB instead")
    arguments = parser.parse_args()
    begin("pyarrow", "polars")
    with tempfile.TemporaryDirectory() as folder:
        household = Path(folder, "household.txt")
        with gzip.open(DATA / "household_power_consumption.txt.gz") as source, household.open("wb") as target:
            shutil.copyfileobj(source, target)
        if arguments.large:
            show("Growth", ["File", "Time", "Per row", "Peak memory"], growth(household))
            return
        rows = [
            compare(path, read) for path, read in ({household: read_household} | other_shapes(Path(folder))).items()
        ]
        show("Import, with guessing and summaries", ["File", "Rows", "Ours", "Polars", "Ours / Polars"], rows)


if __name__ == "__main__":
    main()
