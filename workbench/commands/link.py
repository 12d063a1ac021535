"""`workbench link`: a way in for whoever can read the data folder."""

import argparse

from django.conf import settings

from workbench.commands.startup import add_data_dir, migrate, start_django
from workbench.config import SetupError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("username", nargs="?", help="whose link (default: the first administrator's)")
    parser.add_argument("--create", action="store_true", help="add this account first")
    parser.add_argument("--port", type=int, default=8000, help="the server's port (default: 8000)")
    add_data_dir(parser)


def run(arguments: argparse.Namespace) -> None:
    start_django(arguments)
    migrate()
    # Models can be imported only once Django has started.
    from workbench.models import User
    from workbench.services import accounts

    if not User.objects.exists():
        raise SetupError(f"No server has used {settings.WORKBENCH.data_dir}. Name its data folder with --data-dir.")
    if not arguments.username:
        user = accounts.first_administrator()
    elif arguments.create:
        user = accounts.user_create(username=arguments.username)
    else:
        user = accounts.user_named(arguments.username)
    print(accounts.sign_in_link(user, local_url=f"http://127.0.0.1:{arguments.port}"))
