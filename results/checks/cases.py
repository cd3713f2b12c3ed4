"""Checks that compare the easy and the hard case of one run.

They only warn, since either side may be the wrong one.
"""

from collections.abc import Iterator, Sequence

from results.checks.base import CheckInput, CheckResult, check, groups
from results.checks.neighbours import FAMILY

MAX_ADVANTAGE = 1.25  # of the hard case over the easy one


def _pairs(
    figures: Sequence[CheckInput], metric: str, easy: str, *hard: str
) -> Iterator[tuple[CheckInput, CheckInput]]:
    """Yield a metric's figure in the easy scenario with each in a hard one."""
    of_metric = [figure for figure in figures if figure.metric == metric]
    for alike in groups(of_metric, lambda figure: figure.point[:-1]):
        by_scenario = {figure.scenario: figure for figure in alike}
        for scenario in hard:
            if easy in by_scenario and scenario in by_scenario:
                yield by_scenario[easy], by_scenario[scenario]


def _clearly_exceeds(one: CheckInput, other: CheckInput) -> bool:
    are_apart = one.spread.low > MAX_ADVANTAGE * other.spread.high
    return are_apart and one.exceeds_unexplained(other, MAX_ADVANTAGE)


@check(FAMILY, "A model decodes over 25% faster on a shared card than alone.")
def faster_when_shared(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for alone, shared in _pairs(figures, "decode_tps", "alone", "idle", "together"):
        if _clearly_exceeds(shared, alone):
            message = (
                f"Alone it makes {alone.with_unit}, "
                f"but beside other models this says {shared.with_unit}."
            )
            yield CheckResult(shared, message)


@check(FAMILY, "A warm start takes over 25% longer than a cold one.")
def slower_when_warm(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for warm, cold in _pairs(figures, "swap_s", "warm", "cold"):
        if _clearly_exceeds(warm, cold):
            message = (
                f"A cold start takes {cold.with_unit}, "
                f"but a warm one takes {warm.with_unit} here."
            )
            yield CheckResult(warm, message)
