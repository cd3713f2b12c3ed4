"""Figures as people write them, with signs, ranges, units and footnotes."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple, TypedDict

from results.formats.tables.numerals import NUMBER
from results.formats.tables.units import TIME_UNITS, is_unit, scaled, unit_factor

GAPS = {
    "failed": r"oom|out of memory|fail(ed|s|ure)?|error|crash(ed|es)?|time ?out|dnf",
    "skipped": r"skip(ped)?|not run|not tested|untested",
    "refused": r"refused|unsupported|not supported",
}
NOT_YET = re.compile(r"pending|to ?do|tba|wip|running|queued|(coming )?soon|\.\.\.|…")
FOOTNOTE = re.compile(
    r" ?([*†‡§¹²³⁰⁴-⁹ᵃᵇᶜ]{1,4}|\[\^?[\w*†‡]{1,2}\]|\((?:\d|[a-d])\))$"
)
EMOJI = r"[\u2600-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff ]+"
REMARK = re.compile(rf"(?P<figure>[^()]+?) ?(?:\((?P<words>[^()]{{1,200}})\)|{EMOJI})")
QUANTITY = re.compile(
    r"(?:(?P<about>~|≈|about |approx\.? ?|ca\.? ?)|(?P<at_least>≥|>=?|at least )|\+)?"
    rf" ?\$?(?P<first>{NUMBER})"
    rf"(?: ?(?:(?P<to>[-–—]|to)|±|\+/?-) ?(?P<second>{NUMBER}))?"
    r"(?P<plus>\+)? ?(?P<unit>[a-zμ$][a-z/. ]*)?"
)
CLOCK = re.compile(
    r"(?:(?P<hours>\d+) ?h ?)?(?P<minutes>\d+) ?m(?:in)? ?(?P<seconds>\d+(?:\.\d+)?) ?s"
)


class Quantity(TypedDict, total=False):
    """The fields of a figure that one cell states."""

    value: Decimal
    qualifier: str
    min: Decimal
    max: Decimal
    stddev: Decimal
    outcome: str
    note: str


class Noted(NamedTuple):
    text: str
    note: str


def split_note(text: str, written: str) -> Noted:
    """Take a footnote mark or a remark off the end of a cell's tidied text."""
    note = ""
    if mark := FOOTNOTE.search(text):
        text = text[: mark.start()]
        note = f"The source marks it {mark[1]}."
    remark = REMARK.fullmatch(text) if len(text) < 300 else None
    if not remark:
        return Noted(text, note)
    if is_unit(remark["words"] or ""):
        return Noted(f"{remark['figure']} {remark['words']}", note)
    return Noted(remark["figure"], f"The source says {written}.")


def outcome_named(text: str) -> str:
    """Return the outcome that a word such as "oom" stands for, or ""."""
    for outcome, words in GAPS.items():
        if re.fullmatch(words, text):
            return outcome
    return ""


def parse_quantity(
    text: str,
    ours: str,
    heading_factor: Decimal | None,
    parse_number: Callable[[str], Decimal],
) -> Quantity:
    """Return the figure in our unit, or raise ValueError."""
    if ours in TIME_UNITS and (clock := CLOCK.fullmatch(text)):
        return {"value": _duration(clock, ours)}
    found = QUANTITY.fullmatch(text[:80])
    if not found:
        if re.match(r"[-−(]\.?\d", text):
            raise ValueError("a figure cannot be negative")
        raise ValueError("it is not a finite number")

    unit = found["unit"] or ""
    thousands = re.match(r"k\b ?", unit)
    if thousands:
        factor = 1000 * _factor(unit[thousands.end() :], ours, heading_factor)
    else:
        factor = _factor(unit, ours, heading_factor)

    first = scaled(parse_number(found["first"]), factor)
    quantity: Quantity = {"value": first}
    if found["second"]:
        second = scaled(parse_number(found["second"]), factor)
        if found["to"]:
            return {"qualifier": "range", "min": first, "max": second}
        quantity["stddev"] = second
    if found["at_least"] or found["plus"]:
        quantity["qualifier"] = "at_least"
    elif found["about"] or thousands:
        quantity["qualifier"] = "about"
    return quantity


def _duration(clock: re.Match[str], ours: str) -> Decimal:
    minutes = 60 * int(clock["hours"] or 0) + int(clock["minutes"])
    seconds = 60 * minutes + Decimal(clock["seconds"])
    return scaled(seconds, Decimal(1000 if ours == "ms" else 1))


def _factor(unit: str, ours: str, heading_factor: Decimal | None) -> Decimal:
    """Return what converts the cell's unit to ours, or else the heading's."""
    if unit:
        factor = unit_factor(unit, ours)
        if factor is None:
            raise ValueError(f"its unit should be {ours or 'none'}")
        return factor
    if heading_factor is None:
        raise ValueError(f"neither it nor its heading gives a unit, such as {ours}")
    return heading_factor
