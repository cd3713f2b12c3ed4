"""Tells a stream that shows the pace of generation from one that does not."""

from typing import NamedTuple

from workers.contract.deriving.request_metrics import (
    generation_s,
    timed_tokens,
    uncached_tokens,
    wait_s,
)
from workers.contract.receipt import Exchange

PACE_METRICS = ("decode_tps", "tpot_ms", "power_w")
WAIT_METRICS = ("ttft_ms", "warm_ttft_ms", "prefill_tps")

FEW_TOKENS = 4  # holding back so few adds little to the wait
# An engine may really be this fast, so speed alone proves nothing. Above it, a stream
# is a flush if its tok/s times the ratio of its wait to its length passes FLUSH_SCORE:
# 5,000 tok/s after a wait of ten times its length, or 50,000 after an equal one.
FAST_TPS = 2000
FLUSH_SCORE = 50_000
FEW_BURSTS = 8
CHUNKS_IN_A_BURST = 3
LONG_PAUSE_S = 0.02  # shorter ones may be the client's own
LONG_WAIT = 20  # times the stream's length
TOKENS_TO_COMPARE_CLOCKS = 16
MAX_SHARE_UNACCOUNTED = 0.1

ADVICE = "Turn off buffering in the server, or in any proxy before it."


class Fault(NamedTuple):
    """Why a stream cannot be timed, and the metrics that this spoils."""

    words: str
    metrics: tuple[str, ...]


def why_untimed(exchange: Exchange, metric: str) -> str:
    """Return why the stream's times say nothing of that metric, or ""."""
    fault = _fault(exchange)
    return fault.words if fault and metric in fault.metrics else ""


def leave_out_untimed(
    exchanges: list[Exchange], metric: str
) -> tuple[list[Exchange], str]:
    """Return the requests that give the metric, and a note if those are not all.

    Where half cannot be timed, the rest came the same way, and only look better.
    """
    timed = []
    reasons = []
    for exchange in exchanges:
        if reason := why_untimed(exchange, metric):
            reasons.append(reason)
        else:
            timed.append(exchange)
    if not reasons:
        return timed, ""
    if len(reasons) >= len(timed):
        return [], reasons[0]
    return timed, f"{len(reasons)} could not be timed and are left out. {reasons[0]}"


def _fault(exchange: Exchange) -> Fault | None:
    tokens = timed_tokens(exchange)
    if tokens < 2 or not exchange.first_token_s:
        return None
    if how := _how_it_was_buffered(exchange):
        metrics = PACE_METRICS if tokens <= FEW_TOKENS else PACE_METRICS + WAIT_METRICS
        return Fault(f"The stream was buffered: {how}. {ADVICE}", metrics)
    if exchange.unaccounted_tokens > MAX_SHARE_UNACCOUNTED * tokens:
        words = (
            f"The server counted {tokens:,} tokens, but streamed only "
            f"{exchange.characters:,} characters. It may be hiding its reasoning."
        )
        return Fault(words, ("decode_tps", "tpot_ms", "prefill_tps"))
    return None


def _how_it_was_buffered(exchange: Exchange) -> str:
    tokens = f"{timed_tokens(exchange):,} tokens"
    length = f"{1000 * generation_s(exchange):,.1f} ms"
    if generation_s(exchange) <= 0:
        return f"{tokens} came in one piece, after {wait_s(exchange):.2f} s"
    if _is_a_flush(exchange):
        return f"{tokens} came within {length}, after {wait_s(exchange):.2f} s"
    if _came_in_few_bursts(exchange):
        return f"{exchange.chunks:,} chunks came in {exchange.bursts} bursts"
    if _outran_the_engine(exchange):
        engine_s = exchange.engine_decode_s
        return f"{tokens} came within {length}, but the engine took {engine_s:.2f} s"
    return ""


def _is_a_flush(exchange: Exchange) -> bool:
    length_s = generation_s(exchange)
    tps = timed_tokens(exchange) / length_s
    # Reading a prompt is no slower than generating, so it explains this much at most.
    unexplained_wait_s = wait_s(exchange) - uncached_tokens(exchange) / tps
    return tps > FAST_TPS and tps * unexplained_wait_s / length_s > FLUSH_SCORE


def _came_in_few_bursts(exchange: Exchange) -> bool:
    bursts = exchange.bursts
    if not 0 < bursts <= FEW_BURSTS or exchange.chunks < CHUNKS_IN_A_BURST * bursts:
        return False
    length_s = generation_s(exchange)
    if wait_s(exchange) > LONG_WAIT * length_s:
        return True
    # Speculative decoding sends the first token alone, and then a burst for each step.
    if exchange.first_burst_chunks == 1 and bursts > 2:
        return False
    return bursts > 1 and length_s / (bursts - 1) > LONG_PAUSE_S


def _outran_the_engine(exchange: Exchange) -> bool:
    """Return whether the stream took under half the time that the engine says."""
    tokens = timed_tokens(exchange)
    if not exchange.engine_decode_s or tokens < TOKENS_TO_COMPARE_CLOCKS:
        return False
    engine_s = exchange.engine_decode_s * tokens / (exchange.output_tokens or tokens)
    return generation_s(exchange) < engine_s / 2
