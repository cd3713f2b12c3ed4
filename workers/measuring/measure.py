"""Carries out one job, from its spec to its receipt."""

import json
import shutil
import tempfile
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import psutil

from workers.contract import JobSpec, Receipt, derive, read_settings
from workers.core.config import HostConfig
from workers.core.errors import JobError, TransientError
from workers.core.progress import Tracker
from workers.engines import find_engine
from workers.measuring.passes import run_passes
from workers.measuring.plan import plan_passes
from workers.measuring.scrub import Scrubber
from workers.system import power_limits
from workers.system.disks import full_disk_behind
from workers.system.machine import describe_machine


def measure(job: JobSpec, config: HostConfig, tracker: Tracker) -> bytes:
    """Return the job's receipt, or raise JobError.

    Neither contains the host's secrets or folders.
    """
    scrubber = Scrubber(config)
    tracker.limit_job(config.job_timeout_s)
    try:
        _clear_up(config)
        with tempfile.TemporaryDirectory(dir=config.scratch) as scratch:
            receipt = _measure(_checked(job), config, tracker, Path(scratch))
    except (JobError, OSError) as error:
        raise _public_error(error, config, scrubber) from error
    scrubbed = scrubber.value(receipt.model_dump(mode="json"))
    return json.dumps(scrubbed, indent=1).encode()


def _public_error(
    error: JobError | OSError, config: HostConfig, scrubber: Scrubber
) -> JobError:
    """Return the error as the site may see it. A full disk is worth another attempt."""
    if isinstance(error, JobError):
        cause = scrubber.text(str(error))
    else:
        cause = scrubber.text(f"The host's system reported: {error}")
    if full_disk := full_disk_behind(cause, config.cache):
        return TransientError(f"{full_disk} {cause}")
    if isinstance(error, JobError) and error.permanent:
        return JobError(cause)
    return TransientError(cause)


def why_no_figure(receipt: bytes) -> str:
    """Return why the receipt gives no valid figure, or "" if it gives one."""
    notes = []
    for run in derive(Receipt.model_validate_json(receipt)):
        if run.has_figure:
            return ""
        notes += [point.note for point in run.points]
    distinct_notes = dict.fromkeys(notes)
    return " ".join(distinct_notes) or "Nothing was measured."


def _clear_up(config: HostConfig) -> None:
    """Clear up after the last job, and after workers that were killed during one."""
    config.in_use.clear()
    power_limits.require_usual_limits(config)
    for folder in config.scratch.parent.iterdir():
        if folder.name.isdecimal() and not psutil.pid_exists(int(folder.name)):
            shutil.rmtree(folder, ignore_errors=True)


def _checked(job: JobSpec) -> JobSpec:
    """Return the job with its settings checked again, whatever the site let through."""
    settings = job.options | job.variant
    try:
        options, variant = read_settings(job.engine, job.protocol, settings)
    except ValueError as error:
        raise JobError(str(error)) from error
    return job.model_copy(update={"options": options, "variant": variant})


def _measure(
    job: JobSpec, config: HostConfig, tracker: Tracker, scratch: Path
) -> Receipt:
    engine = find_engine(
        job.engine, config, tracker, job.engine_build, needs_gpu=job.needs_gpu
    )
    plan = plan_passes(job, engine, config, tracker)
    started_at = datetime.now(UTC)
    passes, rounds_left_out = run_passes(job, plan, config, tracker, scratch)
    return Receipt(
        worker_version=version("benchsite"),
        job=job,
        started_at=started_at,
        finished_at=datetime.now(UTC),
        machine=describe_machine(config),
        passes=passes,
        rounds_left_out=rounds_left_out,
    )
