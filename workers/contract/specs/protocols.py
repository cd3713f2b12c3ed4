"""Each protocol that workers run, declared once, for the site and the workers alike.

To add a protocol, add a `ProtocolSpec` below and a module of the same name in
`workers/protocols/`.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Final

from workers.contract.specs import options, task_options
from workers.contract.specs.engines import ENGINE_SPECS, Capability, EngineSpec
from workers.contract.specs.settings import AUTO, Repetitions, Settings

MAX_ROUNDS: Final = 5  # of an experiment
SPEEDS: Final = ("decode_tps", "live_tps", "prefill_tps")
NOT_IN_LLAMA_BENCH: Final = {
    "ctx",
    "draft_model",
    "rope_scale",
    "rope_scaling",
    "thinking",
}


@dataclass(frozen=True)
class Protocol:
    """A method of measuring, as the site describes it and ranks its figures."""

    name: str
    method: str
    headline: tuple[str, ...]  # the metrics that stand for a run in tables
    stands_in: bool = False  # its speeds give way to settled ones of other protocols
    usual_prompt_tokens: int = 512
    usual_output_tokens: int = 128
    # Its figures are never ranked with others, and a run that spills stays with it.
    shown_apart: bool = False
    is_replayed: bool = False  # its runs' pages play their answers as they came
    page: str = ""  # the address of the reader page that its runs link to


@dataclass(frozen=True, kw_only=True)
class ProtocolSpec(Protocol):
    """A protocol that workers can run."""

    options: type[Settings]
    needs: Collection[Capability] = ()  # of an engine
    needs_harnesses: bool = False  # Inspect AI and the others, which a host installs
    # Takes the names of the varied settings, and raises ValueError to refuse them.
    check_variant: Callable[[EngineSpec, set[str]], None] | None = None
    prefers_llama_bench: bool = False  # to a server, on an engine that has it
    # For sharing `repetitions` out between an experiment's rounds: how many of them
    # give no sample, and whether fewer would be another workload.
    discarded_repetitions: int = 0
    repetitions_shape_the_load: bool = False
    # An experiment's default, where the usual one gives too few rounds for an interval.
    experiment_repetitions: int | None = None

    @property
    def experiment_defaults(self) -> dict[str, int]:
        """Return the defaults that differ in a job with a variant."""
        repetitions = self.experiment_repetitions
        return {"repetitions": repetitions} if repetitions else {}

    @property
    def engines(self) -> tuple[str, ...]:
        """Return the names of the engines that can run this protocol."""
        able = [engine for engine in ENGINE_SPECS.values() if engine.can(*self.needs)]
        return tuple(engine.name for engine in able)

    def experiment_rounds(self, repetitions: Repetitions) -> int:
        """Return in how many rounds an experiment's configs take turns."""
        if repetitions == AUTO:
            return MAX_ROUNDS
        return max(1, min(repetitions - self.discarded_repetitions, MAX_ROUNDS))

    def may_vary(self, engine: EngineSpec, setting: str) -> bool:
        try:
            if self.check_variant:
                self.check_variant(engine, {setting})
        except ValueError:
            return False
        return True


def _check_bench_variant(engine: EngineSpec, varied: set[str]) -> None:
    unsupported = varied & NOT_IN_LLAMA_BENCH
    if unsupported and engine.can(Capability.LLAMA_BENCH):
        name = min(unsupported - {"rope_scale"} or unsupported)  # that may be implied
        raise ValueError(f"llama-bench has no {name}; vary it under the live protocol.")


def _check_ladder_variant(engine: EngineSpec, varied: set[str]) -> None:
    if varied:
        raise ValueError("A ladder varies the quant, and takes no other variant.")


def _refuse_variants(engine: EngineSpec, varied: set[str]) -> None:
    if varied:
        raise ValueError(
            f"This protocol compares cases of its own, so it cannot vary {min(varied)}."
        )


