"""Which of a wave's jobs the lab does not need, and why."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.urls import reverse

from requests_queue.models import Job
from requests_queue.models.jobs import JobQuerySet
from requests_queue.waves.lines import Line, Reason, UsualKeys, Work
from results.core.batches import batched
from results.core.records import canonical_json
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.models.lookups import has_flag

PLAIN = canonical_json({})


def mark_needless(lines: list[Line], *, again: bool) -> None:
    """Say why each line is skipped: it is queued, or measured unless `again`."""
    keys = UsualKeys(lines)
    covered = _queued(keys)
    imported = {}
    if not again:
        covered = _measured_by_jobs(keys) | covered
        imported = _measured_by_the_lab(keys)
    seen = set()
    for line in lines:
        work = line.work(keys)
        if work in seen:
            line.why_skipped = Reason("It is listed twice")
        else:
            line.why_skipped = covered.get(work) or _of_every_quant(work, imported)
        seen.add(work)


def _queued(keys: UsualKeys) -> dict[Work, Reason]:
    reasons = {}
    for job in _for_models(Job.everything.filter(status__in=Job.OPEN), keys):
        text = f"Already queued, in request {job.request_id}"
        work = Line.of_job(job).work(keys)
        reasons[work] = Reason(text, job.request.get_absolute_url())
    return reasons


def _measured_by_jobs(keys: UsualKeys) -> dict[Work, Reason]:
    jobs = Job.everything.filter(runs__versions__in=_standing_figures())
    jobs = jobs.exclude(runs__in=_unfinished_runs()).annotate(
        ok_run=Max("runs", filter=Q(runs__outcome="ok")), any_run=Max("runs")
    )
    reasons = {}
    for job in _for_models(jobs, keys):
        reasons[Line.of_job(job).work(keys)] = _in_run(job.ok_run, job.any_run)
    return reasons


def _for_models(jobs: JobQuerySet, keys: UsualKeys) -> Iterator[Any]:
    with_names = jobs.select_related("request", "candidate", "hardware").order_by("pk")
    for some_keys in batched(keys):
        yield from with_names.filter(candidate__key__in=some_keys)


def _measured_by_the_lab(keys: UsualKeys) -> dict[Work, Reason]:
    """Return the lab's rows quant by quant. Its imported runs have no job."""
    figures = _standing_figures().filter(source__kind="lab")
    figures = figures.exclude(has_flag("experiment")).exclude(
        run__in=_unfinished_runs()
    )
    reasons = {}
    for model_ids in batched(keys.by_model_id):
        rows = figures.filter(model__in=model_ids).values_list(
            "model", "quant", "hardware", "engine", "protocol"
        )
        newest = rows.annotate(Max("run"), ok_run=Max("run", filter=Q(outcome="ok")))
        for model_id, quant, hardware_id, engine, protocol, any_run, ok_run in newest:
            weights = (keys.by_model_id[model_id], (quant.upper(),))
            work = Work(*weights, hardware_id, engine, protocol, PLAIN)
            reasons[work] = _in_run(ok_run, any_run)
    return reasons


def _of_every_quant(work: Work, reasons: dict[Work, Reason]) -> Reason | None:
    found = [reasons.get(work._replace(quants=(one.upper(),))) for one in work.quants]
    return found[0] if all(found) else None


def _standing_figures() -> VersionQuerySet:
    return FigureVersion.everything.public().filter(withdrawn=False)


def _unfinished_runs() -> QuerySet[Any]:
    partial = _standing_figures().filter(has_flag("unfinished"), outcome="ok")
    return partial.values("run")


def _in_run(ok_run: int | None, any_run: int) -> Reason:
    if ok_run:
        return Reason(f"Already measured, in run {ok_run}", _run_url(ok_run))
    return Reason(f"Already tried with no result, in run {any_run}", _run_url(any_run))


def _run_url(run_id: int) -> str:
    return reverse("run", args=[run_id])
