"""Cancelling or retrying many of a wave's jobs at once."""

from requests_queue import decisions
from requests_queue.models import Job, Request, Wave
from results.core.errors import ConflictError, RefusalError
from results.publishing.audit import write_lock


def cancel_the_rest(wave: Wave, *, actor: str, reason: str) -> int:
    """Cancel a wave's queued and running jobs, and return their number."""
    with write_lock():
        open_jobs = wave.jobs.filter(status__in=Job.OPEN)
        count = open_jobs.count()
        if not count:
            raise ConflictError("The wave has ended, so there is nothing to cancel.")
        if not reason.strip():
            raise RefusalError("Cancelling needs a reason, which readers will see.")
        requests = Request.everything.filter(pk__in=open_jobs.values("request"))
        for request in requests.order_by("pk"):
            decisions.cancel(request.pk, actor=actor, reason=reason)
    return count


def retry_jobs(wave: Wave, status: str, *, actor: str) -> int:
    """Queue a wave's failed or cancelled jobs again, and return their number."""
    if status not in (Job.Status.FAILED, Job.Status.CANCELLED):
        raise RefusalError("Only failed or cancelled jobs can be retried together.")
    with write_lock():
        wave.refresh_from_db()
        if wave.repeat and wave.repeat.latest_round != wave:
            raise ConflictError("A later round has taken this one's place.")
        jobs = list(wave.jobs.filter(status=status, retried=False))
        if not jobs:
            raise ConflictError(f"The wave has no {status} job to retry.")
        for job in jobs:
            decisions.retry(job.pk, actor=actor, engine_build=job.engine_build)
    return len(jobs)
