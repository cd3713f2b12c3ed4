"""Prints progress, and a run's figures as a table, on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console
from rich.table import Table
from rich.text import Text

from workers.contract import Derived, JobSpec, Point
from workers.core.progress import Stage, Tracker

LONGEST_SCENARIO = 24
NUMBER_HEADINGS = ("value", "±", "n", "in", "out", "depth", "streams")


@contextmanager
def showing_progress() -> Iterator[Tracker]:
    """Yield a tracker whose stages are shown on standard error."""
    console = Console(stderr=True, highlight=False)
    last_text = ""

    def show(stage: Stage) -> None:
        nonlocal last_text
        status.update(Text(_with_percentage(stage)))
        # Only a terminal shows the status, so elsewhere each stage gets a line.
        if not console.is_terminal and stage.text != last_text:
            console.print(Text(stage.text))
        last_text = stage.text

    with console.status("Starting") as status:
        yield Tracker(show)


def _with_percentage(stage: Stage) -> str:
    if not stage.total_bytes:
        return stage.text
    percent = 100 * (stage.done_bytes or 0) // stage.total_bytes
    return f"{stage.text} {percent}%"


def print_run(job: JobSpec, run: Derived) -> None:
    console = Console(highlight=False)
    console.print(Text(_title(job, run)))
    for heading, figures in _by_long_scenario(run.points).items():
        if heading:
            console.print(Text(heading))
        console.print(_table(figures))
    flags = set()
    for figure in run.points:
        flags.update(figure.flags)
    if flags:
        console.print(f"Flags: {', '.join(sorted(flags))}")
    notes = [figure.note for figure in run.points if figure.note]
    for note in dict.fromkeys(notes):  # each once, in order
        console.print(Text(note))


def _by_long_scenario(figures: list[Point]) -> dict[str, list[Point]]:
    """Make a heading of each scenario that would crowd the numbers out of a row."""
    groups: dict[str, list[Point]] = {}
    for figure in figures:
        if len(figure.scenario) > LONGEST_SCENARIO:
            groups.setdefault(figure.scenario, []).append(replace(figure, scenario=""))
        else:
            groups.setdefault("", []).append(figure)
    return groups


def _title(job: JobSpec, run: Derived) -> str:
    engine = run.record.engine
    model = (run.record.model or job).model
    words = [model, run.record.quant, run.protocol, "on", engine.name, engine.build]
    words += [f"{name}={value}" for name, value in run.config.items()]
    return " ".join(word for word in words if word)


def _table(figures: list[Point]) -> Table:
    table = Table(box=None, header_style="bold")
    table.add_column("metric", no_wrap=True)
    for heading in NUMBER_HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("scenario", no_wrap=True)
    for figure in figures:
        table.add_row(*_cells(figure))
    return table


def _cells(figure: Point) -> list[Text]:
    spread = None if figure.stddev is None else f"{figure.stddev:,.2f}"
    cells = [
        figure.metric,
        _value(figure),
        spread,
        figure.n,
        figure.prompt_tokens,
        figure.output_tokens,
        figure.depth,
        figure.concurrency,
        figure.scenario,
    ]
    return [Text("" if cell is None else str(cell)) for cell in cells]


def _value(figure: Point) -> str:
    if figure.value is None:
        return figure.outcome
    decimals = 2 if figure.value >= 1 else 4
    return f"{figure.value:,.{decimals}f}"
