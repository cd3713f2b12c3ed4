"""The cells of an xlsx file, as text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import openpyxl

from results.formats.base import FormatError
from results.formats.tables.lines import MAX_COLUMNS, Line

MAX_UNPACKED_BYTES = 200 * 2**20
MAX_PACKING = 200  # real workbooks unpack to about 10 times their size
MAX_CELLS = 10_000_000
MAX_ROWS = 8 * 2**20  # empty ones too: eight sheets that are formatted to their end
LARGEST_NUMBER = 1e300


class Typed(str):
    """A number or date that the workbook stored as one, so its spelling is certain."""


@dataclass
class Sheet:
    title: str
    rows: list[list[str]]

    def lines(self) -> Iterator[Line]:
        for number, cells in enumerate(self.rows, 1):
            yield Line(number, cells)


def all_text(content: bytes) -> Iterator[str]:
    """Yield the text of every part of a workbook, comments and hidden sheets too."""
    with _refusing("The workbook is damaged"), _opened(content) as archive:
        for name in archive.namelist():
            if name.endswith(".xml"):
                xml = archive.read(name).decode(errors="replace")
                yield re.sub(r"<[^<>]*>", "\n", xml).replace("&quot;", '"')


class RawCell(NamedTuple):
    value: object
    number_format: str | None


@lru_cache(maxsize=1)  # every format in turn asks whether it can read the workbook
def sheets(content: bytes) -> list[Sheet]:
    with (
        _refusing("This is a zip file, but not a readable xlsx workbook"),
        _opened(content),
        warnings.catch_warnings(action="ignore"),
    ):
        stored = _stored_cells(content)
    found = []
    for title, rows in stored.items():
        found.append(Sheet(title, [_texts(row) for row in rows]))
    return found


@contextmanager
def _refusing(problem: str) -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except Exception as error:  # zipfile, openpyxl and its XML parser raise any kind
        raise FormatError(f"{problem}: {error}") from error


def _opened(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(member.file_size for member in archive.infolist())
    if size > min(MAX_UNPACKED_BYTES, MAX_PACKING * len(content)):
        raise FormatError(
            f"The workbook unpacks to {size / 2**20:,.0f} MiB, far beyond a real one. "
            "Save it as CSV."
        )
    return archive


def _stored_cells(content: bytes) -> dict[str, list[list[RawCell]]]:
    """Return the rows of each sheet, by its title, as openpyxl reads them."""
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    found = {}
    cell_count = row_count = 0
    for worksheet in book.worksheets:
        worksheet.reset_dimensions()  # the stated ones may be wrong, or vast
        rows: list[list[RawCell]] = []
        for number, row in enumerate(worksheet.iter_rows()):
            row_count += 1
            if row_count > MAX_ROWS:
                raise FormatError(f"The workbook has more than {MAX_ROWS:,} rows.")
            if not row:
                continue
            cells = _without_empty_end(
                [RawCell(cell.value, cell.number_format) for cell in row]
            )
            # A cell that is only formatted may lie a million rows below the table.
            empty_rows = number - len(rows) if cells else 0
            cell_count += len(row) + empty_rows
            if cell_count > MAX_CELLS:
                raise FormatError(f"The workbook has more than {MAX_CELLS:,} cells.")
            if cells:
                rows += [[]] * empty_rows
                rows.append(cells)
        found[worksheet.title] = rows
    return found


def _without_empty_end(row: list[RawCell]) -> list[RawCell]:
    """Return the row, without empty cells that would pass the limit on columns."""
    filled = [number for number, cell in enumerate(row, 1) if cell.value is not None]
    return row[: max(filled[-1], MAX_COLUMNS)] if filled else []


def _texts(row: list[RawCell]) -> list[str]:
    return [_text(cell) for cell in row]


def _text(cell: RawCell) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, date):
        return _date_as_shown(value, cell.number_format or "d")
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) < LARGEST_NUMBER:
            return _number_as_shown(value, cell.number_format or "")
    return str(value).strip()


def _date_as_shown(value: date, number_format: str) -> Typed:
    if "d" in number_format.lower():
        return Typed(value.isoformat()[:10])
    return Typed(value.isoformat()[:7])


def _number_as_shown(value: float, number_format: str) -> Typed:
    number = Decimal(f"{value:.15g}")  # a spreadsheet shows fifteen digits at most
    decimals = max(-int(number.as_tuple().exponent), 0)
    if zeros := re.search(r"0\.(0+)", number_format):  # it may add the zero of 50.0
        decimals = max(decimals, len(zeros[1]))
    return Typed(f"{number:.{decimals}f}")
