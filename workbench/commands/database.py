"""The first step of every command that writes to the database."""

from django.core.management import call_command
from django.db import OperationalError

from workbench.config import SetupError


def migrate() -> None:
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise SetupError(f"The database cannot be used. Check WORKBENCH_DATABASE_URL. {error}") from None
