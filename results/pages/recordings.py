"""What a worker recorded as a run went on: answers, trials and the GPU's state."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from results.core.vocabulary.protocols import PROTOCOLS
from results.formats.tools import worker_receipt
from results.models import Receipt as StoredReceipt
from results.models import Run
from results.pages.answers import charts
from results.pages.answers.parts import Chart
from results.pages.transcripts import Trials, trials_of
from workers.contract import (
    Exchange,
    Pass,
    Receipt,
    evidence_of_runs,
    readings_during,
    reasons_for_slowing,
    throttling_of,
)

MOST_POINTS = 300  # of one line
NO_TIMES = "Its receipt has no token times, since an older worker wrote it."
WITHHELD = "Its token times are in the receipt, which is withheld."
TRIALS_WITHHELD = "Their transcripts are in the receipt, which is withheld."


@dataclass
class Replay:
    exchange: Exchange
    number: int
    numbers: range  # of all the answers that can be replayed

    @property
    def chunks(self) -> list[tuple[float, str]]:
        return [(chunk.after_s, chunk.text) for chunk in self.exchange.stream]

    @property
    def first_s(self) -> float:
        return self.exchange.stream[0].after_s

    @property
    def last_s(self) -> float:
        return self.exchange.stream[-1].after_s


@dataclass
class Traces:
    says: list[str]
    chart: Chart | None


@dataclass
class Recordings:
    replay: Replay | None = None
    why_no_replay: str = ""
    traces: Traces | None = None
    trials: Trials | None = None
    why_no_trials: str = ""


def recordings_of(
    run: Run, replay_number: int, set_number: int, *, for_admin: bool
) -> Recordings:
    """Return what a run's receipt adds to its page. It is read only if it has some."""
    if run.format != worker_receipt.NAME:
        return Recordings()
    has_times = worker_receipt.TOKEN_TIMES in run.details
    has_trials = worker_receipt.TRIALS in run.details
    if not (has_times or has_trials or worker_receipt.GPU_READINGS in run.details):
        protocol = PROTOCOLS.get(run.protocol)
        should_have = protocol and protocol.is_replayed and run.answers
        return Recordings(why_no_replay=NO_TIMES if should_have else "")
    if not for_admin and run.receipt.why_withheld:
        return Recordings(
            why_no_replay=WITHHELD if has_times else "",
            why_no_trials=TRIALS_WITHHELD if has_trials else "",
        )
    records = _evidence_in(run.receipt.sha256)
    first_key = run.import_options.get("run_key", "")
    record = worker_receipt.pass_of_run(records, run.key, first_key)
    if record is None:
        return Recordings()
    return Recordings(
        _replay(record, replay_number),
        traces=_traces(record),
        trials=trials_of(record.trial_sets, set_number),
    )


@lru_cache(maxsize=2)  # a reader pages through one, and each can be tens of megabytes
def _evidence_in(sha256: str) -> list[Pass]:
    content = StoredReceipt.objects.get(sha256=sha256).content
    return evidence_of_runs(Receipt.model_validate_json(bytes(content)))


def _replay(record: Pass, number: int) -> Replay | None:
    timed = []
    for batch in record.batches:
        timed += [exchange for exchange in batch.exchanges if exchange.stream]
    if not timed:
        return None
    numbers = range(1, len(timed) + 1)
    number = number if number in numbers else 1
    return Replay(timed[number - 1], number, numbers)


def _traces(record: Pass) -> Traces | None:
    if not record.card_readings:
        return None
    return Traces([_verdict(record), *_extremes(record)], _chart(record))


def _verdict(record: Pass) -> str:
    throttling = throttling_of(record)
    if throttling is None:
        return "The readings do not say whether the GPU throttled."
    if throttling.is_flagged:
        return f"{throttling} So these figures set no record."
    if throttling.slowed_count:
        return f"{throttling} That is too few to flag the run."
    if any(reading.slowed_by is not None for reading in record.card_readings):
        return "The GPU reported no throttling."
    return "The GPU stayed below its critical temperatures. It gives no other sign."


def _extremes(record: Pass) -> list[str]:
    readings = []
    for batch in record.batches:
        readings += readings_during(record, batch)
    busy = [one.busy_percent for one in readings if one.busy_percent is not None]
    degrees = [one.temperature_c for one in readings if one.temperature_c is not None]
    says = []
    if busy:
        says.append(f"While it was timed, it was {statistics.fmean(busy):.0f}% busy.")
    if degrees:
        says.append(
            f"It began at {degrees[0]:.0f} °C and was at most {max(degrees):.0f} °C."
        )
    return says


def _chart(record: Pass) -> Chart | None:
    start_s = record.card_readings[0].time_s
    busy, degrees, slowed = [], [], []
    for reading in record.card_readings:
        seconds = reading.time_s - start_s
        if reading.busy_percent is not None:
            busy.append((seconds, reading.busy_percent))
        if reading.temperature_c is not None:
            degrees.append((seconds, reading.temperature_c))
        if reasons_for_slowing(reading):
            slowed.append((seconds, reading.temperature_c or 0))
    samples = record.power.samples if record.power else []
    watts = [(time_s - start_s, value) for time_s, value in samples]
    if not (busy or degrees or watts):
        return None
    return charts.over_time(
        "The GPU during the run",
        left=("% and °C", {"Busy, %": _thinned(busy), "°C": _thinned(degrees)}),
        right=("W", {"Power, W": _thinned(watts)}),
        marks={"Throttled": _thinned(slowed)},
    )


def _thinned(line: Sequence[charts.Sample]) -> Sequence[charts.Sample]:
    return line[:: max(1, math.ceil(len(line) / MOST_POINTS))]
