"""The caveats that a figure can carry, each with its mark and its meaning."""

from collections.abc import Iterable
from dataclasses import dataclass

from results.core.vocabulary.metrics import METRICS, SHARES_OF_TASKS

_OVERALL_SPEEDS = ("live_tps", "total_output_tps")
_SPEEDS = ("decode_tps", "prefill_tps", *_OVERALL_SPEEDS)
_WAITS = ("ttft_ms", "warm_ttft_ms", "total_s", "task_s")
_PACE = ("decode_tps", "tpot_ms")
_OF_TASKS = (*SHARES_OF_TASKS, "task_tokens", "task_turns", "task_s", "cached_pct")


@dataclass(frozen=True)
class Flag:
    name: str
    mark: str
    meaning: str
    unsettling: bool = False  # a figure that carries it sets no record
    # The metrics that it can push above or below their true value. It excuses a figure
    # from a check in that direction alone. Most flags describe a true figure.
    raises: tuple[str, ...] = ()
    lowers: tuple[str, ...] = ()
    # Whether the value may be a mistake. No other flag explains an impossible one.
    may_be_a_mistake: bool = False


_DECLARED = (
    Flag(
        "transient_build",
        "B",
        "Not the lab's pinned engine build; comparable only with others so flagged.",
        unsettling=True,
    ),
    Flag(
        "thin_power_sample",
        "W",
        "The watts rest on fewer than 10 samples.",
        unsettling=True,
    ),
    Flag("one_shot", "1×", "A single repetition.", unsettling=True),
    Flag(
        "budget_ended",
        "±",
        "It was repeated until its budget ended, and its 95% interval is over 2%.",
    ),
    Flag(
        "remeasure_queued",
        "?",
        "The source doubts this figure.",
        unsettling=True,
        raises=tuple(METRICS),
        lowers=tuple(METRICS),
        may_be_a_mistake=True,
    ),
    Flag(
        "experiment",
        "X",
        "A variant of a baseline config; shown against its baseline.",
        unsettling=True,
    ),
    Flag(
        "short_generation",
        "S",
        "The generation stopped early; it is filed under the length it reached.",
        unsettling=True,
        raises=_PACE,  # a few tokens give a rough pace
        lowers=(*_PACE, *_OVERALL_SPEEDS, *_WAITS, "power_w"),
    ),
    Flag(
        "cut_prompt",
        "C",
        "The server cut the prompt; it is filed under the length that was left.",
        unsettling=True,
    ),
    Flag(
        "cached_prompt",
        "R",
        "Much of the prompt came from a cache, so prefill looks too fast.",
        unsettling=True,
        raises=("prefill_tps", *_OVERALL_SPEEDS),
        lowers=_WAITS,
    ),
    Flag(
        "busy_host",
        "H",
        "The host was busy with other work.",
        unsettling=True,
        raises=(*_WAITS, "tpot_ms", "load_s", "swap_s", "power_w", "idle_power_w"),
        lowers=_SPEEDS,
    ),
    Flag(
        "client_lag",
        "L",
        "The measuring client itself fell behind, so waits look too long.",
        unsettling=True,
        raises=(*_WAITS, *_PACE),  # a late first stamp shortens the stream
        lowers=(*_SPEEDS, "tpot_ms"),
    ),
    Flag(
        "throttled",
        "°",
        "The GPU slowed itself down, from heat or a fault of its power supply.",
        unsettling=True,
        raises=(*_WAITS, "tpot_ms"),
        lowers=(*_SPEEDS, "power_w"),
    ),
    Flag(
        "slow_cpu_build",
        "V",
        "The CPU ran weights on a build that lacks its vector instructions.",
    ),
    Flag(
        "community_quant",
        "Q",
        "The weights were not quantized by the model's publisher.",
    ),
    Flag("power_capped", "P", "The GPU sat at its power limit."),
    Flag("malformed_template", "T", "The model's chat template is broken."),
    Flag(
        "no_tool_calls",
        "N",
        "The model was offered tools, and called none.",
    ),
    Flag(
        "replies_cut_off",
        "T",
        "Over a tenth of the replies were cut off, so the model may solve more.",
    ),
    Flag(
        "unfinished",
        "…",
        "The time ran out or the engine failed, so only some of the tasks were tried.",
        unsettling=True,
        raises=_OF_TASKS,
        lowers=_OF_TASKS,
    ),
    Flag(
        "starts_left_out",
        "−",
        "Some starts failed, or were not as cold or warm as asked, and do not count.",
    ),
    Flag(
        "plus_fixed_pool",
        "+",
        "Sliding-window layers add a fixed amount to this size per token.",
    ),
)
FLAGS = {flag.name: flag for flag in _DECLARED}


def is_settled(flags: Iterable[str]) -> bool:
    """Return whether a figure with these flags may set a record."""
    return not any(FLAGS[name].unsettling for name in flags)
