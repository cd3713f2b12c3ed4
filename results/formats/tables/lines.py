"""Splits text into lines, and CSV or TSV into lines of cells."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from results.formats.base import FormatError

MAX_COLUMNS = 500


class Line(NamedTuple):
    number: int
    cells: list[str]


def each_line(text: str) -> Iterator[str]:
    """Yield the lines with their ends, without holding a copy of the text."""
    for line in re.finditer(r".*\n|.+", text):
        yield line[0]


def delimited(text: str, delimiter: str, *, lenient: bool = False) -> Iterator[Line]:
    """Yield the lines of CSV or TSV. With `lenient`, damage only ends them."""
    reader = csv.reader(
        each_line(text), delimiter=delimiter, skipinitialspace=delimiter != "\t"
    )
    try:
        for cells in reader:
            if not lenient and _has_swallowed_rows(cells, delimiter):
                raise csv.Error("a quotation mark above it is never closed")
            yield Line(reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        if not lenient:
            raise FormatError(f"Row {reader.line_num}: {error}.") from error


def _has_swallowed_rows(cells: list[str], delimiter: str) -> bool:
    if "\n" not in "".join(cells):
        return False
    most = len(cells) + 5
    return any("\n" in cell and cell.count(delimiter) > most for cell in cells)
