"""Reading a file whose options are known, summarising its columns and storing it as Parquet."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

MOST_SAMPLE_ROWS, SAMPLE_CELLS = 20_000, 2_000_000
"""Distributions come from a sample of the size that we take."""
SHARES = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]


def summarise(rows: pl.DataFrame) -> pl.DataFrame:
    """Missing and distinct values and ranges; from a sample, moments, histograms, levels and correlations."""
    rows.null_count()
    rows.select(pl.all().to_physical().approx_n_unique())
    rows.min()
    rows.max()
    sample = rows.sample(min(rows.height, MOST_SAMPLE_ROWS, SAMPLE_CELLS // rows.width), seed=0)
    numbers = sample.select(cs.numeric())
    # `describe` takes over a second on 500 columns.
    [(column.mean(), column.std(), column.skew(), column.quantile(SHARES)) for column in numbers]
    numbers.select(pl.all().hist(bin_count=24).implode())
    sample.select(cs.string().value_counts(sort=True).head(20).implode())
    with np.errstate(invalid="ignore"):
        np.corrcoef(numbers.to_numpy(), rowvar=False)
    return rows


def store(read: Callable[[Path], pl.DataFrame], source: Path, target: Path) -> pl.DataFrame:
    rows = summarise(read(source))
    rows.write_parquet(target)
    return rows


def frame(convert: Callable[[Any], pl.DataFrame], rows: Any) -> pl.DataFrame:
    return summarise(convert(rows))


def csv(source: Path) -> pl.DataFrame:
    if source.is_dir():
        return pl.scan_csv(source / "*.csv", try_parse_dates=True, include_file_paths="file").collect()
    return pl.read_csv(source, try_parse_dates=True)


def meter_csv(source: Path) -> pl.DataFrame:
    rows = pl.read_csv(source, separator=";", null_values=["?", ""])
    return rows.with_columns(pl.col("Date").str.to_date("%d/%m/%Y"), pl.col("Time").str.to_time("%H:%M:%S"))


def german_csv(source: Path) -> pl.DataFrame:
    rows = pl.read_csv(source, separator=";", decimal_comma=True)
    return rows.with_columns(pl.col("time").str.to_datetime("%d.%m.%Y %H:%M"))


def zipped_csv(source: Path) -> pl.DataFrame:
    with zipfile.ZipFile(source) as archive:
        return pl.concat(
            pl.read_csv(archive.read(name), try_parse_dates=True).with_columns(file=pl.lit(name))
            for name in archive.namelist()
        )


def parquet(source: Path) -> pl.DataFrame:
    return pl.read_parquet(source)


def json_lines(source: Path) -> pl.DataFrame:
    return pl.read_ndjson(source).with_columns(cs.by_name("time", require_all=False).str.to_datetime())


def workbook(source: Path) -> pl.DataFrame:
    return pl.read_excel(source)


def numpy(source: Path) -> pl.DataFrame:
    return pl.from_numpy(np.load(source))


def fixed_width(width: int, source: Path) -> pl.DataFrame:
    lines = pl.read_lines(source).to_series()
    starts = {name: at * width for at, name in enumerate(lines[0].split())}
    cells = pl.DataFrame({name: lines[1:].str.slice(start, width).str.strip_chars() for name, start in starts.items()})
    return cells.with_columns(cs.starts_with("x").cast(pl.Float64))


def noaa(source: Path) -> pl.DataFrame:
    line = pl.col("line").str

    def number(start: int, missing: str, divisor: int) -> pl.Expr:
        return line.slice(start, len(missing)).replace(missing, None).cast(pl.Int32) / divisor

    readings = {
        "wind_direction": (60, "999", 1),
        "wind_speed": (65, "9999", 10),
        "ceiling": (70, "99999", 1),
        "visibility": (78, "999999", 1),
        "temperature": (87, "+9999", 10),
        "dew_point": (93, "+9999", 10),
        "pressure": (99, "99999", 10),
    }
    return pl.read_lines(source).select(
        station=line.slice(4, 6),
        wban=line.slice(10, 5).replace("99999", None),
        time=line.slice(15, 12).str.to_datetime("%Y%m%d%H%M"),
        latitude=number(28, "+99999", 1000),
        longitude=number(34, "+999999", 1000),
        report_type=line.slice(41, 5),
        elevation=number(46, "+9999", 1),
        **{name: number(*field) for name, field in readings.items()},
        **{f"{name}_quality": line.slice(start + len(missing), 1) for name, (start, missing, _) in readings.items()},
    )
