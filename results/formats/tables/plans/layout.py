"""Splits a page, a CSV file or a workbook into its tables, each with its titles."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, pairwise, zip_longest
from typing import NamedTuple

from results.core.records import sha256
from results.formats.base import FormatError, Upload
from results.formats.plan import TablePlan
from results.formats.tables import markdown, workbook
from results.formats.tables.cells import BLANKS, tidied
from results.formats.tables.grid import (
    HEADER_WITHIN,
    HEADER_WITHIN_CHARACTERS,
    MARKDOWN_HEADER_WITHIN,
    SUMMARIES,
    heading_key,
    require_within_limits,
)
from results.formats.tables.lines import MAX_COLUMNS, Line, delimited
from results.formats.tables.plans.figure_cells import is_unit, looks_like_figure
from results.formats.tables.plans.names import quant_in_title
from results.formats.tables.plans.two_row_headers import joined

DELIMITERS = ("|", ",", ";", "\t")
MAX_TITLES = 6
MAX_TITLE_LENGTH = 200
HEADING = re.compile(r"(#{1,6}) +(.+)")
BOLD_LINE = re.compile(r"(\*\*|__).+\1:?")
UNDERLINE = re.compile(r"={3,}|-{3,}")
NUMBERED_CAPTION = re.compile(r"table ?\d{1,3}\b", re.IGNORECASE)
PLAIN_LEVEL = 7  # of a title that is no Markdown heading


@dataclass
class Table:
    header: Line
    delimiter: str  # "|" in Markdown, and blank in a workbook
    place: str = ""  # starts every message, where a workbook has several sheets
    titles: list[str] = field(default_factory=list)  # the nearest first
    caption: str = ""  # the last line of words above it
    units: list[str] = field(default_factory=list)  # from a row under the header
    rows: list[Line] = field(default_factory=list)
    remarks: list[Line] = field(default_factory=list)  # and sums, among its rows
    width: int = 0  # of the header, with any blank headings at its end

    @property
    def headings(self) -> list[str]:
        return self.header.cells

    @cached_property
    def shape(self) -> str:
        return shape_of(self.headings)

    @property
    def name(self) -> str:
        """The table as a message calls it."""
        about = self.titles[0] if self.titles else ", ".join(self.headings)
        return f"{self.place}The table at row {self.header.number} ({about[:60]!r})"

    def add(self, lines: Iterable[Line]) -> None:
        for line in lines:
            first, *others = line.cells
            is_lone = not any(others) or not any([first, *others[1:]])
            is_words = is_lone and not looks_like_figure(first or others[0])
            if (is_words and self.width > 2) or first.casefold() in SUMMARIES:
                self.remarks.append(line)
            else:
                self.rows.append(line)

    def turned(self) -> "Table":
        """Return the table with its rows as columns."""
        lines = [line.cells for line in (self.header, *self.rows)]
        if len(lines) > MAX_COLUMNS:
            raise FormatError(f"{self.name} has too many rows for each to be a metric.")
        first, *others = zip_longest(*lines, fillvalue="")
        number = self.header.number
        header = Line(number, list(first))
        table = replace(self, header=header, units=[], rows=[], width=len(first))
        table.remarks = list(self.remarks)
        for cells in filter(any, others):
            label = heading_key(cells[0])
            if label in ("unit", "units"):
                table.units = list(cells)
            elif label in ("note", "notes", "comment", "comments", "remarks"):
                table.remarks.append(Line(number, list(cells)))
            else:
                table.add([Line(number, list(cells))])
        return table


class Candidate(NamedTuple):
    """A line that may be a header, with what lies around it."""

    cells: list[str]
    following: list[str]  # the next line that is not empty
    is_after_gap: bool
    open_table: Table | None


IsHeader = Callable[[Candidate], bool]


def shape_of(headings: list[str]) -> str:
    """Return what headers share that differ only in case, spacing or punctuation."""
    keys = [heading_key(heading) for heading in headings]
    return sha256("|".join(keys).rstrip("|"))[:12]


def split(upload: Upload, delimiter: str, is_header: IsHeader) -> list[Table]:
    """Return every table, even with no rows. A line above a Markdown rule heads one."""
    if upload.is_workbook:
        return list(_workbook_tables(upload, is_header))
    if delimiter == "|":
        text = markdown.without_words_after_headers(upload.text)
        tables = _tables(markdown.rows(text), delimiter, is_header)
        _add_markdown_titles([table for table in tables if table.rows], text)
        return tables
    return _tables(delimited(upload.text, delimiter), delimiter, is_header)


def has_header(upload: Upload, delimiter: str, is_header: IsHeader) -> bool:
    """Return whether a header is near the top, if the text is split this way."""
    if upload.is_workbook:
        tops = [sheet.lines() for sheet in workbook.sheets(upload.content)]
    elif delimiter not in upload.text:
        return False
    elif delimiter == "|":
        tops = [markdown.rows(markdown.without_words_after_headers(upload.text))]
    else:
        top = upload.text[:HEADER_WITHIN_CHARACTERS]
        tops = [delimited(top, delimiter, lenient=True)]
    within = MARKDOWN_HEADER_WITHIN if delimiter == "|" else HEADER_WITHIN
    for lines in tops:
        filled = (line.cells[:MAX_COLUMNS] for line in joined(islice(lines, within)))
        for cells, following in pairwise(chain(filter(any, filled), [[]])):
            if len(cells) > 1 and is_header(Candidate(cells, following, True, None)):
                return True
    return False


def fits(plan: TablePlan, table: Table) -> bool:
    """Return whether the plan has this table's columns."""
    if plan.labels not in ("", table.shape):
        return False
    return len(plan.columns) == len(table.headings) and all(
        not column.heading or heading_key(column.heading) == heading_key(heading)
        for column, heading in zip(plan.columns, table.headings, strict=True)
    )


