"""Checking that a host's receipt answers its job, and publishing the runs in it."""

from requests_queue.models import Candidate, Companion, Host, Job
from results.core.errors import RefusalError
from results.formats.base import ImportOptions
from results.formats.tools import worker_receipt
from results.publishing import importing, pins
from results.publishing.audit import Log
from workers.contract import JobSpec, Receipt, asks_for_the_cpu


def read_receipt(host: Host, job: Job, content: bytes) -> importing.ReadFile:
    """Parse a host's upload as any import is parsed, or refuse it."""
    options = ImportOptions(
        run_key=job.run_key,
        set={"hardware": job.hardware.name},
        pinned_build=pins.pinned_build(job.request.engine),
    )
    file = importing.read_file("The receipt", content, options)
    if file.provenance.format is not worker_receipt.FORMAT:
        raise RefusalError("A host uploads only the receipts that a worker writes.")
    _check_against_job(Receipt.model_validate_json(content), job)
    file.provenance.evidence = "measured"
    file.provenance.host = host.name
    return file


def _check_against_job(receipt: Receipt, job: Job) -> None:
    backends = {
        engine_pass.engine.backend
        for engine_pass in receipt.passes
        if not asks_for_the_cpu(engine_pass.variant)
    }
    if "CPU" in backends and not job.hardware.cpu_only:
        raise RefusalError(f"The job is for {job.hardware}, but it ran on the CPU.")
    gpu_backends = backends - {"", "CPU"}
    if gpu_backends and job.hardware.cpu_only and job.request.engine != "openai":
        raise RefusalError(
            f"The job is for {job.hardware}, which has no GPU, "
            f"but it ran on {min(gpu_backends)}."
        )
    claimed = receipt.job
    if not _is_same_job(claimed, job):
        raise RefusalError(
            f"The receipt is for {claimed.model} {claimed.quant} in job {claimed.id}, "
            "not for this job."
        )
    beside = {one.model for one in Companion.everything.filter(request=job.request)}
    for record in receipt.passes:
        if record.model and record.model.model not in {claimed.model, *beside}:
            raise RefusalError(f"This job did not ask for {record.model.model[:80]!r}.")


def _is_same_job(claimed: JobSpec, job: Job) -> bool:
    return (
        claimed.id == job.pk
        and claimed.model == job.candidate.model
        and claimed.quant == job.candidate.quant
        and claimed.engine == job.request.engine
        and claimed.protocol == job.protocol
    )


def publish_receipt(log: Log, job: Job, file: importing.ReadFile) -> None:
    """Store a receipt's runs as the job's. The gate may still quarantine them."""
    report = importing.store(log, [file])
    job.runs.set(report.new_runs + report.known_runs)
    _pin_a_first_build(log, job)
    _share_weights_in_wave(job)


def _pin_a_first_build(log: Log, job: Job) -> None:
    good_runs = job.runs.filter(engine=job.request.engine, outcome="ok")
    run = good_runs.exclude(engine_build="").first()
    if run and not pins.pinned_build(run.engine):
        pins.pin(log, run.engine, run.engine_build)


def _share_weights_in_wave(job: Job) -> None:
    """Make a wave's other machines measure the weights of its first result.

    A machine that had already begun with other weights is refused here.
    """
    if job.request.wave_id is None or job.protocol == "ladder":
        return
    run = job.runs.select_related("weights").filter(key=job.run_key).first()
    if run is None or run.weights is None:
        return
    weights = run.weights
    candidates = Candidate.objects.filter(
        request__wave=job.request.wave_id,
        key=job.candidate.key,
        quant=job.candidate.quant,
    )
    conflicting = candidates.exclude(sha256__in=["", weights.sha256]).first()
    if conflicting:
        raise RefusalError(
            f"The wave measures weights {conflicting.sha256}, "
            f"but this host used {weights.sha256}."
        )
    candidates.update(sha256=weights.sha256, revision=weights.revision)
