from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from workbench.job_kinds import KINDS
from workbench.models.accounts import Owned


def stale_before() -> datetime:
    """A worker whose last heartbeat is older than this counts as lost."""
    return timezone.now() - timedelta(seconds=settings.WORKBENCH.stale_seconds)


class Job(Owned):
    """A piece of background work. This row is the truth about it; the broker's messages only wake workers."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    kind = models.CharField(max_length=30)
    queue = models.CharField(max_length=30)
    dataset = models.ForeignKey("Dataset", null=True, blank=True, on_delete=models.CASCADE, related_name="jobs")
    run = models.ForeignKey("Run", null=True, blank=True, on_delete=models.CASCADE, related_name="jobs")
    arguments = models.JSONField(default=dict)
    result = models.JSONField(default=dict)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    attempt = models.PositiveIntegerField(default=0, help_text="Raised by each claim. Workers' writes depend on it.")
    interruptions = models.PositiveIntegerField(default=0, help_text="How often it has lost its worker.")
    publications = models.PositiveIntegerField(default=0, help_text="Tells open pages that there is more to show.")
    worker = models.CharField(max_length=300, blank=True)
    engine = models.CharField(max_length=10, blank=True)
    stage = models.TextField(blank=True)
    steps_done = models.BigIntegerField(default=0)
    steps_total = models.BigIntegerField(default=0)
    started_at = models.DateTimeField(null=True, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta(Owned.Meta):
        indexes = [models.Index(fields=["status", "queue"]), models.Index(fields=["owner", "queue", "started_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "queue"], condition=models.Q(status="running"), name="one_job_at_a_time_per_run"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def label(self) -> str:
        return KINDS[self.kind].label

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def seconds(self) -> float | None:
        """How long the latest attempt took, or has taken so far."""
        if self.started_at is None or self.status == self.Status.QUEUED:
            return None
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds()

    @property
    def poll_milliseconds(self) -> int:
        """Pages ask often about a young job, and slow down as it ages."""
        age = (timezone.now() - (self.started_at or self.created_at)).total_seconds()
        return int(min(2000, 200 + 20 * max(0, age)))


class Worker(models.Model):
    """A worker process's report on itself, for the status page and for jobs that wait."""

    name = models.CharField(primary_key=True, max_length=300)
    queue = models.CharField(max_length=30)
    engine = models.CharField(max_length=10)
    lacks_java = models.BooleanField(default=False)
    problem = models.TextField(blank=True, help_text="Why its engine cannot start.")
    is_warm = models.BooleanField(default=False)
    heartbeat_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
