"""What reviewers decide about requests. Each decision is in the audit log."""

from collections.abc import Iterable
from itertools import product

from requests_queue import intake
from requests_queue.fleet import Fleet
from requests_queue.forecasting import forecasts_for
from requests_queue.leases import update_request_status
from requests_queue.matching import Needs
from requests_queue.models import (
    NAMING_SETTINGS,
    READERS_WORDS,
    Attempt,
    Job,
    Request,
    RoadmapItem,
)
from requests_queue.models.mentions import tie_to_named_models
from requests_queue.ranking import rank_after_move, rerank
from requests_queue.waking import wake_after_commit
from results.core.errors import ConflictError, RefusalError
from results.models import AuditEntry, Hardware, LanguageModel
from results.publishing.audit import Log, writing
from results.publishing.forecasts import forecast_section, store_forecasts
from workers.contract import PROTOCOL_SPECS, read_settings


def served_hardware() -> list[Hardware]:
    """Return the hardware classes that have a host."""
    return list(Hardware.objects.filter(hosts__revoked=False).distinct())


def is_too_large(request: Request, served: list[Hardware]) -> bool:
    """Return whether some of a request's weights do not fit a machine that it names."""
    machines = list(request.hardware.all()) or served
    pairs = product(request.candidates.all(), machines)
    return any(candidate.fits(hardware) is False for candidate, hardware in pairs)


def why_it_would_wait(
    request: Request, served: list[Hardware], fleet: Fleet
) -> dict[Hardware, str]:
    """Return the machines whose hosts could not run an undecided request, and why."""
    if request.is_question or request.status != Request.Status.RECEIVED:
        return {}
    needs = Needs.of_request(request)
    causes = {}
    for hardware in list(request.hardware.all()) or served:
        if cause := fleet.why_none_can_run(hardware.pk, needs):
            causes[hardware] = cause
    return causes


def approve(
    request_id: int,
    *,
    actor: str,
    reason: str = "",
    spill: bool = False,
    seen: str = "",
) -> Request:
    """Queue a request's jobs.

    With `spill`, weights that are too large for a machine get a spill test there
    instead. `seen` is its `approval_digest` as the reviewer read.
    """
    with writing(actor) as log:
        request = undecided_request(request_id)
        if seen not in ("", request.approval_digest):
            raise ConflictError(
                f"Request {request_id} was edited after you opened it, "
                "so it is not approved. Read it again."
            )
        if request.is_question:
            raise RefusalError(
                f"Request {request_id} is a question that names no model. "
                "Turn it into jobs, put it on the roadmap, or answer it."
            )
        queue_jobs(log, request, reason=reason, spill=spill)
    return request


def queue_jobs(
    log: Log,
    request: Request,
    *,
    reason: str = "",
    spill: bool = False,
    engine_build: str = "",
) -> None:
    """Make a job for each candidate on each hardware class, and log the approval."""
    machines = list(request.hardware.all()) or served_hardware()
    if not machines:
        raise RefusalError(
            "The request names no hardware, and no host is registered to run it."
        )
    jobs = []
    for candidate in request.candidates.all():
        for hardware in machines:
            job = Job(
                request=request,
                candidate=candidate,
                hardware=hardware,
                protocol=request.protocol,
                options=request.options,
                engine_build=engine_build,
            )
            if spill and candidate.fits(hardware) is False:
                _turn_into_spill_test(job)
            job.save()
            jobs.append(job)
    request.status = Request.Status.QUEUED
    request.approved_at = log.time
    save_and_log(log, request, "Approved", reason, new_jobs=jobs)
    wake_after_commit()


def _turn_into_spill_test(job: Job) -> None:
    job.protocol = "spill"
    try:
        job.options, _variant = read_settings(job.request.engine, job.protocol, {})
    except ValueError as error:
        raise RefusalError(str(error)) from error
    if job.request.variant:
        job.options |= PROTOCOL_SPECS[job.protocol].experiment_defaults


