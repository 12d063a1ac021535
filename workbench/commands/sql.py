"""`workbench sql`: print a solution as one query."""

from argparse import Namespace

from clustering.model import Model
from clustering.scoring.sql import model_sql


def sql(arguments: Namespace) -> None:
    print(model_sql(Model.read(arguments.model), arguments.k, arguments.dialect, arguments.table), end="")
