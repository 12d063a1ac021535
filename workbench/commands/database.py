"""The first step of every command that writes to the database."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError

from workbench.config import SetupError


def migrate() -> None:
    with naming_storage_errors():
        call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def naming_storage_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, OperationalError) as error:
        if isinstance(error, OperationalError) and settings.WORKBENCH.database_url:
            raise SetupError(f"The database cannot be used. Check WORKBENCH_DATABASE_URL. {error}") from None
        cause = getattr(error, "strerror", None) or error
        raise SetupError(
            f"The data folder {settings.WORKBENCH.data_dir} cannot be used: {cause}. "
            "Check that it may be written to, and that its disk has room."
        ) from None