def decline(request_id: int, *, actor: str, reason: str) -> Request:
    with writing(actor) as log:
        request = undecided_request(request_id)
        require_reason(reason, "Declining")
        request.status = Request.Status.DECLINED
        save_and_log(log, request, "Declined", reason)
    return request


def cancel(
    request_id: int, *, actor: str, reason: str, job_id: int | None = None
) -> Request:
    """Cancel one job of a request, or all that are open.

    A host that is running one learns of it at its next heartbeat.
    """
    with writing(actor) as log:
        request = Request.everything.get(pk=request_id)
        jobs = request.jobs.filter(status__in=Job.OPEN)
        if job_id is not None:
            jobs = jobs.filter(pk=job_id)
        live_attempts = Attempt.objects.filter(job__in=jobs, ended_at=None)
        live_attempts.update(ended_at=log.time, cause="It was cancelled.")
        cancelled_count = jobs.update(status=Job.Status.CANCELLED)
        if not cancelled_count:
            raise ConflictError("There is no queued or running job to cancel.")
        update_request_status(request)
        require_reason(reason, "Cancelling")
        save_and_log(log, request, "Cancelled work on", reason)
    return request


def retry(job_id: int, *, actor: str, engine_build: str = "") -> Job:
    """Queue a copy of a job, so that the old one keeps its attempts and runs.

    If a build is named, only a host that has it takes the copy.
    """
    with writing(actor) as log:
        old_job = Job.objects.get(pk=job_id)
        if not old_job.may_be_retried:
            raise ConflictError(
                "Only a failed, cancelled, refused or rejected job can be retried, "
                "and only once."
            )
        new_job = Job.objects.create(
            request=old_job.request,
            candidate=old_job.candidate,
            hardware=old_job.hardware,
            protocol=old_job.protocol,
            options=old_job.options,
            engine_build=engine_build,
        )
        Job.objects.filter(pk=old_job.pk).update(retried=True)
        update_request_status(old_job.request)
        save_and_log(log, old_job.request, "Retried a job of", new_jobs=[new_job])
        wake_after_commit()
    return new_job


def edit(request_id: int, ask: intake.RequestInput, *, actor: str) -> Request:
    """Change what an undecided request asks for. It keeps its number and its votes."""
    edited = intake.check(ask)
    with writing(actor) as log:
        request = undecided_request(request_id)
        request.engine = edited.request.engine
        request.protocol = edited.request.protocol
        request.options = edited.request.options
        request.variant = edited.request.variant
        request.prompt_set = edited.request.prompt_set
        request.reason = edited.request.reason
        request.question = edited.request.question
        request.fingerprint = edited.request.fingerprint
        if request.is_question and (request.planned or request.roadmap_item_id):
            raise RefusalError("Work that the lab has planned must name a model.")
        request.candidates.all().delete()
        intake.ValidatedRequest(request, edited.candidates, edited.hardware).save()
        save_and_log(log, request, "Edited")
    return request


def plan(
    ask: intake.RequestInput, *, actor: str, roadmap_item: RoadmapItem | None = None
) -> Request:
    """Post work that the lab means to do.

    It is public at once and open to votes, and is queued when it is approved.
    """
    validated = intake.check(ask)
    if validated.request.is_question:
        raise RefusalError("Work that the lab has planned must name a model.")
    validated.request.planned = True
    validated.request.roadmap_item = roadmap_item
    with writing(actor) as log:
        request = validated.save()
        save_and_log(log, request, "Planned")
    return request


