"""Shares of tasks: their intervals, and the one rule for whether two differ."""

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # which loads its slow `stats` on first use

from results.core.figures import ComparableFigure
from results.core.vocabulary.metrics import SHARES
from workers.contract import SOLVED_PCT, part_and_tasks, wilson_interval

MOST_CHANCE = 0.05
MOST_TASKS_TESTED = 10_000  # an imported count may be any size, and more would be slow


class Interval(NamedTuple):
    low: float
    high: float


def is_over_the_whole(metric: str, value: float | None) -> bool:
    return metric in SHARES and (value or 0) > 100


def interval_of(share: ComparableFigure) -> Interval | None:
    """It is computed anew where it can be, so that a correction reaches it."""
    if is_over_the_whole(share.metric, share.value):
        return None
    if share.value is not None and share.n:
        return Interval(*wilson_interval(share.value / 100 * share.n, share.n))
    if share.min is not None and share.max is not None:
        return Interval(share.min, share.max)
    return None


def interval_of_gap(a: ComparableFigure, b: ComparableFigure) -> Interval | None:
    """Return the 95% interval of `a` less `b`, in points.

    Newcombe's is too narrow for a few tasks, so it is widened to zero unless an exact
    test rules that out too.
    """
    gap = newcombes_interval(a, b)
    if gap and not gap.low <= 0 <= gap.high and _may_be_chance(a, b):
        return Interval(min(gap.low, 0), max(gap.high, 0))
    return gap


def _may_be_chance(a: ComparableFigure, b: ComparableFigure) -> bool:
    """Apply McNemar's exact test to paired tasks, and Fisher's to others."""
    if not (a.n and b.n):
        return False  # their own intervals are all that is known
    if not are_paired(a, b):
        return _fishers_p(_hits_and_misses(a), _hits_and_misses(b)) > MOST_CHANCE
    counts = _outcomes(a, b)
    only_a, only_b = counts[True, False], counts[False, True]
    one_tail = scipy.special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)
    return bool(2 * one_tail > MOST_CHANCE)


def _hits_and_misses(share: ComparableFigure) -> tuple[int, int]:
    count = min(share.n or 0, MOST_TASKS_TESTED)
    hits = round((share.value or 0) / 100 * count)
    return hits, count - hits


@lru_cache(maxsize=4096)
def _fishers_p(a: tuple[int, int], b: tuple[int, int]) -> float:
    return float(scipy.stats.fisher_exact(np.array([a, b])).pvalue)


def newcombes_interval(a: ComparableFigure, b: ComparableFigure) -> Interval | None:
    """His paired and unpaired ones differ in the correlation: 0 in the second."""
    of_a, of_b = interval_of(a), interval_of(b)
    if of_a is None or of_b is None or a.value is None or b.value is None:
        return None
    correlation = _correlation(a, b) if are_paired(a, b) else 0

    def reach(first: float, second: float) -> float:
        square = first**2 + second**2 - 2 * correlation * first * second
        return math.sqrt(max(0, square))

    gap = a.value - b.value
    return Interval(
        gap - reach(a.value - of_a.low, of_b.high - b.value),
        gap + reach(of_a.high - a.value, b.value - of_b.low),
    )


def are_paired(a: ComparableFigure, b: ComparableFigure) -> bool:
    """Return whether both say how each of the very same tasks ended."""
    tasks = part_and_tasks(a.scenario)[1]
    if not tasks or tasks != part_and_tasks(b.scenario)[1] or a.n != b.n:
        return False
    return _has_every_outcome(a) and _has_every_outcome(b)


def _has_every_outcome(share: ComparableFigure) -> bool:
    """A correction drops them, and an imported figure's samples may be anything."""
    if share.metric != "accuracy_pct" or not share.n or len(share.samples) != share.n:
        return False
    if not set(share.samples) <= {0, SOLVED_PCT}:
        return False
    return abs(sum(share.samples) - (share.value or 0) * share.n) < SOLVED_PCT / 2


def _outcomes(a: ComparableFigure, b: ComparableFigure) -> Counter[tuple[bool, bool]]:
    """Count the tasks by whether each of the two solved them."""
    return Counter(zip(map(bool, a.samples), map(bool, b.samples), strict=True))


def _correlation(a: ComparableFigure, b: ComparableFigure) -> float:
    """Return phi of the tasks' outcomes, with Newcombe's correction for continuity."""
    counts = _outcomes(a, b)
    both, neither = counts[True, True], counts[False, False]
    only_a, only_b = counts[True, False], counts[False, True]
    margins = (
        (both + only_a) * (only_b + neither) * (both + only_b) * (only_a + neither)
    )
    excess: float = both * neither - only_a * only_b
    if excess > 0:
        excess = max(0, excess - counts.total() / 2)
    return excess / math.sqrt(margins) if margins else 0


def are_tied(a: ComparableFigure, b: ComparableFigure) -> bool:
    """Return whether their gap may be zero, as it may if either has no interval."""
    gap = interval_of_gap(a, b)
    return gap is None or gap.low <= 0 <= gap.high
