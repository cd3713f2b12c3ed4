"""Finds a table in CSV, TSV, Markdown or xlsx, and hands out its rows by heading."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from itertools import islice, pairwise
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from pydantic import ValidationError

from results.core.columns import FORMULA_STARTS
from results.core.errors import first_problem
from results.core.records import Notice, Record
from results.formats.base import FormatError, Upload
from results.formats.tables import markdown, workbook
from results.formats.tables.cells import BLANKS, Spelling
from results.formats.tables.lines import MAX_COLUMNS, Line, delimited
from results.formats.tables.numerals import DoubtError

MAX_ROWS = 500_000
HEADER_WITHIN = 200  # lines from the top
MARKDOWN_HEADER_WITHIN = 20_000
HEADER_WITHIN_CHARACTERS = 200_000  # in CSV and TSV
SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean", "median")

P = ParamSpec("P")
R = TypeVar("R", bound=Record)
T = TypeVar("T")
Lines = Callable[[], Iterator[Line]]
IsHeader = Callable[[set[str]], object]  # is given the heading keys of a line
KeyTest = Callable[[str], object]


def heading_key(heading: str) -> str:
    """Return prompt_tokens for Prompt Tokens, prompt-tokens and promptTokens alike."""
    return _key_of(heading[:200])


@lru_cache(maxsize=1024)  # a sheet's metrics and outcomes come here on every row
def _key_of(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", heading)
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


class Origin(Protocol):
    """The table that a row is from."""

    @property
    def upload(self) -> Upload: ...
    @property
    def place(self) -> str: ...
    @property
    def delimiter(self) -> str: ...
    @property
    def spelling(self) -> Spelling: ...


@dataclass(frozen=True)
class Row:
    table: Origin
    number: int
    cells: dict[str, str]  # by heading_key
    headings: dict[str, str]  # as they are written
    units: dict[str, str]  # from a row of them under the header

    def refusal(self, cause: str, advice: str = "") -> FormatError:
        place = f"{self.table.place}Row {self.number}"
        return FormatError(f"{place}: {cause}.", advice=advice)

    def text(self, key: str) -> str:
        """Return the cell, or "" where it only says that there is nothing."""
        cell = self.cells.get(key)
        if not cell:
            return ""
        if cell[0] == "'" and cell[1:2] in FORMULA_STARTS:
            return cell[1:]  # how exports keep text from being a formula
        if key not in ("note", "reason") and cell.casefold() in BLANKS:
            return ""
        return cell

    def read(
        self,
        key: str,
        parse: Callable[Concatenate[str, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Return the parsed cell. If it is bad, the refusal names row and column."""
        try:
            return parse(self.cells.get(key, ""), *args, **kwargs)
        except DoubtError as error:
            raise self._bad_cell(key, str(error), error.advice) from error
        except ValueError as error:
            raise self._bad_cell(key, str(error)) from error
        except ArithmeticError as error:
            raise self._bad_cell(key, "it is not a number") from error

    def number_in(self, key: str, unit: str = "") -> Decimal | None:
        quantity = self.read(key, self.table.spelling.quantity, unit)
        if quantity is None:
            return None
        if "value" not in quantity:
            raise self._bad_cell(key, "it is not one number")
        return quantity["value"]

    def record(self, kind: type[R], values: Mapping[str, object]) -> R:
        """Return a record of the values that are not blank, or refuse the row."""
        given = {
            name: value for name, value in values.items() if value not in (None, "")
        }
        try:
            return kind.model_validate(given)
        except ValidationError as error:
            raise self.refusal(first_problem(error)) from error

    def _bad_cell(self, key: str, cause: str, advice: str = "") -> FormatError:
        heading = self.headings.get(key, key)
        cell = self.cells.get(key, "")
        return self.refusal(f"{heading} {cell[:60]!r}: {cause}", advice)


@dataclass
class _Header:
    index: int  # among the table's lines
    first_cell: str
    keys: list[str]
    headings: dict[str, str]
    units: dict[str, str] = field(default_factory=dict)


