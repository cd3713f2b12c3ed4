"""Reads the statistics that `ollama run --verbose` prints after each answer."""

import re
from collections.abc import Iterator
from decimal import Decimal

from results.formats.base import FormatError
from results.formats.tables.cells import PLAIN_CHARACTERS
from results.formats.tools.values import JsonObject

LINE = re.compile(
    r"(?P<phase>total|load|prompt eval|eval) "
    r"(?P<kind>duration|count|rate|(?<=prompt eval )cached)"
    r"[*`]*:[\s*`]{0,100}"
    r"(?P<value>(?:\d[\d,.]{0,30}(?: ?(?:[mnuµμ]s|[hms])(?![a-z]) ?)?){1,3})"
    r"|ollama run (?:(?:--(?:keepalive|format) \S+|-\S+) +){0,9}"
    r"['\"]?(?P<model>\w[\w./:-]*)",
    re.IGNORECASE,
)
RATE = re.compile(
    r"eval rate[*`]*:[\s*`]{0,100}\d[\d,.]{0,30}[ *`]{0,9}tok", re.IGNORECASE
)
NUMBER = re.compile(r"(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")
DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|µs|us|ns|h|m|s)")
NANOSECONDS = {
    "h": 3600 * 10**9,
    "m": 60 * 10**9,
    "s": 10**9,
    "ms": 10**6,
    "µs": 1000,
    "us": 1000,
    "ns": 1,
}
# This is the µ of µs, as Windows consoles show it. Matching more spellings would
# change what stored receipts give.
MICRO_SIGN = re.compile("┬╡|Âµ")


def has_printed_rate(text: str) -> bool:
    return bool(RATE.search(text))


def printed_answers(text: str) -> Iterator[JsonObject]:
    """Yield each answer's statistics in the API's terms, and its printed rates."""
    answer: JsonObject = {}
    started: JsonObject = {"model": ""}
    text = MICRO_SIGN.sub("µ", text).translate(PLAIN_CHARACTERS)
    for line in LINE.finditer(text):
        if answer and _starts_another(line, answer):
            yield answer | started
            answer = {}
        if line["model"]:
            started = {"model": line["model"], "command": line.start()}
        else:
            answer[_key(line)] = _value(line)
    if answer:
        yield answer | started


def _key(line: re.Match[str]) -> str:
    key = f"{line['phase']}_{line['kind']}".lower().replace(" ", "_")
    return key.replace("cached", "cached_count")


def _starts_another(line: re.Match[str], answer: JsonObject) -> bool:
    if line["model"]:
        return True
    key = _key(line)
    if key in answer or key == "total_duration":
        return True
    # The generation's rate is printed last, but people who quote both may swap them.
    return "eval_rate" in answer and key != "prompt_eval_rate"


def _value(line: re.Match[str]) -> Decimal:
    value = line["value"]
    if line["kind"].lower() == "duration":
        return _nanoseconds(value)
    if not NUMBER.fullmatch(value):
        raise FormatError(
            f"The {line['phase']} {line['kind']} {value[:60]!r} "
            "is not a number as Ollama prints one."
        )
    return Decimal(value.replace(",", ""))


def _nanoseconds(duration: str) -> Decimal:
    """Return the length of a duration such as 1m2.5s."""
    duration = duration.replace("μ", "µ").replace(",", ".")
    total = Decimal(0)
    for amount, unit in DURATION_PART.findall(duration):
        total += Decimal(amount) * NANOSECONDS[unit]
    return total
