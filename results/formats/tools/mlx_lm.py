"""Reads what mlx-lm's `generate` and `benchmark` print."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from results.core.records import FigureData, Item
from results.formats.base import Format, Upload
from results.formats.tools.gathering import Part, one_run_a_setup, one_value_a_point
from results.formats.tools.load_test import named_run
from results.formats.tools.values import JsonObject, as_whole

NUMBER = r"\d+(?:\.\d+)?"
BREAK = r"(?:\W|<br ?/?>|\\n){1,200}"  # as a comment, a web page or a notebook keeps it
GENERATED = re.compile(
    rf"Prompt: (?:(?P<prompt>\d+) tokens, )?(?P<prefill>{NUMBER}) tokens-per-sec{BREAK}"
    rf"Generation: (?:(?P<output>\d+) tokens, )?(?P<generation>{NUMBER}) tokens-per-sec"
    rf"(?:{BREAK}Peak memory: (?P<memory>{NUMBER}) GB)?",
    re.IGNORECASE,
)
SPEEDS = (
    rf"prompt_tps=(?P<prefill>{NUMBER}), generation_tps=(?P<generation>{NUMBER})"
    rf"(?:, peak_memory=(?P<memory>{NUMBER}))?"
)
AVERAGES = re.compile(rf"Averages: +{SPEEDS}", re.IGNORECASE)
TRIAL = re.compile(rf"Trial \d+: +{SPEEDS}")

COMMAND = re.compile(r"mlx[_-]lm[. ](generate|benchmark)|--model")
MODEL = re.compile(r"--model[ =]['\"]?([\w./~:@-]+)")
PROMPT_TOKENS = re.compile(r"(?:prompt_tokens=| -p |--prompt-tokens[ =])(\d+)")
OUTPUT_TOKENS = re.compile(r"(?:generation_tokens=| -g |--generation-tokens[ =])(\d+)")
BATCH_SIZE = re.compile(r"(?:batch_size=| -b |--batch-size[ =])(\d+)")


class _Workload(NamedTuple):
    protocol: str
    prompt_tokens: str | None
    output_tokens: str | None
    streams: int | None


def _recognises(upload: Upload) -> bool:
    return bool(GENERATED.search(upload.text) or AVERAGES.search(upload.text))


def read(upload: Upload) -> Iterator[Item]:
    text = re.sub(r"\xa0 ?", " ", upload.text)  # as a web page keeps its spaces
    return one_value_a_point(_parts(text), upload)


def _read_version_1(upload: Upload) -> Iterator[Item]:
    return one_run_a_setup(_parts(upload.text))


def _parts(text: str) -> Iterator[Part]:
    results = [*GENERATED.finditer(text), *AVERAGES.finditer(text)]
    results.sort(key=re.Match.start)
    model = settings = ""
    previous_end = command = 0
    # Many results may share one long command.
    workload_of = cache(_benchmark_workload)
    for result in results:
        before = text[previous_end : result.start()]
        previous_end = result.end()
        # Results with no command between them come from the same one.
        if COMMAND.search(before):
            model = _last(MODEL, before) or ""
            settings = before
            command += 1
        elif "Timing with" in before:
            settings = before

        if result.re is GENERATED:
            workload = _Workload("prompt", result["prompt"], result["output"], None)
            trials = [result]
        else:
            workload = workload_of(settings)
            trials = list(TRIAL.finditer(before))
        run = named_run(model, engine="mlx-lm", protocol=workload.protocol)
        yield Part(run, list(_figures(result, trials, workload)), command)


def _last(pattern: re.Pattern[str], text: str) -> str | None:
    found: list[str] = pattern.findall(text)
    return found[-1] if found else None


def _benchmark_workload(settings: str) -> _Workload:
    streams = as_whole("batch size", _last(BATCH_SIZE, settings) or 1)
    return _Workload(
        protocol="concurrency" if streams > 1 else "bench",
        prompt_tokens=_last(PROMPT_TOKENS, settings),
        output_tokens=_last(OUTPUT_TOKENS, settings),
        streams=streams,
    )


def _figures(
    result: re.Match[str], trials: list[re.Match[str]], workload: _Workload
) -> Iterator[FigureData]:
    # In a batch, the generation speed is that of all streams together.
    is_batch = workload.protocol == "concurrency"
    metrics = {
        "prefill": "prefill_tps",
        "generation": "total_output_tps" if is_batch else "decode_tps",
        "memory": "peak_memory_gb",
    }
    for group, metric in metrics.items():
        if not result[group]:
            continue
        samples = [float(trial[group]) for trial in trials if trial[group]]
        fields = {
            "metric": metric,
            "value": result[group],
            "prompt_tokens": workload.prompt_tokens,
            "output_tokens": None if group == "prefill" else workload.output_tokens,
            "concurrency": workload.streams,
        }
        yield FigureData.model_validate(fields | _spread(samples))


def _spread(samples: list[float]) -> JsonObject:
    if not samples:
        return {}
    if len(samples) == 1:
        return {"n": 1, "flags": ["one_shot"]}
    return {
        "n": len(samples),
        "samples": samples,
        "min": min(samples),
        "max": max(samples),
    }


VERSION_1 = Format("mlx-lm", 1, "raw", _recognises, _read_version_1)
FORMAT = Format("mlx-lm", 2, "raw", _recognises, read, earlier=(VERSION_1,))
