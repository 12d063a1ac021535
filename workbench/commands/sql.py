"""`workbench sql`: print a solution as one query."""

import argparse

from clustering.scoring.dialects import DEFAULT_TABLE, DIALECTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="the output of `workbench cluster`, or a model.json")
    parser.add_argument("--k", type=int, help="which solution to use (default: the recommended one)")
    parser.add_argument("--dialect", choices=DIALECTS, default="duckdb", help="the database (default: duckdb)")
    parser.add_argument("--table", default=DEFAULT_TABLE, help=f"table or schema.table (default: {DEFAULT_TABLE})")


def run(arguments: argparse.Namespace) -> None:
    from clustering.model import Model
    from clustering.scoring.sql import model_sql

    print(model_sql(Model.read(arguments.model), arguments.k, arguments.dialect, arguments.table), end="")
