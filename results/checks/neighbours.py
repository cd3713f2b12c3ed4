"""Checks that compare a figure with other runs of the same setup.

They only warn, since either side may be the wrong one.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from results.checks.base import (
    EVERY_SPEED,
    CheckInput,
    CheckResult,
    check,
    groups,
    last_ones,
    oldest_first,
)
from results.checks.terms import OVERHEAD_MS

FAMILY = "its neighbours"

MAX_RATIO_TO_BENCH = 1.15
# How far the headline of a protocol and metric may fall below bench decode.
MIN_RATIOS_TO_BENCH = {("sustained", "decode_tps"): 0.85, ("live", "live_tps"): 0.6}
MAX_JUMP = 1.25  # between two runs of one setup
# What a setup and a workload settle. Load times, watts and answers' lengths vary more.
STEADY = (*EVERY_SPEED, "ttft_ms", "tpot_ms", "weights_gib", "kv_kib_per_token")


def _are_apart(one: CheckInput, other: CheckInput, factor: float) -> bool:
    """Return whether either exceeds the other by a factor, and no flag explains it."""
    is_above = one.exceeds_unexplained(other, factor)
    return is_above or other.exceeds_unexplained(one, factor)


@check(
    FAMILY,
    "A source gives two values for one quantity, "
    "with the same setup, workload, build and date.",
    scope="model",
    version=3,
)
def stated_twice(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    def quantity(figure: CheckInput) -> Hashable:
        method = figure.protocol, figure.engine_build
        return figure.setup, method, figure.date, figure.point

    reported = [
        figure
        for figure in figures
        if figure.evidence == "reported" and figure.protocol != "reported"
    ]
    for statements in groups(reported, quantity):
        for first, second in pairwise(oldest_first(statements)):
            if _are_apart(first, second, factor=1):
                message = (
                    f"It is {second.with_unit} here "
                    f"and {first.with_unit} in run {first.run_id}."
                )
                yield CheckResult(second, message)


@check(
    FAMILY,
    "On one setup, sustained and bench decode differ by over 15%, "
    "or live is over 15% above bench or under 60% of it.",
    scope="model",
    version=3,
)
def protocols_apart(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    headlines = [figure for figure in figures if figure.headline]
    for of_setup in groups(headlines, lambda figure: figure.setup):
        series = defaultdict(list)
        for figure in oldest_first(of_setup):
            series[figure.protocol, figure.metric].append(figure)
        benches = last_ones(series["bench", "decode_tps"])
        for protocol_and_metric, min_ratio in MIN_RATIOS_TO_BENCH.items():
            for other in last_ones(series[protocol_and_metric]):
                for bench in benches:
                    if _is_far_from_bench(other, bench, min_ratio):
                        message = (
                            f"{other.text} {other.protocol} is far from "
                            f"{bench.text} bench in run {bench.run_id}."
                        )
                        yield CheckResult(other, message)
                        break


def _is_far_from_bench(figure: CheckInput, bench: CheckInput, min_ratio: float) -> bool:
    known_builds = {figure.engine_build, bench.engine_build} - {""}
    if len(known_builds) > 1:
        return False
    too_fast = figure.exceeds_unexplained(bench, MAX_RATIO_TO_BENCH)
    too_slow = bench.exceeds_unexplained(figure, 1 / min_ratio)
    return too_fast or too_slow


@check(
    FAMILY,
    "A speed, a wait, a time per token or a model's size is over 25% away from the "
    "last run of the same setup and workload. Times must also lie outside each "
    "other's spread, and waits a quarter of a second apart.",
    scope="model",
    version=3,
)
def jump_since_last_run(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    def quantity(figure: CheckInput) -> Hashable:
        return figure.setup, figure.protocol, figure.point

    steady = [
        figure
        for figure in figures
        if figure.metric in STEADY and figure.protocol != "reported"
    ]
    for series in groups(steady, quantity):
        for old, new in pairwise(oldest_first(series)):
            if _is_stated_again(old, new) or new.flagged("transient_build"):
                continue
            if _are_apart(old, new, MAX_JUMP) and not _is_jitter(old, new):
                message = (
                    f"It went from {old.with_unit} in run {old.run_id} "
                    f"to {new.with_unit}."
                )
                yield CheckResult(new, message)


def _is_jitter(old: CheckInput, new: CheckInput) -> bool:
    """Return whether two times differ by no more than times of requests do."""
    if new.metric not in ("ttft_ms", "tpot_ms"):
        return False
    gap = max(old.spread.low - new.spread.high, new.spread.low - old.spread.high)
    return gap <= (OVERHEAD_MS if new.metric == "ttft_ms" else 0)


def _is_stated_again(old: CheckInput, new: CheckInput) -> bool:
    """Return whether the newer figure reports the same measurement as the older."""
    same_occasion = old.date == new.date and old.engine_build == new.engine_build
    return same_occasion and new.evidence == "reported"
