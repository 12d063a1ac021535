from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from workbench.job_kinds import SWEEP
from workbench.models.accounts import Owned, User
from workbench.models.datasets import Dataset
from workbench.models.jobs import Job


class Run(Owned):
    """One recipe over a list of k. Its recipe, seed and options never change."""

    name = models.CharField(max_length=200)
    dataset = models.ForeignKey(Dataset, on_delete=models.CASCADE, related_name="runs")
    recipe = models.JSONField()
    ks = models.JSONField()
    seed = models.PositiveBigIntegerField(default=0)
    options = models.JSONField(default=dict)
    parent = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="children")
    shared_with = models.ManyToManyField(User, blank=True, related_name="shared_runs")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("runs:detail", args=[self.id])

    @property
    def folder(self) -> Path:
        return settings.WORKBENCH.data_dir / "runs" / str(self.id)

    @cached_property
    def job(self) -> Job | None:
        """The latest sweep. Lists prefetch `jobs`."""
        return next((job for job in self.jobs.all() if job.kind == SWEEP.name), None)
