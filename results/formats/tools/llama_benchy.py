"""Reads llama-benchy's JSON, CSV and Markdown.

Unlike llama-bench it times a server, whose wait covers both depth and prompt.
"""

import re
from collections.abc import Iterator, Sized
from itertools import pairwise
from typing import NamedTuple

from pydantic import BaseModel

from results.core.records import FigureData, Item, RunData
from results.formats.base import Format, Upload
from results.formats.tables.grid import Grid, Row, find_tables
from results.formats.tools.gathering import Part, one_value_a_point
from results.formats.tools.load_test import named_run
from results.formats.tools.mean_cells import read_mean
from results.formats.tools.values import (
    JsonObject,
    as_number,
    as_object,
    as_whole,
    wrong_value,
)

TEST = re.compile(
    r"(?P<filling>ctx_)?(?P<phase>pp|tg)(?P<tokens>\d*)"
    r"(?: ?@ ?d(?P<depth>\d+))?(?: ?\(c(?P<streams>\d+)\))?"
)
PRINTED_DATE = re.compile(r"^date: (\d{4}-\d\d-\d\d)", re.MULTILINE | re.IGNORECASE)
# llama-bench's tables have none of these columns.
MARKER_COLUMNS = {"ttfr_ms", "e2e_ttft_ms", "peak_t_s", "t_s_req", "ttfr_mean"}
# This is the scenario of the pass that fills a cache for the next one.
FILLING = "filling the context"
CLIENT = "client=llama-benchy"


class _Benchmark(BaseModel):
    prompt_size: object
    response_size: object
    context_size: object
    concurrency: object = 1
    is_context_prefill_phase: object = False
    pp_throughput: object = None
    tg_throughput: object = None
    tg_req_throughput: object = None
    e2e_ttft: object = None


class _Report(BaseModel):
    model: str
    timestamp: str = ""
    benchmarks: list[_Benchmark]


class _Stats(BaseModel):
    mean: object
    std: object
    values: object = None


class _Measured(NamedTuple):
    """One test gives these figures, which join the other ones of its model."""

    model: str
    day: str
    figures: list[FigureData]


def _recognises(upload: Upload) -> bool:
    return bool(_reports(upload) or _tables(upload))


def read(upload: Upload) -> Iterator[Item]:
    tests = list(_json_tests(upload)) or _with_their_prompts(list(_table_tests(upload)))
    parts = []
    for model, day, figures in tests:
        run = named_run(model, protocol="bench", config=CLIENT, date=day)
        parts.append(Part(run, figures))
    yield from map(_under_its_protocol, one_value_a_point(parts, upload))


def _read_version_1(upload: Upload) -> Iterator[Item]:
    runs: dict[str, RunData] = {}
    for model, day, figures in list(_json_tests(upload)) or _table_tests(upload):
        if model not in runs:
            runs[model] = named_run(model, protocol="bench", config=CLIENT, date=day)
        runs[model].figures += figures
    for run in runs.values():
        if run.figures:
            yield _under_its_protocol(run)


def _under_its_protocol(run: RunData) -> RunData:
    if any((figure.concurrency or 1) > 1 for figure in run.figures):
        run.protocol = "concurrency"
    return run


def _with_their_prompts(tests: list[_Measured]) -> list[_Measured]:
    """Give each generation the prompt above it, in a table with several prompt sizes.

    Its own row does not name one, so those rows would all be the same point.
    """
    figures = [figure for test in tests for figure in test.figures]
    sizes = {figure.prompt_tokens for figure in figures if not figure.scenario}
    if len(sizes - {None}) > 1:
        for above, figure in pairwise(figures):
            if figure.output_tokens:
                figure.prompt_tokens = above.prompt_tokens
    return tests


def _figures(workload: JsonObject, metrics: dict[str, JsonObject]) -> list[FigureData]:
    return [
        FigureData.model_validate({"metric": metric, **workload, **stats})
        for metric, stats in metrics.items()
        if stats
    ]


def _generation(
    streams: object, per_stream: JsonObject, total: JsonObject
) -> dict[str, JsonObject]:
    """Return the generation's speeds. With one stream, the total is its decode."""
    if streams == 1:
        return {"decode_tps": per_stream or total}
    if total and float(as_number("concurrency", streams)) > 1:
        return {"decode_tps": per_stream, "total_output_tps": total}
    return {"decode_tps": per_stream}