def cells_under(tables: Iterable[Table], index: int) -> list[str]:
    """Return the cells of one column that are not empty."""
    return [
        row.cells[index]
        for table in tables
        for row in table.rows
        if index < len(row.cells) and row.cells[index]
    ]


def titles_by_level(tables: list[Table]) -> list[list[str]]:
    """Return the different titles at each distance from the tables, nearest first."""
    levels = zip_longest(*(table.titles for table in tables), fillvalue="")
    return [list(dict.fromkeys(filter(None, titles))) for titles in levels]


def by_shape(tables: Iterable[Table]) -> dict[str, list[Table]]:
    groups: dict[str, list[Table]] = {}
    for table in tables:
        groups.setdefault(table.shape, []).append(table)
    return groups


def _workbook_tables(upload: Upload, is_header: IsHeader) -> Iterator[Table]:
    sheets = workbook.sheets(upload.content)
    for sheet in sheets:
        for table in _tables(sheet.lines(), "", is_header):
            if len(sheets) > 1:
                table.place = f"Sheet {sheet.title}: "
                table.titles.append(sheet.title)
            yield table


def _tables(lines: Iterable[Line], delimiter: str, is_header: IsHeader) -> list[Table]:
    tables: list[Table] = []
    titles = _Titles()
    lone: list[Line] = []  # titles if a header comes next, or else rows
    for (line, gap), (following, _) in pairwise(_filled(joined(lines), delimiter)):
        table = tables[-1] if tables else None
        is_ruled = gap and delimiter == "|"
        candidate = Candidate(line.cells, following.cells, gap or bool(lone), table)
        if is_ruled or is_header(candidate):
            words = ["".join(each.cells) for each in lone]
            if table and delimiter == "|":
                table.add(lone)
            elif words:
                titles.add([_Title(PLAIN_LEVEL, text) for text in words])
            header = Line(line.number, _without_empty_end(line.cells))
            tables.append(Table(header, delimiter, titles=titles.nearest_first()))
            tables[-1].width = len(line.cells)
            tables[-1].caption = words[-1][:MAX_TITLE_LENGTH] if words else ""
        elif (
            table
            and not (table.rows or table.units or lone)
            and holds_units(line.cells)
        ):
            table.units = line.cells
        elif len(line.cells) - line.cells.count("") == 1:
            lone.append(line)
            continue
        elif table:
            table.add([*lone, line])
        lone = []
    if tables:
        tables[-1].add(lone)
    return tables


