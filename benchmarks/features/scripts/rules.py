"""Each rule in Polars, from Parquet files or a frame to the matrix to cluster.

Polars' own expressions are quicker than scikit-learn's scalers, imputer and encoder, so only PCA uses that library.
"""

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

Source = list[Path] | pl.DataFrame
Rule = Callable[[pl.LazyFrame], pl.LazyFrame]

X = pl.col(r"^x\d+$")
TIME, SPEND, X1, X2 = map(pl.col, ("time", "spend", "x1", "x2"))


def scan(files: Source) -> pl.LazyFrame:
    return files.lazy() if isinstance(files, pl.DataFrame) else pl.scan_parquet(files)


def matrix(rule: Rule, files: Source) -> np.ndarray:
    return rule(scan(files)).collect().to_numpy(order="c")


def unscaled(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(X)


def in_memory(rows: pl.LazyFrame) -> pl.DataFrame:
    """Statistics of columns are quicker on a frame than in a query."""
    return rows.select(X).collect()


def standard(rows: pl.LazyFrame) -> pl.LazyFrame:
    return in_memory(rows).select((X - X.mean()) / X.std(ddof=0)).lazy()


def min_max(rows: pl.LazyFrame) -> pl.LazyFrame:
    return in_memory(rows).select((X - X.min()) / (X.max() - X.min())).lazy()


def robust(rows: pl.LazyFrame) -> pl.LazyFrame:
    return pl.LazyFrame([(x - x.median()) / (x.quantile(0.75) - x.quantile(0.25)) for x in in_memory(rows)])


def missing_codes(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(X.replace([-1, 0], None)).drop_nulls()


def valid_ranges(rows: pl.LazyFrame) -> pl.LazyFrame:
    x3 = pl.col("x3")
    return rows.filter(X1.is_between(-3, 3)).select(X1, X2.clip(-3, 3), pl.when(x3 >= -3).then(x3).otherwise(0))


def fill_value(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(SPEND.fill_null(0), X1)


def fill_mean(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(SPEND.fill_null(SPEND.mean()), X1)


def fill_median(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(SPEND.fill_null(SPEND.median()), X1)


def cap_by_iqr(rows: pl.LazyFrame) -> pl.LazyFrame:
    low, high = X.quantile(0.25), X.quantile(0.75)
    return in_memory(rows).select(X.clip(4 * low - 3 * high, 4 * high - 3 * low)).lazy()


def cap_by_percentile(rows: pl.LazyFrame) -> pl.LazyFrame:
    return in_memory(rows).select(X.clip(X.quantile(0.01), X.quantile(0.99))).lazy()


def drop_by_sd(rows: pl.LazyFrame) -> pl.LazyFrame:
    return in_memory(rows).filter(pl.all_horizontal((X - X.mean()).abs() <= 3 * X.std(ddof=0))).lazy()


def units_and_weights(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(X * (9 / 5 * 2))


def log(rows: pl.LazyFrame) -> pl.LazyFrame:
    return pl.LazyFrame({x.name: np.copysign(np.log1p(np.abs(x.to_numpy())), x.to_numpy()) for x in in_memory(rows)})


def cyclic_hour(rows: pl.LazyFrame) -> pl.LazyFrame:
    angle, radius = TIME.dt.hour() * (2 * np.pi / 24), 24 / (2 * np.pi)
    return rows.select(sin=angle.sin() * radius, cos=angle.cos() * radius)


def one_hot(rows: pl.LazyFrame) -> pl.LazyFrame:
    columns = []
    for column in rows.select("c1", "c2", "c3", "c4", "c5").collect():
        shares = column.value_counts(normalize=True)
        common = shares.filter(pl.col("proportion") >= 0.01)[column.name]
        columns += [(column == level).alias(f"{column.name} {level}") for level in common]
        if len(common) < len(shares):
            columns.append(~column.is_in(common.implode()))
    return pl.LazyFrame(columns).cast(pl.Float32)


def row_weight(rows: pl.LazyFrame) -> pl.LazyFrame:
    centered = X - (X * SPEND).sum() / SPEND.sum()
    return rows.filter(SPEND > 0).select(centered / ((centered**2 * SPEND).sum() / SPEND.sum()).sqrt())


def calendar_parts(rows: pl.LazyFrame) -> pl.LazyFrame:
    parts = ("year", "quarter", "month", "week", "day", "ordinal_day")
    return rows.select(getattr(TIME.dt, part)().alias(part) for part in parts).cast(pl.Float32)


def clock_parts(rows: pl.LazyFrame) -> pl.LazyFrame:
    parts = rows.select(weekday=TIME.dt.weekday(), hour=TIME.dt.hour(), minute=TIME.dt.minute())
    return parts.with_columns(time_of_day=pl.col("hour") + pl.col("minute") / 60)


def days(rows: pl.LazyFrame) -> pl.LazyFrame:
    since = (TIME - datetime(2022, 1, 1)).dt.total_days(fractional=True)
    return rows.select(since=since, until=-since)


def arithmetic(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(a=X1 * X2 + 1, b=X1 / (X2.abs() + 1), c=(X1**2 + 1).log().sqrt())


def choices(rows: pl.LazyFrame) -> pl.LazyFrame:
    a = pl.when(X1 > 0, X2.is_between(-1, 1)).then(X1).otherwise(0)
    return rows.select(a=a, b=pl.coalesce(SPEND, X1), c=pl.max_horizontal(X1, X2))


def text_and_dates(rows: pl.LazyFrame) -> pl.LazyFrame:
    label = pl.col("region").str.head(2).str.to_uppercase() + pl.col("customer")
    return rows.select(a=label.str.len_chars(), b=TIME.dt.year() * 12 + TIME.dt.month()).cast(pl.Float32)


def filter_numbers(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.filter(X1 > -1, SPEND < 100).select(X)


def filter_text_and_dates(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.filter(pl.col("region").is_in(["North", "East"]), date(2021, 1, 1) <= TIME).select(X)


def distinct_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.unique(keep="first", maintain_order=True).select(X)


def distinct_keys(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.unique("customer", keep="first", maintain_order=True).select(X)


def daily_sums(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.group_by("date").agg(X.sum()).drop("date")


def customers(rows: pl.LazyFrame) -> pl.LazyFrame:
    groups = rows.group_by("customer").agg(
        pl.len(), TIME.max(), sum=X1.sum(), mean=X2.mean(), min=X1.min(), max=X2.max()
    )
    return groups.with_columns((TIME.max() - TIME).dt.total_days(fractional=True)).drop("customer")


def distinct_values(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.group_by("c5").agg(pl.col("c3").n_unique()).drop("c5")


def sample(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(X).collect().sample(fraction=0.25, seed=0).lazy()


def household(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select(pl.col("date").dt.weekday(), TIME.dt.hour(), X.fill_null(0)).cast(pl.Float32)


def usual(rows: pl.LazyFrame) -> pl.LazyFrame:
    """What the proposal does to untidy numbers."""
    filled = in_memory(cap_by_iqr(rows)).select(X.fill_null(X.median())).lazy()
    return standard(log(filled))


def unit_length(files: Source) -> np.ndarray:
    points = matrix(unscaled, files)
    return points / np.sqrt(np.einsum("md,md->m", points, points))[:, None]


def pca(files: Source) -> np.ndarray:
    from sklearn.decomposition import PCA

    return PCA(50, svd_solver="covariance_eigh").fit_transform(matrix(unscaled, files))


def with_ids(files: Source) -> np.ndarray:
    return scan(files).collect().select(X).to_numpy(order="c")


def part_sizes(part: pl.Expr, files: list[Path]) -> list[int]:
    rows = pl.scan_parquet(files).select(X, part=part).drop_nulls("part").collect()
    return [len(each.to_numpy(order="c")) for each in rows.partition_by("part", include_key=False)]


def preview(rule: Rule, files: list[Path], step: int) -> tuple[int, pl.DataFrame, pl.DataFrame]:
    """From every `step`-th row: about how many rows remain, the first of them, and each column's variance."""
    rows = rule(pl.scan_parquet(files).gather_every(step)).collect()
    return len(rows) * step, rows.head(8), rows.var()


def proposal(files: list[Path]) -> list[str]:
    """The numbers that are neither ids nor constant nor mostly missing, with a look at their skew."""
    rows = pl.read_parquet(files).select(cs.numeric())
    rows.select(pl.all().skew())
    distinct, missing = rows.select(pl.all().n_unique()), rows.null_count()
    return [
        column.name
        for column in rows
        if distinct[column.name][0] > 1
        and missing[column.name][0] <= 0.4 * len(rows)
        and not (column.dtype.is_integer() and distinct[column.name][0] == len(rows))
    ]
