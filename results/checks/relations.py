"""How figures imply each other. Each relation is declared here, once."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from results.checks.base import CheckInput

KIB_PER_GIB = 2**20
GB_PER_GIB = 2**30 / 1e9


def _always(figure: CheckInput) -> bool:
    return True


@dataclass(frozen=True)
class Relation:
    """What some terms say of a figure of one metric.

    The arguments of `implies` name the terms: metrics, or the keys of `terms.FACTS`.
    Its result must only rise or only fall with each of them.
    """

    metric: str
    implies: Callable[..., float]
    words: str  # the arithmetic, up to its result
    # The figure may lie between these multiples of the result.
    least: float = 0.9
    most: float = 1.1
    applies: Callable[[CheckInput], bool] = _always
    # Means over requests agree only within their spread. Sums and sizes are exact.
    of_means: bool = True
    by_definition: bool = False  # then no way of measuring explains a large difference
    across_runs: bool = True

    @cached_property
    def terms(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.implies).parameters)


@dataclass(frozen=True)
class Rule:
    """Relations that make one check. The first that a figure breaks is reported."""

    name: str
    explanation: str
    relations: tuple[Relation, ...]
    version: int = 1


def _is_of_one_stream(figure: CheckInput) -> bool:
    return figure.streams == 1


def _is_not_a_workers(figure: CheckInput) -> bool:
    """Rule out a worker's figure, for a relation that its rules are known to bend.

    Its wait includes tokens that a server hid. Its sizes are those of real files and
    of engines' pools.
    """
    return not figure.from_worker


def _is_under_steady_load(figure: CheckInput) -> bool:
    """Return whether each stream sent its next request as soon as one was answered."""
    is_paced = bool(figure.setting("request_rate"))
    has_idle_streams = figure.n is not None and figure.n < (figure.concurrency or 1)
    has_gaps = is_paced or has_idle_streams or bool(figure.failed_requests)
    return _is_not_a_workers(figure) and not has_gaps


def _holds_the_whole_model(figure: CheckInput) -> bool:
    return figure.protocol != "spill" and not figure.setting("offload")


def _request_tps(output: float, wait_ms: float, token_ms: float) -> float:
    return 1000 * output / (wait_ms + (output - 1) * token_ms)


RULES = (
    Rule(
        "decode_against_tpot",
        "Decode is over 10% away from 1,000 over the time per token.",
        (
            Relation(
                "decode_tps",
                lambda tpot_ms: 1000 / tpot_ms,
                "{tpot_ms} a token makes",
                by_definition=True,
            ),
        ),
    ),
    Rule(
        "wait_against_prefill",
        "One stream's wait for the first token is over 10% away from its prompt over "
        "its prefill speed, with 64 tokens and a quarter of a second to spare.",
        (
            Relation(
                "ttft_ms",
                lambda prompt, prefill_tps, overhead_ms: (
                    1000 * prompt / prefill_tps + overhead_ms
                ),
                "{prompt} tokens at {prefill_tps} take",
                applies=lambda figure: (
                    _is_of_one_stream(figure) and figure.scenario != "cold"
                ),
            ),
        ),
    ),
    Rule(
        "live_against_its_parts",
        "Live speed is over 10% above decode, or that far from the output over the "
        "time that the wait and the generation take.",
        (
            Relation(
                "live_tps",
                lambda output, ttft_ms, decode_tps, overhead_ms: _request_tps(
                    output, ttft_ms + overhead_ms, 1000 / decode_tps
                ),
                "A wait of {ttft_ms} and {output} tokens at {decode_tps} make",
                applies=_is_not_a_workers,
            ),
            Relation(
                "live_tps",
                lambda output, ttft_ms, tpot_ms, overhead_ms: _request_tps(
                    output, ttft_ms + overhead_ms, tpot_ms
                ),
                "A wait of {ttft_ms} and {output} tokens at {tpot_ms} each make",
                applies=_is_not_a_workers,
            ),
            Relation(
                "live_tps",
                lambda output, ttft_ms: 1000 * output / ttft_ms,
                "A wait of {ttft_ms} for {output} tokens allows at most",
                least=0,
            ),
            Relation(
                "live_tps",
                lambda decode_tps: decode_tps,
                "Live speed includes the wait, so decode allows at most",
                least=0,
                across_runs=False,  # `protocols_apart` compares those
            ),
            Relation(
                "live_tps",
                lambda tpot_ms: 1000 / tpot_ms,
                "{tpot_ms} a token allows at most",
                least=0,
            ),
        ),
    ),
    Rule(
        "total_against_streams",
        "Under a steady load, total output is less than half of what the streams' "
        "waits and paces make; or it is over 25% above the streams times decode.",
        (
            Relation(
                "total_output_tps",
                lambda streams, tpot_ms: streams * 1000 / tpot_ms,
                "{streams} at {tpot_ms} a token can make at most",
                least=0,
                most=1.25,
                by_definition=True,
            ),
            Relation(
                "total_output_tps",
                lambda streams, decode_tps: streams * decode_tps,
                "{streams} at {decode_tps} can make at most",
                least=0,
                most=1.25,
                by_definition=True,
            ),
            Relation(
                "total_output_tps",
                lambda streams, live_tps: streams * live_tps,
                "{streams} at {live_tps} would make",
                least=0.5,
                most=1.25,
                applies=_is_under_steady_load,
            ),
            Relation(
                "total_output_tps",
                lambda streams, output, ttft_ms, tpot_ms: (
                    streams * _request_tps(output, ttft_ms, tpot_ms)
                ),
                "{streams}, with a wait of {ttft_ms} and {output} tokens at {tpot_ms} "
                "each, would make",
                least=0.5,
                most=1.25,
                applies=_is_under_steady_load,
            ),
            Relation(
                "total_output_tps",
                lambda streams, output, ttft_ms: streams * 1000 * output / ttft_ms,
                "{streams}, with a wait of {ttft_ms} for {output} tokens, can make at "
                "most",
                least=0,
                most=1.25,
                # A tool may start its total's clock at the first token.
                applies=lambda figure: figure.evidence == "reported",
            ),
        ),
    ),
    Rule(
        "totals_against_means",
        "A speed is over 5% away from the total tokens over the total time, or a mean "
        "length over 2% away from the total tokens over the answers.",
        (
            Relation(
                "live_tps",
                lambda total_tokens, total_s: total_tokens / total_s,
                "{total_tokens} in {total_s} make",
                least=0.95,
                most=1.05,
                applies=_is_of_one_stream,
                across_runs=False,
            ),
            Relation(
                "total_output_tps",
                lambda total_tokens, total_s: total_tokens / total_s,
                "{total_tokens} in {total_s} make",
                least=0.95,
                most=1.05,
                across_runs=False,
            ),
            Relation(
                "decode_tps",
                lambda total_tokens, total_s: total_tokens / total_s,
                "{total_tokens} in {total_s} need at least",
                least=0.95,
                most=math.inf,
                applies=_is_of_one_stream,
                across_runs=False,
            ),
            Relation(
                "response_tokens",
                lambda total_tokens, answers: total_tokens / answers,
                "{total_tokens} over {answers} answers make",
                least=0.98,
                most=1.02,
                of_means=False,
                across_runs=False,
            ),
        ),
    ),
    Rule(
        "sizes_disagree",
        "A KV cache is over 10% away from its size per token times its context; more "
        "spilled than the weights hold, or less than the cards leave over; or peak "
        "memory is under the weights.",
        (
            Relation(
                "kv_gib",
                lambda kv_kib_per_token, ctx: kv_kib_per_token * ctx / KIB_PER_GIB,
                "{kv_kib_per_token} a token for a context of {ctx} makes",
                applies=_is_not_a_workers,
                of_means=False,
            ),
            Relation(
                "spilled_gib",
                lambda weights_gib: weights_gib,
                "The weights can spill at most",
                least=0,
                applies=_is_not_a_workers,
                of_means=False,
            ),
            Relation(
                "spilled_gib",
                lambda weights_gib, memory: weights_gib - memory,
                "{weights_gib} of weights in {memory} GiB of memory spill at least",
                most=math.inf,
                applies=_is_not_a_workers,
                of_means=False,
            ),
            Relation(
                "peak_memory_gb",
                lambda weights_gib: weights_gib * GB_PER_GIB,
                "{weights_gib} of weights take at least",
                most=math.inf,
                applies=_holds_the_whole_model,
                of_means=False,
            ),
        ),
    ),
    Rule(
        "weights_against_quant",
        "The weights are under three quarters of the model's parameters times its "
        "quant's bits, or over twice that.",
        (
            Relation(
                "weights_gib",
                lambda parameters, bits: parameters * bits / 8 / GB_PER_GIB,
                "{parameters}B parameters at about {bits} bits each make",
                least=0.75,
                most=2,
                applies=_is_not_a_workers,
                of_means=False,
            ),
        ),
    ),
    Rule(
        "waits_disagree",
        "The time from asking for a model to its first token is under its load time, "
        "or a warm wait is over 10% and a quarter of a second above the cold one.",
        (
            Relation(
                "swap_s",
                lambda load_s: load_s,
                "Loading alone takes",
                most=math.inf,
                by_definition=True,
                across_runs=False,
            ),
            Relation(
                "warm_ttft_ms",
                lambda ttft_ms, overhead_ms: ttft_ms + overhead_ms,
                "With nothing cached, the wait is only",
                least=0,
                across_runs=False,
            ),
        ),
    ),
    Rule(
        "power_against_idle",
        "The watts while generating are over 10% under the watts at rest.",
        (
            Relation(
                "power_w",
                lambda idle_power_w: idle_power_w,
                "At rest it already draws",
                most=math.inf,
            ),
        ),
    ),
)
