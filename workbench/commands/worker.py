"""`workbench worker`: supervised workers alone."""

import argparse

from workbench.commands.startup import add_data_dir, report_problems, start_django, stop_requested
from workbench.job_kinds import Queue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--queue", choices=[queue.value for queue in Queue], help="serve only this (default: both)")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    start_django(arguments)
    report_problems()
    # Models can be imported only once Django has started.
    from workbench.supervisor import Supervisor

    stop = stop_requested()
    with Supervisor([Queue(arguments.queue)] if arguments.queue else list(Queue)) as supervisor:
        print("The workers are running. Ctrl-C stops them.", flush=True)
        supervisor.watch(until=stop)
