"""`workbench link`, `backup` and `restore`: what whoever can read the data folder may do, server running or not."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from workbench.commands.database import migrate
from workbench.config import SetupError
from workbench.data_folder import PORT_FILE, unused_folder_error
from workbench.models import User
from workbench.services import accounts
from workbench.services.backup import backup_create, backup_restore


def link(arguments: Namespace) -> None:
    _open_used_folder()
    if not arguments.username:
        user = accounts.first_administrator()
    elif arguments.create:
        user = accounts.user_create(username=arguments.username)
    else:
        user = accounts.user_named(arguments.username)
    print(accounts.sign_in_link(user, local_url=f"http://127.0.0.1:{arguments.port or _last_port()}"))


def backup(arguments: Namespace) -> None:
    _open_used_folder()
    with _naming_file_errors():
        backup_create(archive=arguments.archive)
    print(f"Saved to {arguments.archive}. It holds all data and the secret key, so keep it private.")


def restore(arguments: Namespace) -> None:
    migrate()
    with _naming_file_errors():
        backup_restore(archive=arguments.archive)
    print(f"Restored from {arguments.archive}.")


@contextmanager
def _naming_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"A file cannot be read or written: {error}") from None


def _last_port() -> int:
    try:
        return int((settings.WORKBENCH.data_dir / PORT_FILE).read_text())
    except (OSError, ValueError):  # A restored folder has none.
        return 8000


def _open_used_folder() -> None:
    migrate()
    if not User.objects.exists():
        raise unused_folder_error(settings.WORKBENCH.data_dir)
