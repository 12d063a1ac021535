"""Generated tables, each of a shape that strains something else."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

GROUPS = 6


@dataclass(frozen=True)
class Shape:
    name: str
    rows: int
    """At the smaller size."""
    make: Callable[[int], pl.DataFrame]
    """From a number of rows. The numbers to cluster are named `x1`, `x2` and so on."""
    rows_per_file: int | None = None


def mixture(rows: int, width: int) -> np.ndarray:
    """(rows, width) values from overlapping groups of unequal size, whose centres are the same for any `rows`."""
    centers, rng = np.random.default_rng(0).normal(0, 2, (GROUPS, width)), np.random.default_rng(1)
    shares = np.arange(1, GROUPS + 1) / np.arange(1, GROUPS + 1).sum()
    return centers[rng.choice(GROUPS, rows, p=shares)] + rng.standard_normal((rows, width))


def numbers(values: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(values.round(3), [f"x{at + 1}" for at in range(values.shape[1])])


def events(rows: int) -> pl.DataFrame:
    """Five years in order of time, with 20 rows in a run for each customer, and 2% of `spend` missing."""
    rng, number = np.random.default_rng(2), np.arange(rows)
    seconds = number * (5 * 365 * 86_400) // rows
    spend = np.where(rng.random(rows) < 0.02, np.nan, rng.lognormal(3, 1, rows).round(2))
    facts = {
        "id": number + 1,
        "time": np.datetime64("2020-01-01", "ms") + seconds * 1000,
        "customer": "C" + pl.Series(number // 20).cast(pl.String),
        "region": pl.Series(["North", "South", "East", "West"]).gather(rng.integers(0, 4, rows)),
        "spend": pl.Series(spend, nan_to_null=True),
    }
    return pl.DataFrame(facts).hstack(numbers(mixture(rows, 6)))


def many_categories(rows: int) -> pl.DataFrame:
    """`c1` to `c6` have from 5 to 50,000 possible levels, of which the first are the most common."""
    rng = np.random.default_rng(3)
    levels = {
        f"c{at + 1}": "Level " + pl.Series((count * rng.random(rows) ** 3).astype(int)).cast(pl.String)
        for at, count in enumerate((5, 20, 100, 1_000, 10_000, 50_000))
    }
    return pl.DataFrame(levels).hstack(numbers(mixture(rows, 3)))


def heavy_tailed(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(4)
    return numbers(np.hstack([rng.lognormal(0, 2, (rows, 4)), rng.standard_t(1.5, (rows, 4))]))


TINY = Shape("tiny", 200, events)
TALL = Shape("tall", 200_000, events)
SHUFFLED = Shape("shuffled", 100_000, lambda rows: events(rows).sample(fraction=1, shuffle=True, seed=0))
MANY_FILES = Shape("many files", 20_000, events, rows_per_file=500)
WIDE = Shape("wide", 2_000, lambda rows: numbers(mixture(rows, 500)))
MANY_CATEGORIES = Shape("many categories", 30_000, many_categories)
HEAVY_TAILED = Shape("heavy-tailed", 50_000, heavy_tailed)
