"""Checks that compare the points of one run, along its depths, users and lengths.

They only warn, since either side may be the wrong one.
"""

from collections.abc import Hashable, Iterator, Sequence

from results.checks.base import (
    GENERATION_SPEEDS,
    CheckInput,
    CheckResult,
    check,
    groups,
    last_ones,
    with_unit,
)
from results.checks.neighbours import FAMILY
from results.checks.terms import Workloads
from results.core.display import counted
from results.core.vocabulary.metrics import THROUGHPUT

MAX_RISE_WITH_DEPTH = 1.1
MAX_RISE_WITH_USERS = 1.25
MAX_FALL_WITH_LENGTH = 1.25
MAX_OVER_THE_SQUARE = 1.1
MIN_GROWTH = 2  # closer lengths are allowed as much, since engines work in batches
MIN_CONTEXT = 128  # a shorter prompt's time is mostly overhead


@check(FAMILY, "Decode is over 10% faster with more context filled.", version=2)
def faster_with_depth(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    def workload(figure: CheckInput) -> Hashable:
        return figure.output_tokens, figure.concurrency, figure.scenario

    decodes = [figure for figure in figures if figure.metric == "decode_tps"]
    at_depth = [decode for decode in decodes if decode.depth is not None]
    for curve in groups(at_depth, workload):
        curve.sort(key=lambda figure: figure.depth or 0)
        for shallow, deep in _steps(curve):
            if shallow.depth == deep.depth:
                continue
            if deep.exceeds_unexplained(shallow, MAX_RISE_WITH_DEPTH):
                message = (
                    f"Decode rises from {shallow.text} at depth {shallow.depth:,} "
                    f"to {deep.text} here."
                )
                yield CheckResult(deep, message)


@check(FAMILY, "The wait for the first token falls as users are added.", version=2)
def ttft_falls_with_users(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    def workload(figure: CheckInput) -> Hashable:
        return figure.prompt_tokens, figure.output_tokens, figure.depth, figure.scenario

    waits = [
        figure
        for figure in figures
        if figure.metric == "ttft_ms" and figure.concurrency
    ]
    for sweep in groups(waits, workload):
        sweep.sort(key=lambda figure: figure.concurrency or 0)
        for few, many in _steps(sweep):
            if few.concurrency == many.concurrency:
                continue
            if few.exceeds_unexplained(many, factor=1):
                message = (
                    f"TTFT falls from {few.text} ms at {few.concurrency} users "
                    f"to {many.text} at {many.concurrency}."
                )
                yield CheckResult(many, message)


@check(
    FAMILY,
    "Each stream is over 25% faster with more users, by its own speed or by its share "
    "of the total.",
)
def faster_with_users(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    def workload(figure: CheckInput) -> Hashable:
        lengths = figure.prompt_tokens, figure.output_tokens, figure.depth
        return figure.metric, lengths, figure.scenario

    speeds = [
        figure
        for figure in figures
        if figure.metric in (*GENERATION_SPEEDS, THROUGHPUT) and figure.concurrency
    ]
    for sweep in groups(speeds, workload):
        sweep.sort(key=_users)
        for few, many in _steps(sweep):
            if _users(few) == _users(many):
                continue
            growth = _users(many) / _users(few) if many.metric == THROUGHPUT else 1
            if _exceeds_with_spread(many, few, MAX_RISE_WITH_USERS * growth):
                message = (
                    f"From {few.with_unit} with {counted(_users(few), 'user')}, "
                    f"{_users(many):,} users can reach about "
                    f"{with_unit(few.value * growth, many.metric)} at most, "
                    f"but this says {many.with_unit}."
                )
                yield CheckResult(many, message)


def _users(figure: CheckInput) -> int:
    return figure.concurrency or 1


def _exceeds_with_spread(one: CheckInput, other: CheckInput, factor: float) -> bool:
    are_apart = one.spread.low > factor * other.spread.high
    return are_apart and one.exceeds_unexplained(other, factor)


@check(
    FAMILY,
    "One stream's prompt of twice the length or more is answered a fifth sooner, or "
    "a longer one takes over 10% more than the square of its length explains. Either "
    "points to a cache, or to memory that ran out.",
)
def wait_against_length(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    of_prompts = [
        figure
        for figure in figures
        if figure.metric in ("ttft_ms", "prefill_tps")
        and figure.streams == 1
        and figure.context >= MIN_CONTEXT
    ]
    for curve in groups(of_prompts, _prompt_curve):
        curve.sort(key=lambda figure: figure.context)
        for short, long in _steps(curve):
            if short.context == long.context:
                continue
            if long.metric == "ttft_ms":
                yield from _compare_waits(short, long)
            else:
                yield from _compare_prefills(short, long)


def _prompt_curve(figure: CheckInput) -> Hashable:
    """Keep apart prompts on a filled context, whose wait may or may not include it."""
    is_on_top = figure.depth and 0 < (figure.prompt_tokens or 0) < figure.context
    return figure.metric, figure.scenario, figure.prompt_tokens if is_on_top else None


def _compare_waits(short: CheckInput, long: CheckInput) -> Iterator[CheckResult]:
    growth = long.context / short.context
    if growth >= MIN_GROWTH and _exceeds_with_spread(short, long, MAX_FALL_WITH_LENGTH):
        message = (
            f"{long.context:,} tokens take {long.with_unit}, "
            f"less than the {short.with_unit} that {short.context:,} take."
        )
        yield CheckResult(long, message)
    elif _exceeds_with_spread(
        long, short, MAX_OVER_THE_SQUARE * max(growth, MIN_GROWTH) ** 2
    ):
        most = with_unit(short.value * growth**2, "ttft_ms")
        message = (
            f"{short.context:,} tokens take {short.with_unit}, so {growth:.1f} times "
            f"as many take at most {most}, but this says {long.with_unit}."
        )
        yield CheckResult(long, message)


def _compare_prefills(short: CheckInput, long: CheckInput) -> Iterator[CheckResult]:
    # Attention makes a token's cost grow with the context, and nothing grows faster.
    growth = long.context / short.context
    if _exceeds_with_spread(short, long, MAX_OVER_THE_SQUARE * max(growth, MIN_GROWTH)):
        least = with_unit(short.value / growth, "prefill_tps")
        message = (
            f"{short.context:,} tokens are read at {short.with_unit}, so {growth:.1f} "
            f"times as many are read at {least} or more, but this says "
            f"{long.with_unit}."
        )
        yield CheckResult(long, message)


@check(
    FAMILY,
    "One stream's prompt of 128 tokens or more, or of no stated length, is read more "
    "slowly than tokens are written, with no speculation or offload to explain it.",
)
def prefill_below_decode(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    run = Workloads(figures)
    for figure in figures:
        if figure.metric != "prefill_tps" or figure.streams != 1:
            continue
        decode = run.beside(figure, "decode_tps")
        if not decode or not _exceeds_with_spread(decode, figure, factor=1):
            continue
        is_short = 0 < (figure.prompt_tokens or figure.context) < MIN_CONTEXT
        is_offloaded = figure.protocol == "spill" or figure.setting("offload")
        if not (is_short or is_offloaded or figure.speculates):
            message = (
                f"The prompt is read at {figure.with_unit}, more slowly than tokens "
                f"are written at {decode.with_unit}. The two may be swapped."
            )
            yield CheckResult(figure, message)


def _steps(series: list[CheckInput]) -> Iterator[tuple[CheckInput, CheckInput]]:
    """Yield each figure after the one before it, and after the last undoubted one."""
    earlier: list[CheckInput] = []
    for figure in series:
        for before in earlier:
            yield before, figure
        earlier = last_ones([*earlier, figure])
