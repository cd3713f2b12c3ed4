"""Every run of one model or one machine, in a folded table for each source."""

from functools import partial
from typing import Any

from results.core import display
from results.core.batches import grouped
from results.core.circumstances import caption
from results.core.vocabulary.metrics import METRICS, TABLE_SPEEDS
from results.models import FigureVersion, Source
from results.models.figures import VersionQuerySet
from results.pages.answers.builds import build_history
from results.pages.answers.parts import (
    by_metric,
    cards,
    dated,
    machine,
    named,
    shown,
    tickable,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.tables import Cell, Column
from results.queries.highlights import highlight

RUNS_PER_PAGE = 50


def run_listings(
    scope: Scope, figures: VersionQuerySet, *, by_machine: bool
) -> list[Listing[Any]]:
    others = Source.objects.exclude(kind=Source.Kind.READERS).order_by("pk")
    sources = list(others.filter(pk__in=figures.values("source")))
    sources.sort(key=lambda source: source.kind != Source.Kind.LAB)
    listings: list[Listing[Any]] = [
        _runs_of(scope, source, figures.filter(source=source), by_machine)
        for source in sources
    ]
    builds = build_history(scope, figures.filter(source__in=sources))
    builds.is_folded = True
    return [*listings, builds]


def _runs_of(
    scope: Scope, source: Source, figures: VersionQuerySet, by_machine: bool
) -> Listing[int]:
    other_name = "hardware__name" if by_machine else "model__name"
    runs = figures.values_list("run", flat=True).distinct().order_by(other_name, "run")
    columns = [Column("Hardware" if by_machine else "Model"), Column("Quant")]
    columns += [Column(METRICS[name].label, "tok/s") for name in TABLE_SPEEDS.values()]
    columns += [
        Column("Also", ""),
        Column("Engine"),
        Column("Protocol"),
        Column("Date"),
    ]
    return Listing(
        source.slug,
        f"Every run from {source}",
        columns,
        runs,
        partial(_rows, scope, figures, by_machine),
        size=RUNS_PER_PAGE,
        is_folded=True,
    )


def _rows(
    scope: Scope, figures: VersionQuerySet, by_machine: bool, run_ids: list[int]
) -> list[Row]:
    of_runs = scope.fetch(figures.filter(run__in=run_ids).order_by("figure_id"))
    by_run = grouped(of_runs, lambda figure: figure.run_id)
    return [_run_row(by_run[pk], by_machine) for pk in run_ids if pk in by_run]


def _run_row(figures: list[FigureVersion], by_machine: bool) -> Row:
    first = figures[0]
    headlines = by_metric(figure for figure in figures if figure.headline)
    if "" in headlines:  # a refusal, which is shown once, in the first column
        headlines.setdefault("decode_tps", headlines[""])
    speeds = [tickable(headlines.get(metric)) for metric in TABLE_SPEEDS.values()]
    count = display.counted(len(figures), "figure")
    return [
        machine(first) if by_machine else named(first.model, cards(first)),
        Cell(first.quant),
        *speeds,
        _highlight(figures),
        Cell(f"{first.engine} {first.engine_build}".strip(), below=first.config),
        Cell(first.protocol, first.get_absolute_url(), below=count),
        dated(first),
    ]


def _highlight(figures: list[FigureVersion]) -> Cell:
    figure = highlight(figures)
    return shown(figure, below=caption(figure)) if figure else Cell()
