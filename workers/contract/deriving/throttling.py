"""Whether the cards slowed themselves down while they were timed."""

from typing import NamedTuple

from workers.contract.deriving.figures import Point
from workers.contract.receipt import Batch, CardReading, Pass

# NVIDIA's cards may report a slowdown for a moment whenever they change their clocks.
TOLERATED_SHARE = 0.1
AT_ITS_LIMIT = "a sensor at its critical temperature"
UNAFFECTED = ("idle_power_w", "load_s")


class Throttling(NamedTuple):
    """What the readings taken during one batch's requests say."""

    slowed_count: int
    reading_count: int
    reasons: list[str]

    @property
    def share(self) -> float:
        return self.slowed_count / self.reading_count

    @property
    def is_flagged(self) -> bool:
        return self.share > TOLERATED_SHARE

    def __str__(self) -> str:
        return (
            f"The GPU throttled in {self.slowed_count:,} of {self.reading_count:,} "
            f"readings: {', '.join(self.reasons)}."
        )


def reasons_for_slowing(reading: CardReading) -> list[str] | None:
    """Return the cards' own reasons, or else judge by their limits. None is unknown."""
    if reading.slowed_by is not None:
        return reading.slowed_by
    if reading.headroom_c is None:
        return None
    return [AT_ITS_LIMIT] if reading.headroom_c <= 0 else []


def readings_during(record: Pass, batch: Batch) -> list[CardReading]:
    """Return the readings taken while one of a measured batch's requests was open."""
    if not batch.metrics:
        return []
    spans = [(exchange.sent_s, exchange.ended_s) for exchange in batch.exchanges]
    return [
        reading
        for reading in record.card_readings
        if any(start <= reading.time_s <= end for start, end in spans)
    ]


def throttling_of(record: Pass) -> Throttling | None:
    """Return that of the batch that was slowed most, or None if no reading tells."""
    by_batch = []
    for batch in record.batches:
        judged = map(reasons_for_slowing, readings_during(record, batch))
        known = [reasons for reasons in judged if reasons is not None]
        if known:
            every_reason = sorted({reason for reasons in known for reason in reasons})
            by_batch.append(Throttling(sum(map(bool, known)), len(known), every_reason))
    return max(by_batch, key=lambda throttling: throttling.share, default=None)


def flag_throttling(record: Pass, points: list[Point]) -> None:
    throttling = throttling_of(record)
    if throttling is None or not throttling.is_flagged:
        return
    for point in points:
        was_timed = point.n and point.metric not in UNAFFECTED
        if point.outcome == "ok" and was_timed:
            point.flags = [*point.flags, "throttled"]
            point.note = f"{point.note} {throttling}".strip()
