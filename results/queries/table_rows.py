"""One page of the results table, as plain records.

Model instances for its rows and figures would take most of the page's time.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from results.core.batches import grouped
from results.core.figures import StoredCell, figure_url
from results.core.vocabulary.metrics import TABLE_SPEEDS, WORDS_PER_TOKEN
from results.models import FigureVersion, Finding, LanguageModel, SetupRow, Source
from results.queries.catalog_index import CatalogIndex
from results.queries.findings import findings_by_figure
from results.queries.highlights import highlight
from results.queries.loading import load
from results.queries.table import TableFilter


@dataclass(slots=True)
class CellFigure(StoredCell):
    """A `ReadableFigure` as `SetupRow.shown` stores it, with its blanks left out."""

    # A row does not store these.
    depth: int | None = None
    concurrency: int | None = None
    findings: Sequence[Finding] = ()

    @property
    def value(self) -> float | None:
        return float(self.printed) if self.printed else None

    @property
    def flag_names(self) -> list[str]:
        return self.flags.split()

    def get_absolute_url(self) -> str:
        return figure_url(self.run_id, self.figure_id)


@dataclass(slots=True)
class ResultRow:
    """A setup, with the figures and the runs that stand for it."""

    model: str
    model_slug: str
    hardware: str
    hardware_slug: str | None
    source: str
    gpu_count: int | None
    engine: str
    quant: str
    config: str
    flags: str
    date: str
    decode: float | None
    figures: dict[str, CellFigure]  # by column, in the order of TABLE_SPEEDS
    newest_runs: dict[str, int]  # a run's id, by protocol
    setup: str
    model_entry: LanguageModel
    source_entry: Source
    instead: FigureVersion | None = None  # what was measured, where no speed was
    kv_size: FigureVersion | None = None  # of its model, if it was asked for

    @property
    def cards(self) -> str:
        """What stands before the machine's name."""
        return f"{self.gpu_count} × " if (self.gpu_count or 1) > 1 else ""

    @property
    def words_per_second(self) -> float | None:
        if not self.decode or self.figures["decode"].qualifier == "range":
            return None
        return self.decode * WORDS_PER_TOKEN


_STORED_ROWS = SetupRow.everything.values(
    "pk",
    "setup",
    "model",
    "hardware",
    "source",
    "gpu_count",
    "engine",
    "quant",
    "config",
    "flags",
    "date",
    "decode",
    "shown",
)


def fetch_rows(
    ids: Iterable[int], filters: TableFilter, *, with_kv: bool = False
) -> list[ResultRow]:
    """Return the rows that have these ids, in the same order."""
    ids, catalog = list(ids), filters.names
    stored = {row["pk"]: dict(row) for row in _STORED_ROWS.filter(pk__in=ids)}
    rows = [_result_row(stored[pk], catalog) for pk in ids]
    _attach_findings(rows, catalog)
    _attach_what_else([row for row in rows if not row.figures], filters)
    if with_kv:
        sizes = filters.kv_sizes.filter(model__in={row.model_entry.pk for row in rows})
        by_model = {size.model_id: size for size in reversed(load(sizes, catalog))}
        for row in rows:
            row.kv_size = by_model.get(row.model_entry.pk)
    return rows


def _attach_what_else(rows: list[ResultRow], filters: TableFilter) -> None:
    if not rows:
        return
    of_rows = FigureVersion.everything.filter(
        filters.visible,
        setup__in=[row.setup for row in rows],
        run__in=[run_id for row in rows for run_id in row.newest_runs.values()],
    ).order_by("figure_id")
    by_run = grouped(load(of_rows, filters.names), lambda figure: figure.run_id)
    for row in rows:
        figures = by_run.get(max(row.newest_runs.values()), [])
        row.instead = highlight(figures) or next(iter(figures), None)


def _result_row(stored: dict[str, Any], catalog: CatalogIndex) -> ResultRow:
    model = catalog.model_by_id[stored["model"]]
    machine = catalog.machine_by_id[stored["hardware"]] if stored["hardware"] else None
    source = catalog.source_by_id[stored["source"]]
    shown = stored["shown"]
    figures = {
        column: CellFigure(**shown[column])
        for column in TABLE_SPEEDS
        if column in shown
    }
    return ResultRow(
        model=model.name,
        model_slug=model.slug,
        hardware=machine.name if machine else "",
        hardware_slug=machine.slug if machine else None,
        source=source.name,
        gpu_count=stored["gpu_count"],
        engine=stored["engine"],
        quant=stored["quant"],
        config=stored["config"],
        flags=stored["flags"],
        date=stored["date"],
        decode=stored["decode"],
        figures=figures,
        newest_runs=shown["runs"],
        setup=stored["setup"],
        model_entry=model,
        source_entry=source,
    )


def _attach_findings(rows: list[ResultRow], catalog: CatalogIndex) -> None:
    doubted = []
    for row in rows:
        for figure in row.figures.values():
            if figure.figure_id in catalog.with_findings:
                doubted.append(figure)
    run_ids = {figure.run_id for figure in doubted}
    found = findings_by_figure(run_ids, catalog.audit_number)
    for figure in doubted:
        figure.findings = found[figure.figure_id]