_DECLARED = (
    ProtocolSpec(
        name="bench",
        method=(
            "Prefill and decode, each timed on its own on a warm engine: llama-bench "
            "on llama.cpp, and 128-token generations with the prompt's cost left out "
            "on other engines."
        ),
        headline=("decode_tps", "prefill_tps"),
        options=options.BenchOptions,
        check_variant=_check_bench_variant,
        prefers_llama_bench=True,
    ),
    ProtocolSpec(
        name="live",
        method=(
            "What a chat user sees: a short prompt that differs from its first token "
            "on, 256 tokens out, 6 requests 1 s apart with the first discarded. "
            "Tokens over wall time."
        ),
        headline=("live_tps",),
        usual_output_tokens=256,
        options=options.LiveOptions,
        discarded_repetitions=1,
    ),
    ProtocolSpec(
        name="sustained",
        method=(
            "512 tokens or more with power sampled over just that window, extended "
            "until there are at least 10 samples. Idle power comes first. No sensor "
            "means no watts. Utilisation and temperature are kept too, and a card "
            "that slows itself is flagged."
        ),
        headline=("decode_tps", "power_w"),
        stands_in=True,
        options=options.SustainedOptions,
        experiment_repetitions=MAX_ROUNDS,
    ),
    ProtocolSpec(
        name="depth",
        page="/depth/",
        method=(
            "The context is filled with real tokens to each depth, then 128 tokens "
            "are decoded. A point past the model's context or the time budget is "
            "skipped, with the reason. A warm pass then times the wait with that "
            "context already in the engine's prefix cache."
        ),
        headline=("decode_tps",),
        stands_in=True,
        options=options.DepthOptions,
    ),
    ProtocolSpec(
        name="concurrency",
        method=(
            "Many streams at once, for each shape of prompt and output: time to first "
            "token and per token with percentiles, each stream's decode, total "
            "throughput and failures."
        ),
        headline=("decode_tps",),
        stands_in=True,
        options=options.ConcurrencyOptions,
        repetitions_shape_the_load=True,
    ),
    ProtocolSpec(
        name="footprint",
        method=(
            "KV size per token and memory, as the engine reports them when it starts."
        ),
        headline=("kv_kib_per_token",),
        options=options.FootprintOptions,
        needs=(Capability.BOOT_LOG,),
    ),
    ProtocolSpec(
        name="spill",
        method=(
            "One 128-token probe of a model larger than the card, with the amount "
            "that lay outside it. Any run found to be partly offloaded is filed here, "
            "and is never ranked with runs that fit."
        ),
        headline=SPEEDS,
        options=options.SpillOptions,
        experiment_repetitions=3,
        needs=(Capability.SPILL,),
    ),
    ProtocolSpec(
        name="prompt",
        method=(
            "One given prompt, with the engine's own load, prefill and decode timings."
        ),
        headline=SPEEDS,
        stands_in=True,
        is_replayed=True,
        options=options.PromptOptions,
        experiment_repetitions=MAX_ROUNDS,
    ),
    ProtocolSpec(
        name="suite",
        method=(
            "A set of prompts by scenario: speed, response length and the answers. "
            "Quality out of 5 is entered by an admin or scored by a judge model, and "
            "says which."
        ),
        headline=("live_tps", "quality_score"),
        stands_in=True,
        options=options.SuiteOptions,
        experiment_repetitions=3,
    ),
    ProtocolSpec(
        name="ladder",
        method=(
            "Several quants of one model: speed, size and KL divergence from the "
            "largest."
        ),
        headline=("decode_tps", "prefill_tps", "kld"),
        stands_in=True,
        options=options.LadderOptions,
        needs=(Capability.LLAMA_BENCH, Capability.KL_DIVERGENCE),
        check_variant=_check_ladder_variant,
    ),
    ProtocolSpec(
        name="coresidency",
        page="/sharing/",
        method=(
            "Several models on one card, each with its own server: each alone, each "
            "with the others loaded but idle, and all generating at once. Only "
            "requests that ran wholly while all were busy count. A set that does not "
            "fit is a result."
        ),
        headline=("memory_gib",),
        shown_apart=True,
        options=options.CoresidencyOptions,
        # The other engines set most of the card aside for the first model.
        needs=(Capability.SPILL,),
        check_variant=_refuse_variants,
    ),
    ProtocolSpec(
        name="swap",
        page="/swap/",
        method=(
            "The time from asking for a model to its first token, the model's load "
            "included: cold from disk, warm from the page cache, and with another "
            "model to stop first. A start is cold only if the weights were seen to "
            "have left the page cache."
        ),
        headline=("swap_s",),
        shown_apart=True,
        options=options.SwapOptions,
        needs=(Capability.BOOT_LOG,),
        check_variant=_refuse_variants,
    ),
    ProtocolSpec(
        name="accuracy",
        page="/accuracy/",
        method=(
            "Seeded tasks with one right answer, from reasoning-gym or a host's list, "
            "asked by Inspect AI at temperature 0: the share solved, with its 95% "
            "interval, and the speed of the same replies. A reply that is cut off "
            "solves nothing, and a request that fails is left out."
        ),
        headline=("accuracy_pct",),
        shown_apart=True,
        options=task_options.AccuracyOptions,
        needs_harnesses=True,
    ),
    ProtocolSpec(
        name="recall",
        page="/recall/",
        method=(
            "Facts hidden from the start to the end of prompts of each length, by the "
            "server's own count. Retrieval asks for one fact among others like it, and "
            "a multi-step task for the end of a chain of three. With rope_scaling, "
            "the same tasks are asked with and without it."
        ),
        headline=("accuracy_pct",),
        shown_apart=True,
        options=task_options.RecallOptions,
    ),
    ProtocolSpec(
        name="agent",
        page="/agents/",
        method=(
            "The same seeded tasks on the bare endpoint, in smolagents and in Inspect "
            "AI's ReAct agent, with the prefix cache on: success, tokens, turns, time, "
            "the cached share, and how often the answer changes. The tools are pure "
            "functions. A model that calls none is a result."
        ),
        headline=("accuracy_pct",),
        shown_apart=True,
        options=task_options.AgentOptions,
        needs_harnesses=True,
    ),
)

PROTOCOL_SPECS: Final = {spec.name: spec for spec in _DECLARED}
PROTOCOL_OPTIONS: Final = {spec.name: spec.options for spec in _DECLARED}
ONLY_ON: Final = {spec.name: spec.engines for spec in _DECLARED if spec.needs}
