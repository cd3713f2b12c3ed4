"""Spots tables in text of any layout, so that those which are not read can be named.

Nothing here decides what is read, so it may change within a format's version.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from results.core.vocabulary.metrics import METRICS
from results.formats.base import Upload
from results.formats.tables import headings, markdown
from results.formats.tables.grid import Grid, heading_key
from results.formats.tables.lines import MAX_COLUMNS, Line, each_line
from results.formats.tables.plans.figure_cells import looks_like_figure
from results.formats.tables.plans.heading_words import read_heading

BOX = "│"
SPACES = "  "
# A line is split by the first of these that it has.
DELIMITERS = (BOX, "|", "\t", ";", ",", SPACES)
BOX_BARS = re.compile("[┃║]")
RULE = re.compile(r"[\s|:+=\u2500-\u257f-]{3,}")
COMMA_IN_NUMBER = re.compile(r"(?<=\d),(?=\d)")
GAP = re.compile(" {2,}")
# A log's prefix, a setting, a command's option or JSON.
NO_HEADING = re.compile(r": | = |:$|^(--?\w|[{$])")
LONGEST_HEADING = 60
MOST_HEADER_LINES = 10
SUBJECTS = ("model", "hardware", "quant")
HOW_TO_KEEP = "If it holds results, import it on its own, as CSV or Markdown."


class Sighting(NamedTuple):
    header: Line
    delimiter: str
    first_row: int  # the number of the first line with a figure


class _SplitLine(NamedTuple):
    number: int
    delimiter: str
    text: str

    @property
    def cells(self) -> list[str]:
        if self.delimiter == SPACES:
            cells = GAP.split(self.text.strip())
        elif self.delimiter in (BOX, "|"):
            cells = self.text.strip().strip(self.delimiter).split(self.delimiter)
        else:
            cells = next(csv.reader([self.text], delimiter=self.delimiter))
        return [markdown.plain(cell.strip()) for cell in cells[:MAX_COLUMNS]]


def sight_tables(text: str) -> Iterator[Sighting]:
    """Yield each run of lines that has a header of results and a figure under it."""
    for delimiter, lines in groupby(_split_lines(text), attrgetter("delimiter")):
        if delimiter and (sighting := _table_in(lines, delimiter)):
            yield sighting


def name_other_layouts(upload: Upload, tables: list[Grid]) -> None:
    """Warn of each table that is not split as these are."""
    delimiters = {table.delimiter for table in tables}
    for other in sight_tables(upload.text):
        if other.delimiter not in delimiters:
            warn_of_layout(upload, other)


def warn_of_layout(upload: Upload, other: Sighting) -> None:
    upload.warn(
        f"{name_of(other.header)} is skipped: it is not laid out like the tables "
        f"that are read. {HOW_TO_KEEP}"
    )


def name_of(header: Line) -> str:
    return f"The table at row {header.number} ({', '.join(header.cells)[:80]})"


def _split_lines(text: str) -> Iterator[_SplitLine]:
    for number, line in enumerate(each_line(text), 1):
        line = line[: markdown.MAX_LINE_LENGTH].rstrip().replace("\0", "")
        if not RULE.fullmatch(line):
            line = BOX_BARS.sub(BOX, line)
            yield _SplitLine(number, _delimiter_of(line.lstrip()), line)


def _delimiter_of(line: str) -> str:
    if SPACES in line:
        line = COMMA_IN_NUMBER.sub("", line)
    for delimiter in DELIMITERS:
        if delimiter in line:
            return delimiter
    return ""


def _table_in(lines: Iterable[_SplitLine], delimiter: str) -> Sighting | None:
    above: list[Line] = []
    for line in lines:
        cells = line.cells
        if any(map(looks_like_figure, cells)):
            for header in above:
                if _heads(header.cells, cells, delimiter):
                    return Sighting(header, delimiter, line.number)
            above.clear()
        if len(above) < MOST_HEADER_LINES and _could_be_header(cells):
            above.append(Line(line.number, cells))
    return None


def _could_be_header(cells: list[str]) -> bool:
    is_sentence = " " in cells[-1] and cells[-1].endswith((".", "!", "?"))
    if len(cells) < 2 or is_sentence:
        return False
    if any(len(cell) > LONGEST_HEADING or NO_HEADING.search(cell) for cell in cells):
        return False
    # Numbers may head columns, as depths do, but only beside a heading that is known.
    return not any(map(looks_like_figure, cells)) or _meaning(cells[0]) in SUBJECTS


def _heads(header: list[str], row: list[str], delimiter: str) -> bool:
    if delimiter in (BOX, "\t"):  # which logs and sentences seldom have
        return True
    if delimiter != SPACES and len(row) != len(header):
        return False
    if len(row) > 2 and all(map(looks_like_figure, row[1:])):
        return True
    return any(
        _meaning(cell) in METRICS or headings.RATE.search(heading_key(cell))
        for cell in header
    )


def _meaning(heading: str) -> str:
    return read_heading(heading).meaning
