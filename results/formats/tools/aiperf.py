"""Reads the JSON and the CSV of GenAI-Perf, and of its successor AIPerf."""

from collections.abc import Iterator
from decimal import Decimal

from results.core.records import Item
from results.formats.base import Format, FormatError, Upload
from results.formats.tables.grid import Grid, Row, find_tables, heading_key
from results.formats.tools.load_test import LoadTest, spread
from results.formats.tools.values import JsonObject, as_number, as_object, unquoted

# Their name for each of our metrics. Their output throughput includes prefill, and
# their inter-token latency is our time per token.
OUR_NAMES = {
    "total_output_tps": "output_token_throughput",
    "ttft_ms": "time_to_first_token",
    "tpot_ms": "inter_token_latency",
    "decode_tps": "output_token_throughput_per_user",
    "live_tps": "output_token_throughput_per_request",
}
COUNTS = (
    "request_count",
    "error_request_count",
    "input_sequence_length",
    "output_sequence_length",
)
OLDER_NAMES = {
    "num_input_token": "input_sequence_length",
    "num_output_token": "output_sequence_length",
    "ttft": "time_to_first_token",
}
# A file that has one of these metrics is taken for an export.
CSV_MARKERS = (
    "output_token_throughput",
    "inter_token_latency",
    "request_latency",
    "error_request_count",
)
JSON_MARKERS = ("output_token_throughput", "time_to_first_token", "error_request_count")
MILLISECONDS = {
    "ns": Decimal("1e-6"),
    "us": Decimal("1e-3"),
    "ms": Decimal(1),
    "s": Decimal(1000),
    "sec": Decimal(1000),
}
STATISTICS = ("avg", "value", "min", "max", "std", "p50", "p90", "p95", "p99")


def _recognises(upload: Upload) -> bool:
    return bool(_json_exports(upload) or _tables(upload))


def read(upload: Upload) -> Iterator[Item]:
    for export in _json_exports(upload) or _csv_exports(upload):
        test = _load_test(export)
        figures = {}
        for metric, their_name in OUR_NAMES.items():
            if their_name in export:
                figures[metric] = _figure(metric, export[their_name])
        yield from test.runs(upload, figures)


def _json_exports(upload: Upload) -> list[JsonObject]:
    exports = []
    for found in upload.objects_mentioning(*JSON_MARKERS):
        # AIPerf's first releases keep the metrics under "records".
        records = found.get("records")
        if isinstance(records, dict):
            found = found | records
        if any(_has_mean(found.get(name)) for name in JSON_MARKERS):
            exports.append(_in_latest_layout(found))
    return exports


def _has_mean(stats: object) -> bool:
    return isinstance(stats, dict) and "avg" in stats


def _in_latest_layout(export: JsonObject) -> JsonObject:
    latest = {}
    for name, value in export.items():
        if isinstance(value, dict):
            value = _with_numbers(name, value)
        latest[OLDER_NAMES.get(name, name)] = value
    return latest


def _with_numbers(metric: str, stats: JsonObject) -> JsonObject:
    """Return statistics as numbers. GenAI-Perf's first JSON has them in quotes."""
    given = [name for name in STATISTICS if name in stats]
    return stats | {name: unquoted(metric, stats[name]) for name in given}


def is_header(keys: set[str]) -> bool:
    return "metric" in keys and ("avg" in keys or "value" in keys)


def _tables(upload: Upload) -> list[Grid]:
    tables = find_tables(upload, is_header)
    return [table for table in tables if table.mentions(CSV_MARKERS)]


def _csv_exports(upload: Upload) -> list[JsonObject]:
    exports: list[JsonObject] = []
    for table in _tables(upload):
        exports.extend(_exports_in(table))
    return exports


