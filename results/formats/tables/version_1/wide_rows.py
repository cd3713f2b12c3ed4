"""Turns the rows of a wide table into runs and figures."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from results.core.records import FigureData, RunData
from results.core.vocabulary.metrics import METRICS
from results.formats.tables import conditions, headings
from results.formats.tables.grid import Row, mapped_columns
from results.formats.tables.numerals import AMBIGUOUS_MARK, MARK_ADVICE
from results.formats.tables.sheet import SharedFields, shared_fields
from results.formats.tables.units import TIME_UNITS, unit_factor

NAME_COLUMNS = ("model", "hardware")
BLANKS_ADVICE = "If it is the one above, add --set blanks=above."


class RowResult(NamedTuple):
    facts: RunData
    figures: list[FigureData]


def read_rows(rows: list[Row], meanings: dict[str, str]) -> Iterator[RowResult]:
    """Yield what each row says, given the meaning of each heading key."""
    metrics = {key: meaning for key, meaning in meanings.items() if meaning in METRICS}
    _require_clear_points(rows, metrics)
    sheet_rows = [_as_sheet_row(row, meanings) for row in rows]
    for name in NAME_COLUMNS:
        _fill_blanks(sheet_rows, name)
    # A context column is allocated context, unless the table shows that it is a label
    # for the prompt's length.
    context_is_label = any(_context_matches_prompt(row) for row in sheet_rows)

    for row, sheet_row in zip(rows, sheet_rows, strict=True):
        shared = shared_fields(sheet_row)
        context = sheet_row.read("context", row.table.spelling.count)
        if context and context_is_label:
            conditions.flag_cut_prompt(
                sheet_row, shared, context, sheet_row.cells["context"]
            )
        facts = conditions.facts_of(sheet_row, None if context_is_label else context)
        figures = []
        for key, metric in metrics.items():
            if figure := _figure(row, key, metric, shared):
                figures.append(figure)
        yield RowResult(facts, figures)


def _require_clear_points(rows: list[Row], keys: Iterable[str]) -> None:
    spelling = rows[0].table.spelling
    for key in keys:
        column = [row.cells.get(key, "") for row in rows]
        if cell := spelling.doubtful_among(column):
            row = rows[column.index(cell)]
            raise row.refusal(
                f"{row.headings[key]} {cell!r}: {AMBIGUOUS_MARK}", MARK_ADVICE
            )


def _as_sheet_row(row: Row, meanings: dict[str, str]) -> Row:
    """Return the row without its metrics, under the results sheet's column names."""
    columns = {}  # by heading key
    for key in row.headings:
        column = meanings.get(key, "ignore")
        if column in headings.PLAIN_COLUMNS and column != "ignore":
            columns[key] = column

    last_keys = {column: key for key, column in columns.items()}
    notes = []
    for key, column in columns.items():
        if column == "note":
            notes.append(row.cells.get(key, ""))
        elif key != last_keys[column]:
            advice = f"Add --set 'map:{row.headings[key]}=ignore'."
            raise row.refusal(f"two columns give the {column}", advice)

    cells = {column: row.cells.get(key, "") for column, key in last_keys.items()}
    cells["note"] = " ".join(notes).strip()
    written = {column: row.headings[key] for column, key in last_keys.items()}
    return replace(row, cells=cells, headings=written)


def _fill_blanks(rows: list[Row], name: str) -> None:
    """Fill blanks with the name above, as merged cells mean, if the importer asks."""
    upload = rows[0].table.upload
    if name not in rows[0].cells or upload.options.set.get(name):
        return
    above = ""
    for row in rows:
        if row.text(name):
            above = row.cells[name]
        elif above and upload.options.set.get("blanks") == "above":
            row.cells[name] = above
        elif above and name == "model":
            raise row.refusal("the model is missing", BLANKS_ADVICE)
        elif name == "model":
            raise row.refusal("the model is missing")
        elif above:
            upload.warn(
                f"{row.table.place}Row {row.number} gives no {name}.", BLANKS_ADVICE
            )


def _context_matches_prompt(row: Row) -> bool:
    context = row.read("context", row.table.spelling.count)
    prompt = row.read("prompt_tokens", row.table.spelling.count)
    return conditions.is_label_for(context, prompt)


def _figure(row: Row, key: str, metric: str, shared: SharedFields) -> FigureData | None:
    unit = METRICS[metric].unit
    spelling = row.table.spelling
    quantity = row.read(key, spelling.quantity, unit, _heading_factor(row, key, unit))
    if quantity is None:
        return None
    values = shared.values_with(quantity)
    values["metric"] = metric
    for column, length in headings.workload(key, row.headings[key]).items():
        values[column] = spelling.count(length)
    return row.record(FigureData, values)


def _heading_factor(row: Row, key: str, unit: str) -> Decimal | None:
    """Return what converts a column to our unit, or None if its cells must say."""
    under_heading = row.table.spelling.unit(row.units.get(key, ""))
    for word in [under_heading, *reversed(key.split("_"))]:
        if factor := unit_factor(word, unit):
            return factor
    # Seconds and milliseconds are both usual, so a time needs its unit written.
    if unit in TIME_UNITS and key not in mapped_columns(row.table.upload):
        return None
    return Decimal(1)
