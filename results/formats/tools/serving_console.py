"""Reads the summary that vLLM's and SGLang's serving benchmarks print."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from results.formats.tools.values import JsonObject, unquoted

BANNER = "serving benchmark result"
# The JSON's name for each label.
CONSOLE_NAMES = {
    "backend": "backend",
    "successful requests": "completed",
    "failed requests": "failed",
    "max request concurrency": "max_concurrency",
    "maximum request concurrency": "max_concurrency",
    "traffic request rate": "request_rate",
    "request rate configured (rps)": "request_rate",
    "total input tokens": "total_input_tokens",
    "total generated tokens": "total_output_tokens",
    "total generated tokens (retokenized)": "total_output_tokens_retokenized",
    "output token throughput (tok/s)": "output_throughput",
    "output token throughput": "output_throughput",
    "peak output token throughput (tok/s)": "max_output_tokens_per_s",
}
LABELS = "|".join(re.escape(label) for label in CONSOLE_NAMES)
# Anywhere in a line, since a container's or a CI job's log puts a prefix before each.
CONSOLE_ENTRY = re.compile(
    rf"(?P<banner>{BANNER})"
    r"|(?:\bmodel='|--model[ =]['\"]?)(?P<model>[^\s'\"`]+)"
    rf"|(?<!peak )\b(?:(?P<label>{LABELS})"
    r"|(?P<statistic>mean|median|p\d\d) (?P<timing>ttft|tpot)(?: \(ms\))?)"
    r":[ \t\xa0*]+(?P<value>[\w.,+-]+)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"-?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?|inf", re.IGNORECASE)
# These are printed before a summary's measurements.
OPENING = (
    "banner",
    "model_id",
    "backend",
    "request_rate",
    "max_concurrency",
    "completed",
)


class _Field(NamedTuple):
    name: str
    value: object


def summaries(text: str) -> Iterator[JsonObject]:
    """Yield each summary in the JSON's terms, with what the tool printed before it."""
    summary: JsonObject = {}
    for name, value in _fields(text):
        if _starts_another(name, summary):
            yield summary
            summary = {}
        if name == "backend" and "banner" not in summary:
            continue  # the server's log has other backends
        if name in OPENING:
            summary[name] = value
        elif "completed" in summary:
            summary.setdefault(name, value)
    if "completed" in summary:
        yield summary


def _starts_another(name: str, summary: JsonObject) -> bool:
    if "output_throughput" in summary:
        return name in OPENING
    # A summary that was cut off ends only at a field that cannot be its own.
    return "completed" in summary and name in ("banner", "model_id", "completed")


def _fields(text: str) -> Iterator[_Field]:
    for found in CONSOLE_ENTRY.finditer(text):
        if field := _field(found):
            yield field


def _field(found: re.Match[str]) -> _Field | None:
    if found["banner"]:
        return _Field("banner", True)
    if model := found["model"]:
        return _Field("model_id", "" if "$" in model else model)
    name = CONSOLE_NAMES.get((found["label"] or "").lower())
    if name is None:
        name = f"{found['statistic']}_{found['timing']}_ms".lower()
    value = found["value"]
    if name == "backend":
        return _Field(name, value)
    if NUMBER.fullmatch(value):
        return _Field(name, unquoted(name, value.replace(",", "")))
    if name == "max_concurrency":
        # It says "None", which must replace what a crashed run printed above.
        return _Field(name, None)
    return None
