"""Defines each metric that a single timed request gives."""

from collections.abc import Callable

from workers.contract.receipt import Exchange


def ratio(amount: float, seconds: float | None) -> float | None:
    """Return the amount for each second, or None unless both are positive."""
    if seconds and seconds > 0 and amount > 0:
        return amount / seconds
    return None


def wait_s(exchange: Exchange) -> float:
    return (exchange.first_token_s or exchange.ended_s) - exchange.sent_s


def generation_s(exchange: Exchange) -> float:
    return (exchange.last_token_s or 0) - (exchange.first_token_s or 0)


def timed_tokens(exchange: Exchange) -> int:
    return (exchange.output_tokens or 0) - exchange.hidden_tokens


def uncached_tokens(exchange: Exchange) -> int:
    return (exchange.prompt_tokens or 0) - (exchange.cached_tokens or 0)


def _first_tokens(exchange: Exchange) -> int:
    """Return how many tokens came at first, and so were made before the clock started.

    That is one for each chunk, or their share of the text if chunks pack several.
    """
    tokens = timed_tokens(exchange)
    chunks = exchange.first_burst_chunks or 1
    if exchange.chunks < 0.9 * tokens and exchange.characters:
        characters = exchange.first_burst_characters or exchange.first_chunk_characters
        return max(chunks, round(tokens * characters / exchange.characters))
    return chunks


def _decoded_tokens(exchange: Exchange) -> int:
    return timed_tokens(exchange) - _first_tokens(exchange)


def _decode_tps(exchange: Exchange) -> float | None:
    return ratio(_decoded_tokens(exchange), generation_s(exchange))


def _live_tps(exchange: Exchange) -> float | None:
    return ratio(exchange.output_tokens or 0, exchange.ended_s - exchange.sent_s)


def _prefill_tps(exchange: Exchange) -> float | None:
    return ratio(uncached_tokens(exchange), wait_s(exchange))


def _ttft_ms(exchange: Exchange) -> float | None:
    return 1000 * wait_s(exchange) if exchange.first_token_s else None


def _tpot_ms(exchange: Exchange) -> float | None:
    return ratio(1000 * generation_s(exchange), _decoded_tokens(exchange))


def _tpot_ms_by_rules_1(exchange: Exchange) -> float | None:
    return ratio(1000 * generation_s(exchange), timed_tokens(exchange) - 1)


def _engine_decode_tps(exchange: Exchange) -> float | None:
    return ratio(exchange.output_tokens or 0, exchange.engine_decode_s)


def _engine_prefill_tps(exchange: Exchange) -> float | None:
    return ratio(uncached_tokens(exchange), exchange.engine_prefill_s)


# A name that starts with "engine_" is the same metric by the engine's own clock.
PER_REQUEST: dict[str, Callable[[Exchange], float | None]] = {
    "decode_tps": _decode_tps,
    "live_tps": _live_tps,
    "prefill_tps": _prefill_tps,
    "ttft_ms": _ttft_ms,
    "warm_ttft_ms": _ttft_ms,
    "tpot_ms": _tpot_ms,
    "engine_decode_tps": _engine_decode_tps,
    "engine_prefill_tps": _engine_prefill_tps,
}


def value_of(exchange: Exchange, metric: str, rules: int) -> float | None:
    if rules < 2 and metric == "tpot_ms":
        return _tpot_ms_by_rules_1(exchange)
    return PER_REQUEST[metric](exchange)
