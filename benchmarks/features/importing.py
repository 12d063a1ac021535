"""Importing each format. We guess every option; the script is told them.

`python -m benchmarks.features.importing` shows how time and memory grow from the household file to 1.3 GB.
"""

import gzip
import resource
import shutil
import sys
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from operator import attrgetter, eq
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.features.inputs import ONE_K, Input
from benchmarks.features.race import Case, Interface, Race
from benchmarks.features.scripts import importing as scripts
from benchmarks.features.scripts import sweeps
from benchmarks.features.shapes import HEAVY_TAILED, MANY_CATEGORIES, MANY_FILES, SHUFFLED, TALL, TINY, WIDE, Shape
from benchmarks.harness import DATA, begin, duration, show, timed
from clustering import sweep
from clustering.engines.local import LocalEngine
from clustering.recipes.schema import Recipe
from clustering.sources.frames import table_from
from clustering.sources.importing import import_dataset
from clustering.sources.profiling import summarise
from clustering.sources.summary import ColumnSummary

FIELD_WIDTH = 16
ISD_RECORD = "000001001099999{}4+70930-008660FM-12+0009ENJA V020{}1N{}1008401CN0100001N9{}1{}1{}1"
LARGE_COPIES = 10

Reader = Callable[[Path], pl.DataFrame]


def meter_readings(rows: int) -> pl.DataFrame:
    """As in the household file: one row a minute, values that repeat, and 1% of the rows without readings."""
    rng = np.random.default_rng(5)
    minutes = pl.Series(np.datetime64("2020-01-01", "ms") + np.arange(rows) * 60_000)
    readings = pl.DataFrame({f"x{at + 1}": rng.integers(0, 4**at + 1, rows) / 8 for at in range(1, 7)})
    readings = readings.select(pl.when(pl.Series(rng.random(rows) > 0.01)).then(pl.all()))
    return pl.DataFrame({"Date": minutes.dt.date(), "Time": minutes.dt.time()}).hstack(readings)


def write_meter_csv(frame: pl.DataFrame, path: Path) -> None:
    frame.write_csv(path, separator=";", null_value="?", date_format="%d/%m/%Y", time_format="%H:%M:%S")


def write_german_csv(frame: pl.DataFrame, path: Path) -> None:
    frame.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M")


def write_gzip(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(frame.write_csv().encode(), compresslevel=1))


