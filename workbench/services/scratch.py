"""The folders of jobs at work, and the removal of what killed processes left behind."""

import shutil
from pathlib import Path

from django.conf import settings

from workbench.models import Job


def job_scratch(job: Job) -> Path:
    """Each attempt has its own, as a worker that was given up on may still be writing."""
    return settings.WORKBENCH.scratch_dir / f"job-{job.id}-{job.attempt}"


def scratch_remove_abandoned() -> None:
    # Listed before the query, so that a job claimed in between keeps its folder.
    folders = set(settings.WORKBENCH.scratch_dir.glob("job-*"))
    in_use = {job_scratch(job) for job in Job.objects.filter(status=Job.Status.RUNNING)}
    for folder in folders - in_use:
        shutil.rmtree(folder, ignore_errors=True)
