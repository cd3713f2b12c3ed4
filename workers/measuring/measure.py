"""Carries out one job, from its spec to its receipt."""

import json
import shutil
import tempfile
import threading
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import psutil

from workers.contract import JobSpec, Pass, Receipt, derive, read_settings
from workers.core.config import HostConfig
from workers.core.errors import JobError, RefusedError, TransientError
from workers.core.progress import Tracker
from workers.engines import find_engine
from workers.engines.base import Engine
from workers.engines.running import RunningServer
from workers.measuring.plan import PlannedPass, plan_passes
from workers.measuring.scrub import Scrubber
from workers.protocols import PROTOCOLS
from workers.protocols.session import Session
from workers.system.disks import full_disk_behind
from workers.system.machine import describe_machine
from workers.system.sampling import watching_other_load


def measure(job: JobSpec, config: HostConfig, tracker: Tracker) -> bytes:
    """Return the job's receipt, or raise JobError.

    Neither contains the host's secrets or folders.
    """
    scrubber = Scrubber(config)
    limit_s = config.job_timeout_s
    overdue = f"The job did not end within this host's limit of {limit_s:g} s."
    timer = threading.Timer(limit_s, tracker.stop, [overdue])
    timer.start()
    try:
        _clear_up(config)
        with tempfile.TemporaryDirectory(dir=config.scratch) as scratch:
            receipt = _measure(_checked(job), config, tracker, Path(scratch))
    except (JobError, OSError) as error:
        raise _public_error(error, config, scrubber) from error
    finally:
        timer.cancel()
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
    unready = sorted({"backend", "build", "power_limit", "variant"} & variant.keys())
    if unready or options.get("repetitions") == "auto":
        raise JobError(f"This worker cannot do {', '.join(unready) or 'auto'}.")
    return job.model_copy(update={"options": options, "variant": variant})


def _measure(
    job: JobSpec, config: HostConfig, tracker: Tracker, scratch: Path
) -> Receipt:
    engine = find_engine(
        job.engine, config, tracker, job.engine_build, needs_gpu=job.needs_gpu
    )
    plan = plan_passes(job, engine, config, tracker)
    started_at = datetime.now(UTC)
    passes = []
    for planned in plan:
        session = Session(
            job=job,
            config=config,
            engine=engine,
            weights=planned.weights,
            draft=planned.draft,
            record=_new_record(engine, planned),
            tracker=tracker,
            scratch=scratch,
        )
        passes.append(session.record)
        try:
            _run_protocol(session)
        except RefusedError as refusal:
            session.record.refusal = str(refusal)
            session.record.commands.append(refusal.log)
            break
        passes += session.further_passes
    return Receipt(
        worker_version=version("benchsite"),
        job=job,
        started_at=started_at,
        finished_at=datetime.now(UTC),
        machine=describe_machine(config),
        passes=passes,
    )


def _new_record(engine: Engine, planned: PlannedPass) -> Pass:
    record = Pass(engine=engine.describe(), variant=planned.variant)
    if planned.weights:
        record.weights = planned.weights.used
        record.quant = planned.weights.used.quant
    if isinstance(engine, RunningServer):
        record.quant = engine.server.quant
        record.remote = not engine.server.is_local
    return record


def _run_protocol(session: Session) -> None:
    run = PROTOCOLS[session.job.protocol]
    other_load = session.record.other_load
    owns_engine = session.weights is not None
    with watching_other_load(
        session.config, other_load, owns_engine=owns_engine, devices=session.devices
    ):
        run(session)
