"""One archive of the database's rows and the data folder's files. It restores into SQLite or PostgreSQL."""

import os
import tarfile
import tempfile
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

from workbench.config import SetupError
from workbench.data_folder import DATABASE_FILE, PORT_FILE, SECRET_KEY_FILE
from workbench.models import Dataset, Run, Scoring, UploadedModel, User
from workbench.services.reserve import RESERVE_FILE
from workbench.services.scratch import temporary_folder

ROWS_FILE = "database.json"
NOT_SAVED = ("scratch", "static", "broker", "code", "lost+found", PORT_FILE, RESERVE_FILE)


def backup_create(*, archive: Path) -> None:
    """The server may be running: a row is written after its files, and here it is read before them."""
    data_dir = settings.WORKBENCH.data_dir
    if archive.exists():
        raise SetupError(f"{archive} exists already. Choose a new name.")
    if archive.resolve().is_relative_to(data_dir):
        raise SetupError("Put the backup outside the data folder.")
    if not (archive.parent.is_dir() and os.access(archive.parent, os.W_OK)):
        raise SetupError(f"There is no folder {archive.parent} that may be written to.")
    with tempfile.TemporaryDirectory(dir=archive.parent) as draft_dir:
        rows, draft = Path(draft_dir, ROWS_FILE), Path(draft_dir, "archive")
        owners_of_files = _dump_rows(rows)
        draft.touch(mode=0o600)
        with tarfile.open(draft, "w") as tar:
            tar.add(rows, ROWS_FILE)
            for path in sorted(data_dir.iterdir()):
                if path.name not in NOT_SAVED and not path.name.startswith(DATABASE_FILE):
                    tar.add(path, path.name)
        if not owners_of_files <= _owners_of_files():
            raise SetupError("A dataset or a run was deleted or replaced during the backup. Please run it again.")
        draft.rename(archive)


def backup_restore(*, archive: Path) -> None:
    data_dir = settings.WORKBENCH.data_dir
    if User.objects.exists() or any(path.is_dir() and path.name not in NOT_SAVED for path in data_dir.iterdir()):
        raise SetupError("This workbench is in use. Restore into a new data folder, and an empty database.")
    with temporary_folder() as draft_dir:
        rows = Path(draft_dir, ROWS_FILE)
        try:
            with tarfile.open(archive) as tar:
                tar.extractall(draft_dir, filter="data")
        except tarfile.TarError as error:
            raise SetupError(f"{archive} is damaged, or is not a backup.") from error
        if not rows.exists() or not rows.with_name(SECRET_KEY_FILE).exists():
            raise SetupError(f"{archive} is not a whole backup of a workbench.")
        with transaction.atomic():
            call_command("loaddata", rows, verbosity=0)
            rows.unlink()
            for path in Path(draft_dir).iterdir():
                path.replace(data_dir / path.name)


def _dump_rows(path: Path) -> set[object]:
    with transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        call_command("dumpdata", "workbench", exclude=["workbench.Worker"], output=str(path), verbosity=0)
        return _owners_of_files()


def _owners_of_files() -> set[object]:
    return {
        *Dataset.objects.exclude(version="").values_list("id", "version"),
        *Run.objects.values_list("id", flat=True),
        *UploadedModel.objects.values_list("id", flat=True),
        *Scoring.objects.values_list("id", flat=True),
    }
