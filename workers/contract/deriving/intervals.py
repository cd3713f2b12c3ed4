"""The 95% confidence intervals of a mean, and of the ratio of two means."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import stdtrit

CONFIDENCE = 0.95


class Summary(NamedTuple):
    mean: float
    stddev: float
    n: int

    @property
    def relative_error(self) -> float:
        """The mean's standard error, as a share of it."""
        return self.stddev / math.sqrt(self.n) / self.mean


def _t(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def relative_margin(summary: Summary) -> float:
    """Return half the width of a mean's interval, as a share of the mean."""
    return _t(summary.n - 1) * summary.relative_error


def paired_margin(pairs: Sequence[tuple[float, float]]) -> float:
    """Return half the width of the interval of a ratio's logarithm, from its pairs."""
    logarithms = [math.log(a / b) for a, b in pairs]
    return _t(len(pairs) - 1) * statistics.stdev(logarithms) / math.sqrt(len(pairs))


def unpaired_margin(a: Summary, b: Summary) -> float:
    """Return the same for two independent means, with Welch's degrees of freedom."""
    of_a, of_b = a.relative_error**2, b.relative_error**2
    spread = of_a**2 / (a.n - 1) + of_b**2 / (b.n - 1)
    if not spread:
        return 0
    return _t((of_a + of_b) ** 2 / spread) * math.sqrt(of_a + of_b)
