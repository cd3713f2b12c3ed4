"""Reads a cell as a count, a figure or a date, the way its table writes them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from results.formats.base import Upload
from results.formats.tables import dates, numerals, quantities, units
from results.formats.tables.quantities import Quantity
from results.formats.tables.workbook import Typed

DASHES = {"-", "--", "–", "—", "−"}
NOT_AVAILABLE = {"n/a", "n.a.", "#n/a", "na", "none", "null", "?", "unknown", "tbd"}
BLANKS = {"", *DASHES, *NOT_AVAILABLE}
# Chinese and Japanese keyboards type full-width digits and punctuation.
FULL_WIDTH = {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}
PLAIN_CHARACTERS = FULL_WIDTH | {ord("’"): "'"}
# Most cells are such a number. Three decimals are left out: they may be thousands.
PLAIN_NUMBER = re.compile(r"\d{1,12}(\.\d{1,2}|\.\d{4,20})?")


def tidied(cell: str) -> str:
    """Return the cell in lower case, with plain characters and single spaces."""
    if not cell.isascii():
        cell = cell.translate(PLAIN_CHARACTERS)
    return " ".join(cell.split()).casefold()


def decimal_marks_in(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that the cells show beyond doubt."""
    marks = set()
    for cell in cells:
        if not isinstance(cell, Typed):
            for number in re.findall(r"\d[\d.,]*\d", cell):
                marks.add(numerals.decimal_mark(number))
    return marks - {""}


@dataclass
class Spelling:
    """How one table writes numbers and dates. A bad cell raises ValueError.

    The table's other cells are read only when one could go either way.
    """

    upload: Upload
    number_cells: Callable[[], Iterable[str]]
    date_cells: Callable[[], Iterable[str]]
    semicolons: bool = False
    decimal: str = ""  # the decimal mark, if it is already known
    date_order: str = ""

    def count(self, cell: str) -> int | None:
        """Return the cell's whole number, or None if it is blank."""
        if cell.isascii() and cell.isdigit() and len(cell) < 10:
            return int(cell)
        text = quantities.FOOTNOTE.sub("", self._text(cell))
        if text in BLANKS:
            return None
        return numerals.parse_count(text, is_typed=isinstance(cell, Typed))

    def quantity(
        self, cell: str, ours: str, heading_factor: Decimal | None = Decimal(1)
    ) -> Quantity | None:
        """Return the cell's figure in our unit, or None if it is blank.

        With no `heading_factor`, the cell must give its unit.
        """
        if heading_factor is not None and PLAIN_NUMBER.fullmatch(cell):
            return {"value": units.scaled(Decimal(cell), heading_factor)}
        text, note = quantities.split_note(self._text(cell), written=cell)
        if text in BLANKS:
            return None
        if outcome := quantities.outcome_named(text):
            return {"outcome": outcome, "note": f"The source says {cell}."}
        parse_number = Decimal if isinstance(cell, Typed) else self._number
        quantity = quantities.parse_quantity(text, ours, heading_factor, parse_number)
        if note:
            quantity["note"] = note
        return quantity

    def day(self, cell: str) -> str:
        """Return the cell's date as 2026-08-11 or 2026-08, or "" if it is blank."""
        text = dates.TIME_OR_WEEKDAY.sub("", self._text(cell))
        if text in BLANKS:
            return ""
        return dates.parse_day(text, lambda: self._date_order)

    def unit(self, cell: str) -> str:
        """Return a cell from a row of units, without its brackets."""
        return self._text(cell).strip("()[]")

    def is_unit_or_blank(self, cell: str) -> bool:
        text = self.unit(cell)
        return text in BLANKS or units.is_unit(text)

    def doubtful_among(self, column: list[str]) -> str:
        """Return a cell such as 1.930 beside 703, if nothing settles its point."""
        if not any(re.fullmatch(r"\d{3}", cell) for cell in column):
            return ""
        if self._decimal_marks:
            return ""
        for cell in column:
            if re.fullmatch(r"[1-9]\d?\.\d{3}", cell) and not isinstance(cell, Typed):
                return cell
        return ""

    def _text(self, cell: str) -> str:
        return tidied(self.upload.cell_to_parse(cell))

    def _number(self, text: str) -> Decimal:
        return numerals.parse_number(text, self._settle_mark)

    def _settle_mark(self, doubtful: str) -> str:
        """Return the table's decimal mark, for a number such as 1,252."""
        if len(self._decimal_marks) == 1:
            [mark] = self._decimal_marks
            return mark
        if doubtful == "." and not self.semicolons and not self._decimal_marks:
            return "."
        raise numerals.DoubtError(numerals.AMBIGUOUS_MARK, numerals.MARK_ADVICE)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        given = self.upload.options.set.get("decimal", self.decimal)
        if given in (",", "."):
            return {given}
        return decimal_marks_in(self.number_cells())

    @cached_property
    def _date_order(self) -> str:
        """The order of day and month, or "" if the table shows neither or both."""
        given = self.upload.options.set.get("date_order", self.date_order)
        if given in ("dmy", "mdy"):
            return given
        orders = {dates.order_shown(self._text(cell)) for cell in self.date_cells()}
        orders.discard("")
        return orders.pop() if len(orders) == 1 else ""
