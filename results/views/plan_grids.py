"""A file's own grid, with the controls of its plan above each column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.forms import BoundField

from results.core.display import counted
from results.formats.plan import UNDECIDED, TablePlan
from results.formats.tables.plans.proposing import ShapeProposal
from results.pages import plan_words
from results.views.plan_choices import PlanChoices
from results.views.plan_forms import MAX_COLUMNS, ColumnControls, TableForm

MAX_ROWS = 8
MENU_CHARACTERS = 18
MAX_FIELDS = 900  # Django refuses a form with more than 1,000


class Doubt(NamedTuple):
    kind: str
    why: str = ""


UNKNOWN = Doubt("unknown")


class GridColumn(NamedTuple):
    heading: str
    name: str
    controls: ColumnControls
    conditions: str
    doubt: Doubt | None

    @property
    def long_label(self) -> str:
        """What it holds, if its menu is too narrow to show that."""
        words = plan_words.label(self.controls.holds.value() or UNDECIDED)
        return words if len(words) > MENU_CHARACTERS else ""

    @property
    def has_errors(self) -> bool:
        return any(field.errors for field in self.controls.more)


class Title(NamedTuple):
    example: str
    others: int
    field: BoundField
    doubt: Doubt | None


class Setting(NamedTuple):
    field: BoundField
    doubt: Doubt | None


@dataclass
class Grid:
    file_name: str
    shape: ShapeProposal
    # The site's own proposal, unless a saved plan has answered its doubts.
    fresh: ShapeProposal | None
    form: TableForm

    @property
    def name(self) -> str:
        first = self.shape.tables[0]
        return f"{self.file_name}: {first.place}the table at row {first.header.number}"

    @property
    def size(self) -> str:
        tables = self.shape.tables
        rows = counted(sum(len(table.rows) for table in tables), "row")
        if len(tables) > 1:
            rows += f" in {len(tables):,} tables with this header"
        return rows if self.shape.plan.has_figures else f"{rows}; it is skipped"

    @property
    def rows(self) -> list[list[str]]:
        first = self.shape.tables[0]
        lines = [first.units] if first.units else []
        lines += [line.cells for line in first.rows[:MAX_ROWS]]
        width = min(len(first.headings), MAX_COLUMNS)
        return [(cells + [""] * width)[:width] for cells in lines]

    @property
    def left_out(self) -> str:
        first = self.shape.tables[0]
        words = []
        if len(first.rows) > MAX_ROWS or len(self.shape.tables) > 1:
            shown = counted(min(len(first.rows), MAX_ROWS), "row")
            words.append(f"The grid shows the first {shown}. All are read alike.")
        if len(first.headings) > MAX_COLUMNS:
            words.append(
                f"To change a column after the first {MAX_COLUMNS}, download the plan, "
                "edit it and upload it."
            )
        return " ".join(words)

    @property
    def has_switch(self) -> bool:
        return any(field.value() for field in self.form.switches)

    @property
    def columns(self) -> list[GridColumn]:
        headings = self.shape.tables[0].headings
        return [
            GridColumn(
                headings[index],
                headings[index] or f"column {index + 1}",
                self.form.column(index),
                plan_words.conditions(column),
                self._doubt_about(index),
            )
            for index, column in enumerate(self.form.plan.columns[:MAX_COLUMNS])
        ]

    def _doubt_about(self, index: int) -> Doubt | None:
        column = self.form.plan.columns[index]
        if column.holds == UNDECIDED:
            return UNKNOWN
        if self.fresh and self.fresh.plan.turned == self.form.plan.turned:
            suggestion = self.fresh.suggestions[index]
            if suggestion.column == column and not suggestion.is_sure:
                return Doubt("guess", suggestion.why)
        return None

    @property
    def titles(self) -> list[Title]:
        found = []
        levels = zip(self.form.plan.titles, self.shape.titles, strict=False)
        for level, (gives, titles) in enumerate(levels):
            doubt = UNKNOWN if gives == UNDECIDED else None
            if not doubt and self.fresh:
                is_proposed = self.fresh.plan.titles[level : level + 1] == [gives]
                is_certain = self.fresh.certain.titles[level : level + 1] == [gives]
                doubt = Doubt("guess") if is_proposed and not is_certain else None
            field = self.form[f"title{level}"]
            found.append(Title("".join(titles[:1])[:60], len(titles) - 1, field, doubt))
        return found

    @property
    def settings(self) -> list[Setting]:
        """The controls of its marks, of what holds for every row, and of its tests."""
        proposed = self.fresh.plan if self.fresh else TablePlan(shape="")
        found = []
        for index, sign in enumerate(self.form.plan.marks):
            found.append(_setting(self.form[f"mark{index}"], proposed.marks.get(sign)))
        for field in self.form.named("table-gives-"):
            name = field.name.removeprefix("table-gives-")
            found.append(_setting(field, proposed.gives.get(name)))
        return found + [Setting(field, None) for field in self.form.named("test")]

    @property
    def has_doubt(self) -> bool:
        parts: list[GridColumn | Title | Setting] = [*self.columns, *self.titles]
        parts += self.settings
        return any(part.doubt for part in parts)


def _setting(field: BoundField, guess: str | None) -> Setting:
    return Setting(field, Doubt("guess") if guess and field.value() == guess else None)


def grids(choices: PlanChoices) -> Iterator[Grid]:
    """Yield a grid for each kind of table, as far as one form can hold their fields."""
    if choices.proposed is None or choices.fresh is None:
        return
    saved = [table for each in choices.saved for table in each.plan.tables]
    answered = {table.shape for table in saved if choices.is_read_as(table)}
    shapes = choices.proposed.shapes
    fields = 0
    for key in sorted(shapes, key=lambda key: not shapes[key].plan.has_figures):
        form = choices.invalid.get(key)
        if form is None or len(form.plan.columns) != len(shapes[key].plan.columns):
            form = TableForm(shapes[key].plan)
        fields += len(form.fields)
        if fields > MAX_FIELDS:
            return
        fresh = None if key in answered else choices.fresh.shapes.get(key)
        yield Grid(choices.proposed.first_files[key], shapes[key], fresh, form)
