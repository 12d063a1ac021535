"""The scratch folder's contents, and the removal of what killed processes left there."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from workbench.models import Job

JOB_PREFIX = "job-"
FORGOTTEN_SECONDS = 24 * 3600


def job_scratch(job: Job) -> Path:
    """Each attempt has its own, as a worker that was given up on may still be writing."""
    return settings.WORKBENCH.scratch_dir / f"{JOB_PREFIX}{job.id}-{job.attempt}"


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=settings.WORKBENCH.scratch_dir)


def scratch_remove_abandoned() -> None:
    # Listed before the query, so that a job claimed in between keeps its folder.
    paths = set(settings.WORKBENCH.scratch_dir.glob("*"))
    in_use = {job_scratch(job) for job in Job.objects.filter(status=Job.Status.RUNNING)}
    for path in paths - in_use:
        with suppress(OSError):  # Its writer may be removing it too.
            if path.name.startswith(JOB_PREFIX) or time.time() - path.stat().st_mtime > FORGOTTEN_SECONDS:
                _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
