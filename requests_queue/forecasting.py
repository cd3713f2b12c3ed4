"""Forecasts a job's speeds before it runs, to score the estimator in public."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from django.db.models.functions import Lower

from requests_queue.models import Candidate, Job, Request
from results.estimates import repositories
from results.estimates.facts import Facts, current_facts
from results.estimates.pairings import Pairing
from results.estimates.questions import Question, find_model
from results.estimates.refitting import Estimator, current_estimator
from results.estimates.scores import scored
from results.models import AuditEntry, Forecast, LanguageModel, Repository
from results.publishing.audit import writing
from results.publishing.forecasts import forecast_section, store_forecasts

NOT_LOOKED_UP = "Its repository had not been looked up yet."


def forecasts_for(jobs: Iterable[Job]) -> list[Forecast]:
    """Return the jobs' unsaved forecasts. A job that gets none is told why."""
    forecasts: list[Forecast] = []
    for job, pairing, obstacle in _pairings(jobs):
        if pairing and not obstacle:
            forecasts += _forecasts(job, pairing)
        if obstacle != job.why_no_forecast:
            job.why_no_forecast = obstacle
            job.save(update_fields=["why_no_forecast"])
    return forecasts


def _pairings(jobs: Iterable[Job]) -> Iterator[tuple[Job, Pairing | None, str]]:
    jobs = list(jobs)
    if not jobs:
        return
    facts, estimator = current_facts(), current_estimator()
    for job in jobs:
        yield job, *_pairing(job, facts, estimator)


def _pairing(
    job: Job, facts: Facts, estimator: Estimator
) -> tuple[Pairing | None, str]:
    """Return what a job measures, and what stands in the way of a forecast."""
    if not job.can_be_forecast:
        return None, f"The {job.protocol} protocol is not forecast."
    candidate = job.candidate
    model = find_model(Question(model=candidate.repository or candidate.model), facts)
    model = model or find_model(Question(model=candidate.model), facts)
    if candidate.repository and not (
        model and model.files(candidate.quant) and model.model
    ):
        repository = repositories.stored(candidate.repository)
        if repository is None or repository.looked_up_at is None:
            return None, NOT_LOOKED_UP
        if repository.problem:
            return None, f"Its repository could not be read: {repository.problem}."
    if model is None or job.hardware_id not in facts.hardware:
        return None, "The size of the model is not known."
    machine = facts.machine(job.hardware_id)
    depth = min(job.options.get("depth", [0]))
    engine = job.request.engine
    pairing = Pairing(estimator, model, machine, candidate.quant, engine, depth)
    return pairing, pairing.obstacle


def _forecasts(job: Job, pairing: Pairing) -> Iterator[Forecast]:
    """Yield a forecast for each depth, at the job's first lengths."""
    output_tokens = job.options["output_tokens"][0]
    for depth in dict.fromkeys(job.options.get("depth", [0])):
        deep = replace(pairing, depth=depth)
        estimates = [("decode_tps", output_tokens, deep.decode(output_tokens))]
        if job.protocol == "bench":
            prompt_tokens = job.options["prompt_tokens"][0]
            estimates.append(
                ("prefill_tps", prompt_tokens, deep.prefill(prompt_tokens))
            )
        for metric, tokens, estimate in estimates:
            if estimate:
                workload = {"metric": metric, "depth": depth, "tokens": tokens}
                yield Forecast(run_key=job.run_key, **workload, **estimate._asdict())


def forecast_waiting_jobs() -> None:
    """Forecast the jobs that lacked a look-up or a fact, unless a host has begun."""
    waiting = Job.everything.filter(
        status=Job.Status.QUEUED,
        attempt_count=0,
        protocol__in=Job.FORECAST_PROTOCOLS,
    ).exclude(why_no_forecast="")
    waiting = waiting.select_related("candidate", "request")
    changed = [
        job.pk
        for job, _, obstacle in _pairings(waiting)
        if obstacle != job.why_no_forecast
    ]
    if not changed:
        return
    with writing("estimator") as log:
        for job in waiting.filter(pk__in=changed[:500]):
            job.request.save(update_fields=["changed_at"])  # expires cached pages
            if forecasts := forecasts_for([job]):
                audit_number = log.append(
                    AuditEntry.Kind.REQUEST,
                    f"Forecast job {job.pk} of request {job.request_id}.",
                    LanguageModel.everything.named(job.candidate.model),
                    **forecast_section(forecasts),
                )
                store_forecasts(forecasts, audit_number)


def look_up_for_forecasts() -> None:
    """Read the headers of open requests' weights, ahead of what readers ask for."""
    wanted = Candidate.everything.filter(
        request__status__in=[Request.Status.RECEIVED, Request.Status.QUEUED],
        request__protocol__in=Job.FORECAST_PROTOCOLS,
    ).exclude(repository="")
    done = Repository.objects.exclude(looked_up_at=None).values("key")
    unread = wanted.alias(lowered=Lower("repository")).exclude(lowered__in=done)
    for candidate in unread.order_by("request__status", "pk")[: repositories.AT_A_TIME]:
        repository = repositories.ask_for(candidate.repository)
        if repository.looked_up_at is None:
            repositories.look_up(repository)


def attach_scores(jobs: list[Job]) -> None:
    """Give each job its forecasts, with their measurements, for a page."""
    by_key = {job.run_key: job for job in jobs}
    for job in jobs:
        job.scores = []
    for score in scored(Forecast.objects.filter(run_key__in=by_key)):
        by_key[score.forecast.run_key].scores.append(score)
