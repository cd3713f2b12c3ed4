"""Reads the `stats` in the answers of LM Studio's REST API, versions 0 and 1."""

from collections.abc import Iterator
from decimal import Decimal

from results.core.records import FigureData, Item, RunData
from results.formats.base import Format, Upload
from results.formats.tools.gathering import Part, one_value_a_point
from results.formats.tools.load_test import named_run
from results.formats.tools.prompt_cache import CacheWatch
from results.formats.tools.values import (
    JsonObject,
    as_amount,
    as_count,
    as_day,
    as_object,
    as_text,
)

WAITS = ("time_to_first_token", "time_to_first_token_seconds")


def _recognises(upload: Upload) -> bool:
    return any(_answers(upload))


def _answers(upload: Upload) -> Iterator[JsonObject]:
    for found in upload.objects_mentioning(*WAITS):
        answer = found.get("result", found)  # the last event of a stream wraps it
        stats = answer.get("stats") if isinstance(answer, dict) else None
        if isinstance(stats, dict) and "tokens_per_second" in stats:
            yield answer


def read(upload: Upload) -> Iterator[Item]:
    watch = CacheWatch(upload)
    parts = []
    for answer in _answers(upload):
        run = _run(answer)
        parts.append(Part(run, _figures(answer, run.model, watch)))
    yield from one_value_a_point(parts, upload)


def _run(answer: JsonObject) -> RunData:
    named = answer.get("model") or answer.get("model_instance_id") or ""
    model, _, variant = as_text("model", named).partition("@")
    about = as_object("model_info", answer.get("model_info") or {})
    runtime = as_object("runtime", answer.get("runtime") or {})
    runtime_name = "".join(as_text("name", runtime.get("name") or "").split())
    return named_run(
        model,
        engine="LM Studio",
        engine_build=runtime.get("version") or "",
        quant=about.get("quant") or variant,
        config=f"runtime={runtime_name}" if runtime_name else "",
        protocol="prompt",
        date=as_day("created", answer["created"]) if "created" in answer else "",
    )


def _figures(answer: JsonObject, model: str, watch: CacheWatch) -> list[FigureData]:
    stats = as_object("stats", answer["stats"])
    usage = as_object("usage", answer.get("usage") or {}) | stats
    prompt = _count(usage, "prompt_tokens", "input_tokens")
    output = _count(usage, "completion_tokens", "total_output_tokens")
    point = {"prompt_tokens": prompt, "output_tokens": output}

    figures = []
    if output == 1:
        watch.upload.warnings.append(
            "An answer of one token times no generation, so its rate is left out."
        )
    elif speed := _amount(stats, "tokens_per_second"):
        figures.append(_figure("decode_tps", speed, **point))
    else:
        watch.upload.warnings.append("An answer gives no generation speed.")
    if seconds := _amount(stats, *WAITS):
        wait = _figure("ttft_ms", (seconds * 1000).normalize(), **point)
        watch.check(model, wait, (prompt or 0) / seconds, output or 0)
        figures.append(wait)
    if seconds := _amount(stats, "model_load_time_seconds"):
        figures.append(FigureData(metric="load_s", value=seconds, n=1))
    return figures


def _figure(metric: str, value: Decimal, **point: int | None) -> FigureData:
    return FigureData.model_validate(
        {"metric": metric, "value": value, "n": 1, "flags": ["one_shot"], **point}
    )


def _count(values: JsonObject, *names: str) -> int | None:
    name = next((name for name in names if values.get(name)), None)
    return as_count(name, values[name]) if name else None


def _amount(values: JsonObject, *names: str) -> Decimal | None:
    name = next((name for name in names if values.get(name)), None)
    return as_amount(name, values[name]) if name else None


FORMAT = Format("LM Studio", 1, "raw", _recognises, read)
