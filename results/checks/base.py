"""What a check reads, what it says, and how one is declared."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import Literal, NamedTuple

from results.core.batches import grouped
from results.core.display import QUALIFIER_SIGNS, number
from results.core.forecasts import Expectation
from results.core.records import config_settings
from results.core.vocabulary.flags import FLAGS, Flag
from results.core.vocabulary.metrics import METRICS, THROUGHPUT

SPEEDS = ("decode_tps", "live_tps", "prefill_tps")
EVERY_SPEED = (*SPEEDS, THROUGHPUT)
GENERATION_SPEEDS = ("decode_tps", "live_tps")
ABOUT = 0.05  # how far an approximate value may lie from the truth
DEVIATIONS = (
    2  # how far from their mean values lie, where only their deviation is known
)
SAME_LENGTH = 0.05  # how far a prompt may lie from the depth that it was sent to fill

Level = Literal["error", "warning"]
# What a check needs to see at once: one run, all that a source has of one model, or a
# source's comparable speeds of one engine and metric, for two cohorts of models.
Scope = Literal["run", "model", "source"]
# So many models, which a source took up one after another, make a cohort. Another size
# gives other findings, and so needs new versions of the checks with source scope.
COHORT_SIZE = 50


class Interval(NamedTuple):
    low: float
    high: float


class ModelFacts(NamedTuple):
    id: int
    params_b: float | None
    active_params_b: float | None
    family: str
    native_context: int | None


class HardwareFacts(NamedTuple):
    id: int
    bandwidth_gbs: float | None
    power_limit_w: float | None
    cpu_only: bool = False
    memory_gb: float | None = None


class CheckInput(NamedTuple):
    """One figure, with all that checks may know of it.

    Names are left out, so that no rule can depend on one.
    """

    model: ModelFacts
    hardware: HardwareFacts | None
    evidence: str
    weights_bytes: int | None
    receipt_params_b: float | None
    figure_id: int
    run_id: int
    source_id: int
    setup: str
    gpu_count: int | None
    engine: str
    engine_build: str
    quant: str
    protocol: str
    date: str
    config: str
    headline: bool
    metric: str
    printed: str
    qualifier: str
    n: int | None
    min: float | None
    max: float | None
    stddev: float | None
    prompt_tokens: int | None
    output_tokens: int | None
    depth: int | None
    concurrency: int | None
    scenario: str
    prompt_tokens_seen: int | None
    output_tokens_seen: int | None
    failed_requests: int | None
    flags: str
    forecasts: Sequence[Expectation] = ()  # of its run
    from_worker: bool = False  # its receipt is a worker's, even if it was uploaded

    @property
    def interval(self) -> Interval:
        """The values that the figure may stand for, so rounding raises no alarm."""
        if not self.printed:
            return Interval(self.min or 0, math.inf if self.max is None else self.max)
        value = float(self.printed)
        slack = _rounding(self.printed)
        if self.qualifier == "about":
            slack = max(slack, ABOUT * value)
        low = max(value - slack, 0)
        if self.qualifier == "at_least":
            return Interval(low, math.inf)
        return Interval(low, value + slack)

    @property
    def extremes(self) -> Interval:
        """From the least to the greatest of its values, before they were rounded."""
        low = (self.min or 0) - _rounding(f"{self.min or 0:.12g}")
        if self.max is None:
            return Interval(max(low, 0), math.inf)
        return Interval(max(low, 0), self.max + _rounding(f"{self.max:.12g}"))

    @property
    def spread(self) -> Interval:
        """The interval, widened to hold the values that the figure is the mean of."""
        low, high = self.interval
        if self.min is not None and self.max is not None:
            least, greatest = self.extremes
            return Interval(min(low, least), max(high, greatest))
        reach = DEVIATIONS * (self.stddev or 0)
        return Interval(max(low - reach, 0), high + reach)

    @property
    def value(self) -> float:
        """The printed value, or else the middle of the range."""
        if self.printed:
            return float(self.printed)
        return sum(self.interval) / 2

    @property
    def text(self) -> str:
        return f"{self.value:,.1f}"

    @property
    def with_unit(self) -> str:
        """The value as its page shows it, and its unit."""
        if self.printed:
            sign = QUALIFIER_SIGNS.get(self.qualifier, "")
            shown = sign + number(self.printed, self.metric)
        else:
            shown = f"{self.min:g}–{self.max:g}"
        return f"{shown} {METRICS[self.metric].unit}"

    @property
    def streams(self) -> int | None:
        """How many requests ran at once. A load test may not say."""
        if self.concurrency:
            return self.concurrency
        return None if self.protocol == "concurrency" else 1

    @property
    def context(self) -> int:
        """The tokens that are in the context when the prompt has been read."""
        prompt = self.prompt_tokens or 0
        depth = self.depth or 0
        # A depth run may give the real length of the prompt that filled its context.
        if 0 < abs(prompt - depth) <= SAME_LENGTH * depth:
            return prompt
        return prompt + depth or self.prompt_tokens_seen or 0

    @property
    def speculates(self) -> bool:
        return self.setting("speculative") not in ("", "off")

    @property
    def point(self) -> tuple[object, ...]:
        """A key that figures of the same metric and workload share."""
        return (
            self.metric,
            self.prompt_tokens,
            self.output_tokens,
            self.depth,
            self.concurrency,
            self.scenario,
        )

    @property
    def doubted(self) -> bool:
        """Whether a flag already says that the figure's value is off."""
        return bool(self.flags) and (self.may_read_high or self.may_read_low)

    @property
    def may_read_high(self) -> bool:
        return any(self.metric in flag.raises for flag in self._declared_flags())

    @property
    def may_read_low(self) -> bool:
        return any(self.metric in flag.lowers for flag in self._declared_flags())

    @property
    def may_be_a_mistake(self) -> bool:
        return any(flag.may_be_a_mistake for flag in self._declared_flags())

    def _declared_flags(self) -> list[Flag]:
        return [FLAGS[name] for name in self.flags.split() if name in FLAGS]

    def flagged(self, *names: str) -> bool:
        """Return whether the figure carries any of those flags."""
        return not set(self.flags.split()).isdisjoint(names)

    def setting(self, key: str) -> str:
        """Return the value of a key in the run's config, or "" if it has none."""
        return config_settings(self.config).get(key, "")

    def exceeds(self, other: "CheckInput", factor: float) -> bool:
        """Return whether its lowest value is above a multiple of another's highest."""
        return self.interval.low > factor * other.interval.high

    def exceeds_unexplained(self, other: "CheckInput", factor: float) -> bool:
        """Return whether it exceeds another, and neither's flags can be the cause."""
        if not self.exceeds(other, factor):
            return False
        return not self.may_read_high and not other.may_read_low


