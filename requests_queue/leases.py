"""A job's life on the hosts.

queued --claim--> running --receipt--> done
   ^                 |--permanent failure, or the last attempt--> failed
   +--failure, or an expired lease--+

An attempt that a stopped worker hands back does not count towards the last.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from requests_queue.fleet import with_needs
from requests_queue.matching import Matcher
from requests_queue.models import Attempt, Companion, Host, Job, Request, Sweep
from requests_queue.models.jobs import TOKEN_ENDED
from requests_queue.receipts import publish_receipt, read_receipt
from results.core.errors import ConflictError, RefusalError
from results.publishing import pins
from results.publishing.audit import write_lock, writing
from workers.contract import Failure, JobSpec, Progress

MAX_ATTEMPTS = 3
SILENCE = "The site stopped hearing from the host."
NOT_THE_OWNER = "This host does not hold that job."

# An approved request has the first of these statuses that one of its jobs has.
STATUS_PRECEDENCE = (
    Job.Status.RUNNING,
    Job.Status.QUEUED,
    Job.Status.DONE,
    Job.Status.FAILED,
    Job.Status.CANCELLED,
)


def next_job_id(matcher: Matcher) -> int | None:
    """Return the id of the most urgent queued job that a host can run."""
    host = matcher.host
    if host.draining or host.hardware_id is None:
        return None
    jobs = Job.everything.filter(status=Job.Status.QUEUED, hardware=host.hardware_id)
    for (job_id,), needs in with_needs(jobs.order_by(*Job.BY_URGENCY), "pk"):
        if matcher.can_run(needs):
            return int(job_id)
    return None


def claim(host: Host, *, repeated: bool = False) -> JobSpec | None:
    """Lease the most urgent job that a host can run. It owns one lease at a time.

    A claim is `repeated` if the answer to the last one was lost.
    """
    matcher = Matcher(host)
    if not repeated and next_job_id(matcher) is None:
        return None  # idle hosts keep asking, and need not wait for the lock
    with write_lock():
        if repeated and (unheard := _live_attempts(host).filter(stage="").first()):
            unheard.expires_at = _lease_end()
            unheard.save()
            return _job_spec(unheard.job, unheard, matcher)
        if _live_attempts(host).exists() or (job_id := next_job_id(matcher)) is None:
            return None
        jobs = Job.everything.select_related("request", "candidate", "hardware")
        job = jobs.get(pk=job_id)
        Job.objects.filter(pk=job.pk).update(
            status=Job.Status.RUNNING, attempt_count=F("attempt_count") + 1
        )
        attempt = Attempt.objects.create(
            job=job, number=job.attempt_count + 1, host=host, expires_at=_lease_end()
        )
        update_request_status(job.request)
    return _job_spec(job, attempt, matcher)


def _job_spec(job: Job, attempt: Attempt, matcher: Matcher) -> JobSpec:
    request = job.request
    candidate = job.candidate
    build = job.engine_build or pins.pinned_build(request.engine)
    options = matcher.options_to_send(job)
    beside = []
    if options.get("beside"):
        companions = Companion.everything.filter(request=request)
        beside = [companion.for_worker for companion in companions]
        # So that the run's command works where there is no catalog.
        options["beside"] = [
            f"{one.repository or one.model}:{one.quant}" for one in beside
        ]
    return JobSpec(
        id=job.pk,
        attempt=attempt.number,
        heartbeat_s=min(2, settings.LEASE_SECONDS / 5),
        model=candidate.model,
        repository=candidate.repository or None,
        quant=candidate.quant,
        hardware=job.hardware.name,
        engine=request.engine,
        protocol=job.protocol,
        options=options,
        beside=beside,
        revision=candidate.revision or None,
        sha256=candidate.sha256,
        variant=request.variant,
        prompts=request.prompt_set.prompts if request.prompt_set else [],
        needs_gpu=not job.hardware.cpu_only,
        engine_build=attempt.host.name_for_build(request.engine, build),
    )


def heartbeat(host: Host, job_id: int, progress: Progress) -> None:
    """Renew a host's lease, and note how far it has come."""
    lease = _live_attempts(host).filter(job=job_id, number=progress.attempt)
    renewed = lease.update(
        expires_at=_lease_end(),
        stage=progress.stage,
        done_bytes=progress.done_bytes,
        total_bytes=progress.total_bytes,
    )
    if not renewed and not _revive(host, job_id, progress.attempt):
        raise ConflictError(NOT_THE_OWNER)


