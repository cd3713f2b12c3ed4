"""Checks that compare a speed with the same source's other models.

They only warn, since either side may be the wrong one.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from results.checks.base import (
    EVERY_SPEED,
    CheckInput,
    CheckResult,
    check,
    groups,
    oldest_first,
)
from results.checks.neighbours import FAMILY
from results.core.vocabulary.quants import nominal_bits

# Protocols whose speeds depend on more than the model and the machine.
INCOMPARABLE = ("spill", "reported")
MIN_MODELS_FOR_RATIO = 5
MAX_FACTOR_FROM_USUAL_RATIO = 2
MIN_SIBLINGS = 3
MAX_FACTOR_FROM_SIBLINGS = 2
SIZE_STEP = 1.25  # siblings' sizes are rounded to steps of a quarter, on a log scale


def _newest_speeds(figures: Sequence[CheckInput]) -> list[CheckInput]:
    """Return each setup's newest figure of each kind, apart from experiments."""
    newest = {}
    for figure in oldest_first(figures):
        if figure.metric not in EVERY_SPEED or figure.protocol in INCOMPARABLE:
            continue
        if figure.hardware and figure.value and not figure.flagged("experiment"):
            newest[figure.setup, figure.protocol, figure.point] = figure
    return list(newest.values())


class _Pair(NamedTuple):
    """The speeds of one model, quant, engine and workload on two machines."""

    one: CheckInput
    other: CheckInput

    @property
    def ratio(self) -> float:
        return self.one.value / self.other.value


@check(
    FAMILY,
    "The ratio of a model's speed on two machines (decode, prefill, live or total) is "
    "over twice or under half the median of five or more models that its source took "
    "up around the same time, by the same protocol.",
    scope="source",
    version=4,
)
def hardware_ratio(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for pairs in _pairs_by_machines(_newest_speeds(figures)):
        if len(pairs) < MIN_MODELS_FOR_RATIO:
            continue
        sound = [pair for pair in pairs if not (pair.one.doubted or pair.other.doubted)]
        if len({pair.one.model.id for pair in sound}) < MIN_MODELS_FOR_RATIO:
            continue
        usual = statistics.median(pair.ratio for pair in sound)
        for one, other in pairs:
            too_high = one.exceeds_unexplained(
                other, MAX_FACTOR_FROM_USUAL_RATIO * usual
            )
            too_low = other.exceeds_unexplained(
                one, MAX_FACTOR_FROM_USUAL_RATIO / usual
            )
            if too_high or too_low:
                yield _unusual_ratio(_Pair(one, other), usual)
                yield _unusual_ratio(_Pair(other, one), 1 / usual)


def _pairs_by_machines(speeds: Sequence[CheckInput]) -> Iterable[list[_Pair]]:
    """Return one list for every two machines, of the pairs measured on them."""

    def subject(figure: CheckInput) -> Hashable:
        return (
            figure.model.id,
            figure.quant,
            figure.engine,
            figure.protocol,
            figure.point,
        )

    def machine_order(figure: CheckInput) -> tuple[int, int]:
        hardware_id = figure.hardware.id if figure.hardware else 0
        return hardware_id, figure.gpu_count or 0

    pairs = defaultdict(list)
    for of_subject in groups(speeds, subject):
        of_subject.sort(key=machine_order)
        for one, other in combinations(of_subject, 2):
            if one.hardware != other.hardware:
                machines = one.hardware, one.gpu_count, other.hardware, other.gpu_count
                method = one.engine, one.protocol, one.metric, one.streams
                pairs[method, machines].append(_Pair(one, other))
    return pairs.values()


def _unusual_ratio(pair: _Pair, usual: float) -> CheckResult:
    message = (
        f"{pair.one.with_unit} is {pair.ratio:.2f}x the {pair.other.with_unit} of run "
        f"{pair.other.run_id}; these machines usually give {usual:.2f}x."
    )
    return CheckResult(pair.one, message)


@check(
    FAMILY,
    "A speed is over twice or under half the median of three or more models of its "
    "architecture and size, on the same machine, engine, protocol and bits per "
    "weight, that its source took up around the same time.",
    scope="source",
    version=4,
)
def sibling_out_of_line(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    of_known_size = [
        figure
        for figure in _newest_speeds(figures)
        if figure.model.params_b and figure.model.active_params_b
    ]
    for siblings in groups(of_known_size, _sibling_key):
        if len(siblings) < MIN_SIBLINGS:
            continue
        sound = [figure for figure in siblings if not figure.doubted]
        models = {figure.model.id for figure in sound}
        if len(models) < MIN_SIBLINGS:
            continue
        usual = statistics.median(figure.value for figure in sound)
        for figure in siblings:
            too_fast = figure.interval.low > usual * MAX_FACTOR_FROM_SIBLINGS
            too_slow = figure.interval.high < usual / MAX_FACTOR_FROM_SIBLINGS
            if (too_fast and not figure.may_read_high) or (
                too_slow and not figure.may_read_low
            ):
                message = (
                    f"Models of this shape give about {usual:,.0f} here, "
                    f"against its {figure.text}."
                )
                yield CheckResult(figure, message)


def _sibling_key(figure: CheckInput) -> Hashable:
    model = figure.model
    shape = model.family, _size_step(model.params_b), _size_step(model.active_params_b)
    machine = figure.hardware, figure.gpu_count
    method = figure.engine, figure.protocol
    return shape, machine, method, nominal_bits(figure.quant), figure.point


@lru_cache(maxsize=1024)
def _size_step(params_b: float | None) -> int:
    return round(math.log(params_b or 1, SIZE_STEP))
