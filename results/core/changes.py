"""Tells a real change in a setup's speed from the noise between its runs.

One run's spread says how its repetitions differ, which is far less than how runs on
different days do. So a change must also stand out from the series' own scatter, and
hold in the next run.
"""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from results.core.comparing import TIE_WITHOUT_SPREAD, within_noise
from results.core.figures import ComparableFigure
from results.core.vocabulary.metrics import SHARES_OF_TASKS

RUNS_FOR_SCATTER = 6
DEVIATIONS = 3
# The median gap between two draws of a bell curve, in its standard deviations.
MEDIAN_GAP = 0.954

Kind = Literal["first", "noise", "change", "unconfirmed", "outlier", "unsettled"]


class Judgement(NamedTuple):
    kind: Kind
    against: int | None = None  # the position of the middle run since the last change


def judge(series: Sequence[ComparableFigure]) -> list[Judgement]:
    """Say what each run means, given the oldest first. Only date and build differ."""
    judgements = [Judgement("unsettled")] * len(series)
    sound = [index for index, figure in enumerate(series) if _is_sound(figure)]
    threshold = _threshold([series[index] for index in sound])
    level: list[int] = []
    for index, following in zip_longest(sound, sound[1:]):
        if not level:
            judgements[index], level = Judgement("first"), [index]
            continue
        level.sort(key=lambda one: series[one].value or 0)
        middle = level[(len(level) - 1) // 2]
        direction = _direction(series[index], series[middle], threshold)
        kind: Kind = "outlier"
        if not direction:
            kind = "noise"
            level.append(index)
        elif following is None:
            kind = "unconfirmed"
        elif _direction(series[following], series[middle], threshold) == direction:
            kind, level = "change", [index]
        judgements[index] = Judgement(kind, middle)
    return judgements


def _is_sound(figure: ComparableFigure) -> bool:
    solved_none = figure.value == 0 and figure.metric in SHARES_OF_TASKS
    has_value = bool(figure.value) or solved_none
    return figure.settled and has_value and figure.qualifier in ("", "about")


def _threshold(figures: Sequence[ComparableFigure]) -> float:
    """Return the least gap, between logarithms, that is more than noise."""
    least = math.log(1 + TIE_WITHOUT_SPREAD)
    if len(figures) < RUNS_FOR_SCATTER:
        return least
    gaps = [abs(_gap(later, earlier)) for earlier, later in pairwise(figures)]
    return max(least, DEVIATIONS * statistics.median(gaps) / MEDIAN_GAP)


def _gap(figure: ComparableFigure, other: ComparableFigure) -> float:
    return math.log((figure.value or 1) / (other.value or 1))


def _direction(
    figure: ComparableFigure, usual: ComparableFigure, threshold: float
) -> int:
    """Return 1 or -1 where a figure is really higher or lower, and otherwise 0."""
    gap = _gap(figure, usual)
    if abs(gap) <= threshold or within_noise(figure, usual):
        return 0
    return 1 if gap > 0 else -1
