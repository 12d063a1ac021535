"""The databases that a solution can be exported to, and the SQL that they share."""

import math
from collections.abc import Sequence

from clustering.errors import ModelError

DIALECTS = {"duckdb": "DuckDB", "postgresql": "PostgreSQL"}
DEFAULT_TABLE = "my_table"
TERMS_IN_A_ROW = 32


class UntranslatableError(ModelError):
    """A query would label some rows otherwise than scoring does."""

    def __init__(self, rule: str, reason: str) -> None:
        super().__init__(f"{rule} has no faithful translation: {reason}.")


def number(value: float) -> str:
    """With an exponent, since DuckDB takes other fractions for decimals and rounds them on the way."""
    if not math.isfinite(value):
        raise ValueError(f"{value} is not finite")
    if value == int(value) and abs(value) < 2**31:
        return str(int(value))
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def doubles(values: Sequence[float]) -> str:
    """One or more finite numbers. Cast from text, they need no care each."""
    return "'" + "'::float8, '".join(map(repr, values)) + "'::float8"


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def double(expression: str) -> str:
    return f"CAST({expression} AS float8)"


def if_finite(value: str, then: str) -> str:
    """Both databases sort NaN above infinity."""
    return f"CASE WHEN abs({value}) < 'Infinity' THEN {then} END"


def total(terms: Sequence[str]) -> str:
    """Long sums go in brackets, as both databases limit an expression's depth."""
    if len(terms) <= TERMS_IN_A_ROW:
        return " + ".join(terms)
    starts = range(0, len(terms), TERMS_IN_A_ROW)
    return total([f"({total(terms[start : start + TERMS_IN_A_ROW])})" for start in starts])