def _revive(host: Host, job_id: int, attempt_number: int) -> bool:
    """Give an expired lease back to a host that was only cut off.

    Return False if either the job or the host has moved on since.
    """
    with write_lock():
        job = Job.objects.filter(
            pk=job_id, attempt_count=attempt_number, retried=False
        ).first()
        if job is None or job.status in (Job.Status.DONE, Job.Status.CANCELLED):
            return False
        if _live_attempts(host).exists():
            return False
        expired = job.attempts.filter(host=host, number=attempt_number, cause=SILENCE)
        revived = expired.update(ended_at=None, cause="", expires_at=_lease_end())
        if not revived:
            return False
        _set_job_status(job, Job.Status.RUNNING)
        return True


def fail(host: Host, job_id: int, failure: Failure) -> None:
    """End the attempt that a host reports as failed, even if the report is late."""
    with write_lock():
        attempt = host.attempts.filter(job=job_id, number=failure.attempt).first()
        if attempt is None or not _awaits_its_outcome(attempt):
            raise ConflictError(NOT_THE_OWNER)
        _fail_attempt(attempt, failure.cause, permanent=failure.permanent)


def take_back(host: Host) -> None:
    """Queue a host's job again, since the token that it was leased to has ended."""
    with write_lock():
        for attempt in _live_attempts(host):
            _fail_attempt(attempt, TOKEN_ENDED, permanent=False)


def expire_leases() -> None:
    """End the attempts whose hosts have stopped sending heartbeats."""
    with write_lock():
        live_attempts = Attempt.objects.filter(ended_at=None)
        if not Sweep.is_recent():
            # The site itself was down, so no host could renew its lease.
            live_attempts.update(expires_at=_lease_end())
        Sweep.objects.update_or_create(pk=1, defaults={"ran_at": timezone.now()})
        for attempt in live_attempts.filter(expires_at__lt=timezone.now()):
            _fail_attempt(attempt, SILENCE, permanent=False)


def complete(host: Host, job: Job, content: bytes) -> None:
    """Take a job's receipt. One that is refused fails the host's attempt for good.

    The first valid receipt from any attempt completes a job; later ones change nothing.
    """
    try:
        _accept_receipt(host, job, content)
    except RefusalError as refusal:
        cause = f"The site refused the result. {refusal}"
        with write_lock():
            attempt = host.attempts.filter(job=job).last()
            if attempt and _awaits_its_outcome(attempt):
                _fail_attempt(attempt, cause, permanent=True)
        raise


def _accept_receipt(host: Host, job: Job, content: bytes) -> None:
    file = read_receipt(host, job, content)
    with writing(f"host {host.name}") as log:
        job.refresh_from_db()
        if job.status == Job.Status.CANCELLED:
            raise ConflictError("The job was cancelled.")
        if job.status == Job.Status.DONE:
            return
        publish_receipt(log, job, file)
        job.attempts.filter(ended_at=None).update(ended_at=log.time)
        _set_job_status(job, Job.Status.DONE)


def update_request_status(request: Request) -> None:
    """Give an approved request the status that follows from its jobs."""
    statuses = set(request.jobs.filter(retried=False).values_list("status", flat=True))
    for status in STATUS_PRECEDENCE:
        if status in statuses:
            request.status = status
            break
    request.save(update_fields=["status", "changed_at"])


def _fail_attempt(attempt: Attempt, cause: str, *, permanent: bool) -> None:
    """End an attempt, or give the true cause to one whose lease had expired."""
    attempt.ended_at = attempt.ended_at or timezone.now()
    attempt.cause = cause
    attempt.save()
    job = attempt.job
    is_settled = job.retried or job.status in (Job.Status.DONE, Job.Status.CANCELLED)
    if is_settled or attempt.number != job.attempt_count:
        return
    if permanent or job.attempts_used >= MAX_ATTEMPTS:
        _set_job_status(job, Job.Status.FAILED)
    else:
        _set_job_status(job, Job.Status.QUEUED)


def _set_job_status(job: Job, status: Job.Status) -> None:
    job.status = status
    job.save(update_fields=["status"])
    update_request_status(job.request)


def _live_attempts(host: Host) -> QuerySet[Attempt]:
    return host.attempts.filter(ended_at=None)


def _awaits_its_outcome(attempt: Attempt) -> bool:
    return attempt.ended_at is None or attempt.cause == SILENCE


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)
