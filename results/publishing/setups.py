"""Keeps the results table's rows in step with the figures."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from results.core.batches import batched, grouped
from results.core.comparing import pick
from results.core.figures import StoredCell
from results.core.preference import SPILL
from results.core.vocabulary.metrics import TABLE_SPEEDS
from results.models import FigureVersion, LanguageModel, SetupRow, bulk
from results.queries.selection import FROM_READERS

CELL_FIELDS = [field.name for field in dataclasses.fields(StoredCell)]
# What a row shows of a figure, and what decides which figure fills a cell.
FIGURE_COLUMNS = [
    *CELL_FIELDS,
    *("setup", "source_id", "model_id", "hardware_id", "gpu_count", "engine", "quant"),
    *("config", "headline", "value", "failed_requests", "preference"),
]
ROW_FIELDS = [
    field
    for field in SetupRow._meta.fields
    if field.name not in ("id", "since", "until")
]


class Differences(NamedTuple):
    """How the open rows differ from those that follow from the figures."""

    outdated: list[SetupRow]
    missing: list[SetupRow]


def refresh(setups: Iterable[str], audit_number: int) -> None:
    """Close the outdated rows and open their successors, as of an audit entry."""
    for batch in batched(setups):
        outdated, missing = differences(batch)
        outdated_ids = [row.pk for row in outdated]
        SetupRow.everything.filter(pk__in=outdated_ids).update(until=audit_number)
        for row in missing:
            row.since = audit_number
        bulk.insert(missing)


def differences(setups: list[str]) -> Differences:
    """Compare the open rows of those setups with their figures."""
    missing = {(row.setup, row.protocol): row for row in _wanted_rows(setups)}
    outdated = []
    # Given `until=None`, a planner without statistics walks every open row.
    of_setups = SetupRow.everything.filter(setup__in=setups)
    for row in of_setups.exclude(until__isnull=False):
        wanted = missing.get((row.setup, row.protocol))
        if wanted and row_state(wanted) == row_state(row):
            del missing[row.setup, row.protocol]
        else:
            outdated.append(row)
    return Differences(outdated, list(missing.values()))


def _wanted_rows(setups: list[str]) -> Iterator[SetupRow]:
    published = (
        FigureVersion.everything.filter(setup__in=setups, since__isnull=False)
        .exclude(FROM_READERS)
        .latest_versions()
        .order_by()
    )
    figures = bulk.only(published, FIGURE_COLUMNS)
    figures.sort(key=attrgetter("figure_id"))
    models = LanguageModel.everything.in_bulk({figure.model_id for figure in figures})
    for figure in figures:
        bulk.attach(figure, model=models[figure.model_id])
    for of_setup in grouped(figures, attrgetter("setup")).values():
        yield from rows_of(of_setup)


def row_state(row: SetupRow) -> list[object]:
    """Return what a row says, without its id and the time for which it is valid."""
    return [field.value_from_object(row) for field in ROW_FIELDS]


def rows_of(figures: Sequence[FigureVersion]) -> Iterator[SetupRow]:
    """Yield a row for each of a setup's protocols, and one for all but spill."""
    by_protocol = grouped(figures, lambda figure: figure.protocol)
    for protocol, of_protocol in by_protocol.items():
        yield _row(protocol, of_protocol)
    not_spilled = [figure for figure in figures if figure.protocol != SPILL]
    if not_spilled:
        yield _row("", not_spilled)


def _row(protocol: str, figures: list[FigureVersion]) -> SetupRow:
    cells = _choose_cells(figures)
    shown = list(cells.values()) or figures
    newest_runs = _newest_run_by_protocol(shown)
    flags: set[str] = set()
    sort_values = {}
    contents: dict[str, object] = {"runs": newest_runs}
    for column, figure in cells.items():
        flags.update(figure.flag_names)
        sort_values[column] = _sort_value(figure)
        contents[column] = _cell_contents(figure)
    first = figures[0]
    return bulk.build(
        SetupRow,
        protocol=protocol,
        setup=first.setup,
        source_id=first.source_id,
        model_id=first.model_id,
        hardware_id=first.hardware_id,
        gpu_count=first.gpu_count,
        engine=first.engine,
        quant=first.quant,
        config=first.config,
        origin=first.model.origin,
        lineage=first.model.lineage,
        family=first.model.family,
        size=first.model.size,
        protocols=" ".join(sorted(newest_runs)),
        flags=" ".join(sorted(flags)),
        date=max(figure.date for figure in shown),
        shown=contents,
        **sort_values,
    )


def _choose_cells(figures: list[FigureVersion]) -> dict[str, FigureVersion]:
    """Return the figure to show in each speed column that has one."""
    headlines = [figure for figure in figures if figure.headline]
    cells = {}
    for column, metric in TABLE_SPEEDS.items():
        # A refusal has no metric, and is shown once, in the first column.
        metrics = (metric, "") if column == "decode" else (metric,)
        candidates = [figure for figure in headlines if figure.metric in metrics]
        if len(candidates) > 1:
            cells[column] = pick(candidates)
        elif candidates:
            cells[column] = candidates[0]
    return cells


def _newest_run_by_protocol(figures: list[FigureVersion]) -> dict[str, int]:
    oldest_first = sorted(figures, key=lambda figure: (figure.date, figure.run_id))
    return {figure.protocol: figure.run_id for figure in oldest_first}


def _sort_value(figure: FigureVersion) -> float | None:
    if figure.withdrawn:
        return None
    return figure.min if figure.qualifier == "range" else figure.value


def _cell_contents(figure: FigureVersion) -> dict[str, object]:
    contents = {}
    for name in CELL_FIELDS:
        value = getattr(figure, name)
        if value not in (None, ""):
            contents[name] = value
    return contents
