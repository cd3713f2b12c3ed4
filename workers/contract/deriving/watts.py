"""Computes the figures of a power trace."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from workers.contract.deriving.buffering import leave_out_untimed
from workers.contract.deriving.figures import Point, batch_points, summarised
from workers.contract.receipt import Batch, Pass, PowerTrace

ENOUGH_POWER_SAMPLES = 10
AT_THE_LIMIT = 0.98
NO_WATTS = "The run used no GPU, or one that gives no power reading."


def watts_while_generating(trace: PowerTrace | None, batch: Batch) -> list[float]:
    """Return the power samples taken between an answer's first and last token."""
    if trace is None:
        return []
    return [watts for time, watts in trace.samples if _was_generating(batch, time)]


def _was_generating(batch: Batch, time: float) -> bool:
    return any(
        (exchange.first_token_s or 0) <= time <= (exchange.last_token_s or 0)
        for exchange in batch.exchanges
        if not exchange.error
    )


def power_points(record: Pass, rules: int) -> Iterator[Point]:
    trace = record.power
    if trace is None:
        yield Point("power_w", "skipped", note=_why_no_watts(record))
        return
    note = f"Sampled from {trace.sensor}."
    if trace.idle_w:
        yield summarised(Point("idle_power_w", note=note), trace.idle_w)
    for batch in record.batches:
        for decode in batch_points(batch, rules=rules):
            point = Point(
                "power_w",
                prompt_tokens=decode.prompt_tokens,
                output_tokens=decode.output_tokens,
                note=note,
            )
            yield _with_watts(point, trace, batch, rules)


def _why_no_watts(record: Pass) -> str:
    if record.gpus is None:
        return "This host has no power sensor."
    if record.remote:
        return "The server draws its power on another machine."
    return NO_WATTS


def _with_watts(point: Point, trace: PowerTrace, batch: Batch, rules: int) -> Point:
    if rules >= 2:
        answered = [exchange for exchange in batch.exchanges if not exchange.error]
        timed, why_not = leave_out_untimed(answered, "power_w")
        if why_not and not timed:
            return replace(point, outcome="failed", note=why_not)
        batch = batch.model_copy(update={"exchanges": timed})
    watts = watts_while_generating(trace, batch)
    if not watts:
        note = "No power sample fell within the generation."
        return replace(point, outcome="failed", note=note)
    return sampled_power(point, watts, trace)


def sampled_power(point: Point, watts: list[float], trace: PowerTrace) -> Point:
    """Return the figure of some of a trace's samples, with the flags that they earn."""
    power = summarised(point, watts)
    if len(watts) < ENOUGH_POWER_SAMPLES:
        power.flags.append("thin_power_sample")
    if trace.limit_w and statistics.fmean(watts) >= AT_THE_LIMIT * trace.limit_w:
        power.flags.append("power_capped")
    return power
