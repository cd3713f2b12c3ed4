"""Computes the times from asking for a model to its first token."""

import statistics
from collections.abc import Iterator

from workers.contract.deriving.figures import Point, summarised
from workers.contract.receipt import Exchange, Pass, Start

MOST_RESIDENT_WHEN_COLD = 0.01
LEAST_RESIDENT_WHEN_WARM = 0.95
CHANGE_PREFIX = "from "  # of the scenario, before the model that was stopped
LONGEST_SCENARIO = 80
# It has a cache of its own, which eviction does not reach and mincore does not show.
CACHES_UNSEEN = ("zfs",)


def why_unlike_its_name(start: Start, record: Pass) -> str:
    """Return why a start was not the cold or warm one that was wanted, or ""."""
    share = start.resident_share
    file_system = record.storage.file_system if record.storage else ""
    if start.kind == "cold":
        return why_not_cold(share, file_system)
    if start.kind == "change" or share is None or file_system in CACHES_UNSEEN:
        return ""
    if share >= LEAST_RESIDENT_WHEN_WARM:
        return ""
    return f"The page cache keeps only {share:.0%} of the weights."


def why_not_cold(share: float | None, file_system: str) -> str:
    if file_system in CACHES_UNSEEN:
        return f"The file system, {file_system}, has a cache that cannot be emptied."
    if share is None:
        return "The host cannot tell what its page cache holds."
    if share <= MOST_RESIDENT_WHEN_COLD:
        return ""
    if file_system in ("tmpfs", "ramfs"):
        cause = f"They are on {file_system}, which is memory."
    else:
        cause = (
            "Only Linux can evict them, and only if the worker's user owns the file "
            "and no other program has it mapped."
        )
    return f"{share:.0%} of the weights stayed in memory. {cause}"


def start_points(record: Pass) -> Iterator[Point]:
    by_scenario: dict[str, list[Start]] = {}
    for start in record.starts:
        by_scenario.setdefault(_scenario(start), []).append(start)
    for scenario, starts in by_scenario.items():
        yield from _points_of(record, scenario, starts)


def _scenario(start: Start) -> str:
    if start.kind == "change":
        return (CHANGE_PREFIX + start.replaces)[:LONGEST_SCENARIO]
    return start.kind


def _points_of(record: Pass, scenario: str, starts: list[Start]) -> Iterator[Point]:
    point = Point("swap_s", scenario=scenario)
    timed = [start for start in starts if not _why_untimed(start, record)]
    if not timed:
        if cause := why_unlike_its_name(starts[0], record):
            point.outcome = "skipped"
            point.note = f"No start was {starts[0].kind}. {cause}"
        else:
            point.outcome, point.note = "failed", _why_untimed(starts[0], record)
        yield point
        return
    notes = [_residency(timed)]
    if stops := [start.stop_s for start in timed if start.stop_s]:
        notes.append(f"Stopping the other model took {statistics.fmean(stops):.2f} s.")
    if len(timed) < len(starts):
        notes.append(_about_the_untimed(starts, record))
        point.flags.append("starts_left_out")
    point.note = " ".join(filter(None, notes))
    yield summarised(point, [_seconds(start) for start in timed])
    if loads := [start.load_s for start in timed if start.load_s is not None]:
        yield summarised(Point("load_s", scenario=scenario), loads)


def _about_the_untimed(starts: list[Start], record: Pass) -> str:
    reasons = list(filter(None, (_why_untimed(start, record) for start in starts)))
    return f"{len(reasons)} of {len(starts)} starts are left out. {reasons[0]}"


def _why_untimed(start: Start, record: Pass) -> str:
    if reason := why_unlike_its_name(start, record):
        return reason
    exchange = start.exchange
    if exchange and exchange.error:
        return f"The first request failed: {exchange.error}"
    if not exchange or not start.launched_s < _first_token_s(exchange):
        return "The first request gave no token."
    return ""


def _seconds(start: Start) -> float:
    assert start.exchange
    return start.stop_s + _first_token_s(start.exchange) - start.launched_s


def _first_token_s(exchange: Exchange) -> float:
    """An answer of one token ends with it, even if it has no text to show."""
    if exchange.output_tokens == 1:
        return exchange.first_token_s or exchange.ended_s
    return exchange.first_token_s or 0


def _residency(starts: list[Start]) -> str:
    shares = [one.resident_share for one in starts if one.resident_share is not None]
    if not shares:
        return ""
    return f"{statistics.fmean(shares):.0%} of the weights were in the page cache."
