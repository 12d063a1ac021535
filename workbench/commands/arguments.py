"""Every command and its options. This imports nothing heavy, so that any `--help` answers at once."""

import datetime
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from clustering.scoring.dialects import DEFAULT_TABLE, DIALECTS
from clustering.sweep import ENGINES
from workbench.job_kinds import Queue


def _serve(parser: ArgumentParser) -> None:
    _web(parser)
    parser.add_argument("--no-browser", action="store_true", help="do not open the sign-in link")


def _cluster(parser: ArgumentParser) -> None:
    _sources(parser)
    parser.add_argument("--k", required=True, help="up to 200 numbers of clusters to try: 5, 3-7 or 100,500,3000")
    _result_folder(parser)
    rules = parser.add_mutually_exclusive_group()
    rules.add_argument("--recipe", metavar="FILE", help="the rules to apply (default: the proposed ones)")
    rules.add_argument("--features", metavar="A,B", help="cluster on these columns only; quote a name with a comma")
    parser.add_argument("--scale", help="standard, minmax, robust or none (default: as the recipe says)")
    _engine(parser)
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same files (default: 0)")
    _reading(parser)


def _score(parser: ArgumentParser) -> None:
    _solution(parser)
    _sources(parser)
    parser.add_argument("--out", metavar="FILE", required=True, type=Path, help="the labels, as CSV or as .parquet")
    parser.add_argument("--flags", action="store_true", help="add the columns far and note, which mark doubtful rows")
    parser.add_argument("--as-of", metavar="DATE", type=date, help="count recency up to this day, such as 2024-12-31")
    _engine(parser)
    _reading(parser)


def _sql(parser: ArgumentParser) -> None:
    _solution(parser)
    parser.add_argument("--dialect", choices=DIALECTS, default="duckdb", help="the database (default: duckdb)")
    parser.add_argument("--table", default=DEFAULT_TABLE, help=f"table or schema.table (default: {DEFAULT_TABLE})")


def _repeat(parser: ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", type=Path, help="the run's record.json")
    _sources(parser)
    _result_folder(parser)
    _engine(parser)
    parser.add_argument("--other-data", action="store_true", help="go on even if the data's hash is not the run's")


def _web(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="the port, or 0 for any free one (default: 8000)")
    _data_dir(parser)


def _worker(parser: ArgumentParser) -> None:
    parser.add_argument("--queue", choices=[queue.value for queue in Queue], help="serve only this (default: both)")
    _data_dir(parser)


def _link(parser: ArgumentParser) -> None:
    parser.add_argument("username", metavar="NAME", nargs="?", help="whose link (default: the first administrator's)")
    parser.add_argument("--create", action="store_true", help="add this account first")
    parser.add_argument("--port", type=int, help="the server's port (default: the one that it last took)")
    _data_dir(parser)


def _archive(parser: ArgumentParser) -> None:
    parser.add_argument("archive", metavar="FILE", type=Path, help="the backup, a tar file")
    _data_dir(parser)


# What several commands share


def _sources(parser: ArgumentParser) -> None:
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a file, a folder, a pattern or an address")


def _solution(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="the output of `workbench cluster`, or a model.json")
    parser.add_argument("--k", type=int, help="which solution to use (default: the recommended one)")


def _result_folder(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True, type=Path, help="the folder for the results")


def _engine(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", choices=ENGINES, default="local", help="where the work runs (default: local)")


def _data_dir(parser: ArgumentParser) -> None:
    parser.add_argument("--data-dir", metavar="DIR", help="where everything is kept (default: ./workbench-data)")


def _reading(parser: ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the files", "Each is guessed unless it is given.")
    reading.add_argument("--separator", help="the character between fields, or tab or space")
    reading.add_argument("--no-quotes", dest="quoted", action="store_false", help="take double quotes as ordinary text")
    reading.add_argument("--encoding", help="such as utf-8 or cp1252")
    reading.add_argument("--header-row", metavar="N", type=int, help="the line with the column names; 0 for none")
    reading.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    reading.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="the order of day, month and year")
    reading.add_argument("--offsets", choices=("local", "utc"), help="whether 09:00+01:00 is 09:00 or 08:00")
    reading.add_argument("--sheet", help="the sheet of a workbook")


def date(text: str) -> datetime.date:
    """argparse puts this function's name into its message."""
    return datetime.date.fromisoformat(text)


@dataclass(frozen=True)
class Command:
    module: str
    """Holds the function of the command's name. It is imported only to be run."""
    add_arguments: Callable[[ArgumentParser], None]
    help: str


COMMANDS = {
    "serve": Command("server", _serve, "start the web server and the workers"),
    "cluster": Command("cluster", _cluster, "cluster files, with no server or database"),
    "score": Command("score", _score, "label new files with the clusters of an earlier result"),
    "sql": Command("sql", _sql, "print a query that labels rows in a database"),
    "repeat": Command("cluster", _repeat, "repeat a run from its record"),
    "web": Command("server", _web, "start the web server alone"),
    "worker": Command("server", _worker, "start the workers alone"),
    "link": Command("upkeep", _link, "print a one-time sign-in link"),
    "backup": Command("upkeep", _archive, "save accounts, datasets and runs to one file"),
    "restore": Command("upkeep", _archive, "fill a new data folder from a backup"),
}
