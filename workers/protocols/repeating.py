"""Says how often to measure a point, for a number of repetitions and for `auto`."""

import math
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from workers.contract.deriving.figures import Point
from workers.contract.deriving.pooling import Asked, pooled
from workers.contract.deriving.precision import (
    TARGET_MARGIN,
    leading_points,
    margin_of,
)
from workers.contract.deriving.runs import measured_points
from workers.contract.specs.settings import MAX_REPETITIONS, Repetitions

if TYPE_CHECKING:
    from workers.protocols.session import Session

FEWEST_SAMPLES = 5  # two or three can agree by luck


def repeating(
    session: "Session", repetitions: Repetitions, step: int | None = None
) -> Iterator[int]:
    """Yield how many more repetitions of one point to record, until there are enough.

    A number is yielded once. Under `auto` the point is whichever the first of them add
    to, and each count is `step` where that is given.
    """
    if isinstance(repetitions, int):
        yield repetitions
        return

    budget_s = session.config.auto_budget_s / session.rounds
    most = MAX_REPETITIONS // session.rounds
    before = _leading_points(session)
    began = time.monotonic()
    done = 0
    count = step or (2 if session.rounds == 1 else 1)
    while True:
        yield count
        done += count
        points = [
            point
            for asked, point in _leading_points(session).items()
            if asked not in before or point.n != before[asked].n
        ]
        if all(_is_precise_enough(point, session) for point in points):
            return
        spent_s = time.monotonic() - began
        affordable = int((budget_s - spent_s) * done / spent_s)
        room = min(affordable, most - done)
        if room < (step or 1):
            return
        count = step or min(room, max(1, done // 2))


def each_repetition(session: "Session", repetitions: Repetitions) -> Iterator[int]:
    """Do the same, for a protocol that makes its repetitions one by one."""
    for count in repeating(session, repetitions):
        yield from range(count)


def restarting(
    session: "Session", repetitions: Repetitions, latest: Callable[[], list[Point]]
) -> Iterator[int]:
    """Yield ever larger counts, for a measurement that cannot be added to.

    Each replaces the one before, whose figures `latest` gives.
    """
    if isinstance(repetitions, int):
        yield repetitions
        return

    deadline = time.monotonic() + session.config.auto_budget_s
    count = FEWEST_SAMPLES
    while True:
        began = time.monotonic()
        yield count
        if all(_is_precise_enough(point, session) for point in latest() if point.n):
            return
        now = time.monotonic()
        affordable = int((deadline - now) * count / (now - began))
        larger = min(3 * count, affordable, MAX_REPETITIONS)
        if larger <= count:
            return
        count = larger


def _leading_points(session: "Session") -> dict[Asked, Point]:
    protocol = session.job.protocol
    points: list[Point] = []
    for record in [*session.earlier_rounds, session.record]:
        points += measured_points(record, protocol)
    return leading_points(pooled(points), protocol)


def _is_precise_enough(point: Point, session: "Session") -> bool:
    """Return whether it is on course. Each round takes its share of the samples."""
    progress = (session.record.round or 1) / session.rounds
    if (point.n or 0) < FEWEST_SAMPLES * progress:
        return False
    margin = margin_of(point)
    if margin is None:
        return progress < 1
    return margin <= TARGET_MARGIN / math.sqrt(progress)
