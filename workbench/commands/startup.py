"""What the commands that need the database do first."""

import argparse
import os
import signal
import sys
import threading

import django
from django.core.management import call_command
from django.db import OperationalError

from workbench.config import SetupError


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-dir", metavar="DIR", help="where everything is kept (default: ./workbench-data)")


def start_django(arguments: argparse.Namespace) -> None:
    """Options become variables, so that worker processes inherit them."""
    if arguments.data_dir:
        os.environ["WORKBENCH_DATA_DIR"] = arguments.data_dir
    os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.settings"
    django.setup()


def migrate() -> None:
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise SetupError(f"The database cannot be used. Check WORKBENCH_DATABASE_URL. {error}") from None


def report_problems() -> None:
    """None of these stops the server: it waits for what is missing, and its status page says so."""
    # Models can be imported only once Django has started.
    from workbench.services.health import check_services

    for finding in check_services():
        if finding.level != "good":
            print(f"{finding.subject}: {finding.summary} {finding.remedy}", file=sys.stderr, flush=True)


def stop_requested() -> threading.Event:
    """From now on Ctrl-C, a service manager or a closed terminal sets this event, and interrupts nothing."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: stop.set())
    return stop
