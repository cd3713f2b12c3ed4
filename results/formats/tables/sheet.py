"""The results sheet: one figure a row. Rows that share source and run are one run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from results.core.columns import (
    DETAIL_COLUMNS,
    EXPORT_ONLY_COLUMNS,
    FIGURE_COLUMNS,
    RUN_COLUMNS,
)
from results.core.points import point_of
from results.core.records import FigureData, Item, RunData, name_key
from results.core.vocabulary.metrics import METRICS
from results.formats.base import Format, Upload
from results.formats.tables.grid import (
    Grid,
    Row,
    find_tables,
    heading_key,
    mapped_columns,
    name_other_tables,
)
from results.formats.tables.points import Setup
from results.formats.tables.quantities import NOT_YET, Quantity

KNOWN_COLUMNS = (
    *RUN_COLUMNS,
    *FIGURE_COLUMNS,
    *DETAIL_COLUMNS,
    *EXPORT_ONLY_COLUMNS,
    "ignore",
)
COUNTS = (
    "prompt_tokens",
    "output_tokens",
    "prompt_tokens_asked",
    "output_tokens_asked",
    "prompt_tokens_seen",
    "output_tokens_seen",
    "n",
    "depth",
    "concurrency",
    "failed_requests",
)
SPREADS = ("min", "max", "stddev")


@dataclass
class SharedFields:
    """What a row says of its figures, apart from their metrics and values."""

    counts: dict[str, int | None]
    flags: list[str]
    scenario: str
    note: str

    def values_with(self, quantity: Quantity) -> dict[str, object]:
        """Return the fields of the figure that one cell of the row states."""
        note = f"{self.note} {quantity.get('note', '')}".strip()
        shared = {"flags": self.flags, "scenario": self.scenario, "note": note}
        return {**self.counts, **quantity, **shared}


class _OpenRun(NamedTuple):
    """A run that has more rows to come."""

    run: RunData
    written_facts: list[str]
    rows: list[int]  # the number of each figure's


def read(upload: Upload) -> Iterator[Item]:
    tables = tables_in(upload)
    name_other_tables(upload, tables)
    for table in tables:
        yield from table.not_understood(KNOWN_COLUMNS)
        for run, rows in _runs(table):
            yield from _one_value_a_point(run, rows, table)


def _read_version_1(upload: Upload) -> Iterator[Item]:
    for table in tables_in(upload):
        for run, _ in _runs(table):
            yield run


def _one_value_a_point(run: RunData, rows: list[int], table: Grid) -> list[RunData]:
    if len({point_of(figure) for figure in run.figures}) == len(run.figures):
        return [run]
    setup = Setup(run, table.upload)
    for figure, number in zip(run.figures, rows, strict=True):
        setup.add([figure], f"{table.place}Row {number}")
    return setup.runs


def run_facts(row: Row, **overrides: str) -> RunData:
    """Return the run that a row belongs to, without figures."""
    values: dict[str, object] = {name: row.text(name) for name in RUN_COLUMNS}
    values["gpu_count"] = row.read("gpu_count", row.table.spelling.count)
    values["protocol"] = row.text("protocol").lower()
    values["date"] = row.read("date", row.table.spelling.day)
    return row.record(RunData, values | overrides)


def shared_fields(row: Row) -> SharedFields:
    counts = {}
    for name in COUNTS:
        if row.cells.get(name):
            counts[name] = row.read(name, row.table.spelling.count)
    flags = row.text("flags").lower().replace(",", " ").replace(";", " ").split()
    return SharedFields(counts, flags, row.text("scenario"), row.text("note"))


def tables_in(upload: Upload) -> list[Grid]:
    renames = mapped_columns(upload)

    def is_header(keys: set[str]) -> bool:
        return {"metric", "value"} <= {renames.get(key, key) for key in keys}

    tables = find_tables(upload, is_header)
    for table in tables:
        table.renames = renames
        table.is_numeric = lambda key: key in ("value", *SPREADS)
    return tables


def _is_sheet(upload: Upload) -> bool:
    # Tools' exports and people's notes have Metric and Value columns too.
    if any(table.renames or table.mentions(METRICS) for table in tables_in(upload)):
        return True
    return bool(find_tables(upload, _is_plainly_a_sheet))


def _is_plainly_a_sheet(keys: set[str]) -> bool:
    return {"metric", "value"} <= keys and bool(keys & {"run", "model", "outcome"})


def _runs(table: Grid) -> Iterator[tuple[RunData, list[int]]]:
    """Yield each run, with its figures' rows, at its last row.

    So a large sheet is never kept whole.
    """
    rows_left = Counter(_run_identity(row) for row in _measured_rows(table))
    open_runs: dict[int, _OpenRun] = {}
    for row in _measured_rows(table):
        identity = _run_identity(row)
        written_facts = [row.cells.get(column, "") for column in RUN_COLUMNS]
        if identity not in open_runs:
            open_runs[identity] = _OpenRun(run_facts(row), written_facts, [])
        run, first_facts, rows = open_runs[identity]
        if written_facts != first_facts:
            _require_same_facts(run, row)
        if figure := _figure(row):
            run.figures.append(figure)
            rows.append(row.number)

        rows_left[identity] -= 1
        if not rows_left[identity]:
            del open_runs[identity]
            if run.figures:
                yield run, rows


def _measured_rows(table: Grid) -> Iterator[Row]:
    for row in table.rows():
        if NOT_YET.fullmatch(row.cells.get("value", "").casefold()):
            table.upload.warn(f"Row {row.number} gives no value yet, and is left out.")
        else:
            yield row


def _run_identity(row: Row) -> int:
    """Return what the rows of one run share, as a hash, which takes less memory."""
    columns = ("source", "run") if row.text("run") else RUN_COLUMNS
    return hash(tuple(row.cells.get(column, "").casefold() for column in columns))


def _require_same_facts(run: RunData, row: Row) -> None:
    facts = run_facts(row)
    for column in RUN_COLUMNS:
        if name_key(str(getattr(run, column))) != name_key(str(getattr(facts, column))):
            raise row.refusal(f"run {run.run} has another {column} in an earlier row")


def _figure(row: Row) -> FigureData | None:
    shared = shared_fields(row)
    metric = heading_key(row.text("metric"))
    unit = METRICS[metric].unit if metric in METRICS else ""
    values: dict[str, object] = {
        "metric": metric,
        "outcome": heading_key(row.text("outcome")),
        "qualifier": heading_key(row.text("qualifier")),
        "samples": row.text("samples").split(),
        "percentiles": _percentiles(row.text("percentiles")),
    }
    for name in SPREADS:
        if row.cells.get(name):
            values[name] = row.number_in(name, unit)

    quantity = row.read("value", row.table.spelling.quantity, unit)
    needs_value = not values["outcome"] and not values["qualifier"]
    if quantity is None and row.cells.get("value") and needs_value:
        warning = f"Row {row.number} gives no value, and is left out."
        row.table.upload.warnings.append(warning)
        return None
    return row.record(FigureData, values | shared.values_with(quantity or {}))


def _percentiles(cell: str) -> dict[str, str]:
    percentiles = {}
    for pair in cell.split():
        name, _, value = pair.partition("=")
        percentiles[name] = value
    return percentiles


VERSION_1 = Format("results sheet", 1, "reported", _is_sheet, _read_version_1)
FORMAT = Format("results sheet", 2, "reported", _is_sheet, read, (VERSION_1,))
