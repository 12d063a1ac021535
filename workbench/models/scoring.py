from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from clustering.model import MODEL_FILE
from clustering.scoring.report import Report
from workbench.models.accounts import Owned
from workbench.models.datasets import Dataset
from workbench.models.jobs import Job
from workbench.models.runs import Run, typeset_ks


class UploadedModel(Owned):
    """A model file that has passed the checks."""

    name = models.CharField(max_length=200)
    ks = models.JSONField()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scoring:model", args=[self.id])

    @property
    def folder(self) -> Path:
        return settings.WORKBENCH.data_dir / "models" / str(self.id)

    @property
    def ks_text(self) -> str:
        return typeset_ks(self.ks)


class Scoring(Owned):
    """Some data, labelled with one solution. It has its own copy of the model, so it outlasts the run."""

    REPORT, SCORES = "report.json", "scores.parquet"

    name = models.CharField(max_length=200, help_text="Of the data.")
    model_name = models.CharField(max_length=200)
    k = models.PositiveIntegerField()
    as_of = models.DateField(null=True, blank=True)
    run = models.ForeignKey(Run, null=True, blank=True, on_delete=models.SET_NULL, related_name="scorings")
    uploaded_model = models.ForeignKey(
        UploadedModel, null=True, blank=True, on_delete=models.SET_NULL, related_name="scorings"
    )
    dataset = models.ForeignKey(Dataset, null=True, blank=True, on_delete=models.SET_NULL, related_name="scorings")
    location = models.TextField(blank=True, help_text="The path or address, unless the data is a dataset or uploaded.")
    job = models.OneToOneField(Job, on_delete=models.CASCADE, related_name="scoring")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scoring:detail", args=[self.id])

    @property
    def folder(self) -> Path:
        return settings.WORKBENCH.data_dir / "scorings" / str(self.id)

    @property
    def model_file(self) -> Path:
        return self.folder / MODEL_FILE

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    def read_jobs_first(self) -> None:
        _ = self.job

    @property
    def is_ready(self) -> bool:
        return self.results.exists()

    def report(self) -> Report:
        return Report.model_validate_json((self.results / self.REPORT).read_bytes())
