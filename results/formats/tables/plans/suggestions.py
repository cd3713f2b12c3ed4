"""A table's columns, with what has been suggested for each so far."""

import re
from dataclasses import dataclass, field
from typing import Literal

from results.formats.plan import ColumnPlan
from results.formats.tables import columns as by_cells
from results.formats.tables import quantities
from results.formats.tables.cells import tidied
from results.formats.tables.grid import heading_key
from results.formats.tables.plans import figure_cells, layout, titles
from results.formats.tables.plans.layout import Table

Certainty = Literal["certain", "guess", "unknown", "confirmed"]
SAMPLE = 200  # cells of a column that a guess looks at
BY_TITLE_WHY = "The words above each table name its metric."
SERVING = re.compile(r"request_(rate|throughput)|(^|_)(qps|rps|req_s)(_|$)")


@dataclass
class Suggestion:
    """A column's proposed plan, and why, in words for whoever confirms it."""

    column: ColumnPlan
    certainty: Certainty = "unknown"
    why: str = ""

    @property
    def is_sure(self) -> bool:
        return self.certainty in ("certain", "confirmed")

    def take(self, certainty: Certainty, why: str, holds: str, **gives: str) -> None:
        self.column.holds = holds
        self.column.gives = self.column.gives | gives
        self.certainty = certainty
        self.why = why


@dataclass
class Columns:
    """The columns of the tables that share a header."""

    tables: list[Table]
    has_streams_set: bool = False  # the importer says that there were several
    test_levels: list[int] = field(default_factory=list)  # titles that surely name one
    suggestions: list[Suggestion] = field(init=False)

    def __post_init__(self) -> None:
        self.headings = [heading[:200] for heading in self.tables[0].headings]
        self.keys = [heading_key(heading) for heading in self.headings]
        self.cells = [self._filled(index) for index in range(len(self.headings))]
        self.by_key = dict(zip(self.keys, self.cells, strict=True))
        self.suggestions = [
            Suggestion(ColumnPlan(heading=heading.replace("\0", " ")))
            for heading in self.headings
        ]

    def _filled(self, index: int) -> list[str]:
        cells = layout.cells_under(self.tables, index)
        return [cell for cell in cells if not figure_cells.is_blank(cell[:40])]

    def undecided(self) -> list[int]:
        return [
            index
            for index, suggestion in enumerate(self.suggestions)
            if suggestion.certainty == "unknown"
        ]

    def holding(self, name: str) -> list[int]:
        return [
            index
            for index, each in enumerate(self.suggestions)
            if name in (each.column.holds, each.column.then)
        ]

    def hold_figures(self) -> bool:
        return any(each.column.holds_figures for each in self.suggestions)

    def are_figures(self, index: int) -> bool:
        sample = self.cells[index][:SAMPLE]
        figures = [
            cell
            for cell in sample
            if figure_cells.looks_like_figure(cell)
            or quantities.outcome_named(tidied(cell[:40]))
        ]
        return bool(figures) and 2 * len(figures) >= len(sample)

    def titles_name_metric(self, index: int) -> bool:
        """Return whether each table must take a column's metric from its own title."""
        named = {
            titles.naming_metric(table, self.test_levels, self.headings[index]).metric
            for table in self.tables
        }
        if named == {"decode_tps"} and self.has_streams():
            return False  # people call all streams' speed that too
        if self.test_levels:
            return named != {""}
        return len(named) > 1 or bool(named - {"", "decode_tps"})

    def has_streams(self) -> bool:
        meanings = {
            self.keys[index]: "concurrency" for index in self.holding("concurrency")
        }
        return (
            self.has_streams_set
            or (not meanings and self._titles_name_streams())
            or any(SERVING.search(key) for key in self.keys)
            or by_cells.has_many_streams(meanings, self.by_key)
        )

    def _titles_name_streams(self) -> bool:
        return any(
            titles.read_title(text).gives.get("concurrency", "1") != "1"
            for table in self.tables
            for text in (table.caption, *table.titles)
        )
