"""Makes one figure of a point that was measured in parts, such as a job's rounds."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from workers.contract.deriving.figures import Point, rounded, summarised

SUMS = ("total_s", "total_tokens")
LENGTHS = (
    "prompt_tokens",
    "output_tokens",
    "depth",
    "prompt_tokens_seen",
    "output_tokens_seen",
)


class Asked(NamedTuple):
    """A point's workload as it was asked for, whatever lengths were reached."""

    prompt_tokens: int | None
    output_tokens: int | None
    depth: int | None
    concurrency: int | None
    scenario: str


def asked_of(point: Point) -> Asked:
    prompt, depth = point.prompt_tokens, point.depth
    if point.prompt_tokens_asked and depth:
        depth = point.prompt_tokens_asked
    elif point.prompt_tokens_asked:
        prompt = point.prompt_tokens_asked
    output = point.output_tokens_asked or point.output_tokens
    return Asked(prompt, output, depth, point.concurrency, point.scenario)


def pooled(points: Iterable[Point]) -> list[Point]:
    """Return one figure for each metric and workload."""
    parts: dict[tuple[str, Asked], list[Point]] = {}
    for point in points:
        parts.setdefault((point.metric, asked_of(point)), []).append(point)
    return [_one_of(its_parts) for its_parts in parts.values()]


def pooled_rounds(rounds: Mapping[int, list[Point]]) -> list[Point]:
    """Return the same, with the mean of each round that counted in a figure."""
    parts = []
    for number, points in rounds.items():
        for point in points:
            if point.value is not None and point.n:
                point = replace(point, round_means={str(number): float(point.value)})
            parts.append(point)
    return pooled(parts)


def _one_of(parts: list[Point]) -> Point:
    answered = [part for part in parts if part.outcome == "ok"]
    used = [part for part in answered if "short_generation" not in part.flags]
    used = used or answered
    if len(parts) == 1 or (used and not used[0].n):  # a size is the same every time
        return (used or parts)[0]

    whole = _with_pooled_value(used) if used else replace(parts[0])
    if any(part.failed_requests is not None for part in parts):
        whole.failed_requests = sum(part.failed_requests or 0 for part in parts)
    if used:
        notes = dict.fromkeys(part.note for part in [*used, *parts] if part.note)
        whole.note = " ".join(notes)
    if 0 < len(used) < len(parts):
        whole.note += f" It rests on {len(used)} of {len(parts)} rounds."
    return whole


def _with_pooled_value(parts: list[Point]) -> Point:
    flags = {flag for part in parts for flag in part.flags}
    whole = replace(parts[0], flags=sorted(flags - {"one_shot"}), round_means={})
    for part in parts:
        whole.round_means |= part.round_means
    for name in LENGTHS:
        lengths = [getattr(part, name) for part in parts]
        if None not in lengths:
            setattr(whole, name, round(statistics.fmean(lengths)))

    values = [part.value or rounded(0) for part in parts]
    counts = [part.n or 1 for part in parts]
    if all(part.samples for part in parts):
        return summarised(whole, [each for part in parts for each in part.samples])
    if whole.metric in SUMS:
        return replace(whole, value=sum(values[1:], values[0]), n=sum(counts))
    mean = statistics.fmean(map(float, values), counts)
    return replace(whole, value=rounded(mean), n=sum(counts))
