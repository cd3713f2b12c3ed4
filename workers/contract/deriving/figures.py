"""Computes figures from timed requests and from llama-bench's rows."""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, TypeVar

from workers.contract.deriving.buffering import (
    FEW_TOKENS,
    WAIT_METRICS,
    leave_out_untimed,
)
from workers.contract.deriving.request_metrics import PER_REQUEST, ratio, value_of
from workers.contract.deriving.rules import RULES
from workers.contract.receipt import Batch, Exchange, Workload
from workers.shared.engine_output import EngineOutputError

LENGTH_TOLERANCE = 0.05
CLIENT_LAG_LIMIT_S = 0.02
WARM_WAIT = "warm_ttft_ms"
LEAST_CACHED_WHEN_WARM = 0.5
PERCENTILES = (50, 90, 95, 99)
LARGEST_NUMBER = 1e300  # a sum of larger ones could overflow

T = TypeVar("T")


@dataclass
class Point:
    """A point is a figure as it is derived from a receipt.

    The workload fields say what it is filed under, which is never a length that was
    not reached.
    """

    metric: str = ""
    outcome: str = "ok"
    value: Decimal | None = None
    n: int | None = None
    min: float | None = None
    max: float | None = None
    stddev: float | None = None
    percentiles: dict[str, float] = field(default_factory=dict)
    samples: list[float] = field(default_factory=list)
    round_means: dict[str, float] = field(default_factory=dict)  # by round
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    depth: int | None = None
    concurrency: int | None = None
    scenario: str = ""
    prompt_tokens_asked: int | None = None
    output_tokens_asked: int | None = None
    prompt_tokens_seen: int | None = None
    output_tokens_seen: int | None = None
    failed_requests: int | None = None
    flags: list[str] = field(default_factory=list)
    note: str = ""


def rounded(value: float, decimals: int = 3) -> Decimal:
    return Decimal(f"{value:.{decimals}f}")


def check_number(name: str, value: object) -> None:
    """Raise EngineOutputError unless the value is a number fit to compute with."""
    if not isinstance(value, int | float) or abs(value) > LARGEST_NUMBER:
        raise EngineOutputError(f"{name} {str(value)[:60]!r} is not a usable number.")


def summarised(point: Point, values: Sequence[float]) -> Point:
    """Return a copy of the point that holds the values' mean and spread."""
    for value in values:
        check_number(point.metric, value)
    samples = [round(value, 3) for value in values]
    summary = replace(
        point,
        value=rounded(statistics.fmean(samples)),
        n=len(samples),
        samples=samples,
    )
    if len(samples) == 1:
        summary.flags = [*point.flags, "one_shot"]
        return summary
    summary.min = min(samples)
    summary.max = max(samples)
    summary.stddev = round(statistics.stdev(samples), 3)
    if point.metric.endswith("_ms"):
        summary.percentiles = _percentiles(samples)
    return summary


def _percentiles(samples: list[float]) -> dict[str, float]:
    cuts = statistics.quantiles(samples, n=100, method="inclusive")
    return {f"p{rank}": round(cuts[rank - 1], 3) for rank in PERCENTILES}


def llama_bench_point(row: Mapping[str, object]) -> Point | None:
    """Return the figure in one of llama-bench's rows, or raise EngineOutputError.

    A row that times a prompt and a generation together gives None, since it is
    neither prefill nor decode.
    """
    prompt = _read_field(row, "n_prompt", _whole)
    output = _read_field(row, "n_gen", _whole)
    if bool(prompt) == bool(output):
        return None
    point = Point(
        metric="prefill_tps" if prompt else "decode_tps",
        value=_read_field(row, "avg_ts", _as_printed),
        prompt_tokens=prompt or None,
        output_tokens=output or None,
        depth=_read_field(row, "n_depth", _whole) if row.get("n_depth") else 0,
    )
    if "samples_ts" in row:
        point.samples = _read_field(row, "samples_ts", _floats)
    if point.samples:
        point.n = len(point.samples)
        point.min = min(point.samples)
        point.max = max(point.samples)
    if point.n == 1:
        point.flags.append("one_shot")
    elif "stddev_ts" in row:
        point.stddev = _read_field(row, "stddev_ts", float)
    return point


