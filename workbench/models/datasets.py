from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from workbench.job_kinds import IMPORT
from workbench.models.accounts import Owned
from workbench.models.jobs import Job


class Dataset(Owned):
    """Imported rows."""

    name = models.CharField(max_length=200)
    n_rows = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.id])

    @property
    def folder(self) -> Path:
        return settings.WORKBENCH.data_dir / "datasets" / str(self.id)

    @cached_property
    def job(self) -> Job | None:
        """The latest import."""
        return self.jobs.filter(kind=IMPORT.name).first()
