"""The front page's table as CSV: the same rows, in the same order, on one page."""

from collections.abc import Iterator

from results.core import display
from results.core.batches import batched
from results.core.vocabulary.metrics import METRICS, TABLE_SPEEDS
from results.pages.results_table import (
    OPTIONAL_COLUMNS,
    in_place_of_speeds,
    optional_cell,
)
from results.pages.tables import Cell
from results.queries.table import TableFilter
from results.queries.table_rows import CellFigure, ResultRow, fetch_rows


def csv_header(optional: list[str]) -> list[str]:
    header = ["Model", "Hardware", "GPUs", "Engine", "Quant", "Config"]
    for name in TABLE_SPEEDS.values():
        label = METRICS[name].label
        header += [f"{label} (tok/s)", f"{label} qualifier", f"{label} run_id"]
    header += ["Words (per s)", "Flags", "Source", "Protocol", "Date"]
    header += ["Instead of a speed", "Instead of a speed detail"]
    return header + [OPTIONAL_COLUMNS[name].csv_heading for name in optional]


def csv_rows(filters: TableFilter, optional: list[str]) -> Iterator[list[object]]:
    for ids in batched(list(filters.row_ids())):
        for row in fetch_rows(ids, filters, with_kv="kv" in optional):
            instead = Cell() if row.figures else in_place_of_speeds(row)
            extras = [optional_cell(row, name).data for name in optional]
            yield [*_values(row), instead.data, instead.below, *extras]


def _values(row: ResultRow) -> list[object]:
    values: list[object] = [row.model, row.hardware, row.gpu_count]
    values += [row.engine, row.quant, row.config]
    for column in TABLE_SPEEDS:
        values += _speed(row.figures.get(column))
    words = round(row.words_per_second, 6) if row.words_per_second else None
    return [*values, words, row.flags, row.source, " ".join(row.newest_runs), row.date]


def _speed(figure: CellFigure | None) -> list[object]:
    if figure is None:
        return [None, None, None]
    if figure.withdrawn:
        return ["withdrawn", None, figure.run_id]
    value = figure.printed or display.value_text(figure)
    return [value, figure.qualifier, figure.run_id]
