"""What the words of a heading or a label say, apart from any table."""

import re
from functools import lru_cache
from typing import NamedTuple

from results.core.vocabulary.metrics import METRICS
from results.formats.tables import headings, numerals
from results.formats.tables.cells import tidied
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import names
from results.formats.tables.plans.rows import TEST

# Beside the patterns in `headings`, which the format's first version fixes.
MORE_PATTERNS = {
    "kv_kib_per_token": r"(kv(_cache)?_)?(kib_(per_)?tok(en)?|(per_)?tok(en)?_kib)",
    "kv_gib": r"kv(_cache)?(_size)?_gib",
    "weights_gib": r"weights(_on_disk|_size)?_gib|weights_on_disk",
    "spilled_gib": r"spill(ed)?(_to(_host)?_ram)?_gib|spilled_to(_host)?_ram",
    "idle_power_w": r"idle_(power(_w|_watts)?|watts|w)",
    "power_w": r"power(_draw)?_[mk]w",
    "concurrency": (
        r"((n|no|num|number_of|max|concurrent|parallel|simultaneous|active|virtual)_)*"
        r"(clients|users|streams)|(client|user|stream)_count|(num_)?concurrency(_level)?"
        r"|(num_|max_)?(concurrent|simultaneous|in_flight)_(requests|sessions|connections)"
    ),
}
GUESSES = {
    "total_s": r"total_(time|duration)|wall_time(_s)?",
    "response_tokens": r"(avg|average|mean)_(response|answer)(_length|_tokens)?",
    "kv_gib": r"kv(_cache)?(_size)?",
}
MACHINE = re.compile(
    r"\b(rtx|gtx|rx|radeon|geforce|nvidia|amd|intel|apple|arc|ryzen|epyc|xeon|strix|dgx"
    r"|jetson|mac\w*|m[1-9]|mi\d{2,3}\w?|g?[abhlrtvp]\d{1,4}[gs]?|[2-5]0[5-9]0)\b"
    r"|\b\d+ ?gb\b",
    re.IGNORECASE,
)
AT_DEPTH = re.compile(r"@ ?d?(\d[\d,]{0,8} ?[kKmM]?)(?![\w.])")
STREAMS = re.compile(
    r"\b(?:c|conc|concurrency) ?=? ?(\d{1,5})\b|\b(\d{1,5}) (?:user|stream|client)s?\b",
    re.IGNORECASE,
)
SHAPE = re.compile(
    r"(?:isl\W{0,3})?\d{2,7}k? ?(?:[_/x×:]|\W{1,3}osl\W{0,3}) ?\d{1,7}k?", re.IGNORECASE
)
SWITCH = re.compile(
    r"\b(?:fa|flash[ _-]att(?:n|ention))[ =:]{1,2}(on|off|0|1)\b", re.IGNORECASE
)


class Heading(NamedTuple):
    meaning: str  # of the rest, if that is certain
    rest: str  # without what it gives
    gives: dict[str, str]


@lru_cache(maxsize=1000)
def read_heading(heading: str) -> Heading:
    """Take a quant, a depth, a count of streams or a shape out of a heading."""
    key = heading_key(heading)
    if meaning := meaning_of(key):
        lengths = headings.workload(key, heading) if meaning in METRICS else {}
        return Heading(meaning, heading, dict(lengths))
    gives = {}
    rest = heading
    for name, pattern in (
        ("quant", names.QUANT),
        ("depth", AT_DEPTH),
        ("concurrency", STREAMS),
        ("shape", SHAPE),
    ):
        if found := pattern.search(rest):
            count = found[1] or found[2] if name in ("depth", "concurrency") else ""
            gives[name] = (count or found[0]).strip()
            rest = f"{rest[: found.start()]} {rest[found.end() :]}"
    if found := SWITCH.search(rest):
        gives["config"] = f"fa={found[1].lower()}"
        rest = SWITCH.sub(" ", rest)
    rest = " ".join(rest.replace("( )", " ").split()).strip(",:-– ")
    meaning = meaning_of(heading_key(rest))
    if meaning not in METRICS:
        return Heading("", rest, gives)
    return Heading(
        meaning, rest, {**headings.workload(heading_key(rest), rest), **gives}
    )


def meaning_of(key: str) -> str:
    return headings.meaning(key) or matching(MORE_PATTERNS, headings.without_mean(key))


def matching(patterns: dict[str, str], key: str) -> str:
    for name, pattern in patterns.items():
        if re.fullmatch(pattern, key):
            return name
    return ""


def is_label_of_speed(cell: str) -> bool:
    return bool(TEST.fullmatch(cell.lower())) or metric_of_label(cell) != ""


def metric_of_label(label: str) -> str:
    """Return the metric that a row's label, such as "Prefill", certainly names."""
    heading = read_heading(label[:200])
    return heading.meaning if heading.meaning in METRICS and not heading.gives else ""


def name_and_rest(heading: str) -> tuple[str, str]:
    """Take "Card A" out of "Card A: tok/s", "Decode (Card A)" or "Card A decode"."""
    if ": " in heading:
        name, _, rest = heading.partition(": ")
        return name, rest
    rest, remark = names.without_remark(heading)
    if MACHINE.search(remark):
        return remark, rest
    words = heading.split()
    for count in range(1, min(len(words), 8)):
        name, rest = " ".join(words[:count]), " ".join(words[count:])
        key = heading_key(rest)
        if MACHINE.search(name) and (meaning_of(key) or headings.RATE.fullmatch(key)):
            return name, rest
    return "", heading


def metric_in_words(texts: list[str]) -> str:
    for text in texts:
        words = heading_key(text).split("_")
        for size in (4, 3, 2, 1):
            for start in range(len(words) - size + 1):
                meaning = meaning_of("_".join(words[start : start + size]))
                if meaning in METRICS:
                    return meaning
    return ""


def count_in(cell: str) -> int | None:
    try:
        return numerals.parse_count(tidied(cell[:30]), is_typed=False)
    except (ValueError, ArithmeticError):
        return None