@dataclass
class Grid:
    """A table. Its lines are read again each time, so that none has to be kept."""

    upload: Upload
    lines: Lines
    is_header: IsHeader
    place: str = ""  # starts every message, where a workbook has several sheets
    delimiter: str = ""  # "|" in Markdown, and blank in a workbook
    headers_vary: bool = False  # it is several blocks, each under its header
    is_tool_output: bool = False  # its rows are never short
    renames: dict[str, str] = field(default_factory=dict)
    is_numeric: KeyTest = lambda key: True
    is_read: KeyTest = lambda key: True

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(
            self.upload,
            number_cells=lambda: self._cells_under(self.is_numeric),
            date_cells=lambda: self._cells_under(lambda key: "date" in key),
            semicolons=self.delimiter == ";",
        )

    def rows(self) -> Iterator[Row]:
        header = None
        for index, line in enumerate(self.lines()):
            require_within_limits(index, line)
            if not line.cells and self.delimiter == "|":
                header = None  # a Markdown table has ended
            if not any(line.cells):
                continue
            if self._is_new_header(line, header):
                header = self._header(index, line)
            elif header is None:
                continue
            elif index == header.index + 1 and self._holds_units(line):
                header.units = dict(zip(header.keys, line.cells, strict=False))
            elif reason := self._reason_to_skip(line, header):
                self._warn(line, reason)
            else:
                cells = self._by_key(line, header.keys)
                yield Row(self, line.number, cells, header.headings, header.units)

    def mentions(self, keys: Collection[str]) -> bool:
        """Return whether a cell near the top, less its (unit), has one of the keys."""
        for line in islice(self.lines(), 2 * HEADER_WITHIN):
            for cell in line.cells[:MAX_COLUMNS]:
                if heading_key(cell.partition("(")[0]) in keys:
                    return True
        return False

    def not_understood(self, known: Collection[str]) -> Iterator[Notice]:
        """Yield a notice for each column of the first row that is not known."""
        for row in islice(self.rows(), 1):
            for key, heading in row.headings.items():
                if key and key not in known:
                    yield unknown_column(heading)

    def _cells_under(self, is_wanted: KeyTest) -> Iterator[str]:
        for row in self.rows():
            for key, cell in row.cells.items():
                if cell and is_wanted(key):
                    yield cell

    def _is_new_header(self, line: Line, header: _Header | None) -> bool:
        if header and not self.headers_vary and line.cells[0] != header.first_cell:
            return False
        return bool(self.is_header({heading_key(cell) for cell in line.cells}))

    def _header(self, index: int, line: Line) -> _Header:
        written_keys = [heading_key(cell) for cell in line.cells]
        keys = [self.renames.get(key, key) for key in written_keys]
        for place in range(len(keys)):
            if chosen := self.renames.get(f"#{place + 1}"):
                keys = ["" if key == chosen else key for key in keys]
                keys[place] = "" if chosen == "ignore" else chosen
        for number, (key, heading) in enumerate(zip(keys, line.cells, strict=True), 1):
            if key not in ("", "ignore") and keys.count(key) > 1 and self.is_read(key):
                other = keys.index(key, number) + 1
                raise FormatError(
                    f"{self._row(line)}: two columns are headed {heading!r}, "
                    f"numbers {number} and {other}. Choose one of them.",
                    advice=f"To leave out the first, add --set 'map:#{number}=ignore'.",
                )
        headings = dict(zip(keys, line.cells, strict=True))
        return _Header(index, line.cells[0], keys, headings)

    def _holds_units(self, line: Line) -> bool:
        return all(self.spelling.is_unit_or_blank(cell) for cell in line.cells)

    def _reason_to_skip(self, line: Line, header: _Header) -> str:
        cells = line.cells
        if self.is_tool_output and self.delimiter and len(cells) < len(header.keys):
            return "is cut off or is a line of the log, and is left out"
        is_remark = len(header.keys) > 2 and not any(cells[2:]) and _filled(cells) == 1
        if is_remark or cells[0].casefold() in SUMMARIES:
            return f"is taken as a remark or a sum: {' '.join(cells)[:80]!r}"
        return ""

    def _by_key(self, line: Line, keys: list[str]) -> dict[str, str]:
        cells = line.cells
        if len(cells) != len(keys):
            problem = f"has {len(cells)} cells under {len(keys)} headings"
            if any(cells[len(keys) :]):
                raise FormatError(
                    f"{self._row(line)} {problem}, so its values cannot be told apart."
                )
            if self.delimiter and len(cells) < len(keys):
                self._warn(line, f"{problem}; the last ones are taken as blank")
        return {key: cell for key, cell in zip(keys, cells, strict=False) if key}

    def _row(self, line: Line) -> str:
        return f"{self.place}Row {line.number}"

    def _warn(self, line: Line, text: str) -> None:
        self.upload.warnings.append(f"{self._row(line)} {text}.")


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def require_within_limits(index: int, line: Line) -> None:
    if index > MAX_ROWS or len(line.cells) > MAX_COLUMNS:
        raise FormatError(
            f"Row {line.number} is past the limit of {MAX_ROWS:,} rows "
            f"and {MAX_COLUMNS} columns."
        )


