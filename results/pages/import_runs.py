"""The runs that an import would give, as its preview lists them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from django.utils.text import Truncator

from results.core.display import counted
from results.core.records import FigureData, RunData
from results.core.vocabulary.metrics import METRICS
from results.publishing.importing import ImportReport, ReadFile
from results.publishing.recognising import Recognised

MAX_RUNS = 100
MAX_FIGURES = 12  # of each run
MAX_NOTE = 80  # characters
QUALIFIERS = {"about": "~", "at_least": "≥"}
POINT_WORDS = {
    "prompt_tokens": "{:,} in",
    "output_tokens": "{:,} out",
    "depth": "at depth {:,}",
    "concurrency": "{:,} at once",
    "scenario": "{}",
}


class FigureLine(NamedTuple):
    metric: str
    value: str
    unit: str
    remarks: str


class RunLine(NamedTuple):
    record: RunData
    setup: str
    figures: list[FigureLine]
    more: int  # figures
    fate: str
    run_id: int | None


def run_lines(files: Sequence[ReadFile], report: ImportReport | None) -> list[RunLine]:
    return list(islice(_run_lines(files, report), MAX_RUNS))


def outcome(report: ImportReport) -> str:
    """Return what the import would do, in a sentence or two."""
    text = f"This would add {counted(len(report.new_runs), 'run')}"
    if report.corrections:
        text += f" and {counted(report.corrections, 'correction')}"
    if known := len(report.known_runs):
        text += (
            f"; {counted(known, 'run')} {'is' if known == 1 else 'are'} already here"
        )
    if report.held_runs:
        text += f". The gate would hold {len(report.held_runs)} for an admin"
    return f"{text}."


def _run_lines(
    files: Sequence[ReadFile], report: ImportReport | None
) -> Iterator[RunLine]:
    for index, file in enumerate(files):
        found = report.recognised[index] if report else Recognised()
        for place, run in enumerate(file.of(RunData)):
            fate = "new"
            if place in found:
                fate = "already here" if place in found.known else "to be corrected"
            run_id = found.known.get(place) or found.edited.get(place)
            if report and run_id in report.new_runs:
                fate, run_id = "in an earlier file", None
            figures = [_figure_line(figure) for figure in run.figures[:MAX_FIGURES]]
            more = len(run.figures) - len(figures)
            yield RunLine(run, _setup(run), figures, more, fate, run_id)


def _setup(run: RunData) -> str:
    gpus = counted(run.gpu_count, "GPU") if run.gpu_count else ""
    engine = f"{run.engine} {run.engine_build}".strip()
    parts = [run.quant, engine, gpus, run.protocol, run.config, run.date]
    return " · ".join(filter(None, parts))


def _figure_line(figure: FigureData) -> FigureLine:
    metric = METRICS.get(figure.metric)
    point = [
        words.format(getattr(figure, name))
        for name, words in POINT_WORDS.items()
        if getattr(figure, name)
    ]
    note = [Truncator(figure.note).chars(MAX_NOTE)] if figure.note else []
    return FigureLine(
        metric.label if metric else "",
        _value(figure),
        metric.unit if metric and figure.outcome == "ok" else "",
        ", ".join(point + figure.flags + note),
    )


def _value(figure: FigureData) -> str:
    if figure.outcome != "ok":
        return figure.outcome
    if figure.value is None:
        return f"{figure.min:g}–{figure.max:g}"
    return f"{QUALIFIERS.get(figure.qualifier, '')}{figure.value:,f}"
