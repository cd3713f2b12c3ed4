"""The terms of a relation: figures at the same workload, and what a run states."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from results.checks.base import CheckInput, Interval
from results.core.batches import grouped
from results.core.vocabulary.quants import nominal_bits, usual_bits

# A server's count of a prompt differs from the one filed, by a template or a cache.
PROMPT_TOKENS_UNCOUNTED = 64
SHARE_CACHED_UNFLAGGED = 0.25  # a worker flags a prompt only above this
OVERHEAD_MS = 250  # of the network and the server, which an engine's clock leaves out

# These hold for a whole run, whatever the workload.
_OF_THE_RUN = ("weights_gib", "spilled_gib", "kv_kib_per_token", "idle_power_w")
# These are over before the output begins.
_OF_THE_PROMPT = ("prefill_tps", "ttft_ms")


class Term(NamedTuple):
    """A number in a relation, with the values that it may stand for."""

    value: float
    bounds: Interval
    text: str
    figure: CheckInput | None = None  # None for what a run merely states


def term_of(figure: CheckInput, *, with_spread: bool) -> Term:
    """Return a figure as a term, open on any side to which a flag can have moved it."""
    is_range = not figure.printed
    low, high = figure.spread if with_spread or is_range else figure.interval
    if figure.may_read_high:
        low = 0
    if figure.may_read_low or figure.flagged("plus_fixed_pool"):
        high = math.inf
    return Term(figure.value, Interval(low, high), figure.with_unit, figure)


def _exactly(count: float | None) -> Term | None:
    if not count:
        return None
    return Term(count, Interval(count, count), f"{count:,.10g}")


def _prompt(figure: CheckInput) -> Term | None:
    """Return the tokens that are read before the first one is written."""
    prompt = figure.prompt_tokens or figure.prompt_tokens_seen or figure.depth
    if not prompt:
        return None
    uncounted: float = PROMPT_TOKENS_UNCOUNTED
    if figure.from_worker:
        uncounted = max(uncounted, SHARE_CACHED_UNFLAGGED * prompt)
    # Tools differ in whether the context under a prompt is read again with it.
    most = figure.context + PROMPT_TOKENS_UNCOUNTED
    return Term(prompt, Interval(max(prompt - uncounted, 0), most), f"{prompt:,}")


def _output(figure: CheckInput) -> Term | None:
    return _exactly(figure.output_tokens_seen or figure.output_tokens)


def _streams(figure: CheckInput) -> Term | None:
    count = figure.concurrency
    if not count:
        return None
    words = "1 stream" if count == 1 else f"{count:,} streams"
    return Term(count, Interval(count, count), words)


def _allocated_context(figure: CheckInput) -> Term | None:
    setting = figure.setting("ctx")
    if not setting.isdecimal() or not int(setting) or len(setting) > 12:
        return None
    tokens = int(setting)
    # An engine may set as much aside for each stream.
    most = tokens * (figure.concurrency or 1)
    return Term(tokens, Interval(tokens, most), f"{tokens:,}")


def _memory(figure: CheckInput) -> Term | None:
    """Return all the cards' memory. Makers say GB, and mean GiB."""
    if not figure.hardware or not figure.hardware.memory_gb or not figure.gpu_count:
        return None
    return _exactly(figure.hardware.memory_gb * figure.gpu_count)


def _parameters(figure: CheckInput) -> Term | None:
    return _exactly(figure.receipt_params_b or figure.model.params_b)


def _bits(figure: CheckInput) -> Term | None:
    """Return the bits of a weight, from those in the quant's name to the usual ones."""
    nominal, usual = nominal_bits(figure.quant), usual_bits(figure.quant)
    if not nominal or not usual:
        return None
    return Term(usual, Interval(nominal, usual), f"{usual:.3g}")


def _overhead(figure: CheckInput) -> Term:
    return Term(0, Interval(0, OVERHEAD_MS), "")


# What a relation may use besides figures. Each gives None where the run does not say.
FACTS: dict[str, Callable[[CheckInput], Term | None]] = {
    "prompt": _prompt,
    "output": _output,
    "streams": _streams,
    "answers": lambda figure: _exactly(figure.n),
    "ctx": _allocated_context,
    "memory": _memory,
    "parameters": _parameters,
    "bits": _bits,
    "overhead_ms": _overhead,
}


def _load(figure: CheckInput) -> Hashable:
    return figure.depth or 0, figure.streams, figure.scenario


class Workloads:
    """Finds, among some figures, the one of a metric that belongs beside another."""

    def __init__(self, figures: Iterable[CheckInput]) -> None:
        self._by_metric = grouped(figures, lambda figure: figure.metric)
        self._indexes: dict[Hashable, dict[Hashable, list[CheckInput]]] = {}

    def beside(self, figure: CheckInput, metric: str) -> CheckInput | None:
        """Return the metric's figure at the same workload, unless that is in doubt."""
        if metric not in self._by_metric:
            return None
        if metric in _OF_THE_RUN:
            return _sole(self._by_metric[metric])
        keys = [_whole_workload]
        if metric in _OF_THE_PROMPT or figure.metric in _OF_THE_PROMPT:
            keys.append(_up_to_the_output)
        for key in keys:
            if matches := self._sharing(key, figure, metric):
                return _sole(matches)
        # A length that only one of two figures states is no difference between them.
        other = _sole(self._sharing(_load, figure, metric))
        is_alone = len(self._sharing(_load, figure, figure.metric)) <= 1
        if other and is_alone and not _lengths_differ(figure, other):
            return other
        return None

    def _sharing(
        self, key: Callable[[CheckInput], Hashable], figure: CheckInput, metric: str
    ) -> list[CheckInput]:
        if metric not in self._by_metric:
            return []
        if (key, metric) not in self._indexes:
            self._indexes[key, metric] = grouped(self._by_metric[metric], key)
        return self._indexes[key, metric].get(key(figure), [])


def _whole_workload(figure: CheckInput) -> Hashable:
    return _load(figure), figure.prompt_tokens, figure.output_tokens


def _up_to_the_output(figure: CheckInput) -> Hashable:
    return _load(figure), figure.prompt_tokens


def _lengths_differ(one: CheckInput, other: CheckInput) -> bool:
    prompts = {one.prompt_tokens, other.prompt_tokens} - {None}
    outputs = {one.output_tokens, other.output_tokens} - {None}
    return len(prompts) > 1 or len(outputs) > 1


def _sole(figures: list[CheckInput]) -> CheckInput | None:
    return figures[0] if len(figures) == 1 else None
