"""Deleting datasets and runs together with their files. A job whose row is gone stops at its next heartbeat."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.db import transaction

from workbench.models import Dataset, Run
from workbench.services.reserve import reserve_lent


@reserve_lent()
@transaction.atomic
def dataset_delete(*, dataset: Dataset) -> None:
    for run in dataset.runs.all():
        remove_on_commit(run.folder)
    remove_on_commit(dataset.folder)
    dataset.delete()


@reserve_lent()
@transaction.atomic
def run_delete(*, run: Run) -> None:
    remove_on_commit(run.folder)
    run.delete()


def folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A job may be moving files.
            total += path.stat().st_size if path.is_file() else 0
    return total


def remove_on_commit(folder: Path) -> None:
    transaction.on_commit(partial(shutil.rmtree, folder, ignore_errors=True))