def _exports_in(table: Grid) -> Iterator[JsonObject]:
    """Yield a table's exports in the JSON's terms. A repeated metric starts one."""
    table.is_numeric = lambda key: key in STATISTICS
    table.headers_vary = True
    export: JsonObject = {}
    for row in table.rows():
        label, _, unit = row.cells.get("metric", "").partition("(")
        name = heading_key(label)
        name = OLDER_NAMES.get(name, name)
        if name not in OUR_NAMES.values() and name not in COUNTS:
            continue
        if name in export:
            yield export
            export = {}
        export[name] = _stats_in(row, unit.removesuffix(")").lower())
    yield export


def _stats_in(row: Row, unit: str) -> JsonObject:
    stats = {name: row.number_in(name) for name in STATISTICS if row.cells.get(name)}
    return {"unit": unit, "avg": stats.get("value"), **stats}


def _load_test(export: JsonObject) -> LoadTest:
    settings = as_object("input_config", export.get("input_config") or {})
    load = _load_settings(settings)
    request_rate = _search(load, "request_rate")
    if not request_rate and settings.get("phases"):
        request_rate = _search(load, "rate")
    return LoadTest(
        client=_client(settings),
        model=_model(settings),
        succeeded=_mean(export, "request_count"),
        failed=_mean(export, "error_request_count"),
        mean_prompt_tokens=_mean(export, "input_sequence_length"),
        mean_output_tokens=_mean(export, "output_sequence_length"),
        concurrency=_search(load, "concurrency"),
        request_rate=request_rate,
        date=str(export.get("start_time") or "")[:10],
    )


def _mean(export: JsonObject, name: str) -> object:
    stats = export.get(name)
    return stats.get("avg") if isinstance(stats, dict) else None


def _client(settings: JsonObject) -> str:
    if not settings:
        return "genai-perf-or-aiperf"
    if "perf_analyzer" in settings or "service_kind" in settings:
        return "genai-perf"
    return "aiperf"


def _model(settings: JsonObject) -> object:
    named = _search(settings, "model_names", "model")
    if not named:
        named = _search(settings.get("models"), "name")
    if isinstance(named, list):
        return named[0]
    return named or ""


def _load_settings(settings: JsonObject) -> object:
    """Return the part of the settings that says how the timed requests were sent."""
    phases = settings.get("phases")
    if isinstance(phases, list):
        return [phase for phase in phases if not _is_warmup(as_object("phase", phase))]
    return settings.get("perf_analyzer") or settings


def _is_warmup(phase: JsonObject) -> bool:
    return "warmup" in (phase.get("kind"), phase.get("name"))


def _search(settings: object, *keys: str) -> object:
    """Return the first value that is set under one of these keys, at any depth.

    The layout of the settings changes with every release.
    """
    children = []
    if isinstance(settings, list):
        children = settings
    elif isinstance(settings, dict):
        for key in keys:
            value = settings.get(key)
            if value and not isinstance(value, dict):
                return value
        children = list(settings.values())
    for child in children:
        if value := _search(child, *keys):
            return value
    return None


def _figure(metric: str, given: object) -> JsonObject:
    their_name = OUR_NAMES[metric]
    stats = as_object(their_name, given)
    if metric.endswith("_ms"):
        stats = _in_milliseconds(their_name, stats)
    if "avg" not in stats:
        raise FormatError(f"The avg of {their_name} is missing.")
    return spread(stats["avg"], stats)


def _in_milliseconds(their_name: str, stats: JsonObject) -> JsonObject:
    unit = stats.get("unit")
    if unit == "ms":
        return stats
    if not isinstance(unit, str) or unit not in MILLISECONDS:
        raise FormatError(f"The unit {unit!r} of {their_name} is not one of time.")
    converted: JsonObject = {}
    for name in STATISTICS:
        if stats.get(name) is not None:
            converted[name] = as_number(their_name, stats[name]) * MILLISECONDS[unit]
    return converted


FORMAT = Format("GenAI-Perf or AIPerf", 1, "raw", _recognises, read)
