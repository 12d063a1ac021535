from functools import cached_property
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from clustering.analysis.ks import format_ks
from workbench.job_kinds import STABILITY, SWEEP, JobKind
from workbench.models.accounts import Owned, User
from workbench.models.datasets import Dataset
from workbench.models.jobs import Job


def typeset_ks(ks: list[int]) -> str:
    return format_ks(ks).replace("-", "–").replace(",", ", ")


class Run(Owned):
    """One recipe over a list of k. Its recipe, seed and options never change."""

    name = models.CharField(max_length=200)
    dataset = models.ForeignKey(Dataset, on_delete=models.CASCADE, related_name="runs")
    recipe = models.JSONField()
    ks = models.JSONField()
    seed = models.PositiveBigIntegerField(default=0)
    options = models.JSONField(default=dict)
    versions = models.JSONField(default=dict, help_text="Of the packages that its workers used.")
    parent = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="children")
    selection = models.JSONField(null=True, blank=True, help_text="Which clusters of the parent give the rows.")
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
        """The sweep at work, or else the latest. Lists prefetch `jobs`."""
        return self._current_job(SWEEP)

    @cached_property
    def stability_job(self) -> Job | None:
        return self._current_job(STABILITY)

    def read_jobs_first(self) -> None:
        _ = self.job, self.stability_job

    @property
    def headline(self) -> dict[str, Any]:
        """The recommended k and its verdict, as the last job to finish left them."""
        return next((job.result for job in self.jobs.all() if "recommended_k" in job.result), {})

    @property
    def ks_text(self) -> str:
        return typeset_ks(self.ks)

    def _current_job(self, kind: JobKind) -> Job | None:
        jobs = [job for job in self.jobs.all() if job.kind == kind.name]
        return max(jobs, key=lambda job: (job.status == Job.Status.RUNNING, job.is_active), default=None)
