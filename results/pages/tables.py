"""Tables as pages show them. The same table becomes the HTML and the CSV."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from django.utils.text import slugify

from results.core import display
from results.core.figures import ReadableFigure

LONGEST_LABEL = 40  # longer text gets a wide column
SEEN_AT_A_GLANCE = 5  # rows
NARROW_COLUMNS = 5  # a table with no more than these does not fill the page's width

# On a phone, rows become cards, or lose their lesser columns, or scroll sideways.
PhoneLayout = Literal["cards", "fewer-columns", "scrolls"]


class Link(NamedTuple):
    text: str
    url: str


@dataclass(slots=True)
class Cell:
    """A figure, or text. Text computed from figures links to them, with their marks."""

    text: str = ""
    url: str = ""
    figure: ReadableFigure | None = None
    number: float | None = None  # what sorts it, and what the CSV gives for the text
    old_text: str = ""  # what the text was before one of its figures was corrected
    marks: str = ""
    below: str = ""
    below_url: str = ""
    best: bool = False
    gap: bool = False  # the text says why there is no figure
    tick: bool = False  # the figure can be ticked, to compare or play it
    links: Sequence[Link] = ()  # several links, in place of the text
    on_phone: "Cell | None" = None  # a line below, which only a phone shows
    span: int = 1  # the columns that it covers; its row has no cells for the others
    anchor: str = ""  # in a row's first cell: the id by which links reach the row

    @property
    def words(self) -> str:
        """What a reader sees in it, less its marks and the line below."""
        if self.figure and not self.text:
            if self.figure.withdrawn:
                return "withdrawn"
            return display.value_text(self.figure)
        return self.text or ", ".join(link.text for link in self.links)

    @property
    def amount(self) -> float | None:
        """The number by which it sorts. A range counts as its low end."""
        if self.figure is None:
            return self.number
        if self.figure.withdrawn:
            return None
        return self.figure.value if self.figure.printed else self.figure.min

    @property
    def data(self) -> str | float:
        """The cell's value in a CSV."""
        if self.figure and not (self.text or self.figure.withdrawn):
            return self.figure.printed or self.words
        if self.number is not None:
            return round(self.number, 6)
        return self.words

    @property
    def qualifier(self) -> str:
        if self.figure:
            return self.figure.qualifier
        return "about" if self.text.startswith("~") else ""

    @property
    def flags(self) -> str:
        return self.figure.flags if self.figure else self.marks

    @property
    def run_id(self) -> int | None:
        return self.figure.run_id if self.figure else None


@dataclass(frozen=True)
class Column:
    label: str
    unit: str | None = None  # None: a column of words
    hide_on_phone: bool = False
    style: str | None = None  # its CSS classes; None: they follow from its cells
    quiet: bool = False  # its numbers and links look like plain text
    with_flags: bool = True  # False where the flags have a column of their own
    bare: bool = False  # it shows only its cells' marks and tick boxes
    name: str = ""  # in `ordering`, where that is not made from the label
    lowest_first: bool = False  # on the first click, though it holds numbers
    estimates_apart: bool = False  # a download keeps them out of this column
    actions: bool = False  # it holds controls: it neither sorts nor downloads
    csv_unit: str = ""  # where each cell shows its own, as a duration does

    @cached_property
    def key(self) -> str:
        """Its name in `ordering`."""
        return self.name or slugify(self.label, allow_unicode=True).replace("-", "_")

    @property
    def csv_heading(self) -> str:
        unit = self.unit or self.csv_unit
        return f"{self.label} ({unit})" if unit else self.label

    @property
    def first_order(self) -> str:
        """A reader wants the fastest and the newest first."""
        descends = self.unit is not None or self.key == "date"
        return f"-{self.key}" if descends and not self.lowest_first else self.key


class StyledColumn(NamedTuple):
    column: Column
    style: str  # the CSS classes that its heading and its cells share


class CsvTable(NamedTuple):
    header: list[str]
    rows: list[list[object]]


class Paging(NamedTuple):
    """Which page of a longer table this is."""

    number: int = 1
    has_next: bool = False


@dataclass
class Table:
    name: str
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    note: str = ""  # what it means, in plain words
    paging: Paging = field(default_factory=Paging)
    order: str = ""  # the `ordering` term that its rows follow
    find: str = ""  # the text that its rows were filtered by
    is_folded: bool = False  # only its title is shown, as a link that opens it
    on_phone: PhoneLayout = "cards"

    @property
    def has_ticks(self) -> bool:
        return any(cell.tick for row in self.rows for cell in row)

    @property
    def is_worth_a_search(self) -> bool:
        is_paged = self.paging != Paging()
        return bool(self.find) or is_paged or len(self.rows) > SEEN_AT_A_GLANCE

    @property
    def is_narrow(self) -> bool:
        return len(self.columns) <= NARROW_COLUMNS

    @cached_property
    def styled_columns(self) -> list[StyledColumn]:
        return [
            StyledColumn(column, self._style(index))
            for index, column in enumerate(self.columns)
        ]

    def _style(self, index: int) -> str:
        column = self.columns[index]
        if column.style is not None:
            return column.style
        cells = self._cells(index)
        classes = []
        if index == 0:
            classes.append("subject")
        if column.unit is not None:
            classes.append("number")
        if column.hide_on_phone:
            classes.append("hide-on-phone")
        if any(cell.tick for cell in cells):
            classes.append("ticked")
        if column.unit is None and index > 0:
            if any(len(cell.text + cell.below) > LONGEST_LABEL for cell in cells):
                classes.append("prose")
        return " ".join(classes)

    def as_csv(self) -> CsvTable:
        header = []
        columns = []
        for index, column in enumerate(self.columns):
            if column.actions:
                continue
            for heading, values in _csv_columns(column, self._cells(index)).items():
                header.append(heading)
                columns.append(values)
        return CsvTable(header, [list(row) for row in zip(*columns, strict=True)])

    def _cells(self, index: int) -> list[Cell]:
        return [row[index] for row in self.rows]


def _csv_columns(column: Column, cells: list[Cell]) -> dict[str, Sequence[object]]:
    """Return a column's values by heading, then the extras that any cell of it has."""
    data = [cell.data for cell in cells]
    columns: dict[str, Sequence[object]] = {column.csv_heading: data}
    extras: dict[str, Sequence[object]] = {
        "qualifier": [cell.qualifier for cell in cells],
        "detail": [cell.below for cell in cells],
        "flags": [cell.flags for cell in cells],
        "run_id": [cell.run_id for cell in cells],
    }
    if column.estimates_apart:
        columns[column.csv_heading] = [
            cell.data if cell.figure else None for cell in cells
        ]
        extras["estimate"] = [None if cell.figure else cell.number for cell in cells]
    for name, values in extras.items():
        if any(values):
            columns[f"{column.label} {name}"] = values
    return columns