def _read_field(row: Mapping[str, object], name: str, convert: Callable[[Any], T]) -> T:
    if name not in row:
        raise EngineOutputError(f"llama-bench's {name} is missing.")
    try:
        return convert(row[name])
    except (TypeError, ValueError, ArithmeticError):  # how numbers refuse to convert
        raise EngineOutputError(
            f"llama-bench's {name} {str(row[name])[:60]!r} cannot be read as a number."
        ) from None


def _whole(value: str | Decimal) -> int:
    if not math.isfinite(float(value)):  # int() would spell out 1e999999999
        raise ValueError(value)
    return int(value)


def _as_printed(value: object) -> Decimal:
    return Decimal(str(value))


def _floats(values: Iterable[str | Decimal]) -> list[float]:
    return [float(value) for value in values]


def near(seen: float, asked: int) -> bool:
    return abs(seen - asked) <= max(LENGTH_TOLERANCE * asked, 8)


def failures_in_words(exchanges: Sequence[Exchange]) -> str:
    errors = [exchange.error for exchange in exchanges if exchange.error]
    if not errors:
        return ""
    return f"{len(errors)} of {len(exchanges)} requests failed: {errors[0]}"


def batch_points(
    batch: Batch, *, may_end_early: bool = False, rules: int = RULES
) -> Iterator[Point]:
    """Yield a figure, or a gap, for each metric that the batch was run to measure."""
    answered = [exchange for exchange in batch.exchanges if not exchange.error]
    for metric in batch.metrics:
        if not answered:
            yield _gap(batch, metric)
        elif metric == "total_output_tps":
            yield _total_throughput(batch, answered, may_end_early)
        else:
            yield _mean_of_requests(batch, metric, answered, may_end_early, rules)


def _gap(batch: Batch, metric: str) -> Point:
    return Point(
        metric=metric.removeprefix("engine_"),
        outcome="skipped" if batch.skipped else "failed",
        note=batch.skipped or failures_in_words(batch.exchanges),
        failed_requests=len(batch.exchanges) or None,
        **batch.workload.model_dump(),
    )


def _total_throughput(
    batch: Batch, answered: list[Exchange], may_end_early: bool
) -> Point:
    # Over the wall time of all streams: their own rates summed would overstate it.
    started_s = min(exchange.sent_s for exchange in batch.exchanges)
    ended_s = max(exchange.ended_s for exchange in batch.exchanges)
    tokens = sum(exchange.output_tokens or 0 for exchange in answered)
    point = _filed(batch, "total_output_tps", answered, may_end_early)
    point.value = rounded(ratio(tokens, ended_s - started_s) or 0)
    point.n = len(answered)
    return point


def _mean_of_requests(
    batch: Batch, metric: str, answered: list[Exchange], may_end_early: bool, rules: int
) -> Point:
    if metric not in PER_REQUEST:
        raise EngineOutputError(f"{metric[:60]!r} is not a metric of a request.")
    used = answered
    if not may_end_early:
        used = _of_full_length(answered, batch.workload) or answered
    point = _filed(batch, metric, used, may_end_early)
    if len(used) < len(answered):
        _add_note(point, f"{len(answered) - len(used)} stopped early and are left out.")

    if rules >= 2:
        used, note = leave_out_untimed(used, metric)
        if note:
            _add_note(point, note)
        if not used:
            return replace(point, outcome="failed")
    if metric in WAIT_METRICS:
        _note_a_late_start(point, used)
    if metric == WARM_WAIT and not _is_warm(point, used):
        return replace(point, outcome="skipped")
    return _with_values(point, metric, used, rules)


def _with_values(point: Point, metric: str, used: list[Exchange], rules: int) -> Point:
    measured = [value_of(exchange, metric, rules) for exchange in used]
    values = [value for value in measured if value is not None]
    if values:
        return summarised(point, values)
    point.outcome = "failed"
    if point.metric == "prefill_tps":
        point.note = "The server counted no prompt tokens that were not cached."
    else:
        point.note = "The answers came in one piece, so this cannot be timed."
    return point


