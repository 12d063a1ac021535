"""Columns that Spark, Hive and pandas keep in the names of folders, as in `year=2024/region=North/part-0.parquet`."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

import pyarrow as pa

from clustering.sources.columns import unique_names
from clustering.sources.parts import Cells

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def partition_values(file: str) -> dict[str, str | None]:
    pairs = (
        [folder.split("=", 1) for folder in PurePosixPath(file).parts[:-1] if re.fullmatch("[^=]+=[^=]*", folder)]
        if "=" in file
        else []
    )
    return {unique_names([unquote(key)])[0]: None if value == NO_VALUE else unquote(value) for key, value in pairs}


def with_partition_columns(cells: Cells, file: str) -> Cells:
    """As text, to be typed like any other. A column of the file itself wins."""
    rows = cells.rows
    for name, value in partition_values(file).items():
        if name.casefold() not in map(str.casefold, rows.column_names):
            rows = rows.append_column(name, pa.repeat(pa.scalar(value, pa.string()), rows.num_rows))
    return cells if rows is cells.rows else replace(cells, rows=rows)
