"""Reads GuideLLM's JSON report, in its old and its new layout."""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from pydantic import BaseModel

from results.core.records import Item, RunData
from results.formats.base import Format, FormatError, Upload
from results.formats.tools.load_test import LoadTest, spread
from results.formats.tools.values import (
    JsonObject,
    as_day,
    as_object,
    wrong_value,
)


class _Benchmark(BaseModel):
    metrics: JsonObject
    start_time: object = None
    config: object = None
    # Only the old layout has these.
    args: object = None
    worker: object = None
    request_totals: object = None


class _Strategy(BaseModel):
    type_: object
    streams: object = None
    rate: object = None


class _Settings(BaseModel):
    strategy: _Strategy
    backend: object = None


class _Successes(BaseModel):
    successful: object


class _Totals(_Successes):
    errored: object


class _Mean(BaseModel):
    mean: object


class _Timing(_Mean):
    percentiles: JsonObject


def _benchmarks(upload: Upload) -> list[JsonObject]:
    found = []
    for report in upload.objects_mentioning("benchmarks"):
        listed = report.get("benchmarks")
        if not isinstance(listed, list):
            continue
        for benchmark in listed:
            if isinstance(benchmark, dict) and "metrics" in benchmark:
                found.append(benchmark)
    return found


def read(upload: Upload) -> Iterator[Item]:
    for benchmark in _benchmarks(upload):
        yield from _runs(_Benchmark.model_validate(benchmark), upload)


def _runs(benchmark: _Benchmark, upload: Upload) -> Iterator[RunData]:
    config = as_object("config", benchmark.config or benchmark.args)
    settings = _Settings.model_validate(config)
    totals = benchmark.metrics.get("request_totals") or benchmark.request_totals
    totals = as_object("request_totals", totals)
    if not _Successes.model_validate(totals).successful:
        upload.warnings.append(
            f"No request succeeded in a {settings.strategy.type_} benchmark, "
            "which is left out."
        )
        return
    test = _load_test(benchmark, settings, _Totals.model_validate(totals))
    figures = {
        "total_output_tps": {"value": _mean(benchmark, "output_tokens_per_second")},
        "ttft_ms": _timing(benchmark, "time_to_first_token_ms"),
        # Its "time per output token" includes the first token, and ours does not.
        "tpot_ms": _timing(benchmark, "inter_token_latency_ms"),
    }
    yield from test.runs(upload, figures)


def _load_test(benchmark: _Benchmark, settings: _Settings, totals: _Totals) -> LoadTest:
    backend = as_object("backend", settings.backend or benchmark.worker or {})
    strategy = settings.strategy
    return LoadTest(
        client="guidellm",
        model=backend.get("model") or backend.get("backend_model") or "",
        succeeded=totals.successful,
        failed=totals.errored,
        mean_prompt_tokens=_mean(benchmark, "prompt_token_count"),
        mean_output_tokens=_mean(benchmark, "output_token_count"),
        concurrency=1 if strategy.type_ == "synchronous" else strategy.streams,
        request_rate=_rounded_rate(strategy.rate),
        date=as_day("start_time", benchmark.start_time),
    )


def _stats_of_successes(benchmark: _Benchmark, metric: str) -> JsonObject:
    by_outcome = benchmark.metrics.get(metric)
    if not isinstance(by_outcome, dict) or "successful" not in by_outcome:
        raise FormatError(
            f"GuideLLM's report gives no {metric} of successful requests."
        )
    return as_object(metric, by_outcome["successful"])


def _mean(benchmark: _Benchmark, metric: str) -> object:
    return _Mean.model_validate(_stats_of_successes(benchmark, metric)).mean


def _timing(benchmark: _Benchmark, metric: str) -> JsonObject:
    stats = _stats_of_successes(benchmark, metric)
    timing = _Timing.model_validate(stats)
    return spread(timing.mean, stats | timing.percentiles, "std_dev")


def _rounded_rate(rate: object) -> object:
    if not rate or isinstance(rate, float):  # only NaN and infinity come as floats
        return rate
    if not isinstance(rate, int | Decimal):
        raise wrong_value("rate", rate, "it is not a number")
    try:
        return round(rate, 3)
    except InvalidOperation:
        raise wrong_value("rate", rate, "it has too many digits") from None


FORMAT = Format("GuideLLM", 1, "raw", _benchmarks, read)