def unknown_column(heading: str) -> Notice:
    advice = f"If it matters, add --set 'map:{heading}=COLUMN'."
    text = f"The column {heading!r} is not understood."
    return Notice(text=text, column=heading, advice=advice)


def mapped_columns(upload: Upload) -> dict[str, str]:
    """Return the column that `--set map:HEADING=COLUMN` gives each heading key.

    A column's number, as in `map:#4`, is kept as it is.
    """
    mapped = {}
    for name, column in upload.options.set.items():
        if name.startswith("map:"):
            heading = name.removeprefix("map:")
            mapped[heading_key(heading)] = column
            if re.fullmatch(r"#\d+", heading):
                mapped[heading] = column
    return mapped


def find_tables(upload: Upload, is_header: IsHeader, text: str = "") -> list[Grid]:
    """Return the tables with such a header: one in text, or one a sheet, at most.

    `text` stands in for the upload's, line for line.
    """
    if upload.is_workbook:
        return _workbook_tables(upload, is_header)
    text = text or upload.text
    if "|" in text:
        if _has_header(markdown.rows(text), is_header, MARKDOWN_HEADER_WITHIN):
            lines = partial(markdown.rows, text)
            return [Grid(upload, lines, is_header, delimiter="|")]
    for delimiter in ",;\t":
        top = delimited(text[:HEADER_WITHIN_CHARACTERS], delimiter, lenient=True)
        if _has_header(top, is_header, HEADER_WITHIN):
            lines = partial(delimited, text, delimiter)
            return [Grid(upload, lines, is_header, delimiter=delimiter)]
    return []


def name_other_tables(upload: Upload, tables: list[Grid]) -> None:
    """Warn of each sheet or Markdown table that is not of the same kind as these."""
    if not tables:
        return
    is_header = tables[0].is_header
    others = []
    if upload.is_workbook:
        for sheet in workbook.sheets(upload.content):
            if sheet.rows and not _has_header(sheet.lines(), is_header, HEADER_WITHIN):
                others.append(f"The sheet {sheet.title}")
    elif tables[0].delimiter == "|":
        for before, line in pairwise(tables[0].lines()):
            if not before.cells and not _has_header(iter([line]), is_header, 1):
                others.append(f"The table at row {line.number}")
    for other in others:
        upload.warn(
            f"{other} is of another kind, and is skipped. "
            "If it holds results, import it on its own."
        )


def _workbook_tables(upload: Upload, is_header: IsHeader) -> list[Grid]:
    sheets = workbook.sheets(upload.content)
    tables = []
    for sheet in sheets:
        if _has_header(sheet.lines(), is_header, HEADER_WITHIN):
            place = f"Sheet {sheet.title}: " if len(sheets) > 1 else ""
            tables.append(Grid(upload, sheet.lines, is_header, place))
    return tables


def _has_header(lines: Iterator[Line], is_header: IsHeader, within: int) -> bool:
    for line in islice(lines, within):
        cells = line.cells[:MAX_COLUMNS]
        if len(cells) > 1 and is_header({heading_key(cell) for cell in cells}):
            return True
    return False