def _rounding(printed: str) -> float:
    """Return half of a printed number's last digit."""
    return 10.0 ** int(Decimal(printed).as_tuple().exponent) / 2


def with_unit(value: float, metric: str) -> str:
    """Write a computed value as a page would show a figure of that metric."""
    return f"{number(f'{value:.6f}', metric)} {METRICS[metric].unit}"


class CheckResult(NamedTuple):
    figure: CheckInput
    message: str
    level: Level = "warning"


Finder = Callable[[Sequence[CheckInput]], Iterator[CheckResult]]


@dataclass(frozen=True)
class Check:
    name: str
    version: int
    family: str
    explanation: str
    scope: Scope
    find: Finder


CHECKS: dict[str, Check] = {}


def check(
    family: str, explanation: str, scope: Scope = "run", version: int = 1
) -> Callable[[Finder], Check]:
    """Declare the decorated function as a check, under the function's name."""

    def declare(find: Finder) -> Check:
        name = find.__name__
        CHECKS[name] = Check(name, version, family, explanation, scope, find)
        return CHECKS[name]

    return declare


def groups(
    readings: Iterable[CheckInput], key: Callable[[CheckInput], Hashable]
) -> Iterable[list[CheckInput]]:
    """Return the figures in lists that share a key, in order of first appearance."""
    return grouped(readings, key).values()


def oldest_first(figures: Iterable[CheckInput]) -> list[CheckInput]:
    return sorted(figures, key=attrgetter("date", "run_id", "figure_id"))


def last_ones(series: Sequence[CheckInput]) -> list[CheckInput]:
    """Return the last undoubted figure, and the very last if a flag doubts that.

    A doubted figure is checked too, but must not shield the one before it.
    """
    undoubted = [figure for figure in series if not figure.doubted]
    if series and series[-1].doubted:
        return [*undoubted[-1:], series[-1]]
    return undoubted[-1:]
