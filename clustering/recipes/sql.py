"""SQL expressions on Arrow tables, in a DuckDB that can reach nothing else."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from clustering.errors import RecipeError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LOCKED_DOWN: dict[str, Any] = {
    "threads": 1,  # Also keeps sums and the order of rows the same everywhere.
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}

_of_thread = threading.local()


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select(expressions: Sequence[str], table: pa.Table) -> pa.Table:
    """One column for each expression, and one row for each row."""
    with database() as connection:
        return connection.from_arrow(table).project(", ".join(expressions)).to_arrow_table()


def summarise(expressions: Sequence[str], table: pa.Table, by: Sequence[str], in_order: bool = False) -> pa.Table:
    """One column for each expression, and one row for each group."""
    with database() as connection:
        groups = connection.from_arrow(table).aggregate(", ".join(expressions), ", ".join(by))
        return (groups.order(", ".join(by)) if in_order else groups).to_arrow_table()


@contextmanager
def database() -> Iterator["DuckDBPyConnection"]:
    """This thread's connection. What DuckDB holds against the SQL is raised as a `RecipeError`."""
    import duckdb  # Most recipes need no SQL, and start sooner without it.

    if not hasattr(_of_thread, "connection"):
        _of_thread.connection = duckdb.connect(config=LOCKED_DOWN)
    try:
        yield _of_thread.connection
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException) as error:
        cause = str(error).splitlines()[0].partition("Error: ")[2]
        raise RecipeError(cause.split(". ")[0].split(" - ")[0].rstrip(".") + ".") from None
