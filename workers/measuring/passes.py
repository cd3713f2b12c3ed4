"""Runs a job's planned passes, round by round."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from workers.contract import AUTO, JobSpec, Pass
from workers.core.config import HostConfig
from workers.core.errors import CrashError, HangError, JobError, RefusedError
from workers.core.progress import Tracker
from workers.engines.running import RunningServer
from workers.measuring.plan import PlannedPass
from workers.measuring.rounds import rounds_of
from workers.protocols import PROTOCOLS
from workers.protocols.session import Session
from workers.system import power_limits
from workers.system.disks import full_disk_behind
from workers.system.sampling import watching_other_load

TIME_TO_MEASURE = 0.9  # of a pass's share; the rest is for stopping its engine


@dataclass
class _Contender:
    """One config of a job, with its passes so far."""

    planned: PlannedPass
    records: list[Pass] = field(default_factory=list)
    last_pass_s: float = 0

    @property
    def is_out(self) -> bool:
        return any(record.refusal or record.failure for record in self.records)


class Outcome(NamedTuple):
    passes: list[Pass]  # in the order in which they ran
    rounds_left_out: int = 0


def run_passes(
    job: JobSpec,
    plan: list[PlannedPass],
    config: HostConfig,
    tracker: Tracker,
    scratch: Path,
) -> Outcome:
    """Run the rounds that fit in the job's time. Every other one is reversed.

    An experiment's config that fails is a gap, be it the baseline, unless they all do.
    So is one that the time limit keeps from finishing even its first round.
    """
    contenders = [_Contender(planned) for planned in plan]
    rounds = rounds_of(job)
    passes: list[Pass] = []
    failures = []
    for number, job_of_round in enumerate(rounds, 1):
        remaining = [contender for contender in contenders if not contender.is_out]
        rounds_to_go = len(rounds) - number + 1
        if number > 1 and remaining and not _fits(remaining, tracker):
            return Outcome(passes, rounds_left_out=rounds_to_go)
        for turn, contender in enumerate(remaining if number % 2 else remaining[::-1]):
            turns_left = rounds_to_go * len(remaining) - turn
            deadline = tracker.job_limit.share(TIME_TO_MEASURE / turns_left)
            planned = contender.planned
            session = Session(
                job=job_of_round,
                config=config,
                engine=planned.engine,
                weights=planned.weights,
                draft=planned.draft,
                record=_new_record(job, planned, number if len(rounds) > 1 else 0),
                tracker=tracker,
                scratch=scratch,
                rounds=len(rounds),
                earlier_rounds=list(contender.records),
                deadline=deadline,
            )
            began = monotonic()
            try:
                with tracker.within(_heading(session)):
                    record = _run_pass(session)
            except JobError as error:
                if not _is_a_gap(error, session):
                    raise
                if tracker.is_overdue and contender.records:
                    return Outcome(passes, rounds_left_out=rounds_to_go)
                failures.append(error)
                record = _new_record(job, planned, session.record.round)
                record.failure = str(error)
            passes += [record, *session.further_passes]
            contender.records.append(record)
            contender.last_pass_s = monotonic() - began
            if record.refusal and not planned.variant:
                return Outcome(passes)
        if all(record.failure for record in passes):
            raise failures[0]
    return Outcome(passes)


def _fits(contenders: list[_Contender], tracker: Tracker) -> bool:
    """Return whether another round, as long as the last, would end in time."""
    return sum(each.last_pass_s for each in contenders) < tracker.job_limit.seconds_left


def _heading(session: Session) -> str:
    if not session.job.variant:
        return ""
    settings = [f"{name}={value}" for name, value in session.record.variant.items()]
    config = " ".join(settings)[:80] or "baseline"
    if session.rounds == 1:
        return config
    return f"Round {session.record.round} of {session.rounds}, {config}"


def _is_a_gap(error: JobError, session: Session) -> bool:
    """Return whether an experiment's config is to blame, or the time that it takes."""
    if not session.job.variant or full_disk_behind(str(error), session.config.cache):
        return False
    if session.tracker.is_stopped:
        return session.tracker.is_overdue
    return error.permanent or isinstance(error, CrashError | HangError)


def _new_record(job: JobSpec, planned: PlannedPass, round_number: int) -> Pass:
    engine = planned.engine
    record = Pass(
        engine=engine.describe(),
        variant=planned.variant,
        named_variant=planned.named_variant,
        round=round_number,
        repeats_until_precise=job.options.get("repetitions") == AUTO,
    )
    if planned.weights:
        record.weights = planned.weights.used
        record.quant = planned.weights.used.quant
    if isinstance(engine, RunningServer):
        record.quant = engine.server.quant
        record.remote = not engine.server.is_local
    return record


def _run_pass(session: Session) -> Pass:
    session.tracker.check()
    try:
        with _power_limit(session):
            _run_protocol(session)
    except RefusedError as refusal:
        session.record.refusal = str(refusal)
        session.record.commands.append(refusal.log)
    return session.record


def _power_limit(session: Session) -> AbstractContextManager[None]:
    watts = session.record.variant.get("power_limit")
    if watts is None:
        return nullcontext()
    devices = [] if session.is_cpu_only else session.engine.devices(session.tracker)
    addresses = [device.address for device in devices]
    return power_limits.limited(session.config, addresses, watts)


def _run_protocol(session: Session) -> None:
    run = PROTOCOLS[session.job.protocol]
    other_load = session.record.other_load
    owns_engine = session.weights is not None
    with watching_other_load(
        session.config, other_load, owns_engine=owns_engine, devices=session.devices
    ):
        run(session)
