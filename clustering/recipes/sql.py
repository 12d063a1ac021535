"""Row-wise SQL on Arrow tables, in a DuckDB that can reach nothing else."""

import threading
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from clustering.errors import RecipeError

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


def query(sql: str, columns: Mapping[str, pa.ChunkedArray | pa.Array]) -> pa.Table:
    """Run a query that reads these columns as the table `input`."""
    import duckdb  # Most recipes need no SQL, and start sooner without it.

    if not hasattr(_of_thread, "connection"):
        _of_thread.connection = duckdb.connect(config=LOCKED_DOWN)
    connection = _of_thread.connection
    connection.register("input", pa.table(dict(columns)))
    try:
        return connection.sql(sql).to_arrow_table()
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException) as error:
        cause = str(error).splitlines()[0].partition("Error: ")[2]
        raise RecipeError(cause.split(". ")[0].split(" - ")[0].rstrip(".") + ".") from None
    finally:
        connection.unregister("input")
