"""Progress, cancelling and trying again."""

from datetime import datetime
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, Router, Schema

from clustering.errors import ClusteringError
from workbench.access import fetch
from workbench.models import Job
from workbench.services.jobs import job_cancel, job_retry
from workbench.services.waiting import waiting_reason

router = Router(tags=["Jobs"])


class JobOut(Schema):
    id: UUID
    kind: str
    status: Job.Status
    stage: str
    steps_done: int = Field(description="Of the present stage.")
    steps_total: int
    error: str = Field(description="Why it failed.")
    created_at: datetime
    seconds: float | None


class ProgressOut(JobOut):
    waiting_for: str | None = Field(description="What holds up a queued job.")

    @staticmethod
    def resolve_waiting_for(job: Job) -> str | None:
        return waiting_reason(job) if job.status == Job.Status.QUEUED else None


def not_ready(lack: str, job: Job | None) -> ClusteringError:
    """The refusal of what a job has not made, with the reason."""
    return ClusteringError(f"{lack}. Its job’s status is “{job.status}”. {job.error}".strip() if job else f"{lack}.")


@router.get("/jobs/{job_id}", response=ProgressOut)
def get_job(request: HttpRequest, job_id: UUID) -> Job:
    return fetch(request, Job, job_id)


@router.post("/jobs/{job_id}/cancel", response=JobOut)
def cancel_job(request: HttpRequest, job_id: UUID) -> Job:
    """A job that has ended stays as it is. To stop all of a run's jobs, cancel the run."""
    job_cancel(job=fetch(request, Job, job_id))
    return fetch(request, Job, job_id)


@router.post("/jobs/{job_id}/retry", response=JobOut)
def retry_job(request: HttpRequest, job_id: UUID) -> Job:
    """Queues a failed or cancelled job again. A run goes on from the k that it had finished."""
    job_retry(job=fetch(request, Job, job_id))
    return fetch(request, Job, job_id)