def _note_a_late_start(point: Point, used: list[Exchange]) -> None:
    chunks = statistics.median_low(exchange.first_burst_chunks for exchange in used)
    if chunks > FEW_TOKENS:
        note = f"The first {chunks:,} chunks came together, so the wait includes them."
        _add_note(point, note)


def _is_warm(point: Point, used: list[Exchange]) -> bool:
    """Note what the server says of its cache, and return False if it was not used."""
    shares = [
        exchange.cached_tokens / exchange.prompt_tokens
        for exchange in used
        if exchange.cached_tokens is not None and exchange.prompt_tokens
    ]
    if not shares:
        _add_note(
            point, "The server does not say how much of a warm prompt was cached."
        )
        return True
    _add_note(point, f"Warm, the server's cache gave {min(shares):.0%} of the prompt.")
    return min(shares) >= LEAST_CACHED_WHEN_WARM


def _of_full_length(answered: list[Exchange], asked: Workload) -> list[Exchange]:
    return [
        exchange
        for exchange in answered
        if not _stopped_early(exchange.output_tokens or 0, asked)
    ]


def _stopped_early(output_tokens: int, asked: Workload) -> bool:
    return output_tokens < (1 - LENGTH_TOLERANCE) * (asked.output_tokens or 0)


def _filed(
    batch: Batch, metric: str, used: list[Exchange], may_end_early: bool
) -> Point:
    """Return a point with no value yet, filed under the lengths really reached."""
    point = Point(metric.removeprefix("engine_"), **batch.workload.model_dump())
    _file_under_prompt(point, batch.workload, used)
    _file_under_output(point, batch.workload, used, may_end_early)
    if metric != WARM_WAIT and any(map(_came_from_the_cache, used)):
        point.flags.append("cached_prompt")
    if batch.client_lag_s > CLIENT_LAG_LIMIT_S:
        point.flags.append("client_lag")
    point.failed_requests = sum(1 for exchange in batch.exchanges if exchange.error)
    if point.failed_requests:
        _add_note(point, failures_in_words(batch.exchanges))
    return point


def _file_under_prompt(point: Point, asked: Workload, used: list[Exchange]) -> None:
    length = asked.depth or asked.prompt_tokens
    seen = round(statistics.fmean(exchange.prompt_tokens or 0 for exchange in used))
    point.prompt_tokens_asked = length
    point.prompt_tokens_seen = seen or None
    if not length or near(seen, length):
        return
    if asked.depth:
        point.depth = seen or None
    else:
        point.prompt_tokens = seen or None
    if not seen:
        _add_note(point, "The server gave no count of prompt tokens.")
    elif seen < length:
        point.flags.append("cut_prompt")
        note = f"The server counted {seen:,} of the {length:,} prompt tokens asked for."
        _add_note(point, note)


def _file_under_output(
    point: Point, asked: Workload, used: list[Exchange], may_end_early: bool
) -> None:
    length = asked.output_tokens
    seen = round(statistics.fmean(exchange.output_tokens or 0 for exchange in used))
    point.output_tokens_asked = length
    point.output_tokens_seen = seen
    if length and abs(seen - length) > LENGTH_TOLERANCE * length:
        point.output_tokens = seen
    if not may_end_early and _stopped_early(seen, asked):
        point.flags.append("short_generation")
        _add_note(point, f"The generation stopped at {seen:,} of {length:,} tokens.")
    hidden = round(statistics.fmean(exchange.hidden_tokens for exchange in used))
    if hidden > LENGTH_TOLERANCE * seen:
        _add_note(
            point,
            f"The server did not stream its first {hidden:,} tokens, "
            "so the wait includes them.",
        )


def _came_from_the_cache(exchange: Exchange) -> bool:
    return (exchange.cached_tokens or 0) > max(64, (exchange.prompt_tokens or 0) / 4)


def _add_note(point: Point, sentence: str) -> None:
    point.note = f"{point.note} {sentence}" if point.note else sentence
