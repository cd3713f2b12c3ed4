"""What a variant did to one figure, with a 95% confidence interval.

Repetitions within one start of an engine share its luck, so the independent unit is a
round. Only figures that have no rounds are judged by their repetitions.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from results.core.comparing import Verdict, compare, within_noise
from results.core.figures import ComparableFigure
from results.core.preference import SPILL
from results.core.shares import are_tied, interval_of_gap
from results.core.vocabulary.metrics import SHARES_OF_TASKS
from workers.contract import Summary, paired_margin, unpaired_margin

WIDEST_MARGIN = 20  # of a logarithm; a wider one says no more, and may overflow
# What else a setting changes by its nature.
COMES_WITH = {
    "build": ("engine_build",),
    "backend": ("engine_build", "gpu_count"),
    "n_gpu_layers": ("gpu_count",),
    "tensor_parallel_size": ("gpu_count",),
    "variant": ("gpu_count",),
}


class SampledFigure(ComparableFigure, Protocol):
    round_means: Mapping[str, float]


class ChangeInterval(NamedTuple):
    low: float
    high: float
    rounds: int  # 0 if it is from repetitions


@dataclass(frozen=True)
class Effect:
    verdict: Verdict
    size: float | None = None  # in percent, or in points for a share of tasks
    interval: ChangeInterval | None = None

    @property
    def is_unclear(self) -> bool:
        """Whether the variant may well have changed nothing."""
        if self.interval:
            return self.interval.low <= 0 <= self.interval.high
        return self.verdict.tie


def effect_of(variant: SampledFigure, baseline: SampledFigure) -> Effect:
    verdict = _compared(variant, baseline)
    if variant.metric in SHARES_OF_TASKS and verdict.comparable:
        return _in_points(verdict, variant, baseline)
    if verdict.ratio is None:
        return Effect(verdict)
    size = _percent(verdict.ratio)
    margin, rounds = _margin(variant, baseline)
    if margin is None or not verdict.ratio:
        return Effect(verdict, size)
    factor = math.exp(min(margin, WIDEST_MARGIN))
    low, high = _percent(verdict.ratio / factor), _percent(verdict.ratio * factor)
    return Effect(verdict, size, ChangeInterval(low, high, rounds))


def _percent(ratio: float) -> float:
    return 100 * (ratio - 1)


def _in_points(
    verdict: Verdict, variant: SampledFigure, baseline: SampledFigure
) -> Effect:
    gap = interval_of_gap(variant, baseline)
    return Effect(
        replace(verdict, tie=are_tied(variant, baseline)),
        (variant.value or 0) - (baseline.value or 0),
        ChangeInterval(gap.low, gap.high, rounds=0) if gap else None,
    )


def changed_settings(
    variant: ComparableFigure, baseline: ComparableFigure | None
) -> dict[str, str]:
    """Return the settings that a variant has and its baseline has not."""
    usual = baseline.settings if baseline else {}
    return dict(sorted(variant.settings.items() - usual.items()))


def _compared(variant: SampledFigure, baseline: SampledFigure) -> Verdict:
    verdict = compare(variant, baseline, "config")
    changed = variant.settings.items() ^ baseline.settings.items()
    excused = {aspect for name, _ in changed for aspect in COMES_WITH.get(name, ())}
    # A job's configs all ran one protocol, though one that spilled is filed apart.
    if variant.round_means and SPILL in (variant.protocol, baseline.protocol):
        excused.add("protocol")
    if verdict.comparable or verdict.differences.keys() - excused:
        return verdict
    ratio = (variant.value or 0) / baseline.value if baseline.value else None
    tie = within_noise(variant, baseline)
    return replace(verdict, differences={}, ratio=ratio, tie=tie)


def _margin(a: SampledFigure, b: SampledFigure) -> tuple[float | None, int]:
    """Return half the interval's width on a log scale, and the rounds it rests on."""
    if a.round_means or b.round_means:
        pairs = [
            (mean, b.round_means[number])
            for number, mean in a.round_means.items()
            if mean and b.round_means.get(number)
        ]
        return (paired_margin(pairs) if len(pairs) > 1 else None), len(pairs)
    of_a, of_b = _summary(a), _summary(b)
    return (unpaired_margin(of_a, of_b) if of_a and of_b else None), 0


def _summary(figure: SampledFigure) -> Summary | None:
    value, stddev, n = figure.value, figure.stddev, figure.n
    if not (value and n and n > 1):
        return None
    return Summary(value, stddev, n) if stddev else None
