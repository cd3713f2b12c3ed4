"""Checks that compare a figure with what its hardware and its model can do."""

import math
from collections.abc import Iterator, Sequence

from results.checks.base import (
    GENERATION_SPEEDS,
    CheckInput,
    CheckResult,
    Level,
    check,
    with_unit,
)
from results.core.vocabulary.quants import bandwidth_ceiling

FAMILY = "physics"

UNREAD_WEIGHTS = 1.15  # the embedding table is looked up, not read through
SPECULATION = 4  # tokens that one pass may yield with a draft
MOST_CARDS = 16  # that one machine holds
MAX_POWER_RATIO = 1.05  # of the sampled watts to the power limit
PLACING_SETTINGS = ("offload", "n_gpu_layers")  # they keep weights off the card


@check(
    FAMILY,
    "One stream is faster than memory bandwidth over the active weights' bytes "
    "allows, with 15% to spare and four times that under speculation. With no stated "
    "number of GPUs, it says how many it would take, and only warns up to 16.",
    version=2,
)
def above_bandwidth(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for figure in figures:
        if not _is_speed_of_one_stream(figure) or figure.may_be_a_mistake:
            continue
        ceiling = _ceiling_of_one_card(figure)
        if not ceiling:
            continue
        allowed_per_card = ceiling * UNREAD_WEIGHTS
        if figure.speculates:
            allowed_per_card *= SPECULATION
        cards = figure.gpu_count or 1
        if figure.interval.low <= allowed_per_card * cards:
            continue
        too_fast = (
            f"{figure.text} tok/s for one stream is above "
            f"the {ceiling * cards:,.0f} that bandwidth allows"
        )
        if figure.gpu_count or (figure.hardware and figure.hardware.cpu_only):
            yield CheckResult(figure, f"{too_fast}.", "error")
        else:
            needed = math.ceil(figure.interval.low / allowed_per_card)
            message = f"{too_fast} one such card. It would take at least {needed}."
            level: Level = "error" if needed > MOST_CARDS else "warning"
            yield CheckResult(figure, message, level)


def _is_speed_of_one_stream(figure: CheckInput) -> bool:
    if figure.metric == "total_output_tps":
        return figure.concurrency == 1
    return figure.metric in GENERATION_SPEEDS


def _ceiling_of_one_card(figure: CheckInput) -> float | None:
    """Return the tokens a second that one card's bandwidth allows, if that is known."""
    if not figure.hardware or not figure.hardware.bandwidth_gbs:
        return None
    return bandwidth_ceiling(
        figure.hardware.bandwidth_gbs,
        figure.model.params_b,
        figure.model.active_params_b,
        figure.quant,
        figure.weights_bytes,
    )


@check(
    FAMILY,
    "The watts are more than 5% above the power limit of the run's config, "
    "or else of its hardware.",
    version=2,
)
def above_power_limit(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for figure in figures:
        if figure.metric not in ("power_w", "idle_power_w") or figure.may_be_a_mistake:
            continue
        limit = _power_limit_of_one_card(figure)
        cards = figure.gpu_count or 1
        if limit and figure.interval.low > MAX_POWER_RATIO * limit * cards:
            message = f"{figure.text} W is above the limit of {limit:g} W a card."
            level: Level = "error" if figure.gpu_count else "warning"
            yield CheckResult(figure, message, level)


def _power_limit_of_one_card(figure: CheckInput) -> float | None:
    configured = figure.setting("power_limit_w")
    if configured.replace(".", "", 1).isdecimal():
        return float(configured)
    return figure.hardware.power_limit_w if figure.hardware else None


@check(
    FAMILY,
    "The depth or the prompt is longer than the model's own context, times the run's "
    "rope_scale.",
    version=2,
)
def past_the_context(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for figure in figures:
        filled = max(figure.depth or 0, figure.prompt_tokens or 0)
        scale = figure.setting("rope_scale")
        limit = figure.model.native_context or 0
        limit *= int(scale) if scale.isdecimal() else 1
        if limit and filled > limit:
            message = f"{filled:,} tokens are past the model's context of {limit:,}."
            yield CheckResult(figure, message, "error")


@check(
    FAMILY,
    "The memory taken is too little to hold the weights, with 15% to spare, and the "
    "run does not say that any spilled or were left to the CPU.",
)
def memory_under_weights(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    first = figures[0]
    sizes = [figure.value for figure in figures if figure.metric == "weights_gib"]
    weights_gib = (first.weights_bytes or 0) / 2**30 or min(sizes, default=0)
    if first.protocol == "spill" or any(map(first.setting, PLACING_SETTINGS)):
        return
    spills = [one for one in figures if one.metric == "spilled_gib" and one.value]
    for figure in figures:
        if figure.metric != "memory_gib" or figure.may_be_a_mistake:
            continue
        if any(spill.scenario in ("", figure.scenario) for spill in spills):
            continue
        if figure.interval.high * UNREAD_WEIGHTS < weights_gib:
            weights = with_unit(weights_gib, "weights_gib")
            message = f"{figure.with_unit} cannot hold {weights} of weights."
            yield CheckResult(figure, message)