def _filled(lines: Iterable[Line], delimiter: str) -> Iterator[tuple[Line, bool]]:
    """Yield each line that is not empty and whether a gap precedes it, then an end."""
    gap = False
    for index, line in enumerate(lines):
        require_within_limits(index, line)
        if any(line.cells):
            yield line, gap
            gap = False
        elif delimiter != "|" or not line.cells:
            gap = True
    yield Line(0, []), False


def _without_empty_end(cells: list[str]) -> list[str]:
    last = max(
        index for index, cell in enumerate(cells) if heading_key(cell) or not index
    )
    return cells[: last + 1]


def holds_units(cells: list[str]) -> bool:
    texts = (tidied(cell).strip("()[]") for cell in cells)
    return all(text in BLANKS or is_unit(text) for text in texts)


class _Title(NamedTuple):
    level: int
    text: str


@dataclass
class _Titles:
    """The titles in force, the outermost first."""

    stack: list[_Title] = field(default_factory=list)

    def add(self, new: list[_Title]) -> None:
        """Put the titles between two tables in the place of those that they end.

        Pages nest titles of one level too: after "Card A, FP8, 512_512", a lone
        "1024_128" replaces only the last.
        """
        top = min(title.level for title in new)
        first = next(index for index, title in enumerate(new) if title.level == top)
        kept = [title for title in self.stack if title.level <= top]
        for title in new[first:]:
            if title.level == top and kept and kept[-1].level == top:
                kept.pop()
        for title in new[first:]:
            while kept and kept[-1].level > title.level:
                kept.pop()
            kept.append(_Title(title.level, title.text[:MAX_TITLE_LENGTH]))
        self.stack = kept[-MAX_TITLES:]

    def nearest_first(self) -> list[str]:
        return [title.text for title in reversed(self.stack)]


def _add_markdown_titles(tables: list[Table], text: str) -> None:
    lines = text.split("\n")
    starts = [0, *(table.rows[-1].number for table in tables)]
    ends = [*(table.header.number - 1 for table in tables), len(lines)]
    gaps = [_words(lines[start:end]) for start, end in zip(starts, ends, strict=True)]
    if _has_captions_below(gaps):
        for above, below in pairwise(gaps):
            above.append(f"**{_plain(below.pop(0))}**")
    titles = _Titles()
    for table, words in zip(tables, gaps, strict=False):
        found = list(chain.from_iterable(map(_title_in, words)))
        if words:
            table.caption = _plain(words[-1])
            # Words count as a title only where there is no better one.
            titles.add(found or [_Title(PLAIN_LEVEL, table.caption)])
        table.titles = titles.nearest_first()


def _words(lines: list[str]) -> list[str]:
    """Return the lines of words. An underlined heading gets its # signs."""
    words = []
    stripped = (line.strip()[:MAX_TITLE_LENGTH] for line in _outside_code(lines))
    for line, following in pairwise(chain(stripped, [""])):
        if "|" in line or not re.search(r"\w", line):
            continue
        if UNDERLINE.fullmatch(following) and not HEADING.fullmatch(line):
            line = f"# {line}" if "=" in following else f"## {line}"
        words.append(line)
    return words


def _has_captions_below(gaps: list[list[str]]) -> bool:
    """Return whether a caption follows every table, and none precedes the first."""

    def is_caption(line: str) -> bool:
        text = _plain(line)
        is_such = NUMBERED_CAPTION.match(text) or quant_in_title(text)
        return bool(is_such) and not HEADING.fullmatch(line)

    first, *others = gaps
    if first and is_caption(first[-1]):
        return False
    return all(words and is_caption(words[0]) for words in others)


def _outside_code(lines: list[str]) -> Iterator[str]:
    """Yield the lines that are not between a pair of fences, where # is a comment."""
    fenced: list[str] | None = None
    for line in lines:
        if line.lstrip().startswith("```"):
            fenced = [] if fenced is None else None
        elif fenced is None:
            yield line
        else:
            fenced.append(line)
    yield from fenced or []


def _title_in(line: str) -> list[_Title]:
    if heading := HEADING.fullmatch(line):
        return [_Title(len(heading[1]), _plain(heading[2]))]
    if BOLD_LINE.fullmatch(line):
        return [_Title(PLAIN_LEVEL, _plain(line))]
    return []


def _plain(line: str) -> str:
    return markdown.plain(line.strip("#: ")).strip(": ")
