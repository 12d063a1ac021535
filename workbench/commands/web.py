"""`workbench web`: the web server alone."""

import argparse

from workbench.commands.startup import add_data_dir, migrate, report_problems, start_django, stop_requested


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="the port, or 0 for any free one (default: 8000)")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    start_django(arguments)
    migrate()
    report_problems()
    # Models can be imported only once Django has started.
    from workbench.services.accounts import first_administrator
    from workbench.web_server import WebServer

    administrator = first_administrator()
    stop = stop_requested()
    server = WebServer(arguments.host, arguments.port)
    server.start()
    print(f"Cluster Workbench is running at {server.url}. Ctrl-C stops it.", flush=True)
    print(f"`workbench link` prints a sign-in link for {administrator.username}.", flush=True)
    stop.wait()
