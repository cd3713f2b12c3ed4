"""Computes the figures of models that share a card.

Those of the whole set, which are its total, memory and watts, go to the first run.
"""

import re
import statistics
from collections.abc import Iterator
from dataclasses import replace

from workers.contract.deriving.boot_logs import read_boot
from workers.contract.deriving.figures import Point, batch_points, rounded
from workers.contract.deriving.request_metrics import ratio
from workers.contract.deriving.watts import NO_WATTS, sampled_power
from workers.contract.receipt import Batch, Boot, Pass, Phase, Receipt

NEVER_ALL_BUSY = "No request ran wholly while every model was generating."
PLACES = {"card": "On the card.", "system": "In system memory."}
LAYERS_ON_THE_CARD = re.compile(r"offloaded \d{1,9}/\d{1,9} layers to GPU")


def sharing_points(receipt: Receipt, record: Pass) -> Iterator[Point]:
    for phase in record.phases:
        at_once = _at_once(receipt, phase)
        counted = _counted(phase, at_once)
        points = [_over_time(point) for point in batch_points(counted)]
        is_lead = phase is at_once[0]
        if is_lead and not counted.skipped:
            batches = [_counted(each, at_once) for each in at_once]
            of_all = [_total(batches, points), _watts(phase, batches)]
            if phase.scenario != "idle":
                of_all.append(_memory(phase))
            points += [_of_the_set(point, len(at_once)) for point in of_all]
        for point in points:
            yield replace(point, scenario=phase.scenario)


def _over_time(point: Point) -> Point:
    """Make a decode the tokens over the time of its requests, which are of one length.

    A mean of their rates would hardly count one that the other models held up.
    """
    if point.metric != "decode_tps" or not point.samples:
        return point
    return replace(point, value=rounded(statistics.harmonic_mean(point.samples)))


def decodes_at_once(phases: list[Phase]) -> list[Point]:
    """Return the decode figure of each of the phases that ran at the same time."""
    points = [one for phase in phases for one in batch_points(_counted(phase, phases))]
    return [point for point in points if point.metric == "decode_tps"]


def _at_once(receipt: Receipt, phase: Phase) -> list[Phase]:
    """Return the phases that ran at the same time as this one, itself included."""
    if phase.scenario != "together":
        return [phase]
    phases = [each for record in receipt.passes for each in record.phases]
    return [each for each in phases if each.scenario == "together"]


def _counted(phase: Phase, at_once: list[Phase]) -> Batch:
    """Keep the requests that ran wholly while every server was busy, and failures.

    That is from when each had answered once, until one failed or was left idle.
    """
    batch = phase.batch
    if batch.skipped:
        return batch
    begin_s, end_s = 0.0, float("inf")
    for each in at_once:
        sent = each.batch.exchanges
        failed = [exchange for exchange in sent if exchange.error]
        if not sent:
            return batch.model_copy(update={"exchanges": [], "skipped": NEVER_ALL_BUSY})
        begin_s = max(begin_s, sent[0].ended_s)
        end_s = min(end_s, failed[0].sent_s if failed else sent[-1].ended_s)
    kept = [
        exchange
        for exchange in batch.exchanges
        if exchange.error or (begin_s <= exchange.sent_s and exchange.ended_s <= end_s)
    ]
    skipped = "" if kept else NEVER_ALL_BUSY
    return batch.model_copy(update={"exchanges": kept, "skipped": skipped})


def _span(batch: Batch) -> tuple[float, float] | None:
    """Return when the first of the answered requests was sent and the last ended."""
    answered = [exchange for exchange in batch.exchanges if not exchange.error]
    return (answered[0].sent_s, answered[-1].ended_s) if answered else None


def _total(batches: list[Batch], own_points: list[Point]) -> Point:
    """Add up each server's tokens over its requests' wall time, waits included."""
    workload = batches[0].workload.model_dump()
    point = Point("total_output_tps", **workload)
    total = 0.0
    requests = 0
    for batch in batches:
        span = _span(batch)
        if span is None:
            return replace(point, outcome="failed", note=NEVER_ALL_BUSY)
        answered = [exchange for exchange in batch.exchanges if not exchange.error]
        tokens = sum(exchange.output_tokens or 0 for exchange in answered)
        total += ratio(tokens, span[1] - span[0]) or 0
        requests += len(answered)
    failed = sum(len(batch.exchanges) for batch in batches) - requests
    flags = sorted({flag for own in own_points for flag in own.flags})
    return replace(
        point, value=rounded(total), n=requests, failed_requests=failed, flags=flags
    )


def _memory(phase: Phase) -> Point:
    if phase.memory is None:
        return Point("memory_gib", "skipped", note="The card gives no memory reading.")
    note = PLACES[phase.memory.place]
    return Point("memory_gib", value=rounded(phase.memory.gib), note=note)


def _watts(phase: Phase, batches: list[Batch]) -> Point:
    trace = phase.power
    if trace is None:
        return Point("power_w", "skipped", note=NO_WATTS)
    spans = [span for span in map(_span, batches) if span]
    begin_s = min((span[0] for span in spans), default=0)
    end_s = max((span[1] for span in spans), default=-1)
    watts = [watts for time, watts in trace.samples if begin_s <= time <= end_s]
    if not watts:
        return Point("power_w", "failed", note="No power sample fell within the run.")
    point = Point("power_w", note=f"Sampled from {trace.sensor}.")
    return sampled_power(point, watts, trace)


def _of_the_set(point: Point, models: int) -> Point:
    if models == 1:
        return point
    note = f"For the whole set. {point.note}".strip()
    return replace(point, concurrency=models, note=note)


def spill_points(record: Pass) -> Iterator[Point]:
    """Yield what each start left outside the card, where it left anything."""
    for boot in record.boots:
        if spilled_gib := read_boot(record.engine.name, boot).spilled_gib:
            yield Point(
                "spilled_gib",
                value=rounded(spilled_gib),
                scenario=boot.scenario,
                note=_spill_in_words(boot),
            )


def _spill_in_words(boot: Boot) -> str:
    log = boot.log.stdout + boot.log.stderr if boot.log else ""
    if said := LAYERS_ON_THE_CARD.findall(log):
        return f"It did not fit the card. The engine says: {said[-1]}."
    return "It did not fit the card."
