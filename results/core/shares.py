"""Shares of tasks: their intervals, and the one rule for whether two differ."""

import math
from typing import NamedTuple

from results.core.figures import ComparableFigure
from workers.contract import wilson_interval


class Interval(NamedTuple):
    low: float
    high: float


def interval_of(share: ComparableFigure) -> Interval | None:
    """It is computed anew where it can be, so that a correction reaches it."""
    if share.value is not None and share.n and share.value <= 100:
        return Interval(*wilson_interval(share.value / 100 * share.n, share.n))
    if share.min is not None and share.max is not None:
        return Interval(share.min, share.max)
    return None


def interval_of_gap(a: ComparableFigure, b: ComparableFigure) -> Interval | None:
    """Return the 95% interval of `a` less `b`, in points, by Newcombe's method."""
    of_a, of_b = interval_of(a), interval_of(b)
    if of_a is None or of_b is None or a.value is None or b.value is None:
        return None
    gap = a.value - b.value
    return Interval(
        gap - math.hypot(a.value - of_a.low, of_b.high - b.value),
        gap + math.hypot(of_a.high - a.value, b.value - of_b.low),
    )


def are_tied(a: ComparableFigure, b: ComparableFigure) -> bool:
    """Return whether their gap may be zero, as it may if either has no interval."""
    gap = interval_of_gap(a, b)
    return gap is None or gap.low <= 0 <= gap.high
