"""What the headings of hand-made tables mean. Each is given as its heading_key.

Version 1 of the wide table is replayed with these patterns, so they may not change.
New ones go in `plans/heading_words.py`.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from results.core.columns import POINT_COLUMNS, RUN_COLUMNS
from results.core.vocabulary import frozen

PLAIN_COLUMNS = (
    *RUN_COLUMNS,
    *POINT_COLUMNS,
    "n",
    "flags",
    "note",
    "context",
    "backend",
    "ignore",
)
RATE = re.compile(
    r"(?<![a-z])"
    r"((t|tk|tks|tok|toks|tokens?)_(per_)?(s|sec|second)"
    r"|tps|ts|toks|speed|rate|throughput)"
    r"(?![a-z])"
)
MEAN = re.compile(r"(?<![a-z])(avg|average|mean)(?![a-z])")
DEPTH = re.compile(r"_d(\d+k?)(?![a-z\d])")
LENGTH = re.compile(r"^(pp|tg|prefill)_?(\d+k?)(?![a-z\d])")

_RATE = r"(_rate)"  # every spelling of a speed is folded to this one
_TIME = r"(_(ns|us|ms|msec|milliseconds|s|sec|secs|seconds))"
_PREFILL = r"(prefill|pp|prompt_processing)"
_DECODE = r"(decode|decoding|tg|generation|gen|text_generation|token_generation)"
_PER_STREAM = r"(_(per_)?(user|request|req|stream))"
PATTERNS = {
    "model": r"model(_name|_id)?|llm",
    "hardware": (
        r"hardware|gpu(_name|_model|_type)?|card|graphics_card|accelerator|accel_name"
    ),
    "gpu_count": r"gpus|(num|number_of)_gpus",
    "engine": r"runtime|framework|inference_engine",
    "engine_build": r"build|version|engine_version|commit",
    "quant": r"(model_)?(quants?|quanti[sz]ation)|precision",
    "date": r"(test_|run_)?date|day|timestamp|created_at",
    "note": r"notes?|comments?|remarks?",
    "n": r"runs|repetitions|reps|samples",
    "prompt_tokens": (
        r"(prompt|input)_(tokens|length|len|size)|prompt_eval_count|isl|n_prompt"
    ),
    "output_tokens": (
        r"(output|generation|generated|gen|completion)_(tokens|length|len)"
        r"|tokens_generated|eval_count|osl|n_gen"
    ),
    "depth": r"(n|context|kv)_depth",
    "concurrency": (
        r"users|concurrent(_users|_requests)?|streams|max_concurrency|conc"
        r"|parallel_requests"
    ),
    "context": r"(context|ctx)(_(size|length|len|window))?|n(um)?_ctx",
    "prefill_tps": (
        rf"(s_)?{_PREFILL}(_{_PREFILL})?{_RATE}?"
        rf"|(prompt|prompt_eval|prompt_evaluation|input){_RATE}"
        rf"|prompt_eval{_RATE}?_{_PREFILL}{_RATE}?"
    ),
    "decode_tps": (
        rf"(s_)?{_DECODE}(_{_DECODE})?{_RATE}?"
        rf"|(eval|evaluation|response|output|output_token){_RATE}"
        rf"|eval{_RATE}?_{_DECODE}{_RATE}?"
        rf"|({_DECODE}|output|output_token){_RATE}{_PER_STREAM}{_RATE}?(_user)?"
    ),
    "live_tps": rf"(live|end_to_end|e2e){_RATE}|live",
    "total_output_tps": rf"(total_output|aggregate(_output)?){_RATE}?",
    "ttft_ms": rf"(ttft|time_to_first_token|first_token_latency){_TIME}?",
    "tpot_ms": (
        rf"(tpot|itl|time_per_output_token|inter_token_latency){_TIME}?(_tok|_token)?"
    ),
    "load_s": rf"(model_)?load(_time|_duration)?{_TIME}?",
    "total_s": rf"total_(time|duration){_TIME}",
    "power_w": r"power(_draw)?(_w|_watts)?|watts|w",
    "peak_memory_gb": r"peak_(memory|vram)(_[gm]i?b)?",
}
# These name the hardware only in a table with no column that is plainly the GPU.
# The first that is there counts.
MACHINE_HEADINGS = ("chip", "device", "machine", "system", "mac", "cpu")


@lru_cache(maxsize=1000)
def meaning(key: str) -> str:
    """Return a metric, one of PLAIN_COLUMNS, or "" if the heading does not say."""
    if key in PLAIN_COLUMNS or key in frozen.METRICS:
        return key
    bare = DEPTH.sub("", without_mean(key))
    bare = LENGTH.sub(r"\1", bare)
    bare = RATE.sub("rate", bare)
    bare = re.sub(r"(_rate)+", "_rate", bare)
    for name, pattern in PATTERNS.items():
        if re.fullmatch(pattern, bare):
            return name
    return ""


def without_mean(key: str) -> str:
    words = MEAN.sub("", key).split("_")
    return "_".join(word for word in words if word)


@lru_cache(maxsize=100)  # every row asks, and a heading may be long
def workload(key: str, written: str) -> Mapping[str, str]:
    """Return the lengths that a heading such as tg128 @ d4096 gives, by column."""
    lengths = {}
    if found := LENGTH.match(without_mean(key)):
        phase, length = found.groups()
        if re.search(r"(?i)tg ?@", written):
            return {"depth": length}  # tg @ 32K says how full the context was
        column = "output_tokens" if phase == "tg" else "prompt_tokens"
        lengths[column] = length
    if depth := DEPTH.search(key):
        lengths["depth"] = depth[1]
    return lengths


def sums_streams(key: str) -> bool:
    """Return whether load-testing tools mean the speed of all streams by this."""
    is_total = re.search(r"output|throughput|^s_tg", key)
    return bool(is_total) and not re.search(r"user|req|stream", key)