def write_zip(frame: pl.DataFrame, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, part in enumerate(frame.iter_slices(frame.height // 4)):
            archive.writestr(f"{number}.csv", part.write_csv())


def write_numpy(frame: pl.DataFrame, path: Path) -> None:
    np.save(path, frame.to_numpy(order="c"))


def write_fixed_width(frame: pl.DataFrame, path: Path) -> None:
    cells = pl.concat([pl.DataFrame({name: [name] for name in frame.columns}), frame.cast(pl.String)])
    cells.select(pl.concat_str(pl.all().str.pad_start(FIELD_WIDTH))).write_csv(path, include_header=False)


def write_noaa(frame: pl.DataFrame, path: Path) -> None:
    def digits(name: str, count: int) -> pl.Expr:
        return (pl.col(name).abs() * 10).cast(pl.Int32).cast(pl.String).str.zfill(count)

    readings = (digits("x1", 3), digits("x2", 4), "+" + digits("x3", 4), "-" + digits("x4", 4), digits("x5", 5))
    records = frame.select(pl.format(ISD_RECORD, pl.col("time").dt.strftime("%Y%m%d%H%M"), *readings))
    records.write_csv(path, include_header=False)


def same_table(summaries: tuple[ColumnSummary, ...], rows: pl.DataFrame) -> bool:
    """In the number of values, and in the greatest number, of each column."""
    greatest = [column.max() if column.dtype.is_numeric() else None for column in rows]
    return len(summaries) == rows.width and all(
        summary.count == column.count() and (most is None or np.isclose(summary.maximum, most))
        for summary, column, most in zip(summaries, rows, greatest, strict=True)
    )


def script_for(read: Reader, source: Path, data: Input) -> partial:
    return partial(scripts.store, read, source, data.folder / "stored.parquet")


def imported(source: Path, data: Input) -> tuple[ColumnSummary, ...]:
    with TemporaryDirectory(dir=data.folder) as folder:
        return import_dataset([source], Path(folder), data.engine).summaries


@dataclass(frozen=True)
class Form:
    make: Callable[[Input], Any]
    """The file, or the rows in memory."""
    read: Callable[[Any], pl.DataFrame]
    shapes: tuple[Shape, ...]
    features: tuple[str, ...] = ()
    """If they are not `x1`, `x2` and so on."""
    is_file: bool = True


def file(suffix: str, write: Callable[[pl.DataFrame, Path], object]) -> Callable[[Input], Path]:
    return lambda data: data.written(suffix, write)


def alone(form: Form, data: Input) -> Race:
    source = form.make(data)
    if form.is_file:
        return Race(partial(imported, source, data), script_for(form.read, source, data), same_table)
    script = partial(scripts.frame, form.read, source)
    return Race(lambda: summarise(table_from(source, data.engine), data.engine)[0], script, same_table)


def in_a_sweep(form: Form, data: Input) -> Race:
    source, features = form.make(data), form.features or data.features
    columns = list(form.features) or r"^(x|column_)\d+$"
    script = partial(sweeps.cluster, partial(sweeps.standardised, form.read, source, columns), ONE_K)
    return Race(lambda: sweep(source, ONE_K, Recipe.from_features(features)).result.info.n_kept, script, eq)


def through_api(form: Form, data: Input) -> Race:
    source = form.make(data)

    def ours() -> None:
        dataset = data.served.job("datasets", json={"location": str(source)})
        data.served.api("GET", f"datasets/{dataset}/columns")

    return Race(ours, script_for(form.read, source, data))


def through_page(data: Input) -> Race:
    visitor, content = data.served.visitor, data.csv.read_bytes()
    return Race(lambda: visitor.get(f"/datasets/{visitor.imported(content)}/"), script_for(scripts.csv, data.csv, data))


METER = Shape("meter readings", 200_000, meter_readings)
SHEET = replace(TALL, name="one sheet", rows=2_000)
STATION = replace(TALL, name="one station", rows=30_000)
CSV_SHAPES = (TINY, TALL, SHUFFLED, WIDE, MANY_CATEGORIES, MANY_FILES, HEAVY_TAILED)
FORMS = {
    "CSV": Form(attrgetter("csv"), scripts.csv, CSV_SHAPES),
    "CSV with day first and ?": Form(file(".txt", write_meter_csv), scripts.meter_csv, (METER,)),
    "CSV with decimal commas": Form(file("-de.csv", write_german_csv), scripts.german_csv, (SHUFFLED,)),
    "gzip": Form(file(".csv.gz", write_gzip), scripts.csv, (HEAVY_TAILED,)),
    "zip of four files": Form(file(".zip", write_zip), scripts.zipped_csv, (MANY_CATEGORIES,)),
    "Parquet": Form(attrgetter("parquet"), scripts.parquet, (TALL, WIDE)),
    "JSON Lines": Form(file(".jsonl", pl.DataFrame.write_ndjson), scripts.json_lines, (TINY, SHUFFLED)),
    "workbook": Form(file(".xlsx", pl.DataFrame.write_excel), scripts.workbook, (SHEET,)),
    "NumPy": Form(file(".npy", write_numpy), scripts.numpy, (WIDE, HEAVY_TAILED)),
    "fixed width": Form(file(".fwf", write_fixed_width), partial(scripts.fixed_width, FIELD_WIDTH), (MANY_CATEGORIES,)),
    "NOAA": Form(file(".isd", write_noaa), scripts.noaa, (STATION,), ("wind_speed", "temperature", "dew_point")),
    "pandas frame": Form(lambda data: data.frame.to_pandas(), pl.from_pandas, (TALL,), is_file=False),
    "Polars frame": Form(attrgetter("frame"), pl.DataFrame.clone, (MANY_CATEGORIES,), is_file=False),
    "array": Form(lambda data: data.frame.to_numpy(order="c"), pl.from_numpy, (WIDE,), is_file=False),
}
STAGES: dict[Interface, Callable[[Form, Input], Race]] = {"step": alone, "library": in_a_sweep, "API": through_api}
CASES = [
    *(
        Case(f"Import {name}", shape, interface, partial(stage, form))
        for interface, stage in STAGES.items()
        for name, form in FORMS.items()
        for shape in form.shapes
        if form.is_file or interface != "API"
    ),
    *(Case("Upload CSV", shape, "page", through_page) for shape in (TINY, HEAVY_TAILED)),
]


def time_and_memory(path: Path) -> list[str]:
    with TemporaryDirectory(dir=path.parent) as folder, LocalEngine() as engine:
        seconds, dataset = timed(partial(import_dataset, [path], Path(folder), engine))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    bare_seconds, _ = timed(lambda: scripts.meter_csv(path).write_parquet(path.with_suffix(".parquet")))
    return [
        f"{path.stat().st_size / 1e6:,.0f} MB",
        duration(seconds),
        f"{seconds / dataset.manifest.n_rows * 1e9:.0f} ns",
        f"{peak_bytes / 1e6:,.0f} MB",
        duration(bare_seconds),
    ]


def write_household(path: Path, copies: int) -> Path:
    with path.open("wb") as target:
        for copy in range(copies):
            with gzip.open(DATA / "household_power_consumption.txt.gz") as source:
                header = source.readline()
                target.write(b"" if copy else header)
                shutil.copyfileobj(source, target)
    return path


def main() -> None:
    begin("pyarrow", "polars")
    # A new process each time, so that the peak is the import's own.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        files = [write_household(Path(folder, f"{copies}.txt"), copies) for copies in (1, LARGE_COPIES)]
        header = ["File", "Time", "Per row", "Peak memory", "Polars, without summaries"]
        show("Importing the household file, and ten copies of it", header, pool.map(time_and_memory, files))


if __name__ == "__main__":
    main()
