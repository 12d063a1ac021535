#!/usr/bin/env python
"""The `workbench` command: our own subcommands, and Django's for any other name."""

import argparse
import os
import sys
from importlib import import_module
from typing import NamedTuple

from clustering.errors import ClusteringError


class Command(NamedTuple):
    """The module is imported only when its command is chosen, which keeps `--help` quick."""

    module: str
    help: str


COMMANDS = {
    "serve": Command("workbench.commands.serve", "start the web server and the workers"),
    "cluster": Command("workbench.commands.cluster", "cluster files, with no server or database"),
    "score": Command("workbench.commands.score", "label new files with the clusters of an earlier result"),
    "sql": Command("workbench.commands.sql", "print a query that labels rows in a database"),
    "repeat": Command("workbench.commands.repeat", "repeat a run from its record"),
    "web": Command("workbench.commands.web", "start the web server alone"),
    "worker": Command("workbench.commands.worker", "start the workers alone"),
    "link": Command("workbench.commands.link", "print a one-time sign-in link"),
    "backup": Command("workbench.commands.backup", "save accounts, datasets and runs to one file"),
    "restore": Command("workbench.commands.restore", "fill a new data folder from a backup"),
}


def main() -> None:
    chosen = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        if chosen in COMMANDS or chosen.startswith("-"):
            arguments = _parser(chosen).parse_args()
            arguments.run_command(arguments)
        else:
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workbench.settings")
            import_module("django.core.management").execute_from_command_line()
    except ClusteringError as error:
        sys.exit(f"workbench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbench",
        description="Cluster Workbench: k-means on real data.",
        epilog="Django's commands, such as changepassword and check, work too: `workbench help` lists them.",
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.help, description=command.help)
        if name == chosen:
            module = import_module(command.module)
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run)
    return parser


if __name__ == "__main__":
    main()
