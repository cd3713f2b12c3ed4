"""A check of a figure against what any machine could give, which needs no catalog."""

import math
from collections.abc import Iterator, Sequence

from results.checks.base import EVERY_SPEED, CheckInput, CheckResult, Interval, check
from results.checks.physics import FAMILY, MOST_CARDS
from results.core.vocabulary.metrics import METRICS, THROUGHPUT

FASTEST_STREAM = 30_000  # tokens a second
FASTEST_SERVER = 5_000_000
DAY_S = 86_400
WATTS_A_CARD = 2_000
WATTS_BESIDE_THE_CARDS = 1_000
# Test models of a few layers are far faster than any that people use.
TOY_PARAMS_B = 0.1
TOY_FACTOR = 20

# Each lies well past any real figure, so that only a wrong unit or column is past it.
LIMITS = {
    "decode_tps": Interval(0, FASTEST_STREAM),
    "live_tps": Interval(0, FASTEST_STREAM),
    "prefill_tps": Interval(0, FASTEST_SERVER),
    "total_output_tps": Interval(0, FASTEST_SERVER),
    "ttft_ms": Interval(0.1, 1000 * DAY_S),
    "warm_ttft_ms": Interval(0.1, 1000 * DAY_S),
    "tpot_ms": Interval(1000 / FASTEST_STREAM, 3_600_000),
    "kv_kib_per_token": Interval(0, 32_768),
    "kv_gib": Interval(0, 50_000),
    "weights_gib": Interval(0, 20_000),
    "spilled_gib": Interval(0, 20_000),
    "peak_memory_gb": Interval(0, 50_000),
    "memory_gib": Interval(0, 50_000),
    "swap_s": Interval(0.001, DAY_S),
    "load_s": Interval(0, DAY_S),
    "total_s": Interval(0, 365 * DAY_S),
    "response_tokens": Interval(0, 10_000_000),
    "quality_score": Interval(0, 5),
    "kld": Interval(0, 100),
    "accuracy_pct": Interval(0, 100),
    "differs_pct": Interval(0, 100),
    "cached_pct": Interval(0, 100),
    "task_tokens": Interval(1, 100_000_000),
    "task_turns": Interval(1, 10_000),
    "task_s": Interval(0, 7 * DAY_S),
}
NO_LIMITS = Interval(0, math.inf)


@check(
    FAMILY,
    "A value is beyond any machine, whatever the catalog knows: over "
    f"{FASTEST_STREAM:,} tok/s a stream or {FASTEST_SERVER:,} in all ({TOY_FACTOR} "
    f"times that for a model under {TOY_PARAMS_B:g}B parameters), over "
    f"{WATTS_A_CARD:,} W a card and {WATTS_BESIDE_THE_CARDS:,} W besides, or a time, "
    "size or score as far out. It is an error.",
)
def beyond_any_machine(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for figure in figures:
        least, most = _limits(figure)
        if figure.interval.low > most:
            side, limit = "more", most
        elif figure.interval.high < least:
            side, limit = "less", least
        else:
            continue
        from_a_cache = figure.metric == "prefill_tps" and figure.may_read_high
        if not from_a_cache and not figure.may_be_a_mistake:
            shown = f"{limit:,.0f}" if limit >= 1 else f"{limit:.2g}"
            message = (
                f"{figure.with_unit} is {side} than any machine gives: the limit is "
                f"{shown} {METRICS[figure.metric].unit}. Its unit may be wrong."
            )
            yield CheckResult(figure, message, "error")


def _limits(figure: CheckInput) -> Interval:
    if figure.metric in ("power_w", "idle_power_w"):
        cards = figure.gpu_count or MOST_CARDS
        return Interval(0, WATTS_A_CARD * cards + WATTS_BESIDE_THE_CARDS)
    least, most = LIMITS.get(figure.metric, NO_LIMITS)
    if figure.metric == THROUGHPUT and figure.concurrency:
        most = min(most, FASTEST_STREAM * figure.concurrency)
    params_b = figure.receipt_params_b or figure.model.params_b
    if params_b and params_b < TOY_PARAMS_B:
        least /= TOY_FACTOR
        if figure.metric in EVERY_SPEED:
            most *= TOY_FACTOR
    return Interval(least, most)