def _reports(upload: Upload) -> list[JsonObject]:
    return upload.objects_with("benchmarks", "latency_mode")


def _json_tests(upload: Upload) -> Iterator[_Measured]:
    for found in _reports(upload):
        if not found["benchmarks"]:
            continue
        report = _Report.model_validate(found)
        for benchmark in report.benchmarks:
            figures = _benchmark_figures(benchmark)
            yield _Measured(report.model, report.timestamp[:10], figures)


def _benchmark_figures(benchmark: _Benchmark) -> list[FigureData]:
    workload = {
        "prompt_tokens": benchmark.prompt_size,
        "output_tokens": benchmark.response_size,
        "depth": benchmark.context_size,
        "concurrency": benchmark.concurrency,
        "scenario": FILLING if benchmark.is_context_prefill_phase else "",
    }
    per_stream = _json_stats("tg_req_throughput", benchmark.tg_req_throughput)
    total = _json_stats("tg_throughput", benchmark.tg_throughput)
    metrics = {
        "prefill_tps": _json_stats("pp_throughput", benchmark.pp_throughput),
        **_generation(benchmark.concurrency, per_stream, total),
        "ttft_ms": _json_stats("e2e_ttft", benchmark.e2e_ttft),
    }
    return _figures(workload, metrics)


def _json_stats(name: str, given: object) -> JsonObject:
    if not given:
        return {}
    stats = _Stats.model_validate(as_object(name, given))
    samples = stats.values or []
    if not isinstance(samples, Sized):
        raise wrong_value("values", samples, "it is not a list")
    return {"value": stats.mean, "stddev": stats.std, "n": len(samples) or None}


def is_header(keys: set[str]) -> bool:
    has_test = "test" in keys or "test_name" in keys
    return has_test and bool(keys & MARKER_COLUMNS)


def _is_numeric(key: str) -> bool:
    return "t_s" in key or key.endswith(("_ms", "_mean", "_std"))


def _tables(upload: Upload) -> list[Grid]:
    return find_tables(upload, is_header)


def _table_tests(upload: Upload) -> Iterator[_Measured]:
    days = set(PRINTED_DATE.findall(upload.text))
    day = days.pop() if len(days) == 1 else ""
    for table in _tables(upload):
        table.is_numeric = _is_numeric
        table.is_tool_output = True
        for row in table.rows():
            yield _Measured(row.text("model"), day, _row_figures(row))


def _row_figures(row: Row) -> list[FigureData]:
    label = row.cells.get("test") or row.cells.get("test_name", "")
    test = TEST.fullmatch(label.lower())
    if not test:
        raise row.refusal(f"{label!r} is not one of llama-benchy's tests")
    streams = as_whole("concurrency", test["streams"] or 1)
    workload: JsonObject = {
        "depth": as_whole("depth", test["depth"] or 0),
        "concurrency": streams,
        "scenario": FILLING if test["filling"] else "",
    }
    total = _row_stats(row, "tok/s", "t_s_total", "t_s", "t_s_mean")
    if test["phase"] == "pp":
        workload["prompt_tokens"] = test["tokens"] or None
        wait = _row_stats(row, "ms", "e2e_ttft_ms", "e2e_ttft_mean")
        return _figures(workload, {"prefill_tps": total, "ttft_ms": wait})
    workload["output_tokens"] = test["tokens"] or None
    per_stream = _row_stats(row, "tok/s", "t_s_req", "t_s_req_mean")
    return _figures(workload, _generation(streams, per_stream, total))


def _row_stats(row: Row, unit: str, *keys: str) -> JsonObject:
    """Return a figure's fields from the first of these columns that the row has."""
    for key in keys:
        if key not in row.cells:
            continue
        stats = read_mean(row, key, unit)
        # The CSV gives the spread a column of its own.
        if stats and key.endswith("_mean"):
            stats["stddev"] = row.number_in(key.replace("_mean", "_std"))
        return stats
    return {}


VERSION_1 = Format("llama-benchy", 1, "raw", _recognises, _read_version_1)
FORMAT = Format("llama-benchy", 2, "raw", _recognises, read, earlier=(VERSION_1,))
