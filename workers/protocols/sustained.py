"""The sustained protocol samples power at idle, and then during a long generation."""

from collections.abc import Sequence
from time import perf_counter

from workers.contract.deriving.buffering import why_untimed
from workers.contract.deriving.watts import ENOUGH_POWER_SAMPLES, watts_while_generating
from workers.contract.receipt import Batch, PowerTrace, Workload
from workers.contract.specs.options import SustainedOptions
from workers.contract.specs.settings import Repetitions
from workers.protocols.conversation import Conversation
from workers.protocols.one_stream import serving
from workers.protocols.session import Session
from workers.protocols.watts import gives_watts, limit_of, sensors_of, watts_of
from workers.system import power
from workers.system.sampling import every, watching_cards

IDLE_SAMPLES = 5
MAX_EXTENSIONS = 200


def run(session: Session) -> None:
    options = SustainedOptions.model_validate(session.job.options)
    with (
        serving(session, options, "decode_tps") as (talk, workloads),
        power.survey(session.config) as found,
    ):
        cards = sensors_of(session.devices, found)
        with watching_cards(cards, session.record.card_readings):
            if not cards or not gives_watts(session, cards):
                _measure_without_power(talk, workloads, options.repetitions)
            else:
                _measure_with_power(talk, workloads, options.repetitions, cards)


def _measure_without_power(
    talk: Conversation, workloads: list[Workload], repetitions: Repetitions
) -> None:
    talk.warm_up()
    for workload in workloads:
        talk.repeat(talk.batch(workload, ["decode_tps"]), repetitions)


def _measure_with_power(
    talk: Conversation,
    workloads: list[Workload],
    repetitions: Repetitions,
    cards: Sequence[power.Card],
) -> None:
    trace = _idle_trace(talk.session, cards)
    talk.session.record.power = trace
    talk.warm_up()

    def sample() -> None:
        watts = watts_of(cards)
        if watts is not None:
            trace.samples.append((perf_counter(), watts))

    with every(cards[0].interval_s, sample):
        for workload in workloads:
            batch = talk.batch(workload, ["decode_tps"])
            talk.repeat(batch, repetitions)
            _extend_until_sampled(talk, batch, trace)


def _extend_until_sampled(talk: Conversation, batch: Batch, trace: PowerTrace) -> None:
    """Add requests to the batch until enough power samples fall within them."""
    for _ in range(MAX_EXTENSIONS):
        last = batch.exchanges[-1]
        if last.error or why_untimed(last, "power_w"):
            return
        if len(watts_while_generating(trace, batch)) >= ENOUGH_POWER_SAMPLES:
            return
        talk.repeat(batch, 1)


def _idle_trace(session: Session, cards: Sequence[power.Card]) -> PowerTrace:
    limit_w = limit_of(cards)
    trace = PowerTrace(sensor=cards[0].sensor, limit_w=limit_w)
    interval_s = cards[0].interval_s
    session.tracker.report("Sampling idle power")
    session.tracker.sleep(3 * interval_s)  # loading the model has only just ended
    for _ in range(IDLE_SAMPLES):
        session.tracker.sleep(interval_s)
        if watts := watts_of(cards):
            trace.idle_w.append(watts)
    return trace
