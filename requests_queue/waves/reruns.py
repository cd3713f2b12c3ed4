"""Pinning another engine build, and measuring the lab's rows again on it."""

from typing import NamedTuple

from requests_queue.hosts import names_of_build
from requests_queue.models import Job, Wave
from requests_queue.models.requests import spellings_of
from requests_queue.waves.lines import Line, queue_lines
from results.core.records import canonical_json
from results.models import Run, Weights
from results.publishing import pins
from results.publishing.audit import writing
from workers.contract import usual_build


class _Row(NamedTuple):
    """Jobs that agree in all of these measure the same row of results."""

    model_key: str
    quant: str
    hardware_id: int
    protocol: str
    subject: str


def jobs_off_build(engine: str, build: str) -> list[Job]:
    """Return the newest job behind each of the lab's rows that lacks that build."""
    published_jobs = Job.objects.filter(
        status=Job.Status.DONE,
        request__engine=engine,
        runs__status=Run.Status.PUBLISHED,
    ).distinct()
    jobs = published_jobs.select_related("request", "candidate", "hardware")
    names = names_of_build(engine, build)
    newest_jobs = {}
    rows_on_build = set()
    for job in jobs.prefetch_related("runs"):
        row = _row_of(job)
        newest_jobs[row] = job
        if any(usual_build(run.engine_build) in names for run in job.runs.all()):
            rows_on_build.add(row)
    return [job for row, job in newest_jobs.items() if row not in rows_on_build]


def _row_of(job: Job) -> _Row:
    return _Row(
        model_key=min(spellings_of(job.candidate.key)),
        quant=job.candidate.quant,
        hardware_id=job.hardware_id,
        protocol=job.protocol,
        subject=canonical_json(job.request.subject),
    )


def change_pin(engine: str, build: str, *, rerun: bool, actor: str) -> Wave | None:
    """Pin a build. With `rerun`, return a wave of the rows that lack it, if any do."""
    with writing(actor) as log:
        pins.pin(log, engine, build)
        if not rerun:
            return None
        jobs = jobs_off_build(engine, build)
        if not jobs:
            return None
        wave = Wave.everything.create(name=f"{engine} on build {build}")
        queue_lines(log, wave, [_on_build(job, build) for job in jobs])
        return wave


def _on_build(job: Job, build: str) -> Line:
    line = Line.of_job(job)
    line.build = build
    # The same weights, so that the build is all that changes.
    if weights := _weights_measured_by(job):
        line.candidate.sha256 = weights.sha256
        line.candidate.revision = weights.revision
    return line


def _weights_measured_by(job: Job) -> Weights | None:
    if job.protocol == "ladder":
        return None  # it measures other weights for each quant
    for run in job.runs.all():
        if run.weights:
            return run.weights
    return None
