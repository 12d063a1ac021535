"""`workbench serve`: the web server and the workers, until Ctrl-C."""

import argparse
import os
import threading
import webbrowser
from pathlib import Path

from workbench.commands import web
from workbench.commands.startup import migrate, report_problems, start_django, stop_requested
from workbench.config import LOOPBACK
from workbench.job_kinds import Queue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    web.add_arguments(parser)
    parser.add_argument("--no-browser", action="store_true", help="do not open the sign-in link")


def run(arguments: argparse.Namespace) -> None:
    # Behind a proxy a server listens on loopback and is still shared.
    is_personal = arguments.host in LOOPBACK and not os.environ.get("WORKBENCH_PUBLIC_URL")
    if is_personal:
        os.environ.setdefault("WORKBENCH_IMPORT_ROOTS", str(Path.cwd()))
    start_django(arguments)
    migrate()
    report_problems()
    # Models can be imported only once Django has started.
    from workbench.services.accounts import first_administrator, sign_in_link
    from workbench.supervisor import Supervisor
    from workbench.web_server import WebServer

    administrator = first_administrator()
    server = WebServer(arguments.host, arguments.port)
    stop = stop_requested()
    with Supervisor(list(Queue)) as supervisor:
        server.start()
        print(f"\nCluster Workbench is running at {server.url}. Ctrl-C stops it.", flush=True)
        if is_personal:
            link = sign_in_link(administrator, local_url=server.url)
            print(f"Sign in with this link, which works once:\n\n    {link}\n", flush=True)
            if not arguments.no_browser:
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        else:
            # A shared server's output ends up in logs, which are no place for a way in.
            print(f"`workbench link` prints a sign-in link for {administrator.username}.", flush=True)
        supervisor.watch(until=stop)
