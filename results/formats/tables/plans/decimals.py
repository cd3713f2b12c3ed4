"""Settles a number such as 9,592 by the other numbers in its file."""

import re
from dataclasses import replace

from results.formats.base import Upload
from results.formats.plan import FIELDS, Plan, TablePlan
from results.formats.tables.cells import Spelling, decimal_marks_in
from results.formats.tables.plans import layout
from results.formats.tables.plans.layout import Table

ONE_NUMBER = re.compile(r"[~≈≥]?\d[\d.,]{0,20}( ?[a-zA-Z%/]{1,8})?\W?")
DOUBTFUL_COMMA = re.compile(r"(?<![\d.,])[1-9]\d{0,2},\d{3}(?![\d.,])")


class DecimalEvidence:
    """A file's decimal mark, as its figures or else its other numbers show it."""

    def __init__(self, groups: dict[str, list[Table]], plan: Plan) -> None:
        self.of_figures: set[str] = set()
        self.of_others: set[str] = set()
        for shape, tables in groups.items():
            if table_plan := plan.for_shape(shape):
                self._look_at(tables, table_plan)

    def _look_at(self, tables: list[Table], plan: TablePlan) -> None:
        if plan.turned:
            tables = [table.turned() for table in tables]
        for index, column in enumerate(plan.columns):
            cells = layout.cells_under(tables, index)
            if column.holds_figures:
                self.of_figures |= decimal_marks_in(cells)
            elif column.holds not in FIELDS:
                self.of_others |= decimal_marks_in(filter(ONE_NUMBER.fullmatch, cells))

    def spelling(
        self, upload: Upload, tables: list[Table], plan: TablePlan
    ) -> Spelling:
        figures = [
            layout.cells_under(tables, index)
            for index, column in enumerate(plan.columns)
            if column.holds_figures
        ]
        dates = [
            cell
            for index, column in enumerate(plan.columns)
            if column.holds == "date"
            for cell in layout.cells_under(tables, index)
        ]
        cells = [cell for column in figures for cell in column]
        spelling = Spelling(
            upload,
            number_cells=lambda: cells,
            date_cells=lambda: dates,
            semicolons=tables[0].delimiter == ";",
            decimal=plan.decimal,
            date_order=plan.date_order,
        )
        if plan.decimal or decimal_marks_in(cells):
            return spelling
        # Other columns may hold lists, as in 1,1, so they only settle a real doubt.
        is_doubtful = (
            spelling.semicolons
            or any(DOUBTFUL_COMMA.search(cell) for cell in cells)
            or any(spelling.doubtful_among(column) for column in figures)
        )
        marks = self.of_figures or (self.of_others if is_doubtful else set())
        return replace(spelling, decimal=min(marks) if len(marks) == 1 else "")
