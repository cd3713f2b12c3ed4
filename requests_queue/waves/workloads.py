"""How long a job's workload takes at its models' estimated speeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

from requests_queue.job_sizes import round_count
from requests_queue.models import Request
from results.estimates.pairings import Pairing
from results.estimator.planning import FETCH_BYTES_PER_S, START_S
from workers.contract import (
    AUTO,
    AUTO_BUDGET_S,
    MAX_REPETITIONS,
    rope_scale_of,
    variants_of,
)

LAUNCH_S = 5  # of an engine, apart from its weights
LOAD_BYTES_PER_S = 1e9
RECALL_KINDS = 2
UNCOUNTED_REQUESTS = 2  # on a shared card, a model's first and last

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Pace:
    """How fast one model loads, reads and writes on one machine."""

    pairing: Pairing
    size_bytes: float
    prefill_tps: float
    decode_tps: float
    rope_scale: int = 1

    @classmethod
    def of(cls, pairing: Pairing) -> Self | None:
        decode, prefill = pairing.decode(), pairing.prefill()
        if not (pairing.files and decode and prefill):
            return None
        return cls(pairing, pairing.files.size_bytes, prefill.value, decode.value)

    @property
    def start_s(self) -> float:
        return LAUNCH_S + self.size_bytes / LOAD_BYTES_PER_S

    def holds(self, tokens: int) -> bool:
        return tokens <= self.rope_scale * (self.pairing.model.native_context or tokens)

    def request_s(self, read: int, written: int = 0) -> float:
        """Return the time of one request. Both speeds fall as the context fills."""
        deep = (read and Pace.of(replace(self.pairing, depth=read))) or self
        return read / deep.prefill_tps + written / deep.decode_tps


class Plan(NamedTuple):
    """What one config of a job does."""

    points_s: Sequence[float]  # one repetition of each point
    each_round_s: float  # starting engines, and whatever else is not repeated


def _bench(options: Options, pace: Pace) -> Plan:
    points = []
    for depth in options["depth"]:
        points += [pace.request_s(depth + read) for read in options["prompt_tokens"]]
        points += [pace.request_s(depth, each) for each in options["output_tokens"]]
    return Plan(points, pace.start_s)


def _one_stream(options: Options, pace: Pace) -> Plan:
    shapes = product(options["prompt_tokens"] or [0], options["output_tokens"])
    pause_s = options.get("pause_s", 0)
    return Plan([pace.request_s(*shape) + pause_s for shape in shapes], pace.start_s)


def _depth(options: Options, pace: Pace) -> Plan:
    points = []
    deepest = 0
    for depth, written in product(options["depth"], options["output_tokens"]):
        if pace.holds(depth + written) and pace.request_s(depth) <= options["budget_s"]:
            points.append(pace.request_s(depth, written))
            deepest = max(deepest, depth)
    warm_pass_s = pace.start_s + pace.request_s(deepest) if deepest else 0
    return Plan(points, pace.start_s + warm_pass_s)


def _recall(options: Options, pace: Pace) -> Plan:
    """Leave the answers out, which are a few tokens unless the model thinks."""
    prompts = RECALL_KINDS * options["tasks"]
    depths = filter(pace.holds, options["depth"])
    points = [prompts * pace.request_s(depth) for depth in depths]
    return Plan([one for one in points if one <= options["budget_s"]], pace.start_s)


def _coresidency(options: Options, *paces: Pace) -> Plan:
    read, written = sum(options["prompt_tokens"]), sum(options["output_tokens"])
    alone = [pace.request_s(read, written) for pace in paces]
    together_s = len(paces) * max(alone)  # the slowest, at its share of the card
    points = [*alone, *alone, together_s]
    starts_s = 2 * sum(pace.start_s for pace in paces)
    return Plan(points, starts_s + UNCOUNTED_REQUESTS * sum(points))


def _swap(options: Options, pace: Pace, *others: Pace) -> Plan:
    changes = [other.start_s + pace.start_s for other in others]
    return Plan([2 * pace.start_s, *changes], pace.start_s)


# The other protocols' times depend on how long a model answers, or on its batching.
PLANS: Mapping[str, Callable[..., Plan]] = {
    "bench": _bench,
    "live": _one_stream,
    "sustained": _one_stream,
    "depth": _depth,
    "recall": _recall,
    "coresidency": _coresidency,
    "swap": _swap,
}


def seconds_of(request: Request, paces: Sequence[Pace]) -> float:
    """Return a job's time, with the paces of its own model and then those beside.

    Under `repetitions=auto` it is the most that the job should take.
    """
    seconds = START_S + sum(pace.size_bytes for pace in paces) / FETCH_BYTES_PER_S
    rounds = round_count(request.protocol, request.options, request.variant)
    for config in [{}, *variants_of(request.variant)]:
        own = [replace(pace, rope_scale=rope_scale_of(config)) for pace in paces]
        plan = PLANS[request.protocol](request.options, *own)
        seconds += _config_seconds(plan, request.options, rounds)
    return seconds


def _config_seconds(plan: Plan, options: Options, rounds: int) -> float:
    repetitions = options.get("repetitions", 1)
    config_s = rounds * plan.each_round_s
    for once_s in plan.points_s:
        if repetitions == AUTO:
            budgeted_s = min(AUTO_BUDGET_S, MAX_REPETITIONS * once_s)
            config_s += max(budgeted_s, max(2, rounds) * once_s)
        else:
            config_s += repetitions * once_s
    return config_s
