"""Numbers and workloads as pages write them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Protocol

from results.core.figures import ReadableFigure
from results.core.vocabulary.metrics import METRICS

QUALIFIER_SIGNS = {"about": "~", "at_least": "≥"}


class Bounds(Protocol):
    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...


def number(printed: str, metric: str) -> str:
    """Format a value with no more digits than were printed or its metric warrants."""
    if "–" in printed:  # a corrected range
        return printed
    value = Decimal(printed)
    printed_decimals = -int(value.as_tuple().exponent)
    decimals = min(_warranted_decimals(value, metric), printed_decimals)
    return f"{value:,.{decimals}f}"


def _warranted_decimals(value: Decimal, metric: str) -> int:
    usual = METRICS[metric].decimals
    if value >= 1000:
        return 0
    if not value:
        return usual
    return max(usual, 2 - value.adjusted())  # at least three significant digits


def value_text(figure: ReadableFigure) -> str:
    """Return a figure's value, its range, or the outcome that left it without one."""
    if figure.outcome != "ok":
        return figure.outcome
    if not figure.printed:
        return f"{figure.min:g}–{figure.max:g}"
    sign = QUALIFIER_SIGNS.get(figure.qualifier, "")
    return sign + number(figure.printed, figure.metric)


def workload(figure: ReadableFigure) -> str:
    """Return what a figure states of its workload, such as "512 in, 128 out"."""
    parts = []
    if figure.prompt_tokens:
        parts.append(f"{figure.prompt_tokens:,} in")
    if figure.output_tokens:
        parts.append(f"{figure.output_tokens:,} out")
    if figure.depth:
        parts.append(f"depth {figure.depth:,}")
    if figure.concurrency and figure.concurrency > 1:
        parts.append(f"{figure.concurrency:,} streams")
    if figure.scenario:
        parts.append(figure.scenario)
    return ", ".join(parts)


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest}s"
    return f"{minutes // 60}h {minutes % 60}m"


def size(count: float) -> str:
    """Write a number of bytes in binary units. Django's filter calls a MiB "MB"."""
    for unit, power in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >= 2**power:
            return f"{count / 2**power:,.1f}\N{NO-BREAK SPACE}{unit}"
    return f"{count:.0f}\N{NO-BREAK SPACE}bytes"


def speed(tps: float) -> str:
    """Write a computed speed with the digits that a measured one would show."""
    return number(f"{tps:.6f}", "decode_tps")


def plain(value: float | None) -> str:
    """Return a number with no trailing zeros, or a dash where it is unknown."""
    return "–" if value is None else f"{round(value, 3):,.10g}"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def mark_names(inputs: Sequence[ReadableFigure]) -> str:
    """Return the marks that a number inherits from the figures it was computed from."""
    flags = set()
    for figure in inputs:
        flags.update(figure.flag_names)
    names = sorted(flags)
    if any(figure.findings for figure in inputs):
        names.append("finding")
    return " ".join(names)


def rough(number: float) -> str:
    """Write an estimate with two or three digits, since it deserves no more."""
    rounded = float(f"{number:.3g}" if number >= 100 else f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def between(bounds: Bounds) -> str:
    return f"{rough(bounds.low)}–{rough(bounds.high)}"


def note_of(figure: ReadableFigure) -> str:
    """Return a figure's note, which may speak of a value that has been corrected."""
    if figure.corrected_from and figure.note:
        return f"As first published: {figure.note}"
    return figure.note
