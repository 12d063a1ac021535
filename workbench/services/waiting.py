"""What a queued job waits for, in words for its owner."""

from django.template.defaultfilters import pluralize

from workbench.broker import broker_is_reachable
from workbench.models import Job
from workbench.services.jobs import jobs_in_turn, live_workers


def waiting_reason(job: Job) -> str:
    workers = live_workers().filter(queue=job.queue).count()
    if not workers:
        return "Waiting for a worker to start"
    running = Job.objects.filter(queue=job.queue, status=Job.Status.RUNNING).count()
    if running < workers and not broker_is_reachable():
        return "Waiting for the message broker, which cannot be reached"
    in_turn = jobs_in_turn(job.queue)
    ahead = running + (in_turn.index(job) if job in in_turn else 0)
    if ahead >= workers:
        return f"Waiting for {ahead} job{pluralize(ahead)} ahead of it"
    return "Starting again after an interruption" if job.interruptions else "Starting"
