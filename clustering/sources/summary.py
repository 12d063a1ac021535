"""What is known about each column without reading the rows again."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from clustering.sources.table import Kind

Hint = Literal[
    "empty", "constant", "id", "missing_code", "skewed", "free_text", "duplicate", "coded_category", "quality_flag"
]


class Level(BaseModel):
    model_config = ConfigDict(frozen=True)

    value: str
    share: float
    """Of the cells that have a value."""


class ColumnSummary(BaseModel):
    """Counts, minimum and maximum are exact; the other figures come from the table's sample.

    Dates are given in seconds since 1970, times in seconds since midnight and booleans as 0 and 1. Mean, SD, skew
    and quantiles leave out `missing_codes`.
    """

    model_config = ConfigDict(frozen=True)

    name: str
    kind: Kind
    count: int
    missing: int
    distinct: int
    distinct_exact: bool = True
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    sd: float | None = None
    skew: float | None = None
    quantiles: dict[int, float] = {}
    """By percent."""
    histogram: tuple[int, ...] = ()
    """Counts in equal bins from the minimum to the maximum."""
    levels: tuple[Level, ...] = ()
    """The commonest values."""
    unreadable: int = 0
    """The missing cells that held something which did not fit the type."""
    hints: tuple[Hint, ...] = ()
    missing_codes: tuple[float, ...] = ()
    missing_code_share: float = 0.0
    duplicate_of: str | None = None

    @property
    def missing_share(self) -> float:
        return self.missing / max(1, self.count + self.missing)
