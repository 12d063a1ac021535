"""`workbench serve`, and its halves `web` and `worker`. Each runs until Ctrl-C."""

import os
import signal
import sys
import threading
import webbrowser
from argparse import Namespace
from pathlib import Path

from django.conf import settings

from workbench.commands.database import migrate, naming_storage_errors
from workbench.config import LOOPBACK, read_config
from workbench.job_kinds import Queue
from workbench.services.accounts import first_administrator, sign_in_link
from workbench.services.health import check_services
from workbench.services.reserve import reserve_lent
from workbench.supervisor import Supervisor
from workbench.web_server import WebServer


def serve(arguments: Namespace) -> None:
    # Behind a proxy a server listens on loopback and is still shared.
    is_personal = arguments.host in LOOPBACK and not settings.WORKBENCH.public_url
    if is_personal and not settings.WORKBENCH.import_roots:
        os.environ["WORKBENCH_IMPORT_ROOTS"] = str(Path.cwd())  # The workers inherit it.
        settings.WORKBENCH = read_config()
    server = _prepared_server(arguments)
    stop = _stop_requested()
    with Supervisor(list(Queue)) as supervisor:
        _open_to_visitors(server, shows_link=is_personal, opens_browser=not arguments.no_browser)
        supervisor.watch(until=stop)


def web(arguments: Namespace) -> None:
    server = _prepared_server(arguments)
    stop = _stop_requested()
    _open_to_visitors(server, shows_link=False, opens_browser=False)
    stop.wait()


def worker(arguments: Namespace) -> None:
    _report_problems()
    stop = _stop_requested()
    with Supervisor([Queue(arguments.queue)] if arguments.queue else list(Queue)) as supervisor:
        print("The workers are running. Ctrl-C stops them.", flush=True)
        supervisor.watch(until=stop)


def _prepared_server(arguments: Namespace) -> WebServer:
    """All that a start writes, before any worker runs. With the reserve, a server starts again on a full disk."""
    server = WebServer(arguments.host, arguments.port)
    with reserve_lent(), naming_storage_errors():
        migrate()
        first_administrator()
        server.write_files()
        _report_problems()
    return server


def _open_to_visitors(server: WebServer, *, shows_link: bool, opens_browser: bool) -> None:
    administrator = first_administrator()
    server.start()
    print(f"\nCluster Workbench is running at {server.url}. Ctrl-C stops it.", flush=True)
    if not shows_link:
        # A shared server's output ends up in logs, which are no place for a way in.
        print(f"`workbench link` prints a sign-in link for {administrator.username}.", flush=True)
        return
    link = sign_in_link(administrator, local_url=server.url)
    print(f"Sign in with this link, which works once:\n\n    {link}\n", flush=True)
    if opens_browser:
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _report_problems() -> None:
    """None of these stops the server: it waits for what is missing, and its status page says so."""
    for finding in check_services():
        if finding.level != "good":
            print(f"{finding.subject}: {finding.summary} {finding.remedy}", file=sys.stderr, flush=True)


def _stop_requested() -> threading.Event:
    """From now on Ctrl-C, a service manager or a closed terminal sets this event, and interrupts nothing."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: stop.set())
    return stop