def merge(request_id: int, into_id: int, *, actor: str) -> Request:
    """Give a request's votes and subscribers to another, and return that other."""
    with writing(actor) as log:
        request = undecided_request(request_id)
        other_requests = Request.everything.open().exclude(pk=request_id)
        target = other_requests.filter(pk=into_id).first()
        if not into_id:
            raise RefusalError("Give the number of the request to merge into.")
        if target is None:
            raise RefusalError(
                f"There is no other open request {into_id} to merge into."
            )
        if request.roadmap_item_id and _may_inherit_an_item(target):
            target.roadmap_item_id = request.roadmap_item_id
            target.save()
        for vote in request.votes.all():
            intake.vote(target, vote.voter, vote.reason or request.reason)
        subscribed = target.subscribers.values("address")
        request.subscribers.exclude(address__in=subscribed).update(request=target)
        request.subscribers.all().delete()
        request.status = Request.Status.CANCELLED
        request.merged_into = target
        save_and_log(log, request, "Merged", f"It is now part of request {target.pk}.")
    return target


def _may_inherit_an_item(request: Request) -> bool:
    return not (request.roadmap_item_id or request.wave_id or request.is_question)


def move(request_id: int, where: str, *, actor: str) -> Request:
    """Move a request to the "top" of the queue, or one place "up" or "down"."""
    with writing(actor) as log:
        request = Request.everything.get(pk=request_id)
        new_rank = rank_after_move(request, where)
        if new_rank is not None:
            request.boost += new_rank - request.rank
            rerank(request)
            direction = "to the top" if where == "top" else where
            save_and_log(log, request, f"Moved {direction}:")
    return request


def erase_words(request_id: int, *, actor: str) -> None:
    """Erase what readers wrote about a request. The request and its results stay.

    Merging copies words, so their copies and originals go with them.
    """
    with writing(actor) as log:
        named = Request.everything.get(pk=request_id)
        target = named
        while target.merged_into:
            target = target.merged_into
            target.votes.filter(voter__in=named.votes.values("voter")).update(reason="")
        pending = [named]
        while pending:
            request = pending.pop()
            pending.extend(Request.everything.filter(merged_into=request))
            _erase_own_words(request)
            save_and_log(log, request, "Erased the readers' words from", is_news=False)


def _erase_own_words(request: Request) -> None:
    request.reason = ""
    request.votes.update(reason="")
    if request.question:
        request.question = request.fingerprint = ""  # the digest would confirm a guess
        tie_to_named_models(request)
    if not request.is_open and request.approved_at is None:
        # Nothing was measured, so all of it is the reader's words.
        request.candidates.update(model="Erased", key="", repository="", quant="")
        request.companions.all().delete()
        for name in (*READERS_WORDS, *NAMING_SETTINGS):
            request.options.pop(name, None)
            request.variant.pop(name, None)


def require_reason(reason: str, action: str) -> None:
    if not reason.strip():
        raise RefusalError(f"{action} needs a reason, which the reader will see.")


def undecided_request(request_id: int) -> Request:
    request = Request.everything.get(pk=request_id)
    if request.status != Request.Status.RECEIVED:
        state = request.status_words.lower()
        raise ConflictError(f"Request {request_id} is already {state}.")
    return request


def save_and_log(
    log: Log,
    request: Request,
    verb: str,
    reason: str = "",
    *,
    new_jobs: Iterable[Job] = (),
    is_news: bool = True,
) -> None:
    """Store a decision. One that is no news keeps the date when its request ended."""
    reason = reason.strip()
    if reason:
        request.decision_reason = reason
    changed_at = request.changed_at
    request.save()
    if not is_news:
        Request.everything.filter(pk=request.pk).update(changed_at=changed_at)
    if request.public_words:
        tie_to_named_models(request)
    # The reader's words stay out of the audit log, where they could never be erased.
    names = [named.model for named in request.named_weights]
    named_in_words = request.about.all() if request.public_words else []
    forecasts = forecasts_for(new_jobs)
    audit_number = log.append(
        AuditEntry.Kind.REQUEST,
        f"{verb} request {request.pk}.",
        [*LanguageModel.everything.named(*names), *named_in_words],
        request={"id": request.pk, "status": request.status, "reason": reason},
        **forecast_section(forecasts),
    )
    store_forecasts(forecasts, audit_number)
