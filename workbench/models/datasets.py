from contextlib import suppress
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from clustering.sources.dataset import Dataset as StoredDataset
from clustering.sources.dataset import open_dataset
from clustering.sources.table import Table
from workbench.job_kinds import IMPORT
from workbench.models.accounts import Owned
from workbench.models.jobs import Job


class Dataset(Owned):
    """Imported rows."""

    class Origin(models.TextChoices):
        UPLOAD = "upload"
        LOCATION = "location"
        SAMPLE = "sample"

    name = models.CharField(max_length=200)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.UPLOAD)
    location = models.TextField(blank=True, help_text="The path or address, or the sample's key.")
    version = models.CharField(max_length=60, blank=True, help_text="The folder that the last good import wrote.")
    n_rows = models.BigIntegerField(null=True)
    n_columns = models.IntegerField(null=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.id])

    @property
    def folder(self) -> Path:
        return settings.WORKBENCH.data_dir / "datasets" / str(self.id)

    @property
    def uploads(self) -> Path:
        """Uploaded files are kept, so that they can be imported again with other settings."""
        return self.folder / "uploads"

    @cached_property
    def job(self) -> Job | None:
        """The latest import."""
        return self.jobs.filter(kind=IMPORT.name).first()

    def read_jobs_first(self) -> None:
        if self.job and str(self.job.id) not in self.version:
            with suppress(Dataset.DoesNotExist):
                self.refresh_from_db(fields=["version", "n_rows", "n_columns"])

    @property
    def is_ready(self) -> bool:
        return self.n_rows is not None

    def stored(self) -> StoredDataset:
        return open_dataset(self.folder / self.version)

    def table(self) -> Table:
        return self.stored().table
