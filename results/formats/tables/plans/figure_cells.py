"""Takes a cell apart into its marks, its figures and their units."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from results.formats.tables import units
from results.formats.tables.cells import BLANKS, Spelling, tidied
from results.formats.tables.grid import heading_key
from results.formats.tables.quantities import NOT_YET, Quantity
from results.formats.tables.workbook import Typed

SYMBOLS = "*†‡§¶‖※⁂◊⚑⚠¹²³⁰⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉᶠ"
MOST_MARKS = 4  # on one cell
LONGEST_CELL = 300  # that is taken apart
# A slash with a letter on each side is part of a unit, or of n/a.
BETWEEN_FIGURES = re.compile(r" ?@ ?|(?<![a-zA-Z+])/|(?<!\+)/(?![a-zA-Z])")
OWN_DEPTH = re.compile(r" ?\(@ ?(\d[\d,.]{0,9} ?[kKmM]?)\)$")
FIGURE = re.compile(
    r"[~≈≥>]? ?\d[\d.,]*+(?![\d:_-]{3})"
    r"(?:[eE][+-]?\d{1,3}\b)?(?: ?(?P<unit>[a-zA-Z][\w/]*|))"
)
THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")
TRAILING_UNIT = re.compile(r"(?<=[\d ])[a-zA-Z]{2,10}$")
# Units beside those in `units`, whose list the first version of the formats fixes.
MORE_UNITS = {
    "W": {"mw": "0.001", "milliwatts": "0.001", "kw": "1000"},
    "GiB": {"mb": "0.000931"},
}
# Above these, a number with no unit is more likely milliwatts or megabytes.
MOST_WITHOUT_UNIT = {"W": 15_000, "GB": 2_000, "GiB": 2_000}


class Marked(NamedTuple):
    text: str
    marks: list[str]


def split_marks(cell: str, known: Iterable[str] = ()) -> Marked:
    """Take the known marks, and any footnote signs, off the end of a cell."""
    if isinstance(cell, Typed) or len(cell) > LONGEST_CELL:
        return Marked(cell, [])
    if len(cell) > 2 and cell[0] == "*":  # emphasis, which only Markdown drops
        return Marked(cell, [])
    text = cell.replace("\ufe0f", "")
    marks: list[str] = []
    while len(marks) < MOST_MARKS and (mark := _last_mark(text, known)):
        marks.insert(0, mark)
        text = text[: -len(mark)].rstrip()
    return Marked(text if marks else cell, marks)


def _last_mark(text: str, known: Iterable[str]) -> str:
    found = ""
    if text and text[-1] in SYMBOLS:
        found = text[len(text.rstrip(text[-1])) :]  # †† is not † twice
    for mark in known:
        if len(mark) > len(found) and text.endswith(mark):
            before = text[: -len(mark)][-1:]
            if not (mark[0].isalnum() and before.isalpha()):
                found = mark
    return found


def is_blank(cell: str) -> bool:
    """Return whether the cell says that there is no figure, or none yet."""
    text = tidied(cell)
    return text in BLANKS or bool(NOT_YET.fullmatch(text))


def looks_like_figure(cell: str) -> bool:
    """Return whether the cell starts with a number that is no part of a name."""
    found = FIGURE.match(cell[:LONGEST_CELL])
    if not found:
        return False
    unit = found["unit"].casefold()
    return not unit or (unit != "b" and is_unit(unit))


def halves(text: str) -> list[str]:
    """Return the figures in "637.3 @ 292" or "616 / 48.7", or else the one."""
    if isinstance(text, Typed):
        return [text]
    return [half.strip() for half in BETWEEN_FIGURES.split(text, maxsplit=1)]


def factor_of(unit: str, ours: str) -> Decimal | None:
    """Return what converts a written unit to ours, or None if nothing does."""
    unit = tidied(unit).strip("()[]")
    if factor := MORE_UNITS.get(ours, {}).get(unit):
        return Decimal(factor)
    return units.unit_factor(unit, ours)


def is_unit(text: str) -> bool:
    return units.is_unit(text) or any(text in more for more in MORE_UNITS.values())


def factor_in(heading: str, ours: str) -> Decimal | None:
    """Return the factor of the last unit in a heading that converts to ours."""
    for word in reversed(heading_key(heading).split("_")):
        if factor := factor_of(word, ours):
            return factor
    return None


def quantity_in(
    text: str, spelling: Spelling, ours: str, factor: Decimal | None
) -> Quantity | None:
    """Return one figure in our unit, or None if it is blank. Raise ValueError if bad.

    `factor` is that of the column's unit, or None if nothing states one.
    """
    if is_blank(text):
        return None
    if ours == "tokens" and THOUSANDS.fullmatch(text):
        text = text.replace(",", "")  # nobody counts tokens to three decimals
    unit = TRAILING_UNIT.search(text[-20:])
    if unit and unit[0].lower() in MORE_UNITS.get(ours, {}):
        text, factor = text.removesuffix(unit[0]).strip(), factor_of(unit[0], ours)
    # Seconds and milliseconds are both usual, so a time needs its unit written.
    if factor is not None or ours in units.TIME_UNITS:
        return spelling.quantity(text, ours, factor)

    quantity = spelling.quantity(text, ours)
    most = MOST_WITHOUT_UNIT.get(ours)
    if quantity and most and quantity.get("value", 0) > most:
        if not re.search("[a-zA-Z]", text):
            raise ValueError(f"it has no unit, and is too large to be in {ours}")
    return quantity
