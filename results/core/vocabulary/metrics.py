"""What a figure can measure, each with its unit and which way is better."""

from dataclasses import dataclass
from typing import Literal

WORDS_PER_TOKEN = 0.75
THROUGHPUT = "total_output_tps"
SHARES_OF_TASKS = ("accuracy_pct", "differs_pct")  # their ranges are intervals
SHARES = (*SHARES_OF_TASKS, "cached_pct")


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str
    better: Literal["higher", "lower", "neither"]
    meaning: str
    decimals: int = 1  # the most that a page shows

    @property
    def label_in_a_sentence(self) -> str:
        return self.label if self.label[:2].isupper() else self.label.lower()


_DECLARED = (
    Metric(
        "decode_tps",
        "Decode",
        "tok/s",
        "higher",
        "One stream's generation speed, without the prompt's cost.",
    ),
    Metric(
        "live_tps",
        "Live",
        "tok/s",
        "higher",
        "Output tokens over the whole request's wall time.",
    ),
    Metric(
        "prefill_tps",
        "Prefill",
        "tok/s",
        "higher",
        "Prompt tokens processed per second.",
        decimals=0,
    ),
    Metric(
        "total_output_tps",
        "Total output",
        "tok/s",
        "higher",
        "Output tokens per second over all streams.",
    ),
    Metric(
        "ttft_ms",
        "Time to first token",
        "ms",
        "lower",
        "The mean wait for the first token.",
        decimals=0,
    ),
    Metric(
        "warm_ttft_ms",
        "Warm wait",
        "ms",
        "lower",
        "The mean wait for the first token when all but the prompt's end is cached.",
        decimals=0,
    ),
    Metric(
        "tpot_ms",
        "Time per token",
        "ms",
        "lower",
        "The mean time that each token after the first chunk took.",
    ),
    Metric(
        "power_w", "Power", "W", "lower", "Watts sampled while generating.", decimals=0
    ),
    Metric(
        "idle_power_w",
        "Idle power",
        "W",
        "lower",
        "Watts sampled with the model loaded and no request.",
        decimals=0,
    ),
    Metric(
        "kv_kib_per_token",
        "KV per token",
        "KiB",
        "lower",
        "KV cache that one token of context takes.",
        decimals=2,
    ),
    Metric(
        "kv_gib",
        "KV cache",
        "GiB",
        "lower",
        "KV cache allocated for the whole context.",
        decimals=2,
    ),
    Metric(
        "weights_gib", "Weights", "GiB", "lower", "The size of the weights.", decimals=2
    ),
    Metric(
        "spilled_gib",
        "Spilled",
        "GiB",
        "lower",
        "The part of the model that lay outside the GPU.",
        decimals=2,
    ),
    Metric(
        "peak_memory_gb",
        "Peak memory",
        "GB",
        "lower",
        "The most memory that the engine reported using.",
        decimals=2,
    ),
    Metric(
        "memory_gib",
        "Memory taken",
        "GiB",
        "lower",
        "How far the card filled with the model loaded and used. With no card, what "
        "the engine's processes held.",
        decimals=2,
    ),
    Metric(
        "swap_s",
        "Start to first token",
        "s",
        "lower",
        "Time from asking for a model that is not loaded to its first token.",
        decimals=2,
    ),
    Metric("load_s", "Load time", "s", "lower", "Time to load the model.", decimals=2),
    Metric("total_s", "Total time", "s", "lower", "Wall time of the whole workload."),
    Metric(
        "total_tokens",
        "Total tokens",
        "tokens",
        "neither",
        "Tokens generated over the whole workload.",
        decimals=0,
    ),
    Metric(
        "response_tokens",
        "Response length",
        "tokens",
        "neither",
        "The mean length of an answer.",
        decimals=0,
    ),
    Metric(
        "quality_score",
        "Quality",
        "of 5",
        "higher",
        "A score for the answers, by the scorer named.",
        decimals=2,
    ),
    Metric(
        "kld",
        "KL divergence",
        "nats",
        "lower",
        "Mean KL divergence from the largest quant of a ladder.",
        decimals=4,
    ),
    Metric(
        "accuracy_pct",
        "Accuracy",
        "%",
        "higher",
        "The share of tasks that were solved. Its range is a 95% Wilson interval.",
    ),
    Metric(
        "differs_pct",
        "Answers changed",
        "%",
        "neither",
        "The share of tasks whose answer in a harness is not the one given without it.",
    ),
    Metric(
        "task_tokens",
        "Tokens a task",
        "tokens",
        "lower",
        "The mean of a task's prompt and output tokens, over all its turns.",
        decimals=0,
    ),
    Metric(
        "task_turns",
        "Turns a task",
        "turns",
        "lower",
        "The mean number of requests that a task took.",
    ),
    Metric(
        "task_s",
        "Time a task",
        "s",
        "lower",
        "The mean wall time of a task, its harness and tools included.",
    ),
    Metric(
        "cached_pct",
        "From the cache",
        "%",
        "higher",
        "The share of prompt tokens that the server says it took from its cache.",
    ),
)
METRICS = {metric.name: metric for metric in _DECLARED}

# The metric in each speed column of the results table.
TABLE_SPEEDS = {"decode": "decode_tps", "live": "live_tps", "prefill": "prefill_tps"}
