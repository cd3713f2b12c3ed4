"""The coresidency protocol measures models that share a card, each in its own pass.

Each is timed alone, then with the others loaded but idle, and then all at once.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from time import perf_counter

import psutil

from workers.client.overlapping import Lane, Overlap
from workers.contract.deriving.sharing import decodes_at_once
from workers.contract.deriving.watts import ENOUGH_POWER_SAMPLES
from workers.contract.receipt import (
    Batch,
    MemoryUse,
    Phase,
    PowerTrace,
    SharingScenario,
    Workload,
)
from workers.contract.specs.beside import models_beside
from workers.contract.specs.options import CoresidencyOptions
from workers.core.errors import CrashError, JobError, RefusedError
from workers.protocols.conversation import Conversation
from workers.protocols.repeating import restarting
from workers.protocols.session import Session, tokens_needed
from workers.protocols.watts import gives_watts, limit_of, sensors_of, watts_of
from workers.system import power
from workers.system.devices import memory_in_use
from workers.system.machine import GIB
from workers.system.resident_memory import bytes_held
from workers.system.sampling import every

METRICS = ["decode_tps", "ttft_ms"]
SHARED: tuple[SharingScenario, ...] = ("idle", "together")
LACK_OF_MEMORY = re.compile(
    r"out ?of ?(?:device|host)? ?memory|memory ran out|(?:failed|unable) to allocate"
    r"|requires more system memory|bad_alloc",
    re.IGNORECASE,
)


def run(session: Session) -> None:
    options = CoresidencyOptions.model_validate(session.job.options)
    members = [session, *map(session.open_pass, models_beside(session.job))]
    for member in members:
        member.record.beside = [one.label for one in members if one is not member]
    card = SharedCard(members, options)
    problems = [card.measure_alone(member) for member in members]
    if problem := " ".join(filter(None, problems)) or card.measure_shared():
        for member in members:
            card.leave_gaps(member, SHARED, problem)


class SharedCard:
    def __init__(self, members: list[Session], options: CoresidencyOptions) -> None:
        self.members = members
        self.repetitions = options.repetitions
        self.workload = Workload(
            prompt_tokens=next(iter(options.prompt_tokens), None),
            output_tokens=options.output_tokens[0],
        )
        self.tokens = tokens_needed(self.workload)
        self.config = members[0].config
        self.tracker = members[0].tracker

    def measure_alone(self, member: Session) -> str:
        """Time one model on the empty card, or return why it cannot run there."""
        limit = member.native_context
        if limit and self.tokens > limit:
            raise JobError(
                f"The workload needs {self.tokens:,} tokens, "
                f"past {member.label}'s context of {limit:,}."
            )
        before = memory_in_use(self.config)
        try:
            with self._serving(member, "alone") as talk:
                [phase] = self._time([talk], "alone")
                phase.memory = _memory_taken([talk], before)
        except RefusedError as refusal:
            member.record.refusal = str(refusal)
            member.record.commands.append(refusal.log)
            return f"The engine refuses {member.label}: {refusal}"
        except JobError as error:
            if not LACK_OF_MEMORY.search(str(error)):
                raise
            problem = f"{member.label} does not fit, even alone. {error}"
            self.leave_gaps(member, ["alone"], problem)
            return problem
        return ""

    def measure_shared(self) -> str:
        """Time the models with all of them loaded, or return why they do not fit."""
        if problem := self._would_exhaust_the_host():
            return problem
        before = memory_in_use(self.config)
        talks: list[Conversation] = []
        try:
            with ExitStack() as servers:
                for member in self.members:
                    talks.append(
                        servers.enter_context(self._serving(member, "together"))
                    )
                for talk in talks:
                    self._time([talk], "idle")
                phases = self._time(talks, "together")
                phases[0].memory = _memory_taken(talks, before)
        except JobError as error:
            self.tracker.check()
            # Each has just run alone, so only the others can keep one from starting.
            has_ended = error.permanent or isinstance(error, CrashError)
            lacks_memory = LACK_OF_MEMORY.search(str(error))
            if len(talks) < len(self.members) and (has_ended or lacks_memory):
                label = self.members[len(talks)].label
                return f"The set does not fit: {label} did not load. {error}"
            if lacks_memory:
                return f"The set does not fit: it loaded, but could not run. {error}"
            raise
        return ""

    def _would_exhaust_the_host(self) -> str:
        """A card refuses what it cannot hold, but the host would thrash or kill."""
        needed_gib = 0.0
        for member in self.members:
            memory = member.record.phases[0].memory
            if memory and memory.place == "system":
                needed_gib += memory.gib
        free_gib = psutil.virtual_memory().available / GIB
        if needed_gib <= free_gib:
            return ""
        return (
            f"The set does not fit: its models take {needed_gib:.2f} GiB of system "
            f"memory one by one, and {free_gib:.2f} GiB is free. It was not started."
        )

    def leave_gaps(
        self, member: Session, scenarios: Sequence[SharingScenario], problem: str
    ) -> None:
        measured = {phase.scenario for phase in member.record.phases}
        for scenario in scenarios:
            if scenario not in measured:
                batch = Batch(workload=self.workload, metrics=METRICS, skipped=problem)
                member.record.phases.append(Phase(scenario=scenario, batch=batch))

    @contextmanager
    def _serving(
        self, member: Session, scenario: SharingScenario
    ) -> Iterator[Conversation]:
        with member.serve(self.tokens) as talk:
            talk.server.boot.scenario = scenario
            if self.workload.prompt_tokens:
                talk.calibrate(self.workload.prompt_tokens)
            yield talk

    def _time(
        self, talks: list[Conversation], scenario: SharingScenario
    ) -> list[Phase]:
        """Keep those servers generating, and record a phase in the pass of each."""
        phases: list[Phase] = []
        latest = partial(decodes_at_once, phases)
        for count in restarting(talks[0].session, self.repetitions, latest):
            phases[:] = self._overlap(talks, scenario, count)
        for talk, phase in zip(talks, phases, strict=True):
            talk.session.record.phases.append(phase)
        return phases

    def _overlap(
        self, talks: list[Conversation], scenario: SharingScenario, repetitions: int
    ) -> list[Phase]:
        labels = " and ".join(talk.session.label for talk in talks)
        self.tracker.report(f"Timing {labels} ({scenario})")
        lanes = []
        for talk in talks:
            next_prompt = partial(talk.prompt, self.workload.prompt_tokens)
            lanes.append(Lane(talk.server.endpoint, next_prompt))
        with _sampling_power(talks) as (trace, needed_s):
            output_tokens = self.workload.output_tokens or 1
            overlap = Overlap(lanes, output_tokens, repetitions, needed_s)
            lag_s = overlap.run(self.tracker)

        phases = []
        for talk, lane in zip(talks, lanes, strict=True):
            batch = Batch(workload=self.workload, metrics=METRICS, client_lag_s=lag_s)
            batch.exchanges = lane.exchanges()
            for exchange in batch.exchanges:
                exchange.answer = ""
            talk.require_a_live_engine(batch.exchanges)
            phases.append(Phase(scenario=scenario, batch=batch))
        phases[0].power = trace
        return phases


@contextmanager
def _sampling_power(
    talks: list[Conversation],
) -> Iterator[tuple[PowerTrace | None, float]]:
    """Give the trace of the servers' cards, and the seconds that fill it enough."""
    session = talks[0].session
    devices = {one.address: one for talk in talks for one in talk.session.devices}
    with power.survey(session.config) as found:
        cards = sensors_of(list(devices.values()), found)
        if not cards or not gives_watts(session, cards):
            yield None, 0
            return
        limit_w = limit_of(cards)
        trace = PowerTrace(sensor=cards[0].sensor, limit_w=limit_w)

        def sample() -> None:
            if watts := watts_of(cards):
                trace.samples.append((perf_counter(), watts))

        with every(cards[0].interval_s, sample):
            yield trace, (ENOUGH_POWER_SAMPLES + 2) * cards[0].interval_s


def _memory_taken(
    talks: list[Conversation], before: dict[str, float]
) -> MemoryUse | None:
    """Return how much the servers' cards have filled, or else what they hold.

    A card that gives no reading gives no figure, unless its memory is the system's.
    """
    devices = [device for talk in talks for device in talk.session.devices]
    now = memory_in_use(talks[0].session.config)
    addresses = {device.address for device in devices} & now.keys() & before.keys()
    filled_gib = sum(now[address] - before[address] for address in addresses)
    if filled_gib > 0:
        return MemoryUse(place="card", gib=round(filled_gib, 4))
    if any(
        talk.session.record.engine.backend not in ("CPU", "Metal") for talk in talks
    ):
        return None
    servers = [talk.server.process for talk in talks]
    held = bytes_held(server.popen.pid for server in servers if server)
    return MemoryUse(place="system", gib=round(held / GIB, 4)) if held else None
