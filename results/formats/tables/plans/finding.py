"""Tells a header from a row or a sentence, in a file that has no plan yet."""

import re
from dataclasses import dataclass

from results.core.vocabulary.metrics import METRICS
from results.formats.base import Upload
from results.formats.tables import headings
from results.formats.tables.grid import heading_key, mapped_columns
from results.formats.tables.plans import figure_cells, layout
from results.formats.tables.plans.heading_words import read_heading
from results.formats.tables.plans.layout import Candidate, Table

FIGURE_KEY = re.compile(r"\d[\d_]*(_(t_s|tok_s|tokens_s|tps|ms|s))?")


def find_tables(upload: Upload) -> list[Table]:
    """Return the file's tables: under headers that are known, or else under any."""
    finder = _Finder(upload)
    delimiter = finder.delimiter()
    if delimiter is None:
        return []
    return layout.split(upload, delimiter, finder.is_header)


def has_table(upload: Upload) -> bool:
    return _Finder(upload).delimiter() is not None


@dataclass
class _Finder:
    upload: Upload

    def __post_init__(self) -> None:
        self.mapped = mapped_columns(self.upload)
        plan = self.upload.options.plan
        self.planned = {table.shape for table in plan.tables} if plan else set()
        self.known_shapes: dict[str, bool] = {}

    def delimiter(self) -> str | None:
        for delimiter in layout.DELIMITERS:
            if layout.has_header(self.upload, delimiter, self._is_known):
                return delimiter
        for delimiter in ("|", "\t", ";", ","):
            if layout.has_header(self.upload, delimiter, _stands_over_figures):
                return delimiter
        return None

    def is_header(self, line: Candidate) -> bool:
        table = line.open_table
        if self.planned and layout.shape_of(line.cells) in self.planned:
            return True
        if table is None:
            return self._is_known(line) or _stands_over_figures(line)
        if heading_key(line.cells[0]) == heading_key(table.headings[0]):
            if layout.shape_of(line.cells) == table.shape:
                return True
            if line.cells[0] and (self._is_known(line) or _stands_over_figures(line)):
                return True
        is_apart = line.is_after_gap or not table.rows
        if not self._has_known_header(table):
            if self._is_known(line) and (is_apart or self._count_known(line) > 1):
                return True
        elif is_apart and self._is_known(line) and self._count_known(line) > 1:
            return True
        is_other_width = len(line.cells) != table.width
        return line.is_after_gap and is_other_width and _stands_over_figures(line)

    def _has_known_header(self, table: Table) -> bool:
        if table.shape not in self.known_shapes:
            header = Candidate(table.headings, table.headings, True, None)
            self.known_shapes[table.shape] = self._is_known(header)
        return self.known_shapes[table.shape]

    def _is_known(self, line: Candidate) -> bool:
        """Return whether the line's words alone show that it heads results."""
        if self.planned and layout.shape_of(line.cells) in self.planned:
            return True
        keys = {heading_key(cell) for cell in line.cells}
        if any(FIGURE_KEY.fullmatch(key) for key in keys - self.mapped.keys()):
            return False  # it is a row of figures that is labelled with a metric
        if _is_sentence(line) or (len(keys - {""}) == 1 and _is_a_title(line)):
            return False
        meanings = self._meanings(line)
        if meanings & METRICS.keys() or meanings >= {"model", "hardware"}:
            return True
        return bool(meanings) and any(headings.RATE.search(key) for key in keys)

    def _count_known(self, line: Candidate) -> int:
        return len(self._meanings(line))

    def _meanings(self, line: Candidate) -> set[str]:
        return {
            self.mapped.get(heading_key(cell)) or read_heading(cell[:200]).meaning
            for cell in line.cells
        } - {""}


def _has_figure(cells: list[str]) -> bool:
    return any(map(figure_cells.looks_like_figure, cells))


def _is_a_title(lone: Candidate) -> bool:
    """Return whether a line's only cell heads a table, and not just one column."""
    filled_below = len(lone.following) - lone.following.count("")
    return not _has_figure(lone.following) or filled_below > len(lone.cells)


def _is_sentence(line: Candidate) -> bool:
    last = line.cells[-1]
    ends_like_one = " " in last and last.endswith((".", "!", "?", ":"))
    return (ends_like_one or last.startswith("and ")) and not _has_figure(
        line.following
    )


def _stands_over_figures(line: Candidate) -> bool:
    """Return whether a line of words has a line as wide, with a figure, under it."""
    first, *others = line.cells
    words = [cell for cell in others if not figure_cells.is_blank(cell)]
    if not words or len(line.following) != len(line.cells):
        return False
    if figure_cells.looks_like_figure(first) or first.startswith(("{", "[", '"')):
        return False
    # Numbers may head columns, as depths do, but only beside a heading that is known.
    if _has_figure(words) and not (
        read_heading(first[:200]).meaning in ("model", "hardware", "quant")
        and len(words) > 1
    ):
        return False
    return _has_figure(line.following[1:]) or layout.holds_units(line.following)
