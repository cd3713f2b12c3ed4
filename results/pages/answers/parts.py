"""What an answer is made of, and the cells that answers commonly need."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlencode

from results.core import display
from results.models import FigureVersion, Hardware, LanguageModel
from results.pages.listing import Listing
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Link


@dataclass
class Control:
    name: str
    label: str
    value: object  # for boxes, the list of those that are ticked
    options: Sequence[tuple[object, str]] = ()
    kind: Literal["menu", "number", "boxes"] = "menu"
    placeholder: str = ""  # what a number is taken to be while it is left blank
    is_minor: bool = False  # it is folded away until it has a value


@dataclass
class Chart:
    title: str
    figure: dict[str, Any]  # as Plotly takes it


@dataclass
class Answer:
    title: str
    lead: str  # what the page's words mean
    when_empty: str
    tables: list[Listing[Any]]
    charts: Sequence[Chart | None] = field(default_factory=list)
    says: list[Sentence] = field(default_factory=list)  # the first is the page's title
    caveats: list[Sentence] = field(default_factory=list)
    # The page's other forms, each with whether it is the one shown.
    views: list[tuple[Link, bool]] = field(default_factory=list)


def address(path: str, **parameters: object) -> str:
    """Return a path with the parameters that have a value. A list is repeated."""
    given = {name: value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def shown(figure: FigureVersion | None, **options: Any) -> Cell:
    return Cell(figure=figure, **options)


def tickable(figure: FigureVersion | None, **options: Any) -> Cell:
    """Return a figure's cell, with a tick box if it has a value that stands."""
    stands = bool(figure and figure.value is not None and not figure.withdrawn)
    return Cell(figure=figure, tick=stands, **options)


def computed(
    number: float | None,
    text: Callable[[float], str],
    *inputs: FigureVersion,
    **options: Any,
) -> Cell:
    """Return the cell for a number that was computed from figures.

    Such a number is never stored, so that a correction reaches it.
    """
    if number is None:
        return Cell()
    prefix = "~" if any(figure.qualifier for figure in inputs) else ""
    options.setdefault("marks", display.mark_names(inputs))
    options.setdefault("url", inputs[0].get_absolute_url())
    return Cell(prefix + text(number), number=number, **options)


def estimated(number: float, text: Callable[[float], str], url: str = "") -> Cell:
    return Cell(f"~{text(number)}", url, number=number, marks="estimate", gap=True)


def ratio_of(ratio: float, a: FigureVersion, b: FigureVersion) -> Cell:
    """Return a ratio as a link to the comparison that allows it."""
    url = address("/compare/", figure=[a.figure_id, b.figure_id])
    return computed(ratio, "{:.2f}x".format, a, b, url=url)


def counted(number: float | None, url: str = "") -> Cell:
    """Return the cell for a count, or for a fact of the catalog."""
    return Cell() if number is None else Cell(f"{number:,.10g}", url, number=number)


def value_before(figure: FigureVersion) -> float | None:
    """Return the number that a correction replaced, unless there is none."""
    is_number = figure.corrected_from and "–" not in figure.corrected_from
    return float(figure.corrected_from) if is_number else None


def waited(wait: FigureVersion | None) -> Cell:
    """Return a time to first token in seconds or minutes."""
    if wait and wait.value and not wait.withdrawn:
        old = value_before(wait)
        old_text = display.duration(old / 1000) if old else ""
        return computed(wait.value / 1000, display.duration, wait, old_text=old_text)
    return shown(wait)


def named(catalog_item: LanguageModel | Hardware | None, below: str = "") -> Cell:
    if not catalog_item:
        return Cell()
    return Cell(catalog_item.name, catalog_item.get_absolute_url(), below=below)


def parameters(model: LanguageModel) -> Cell:
    """Return a model's size in billions, with the active part below."""
    cell = counted(model.params_b or None)
    if model.params_b and model.active_params_b not in (None, 0, model.params_b):
        sign = "~" if model.active_inferred else ""
        cell.below = f"{sign}{model.active_params_b:g} active"
    return cell


def dotted(*facts: str) -> str:
    return " · ".join(fact for fact in facts if fact)


def cards(figure: FigureVersion) -> str:
    """Say how many GPUs a figure took, if that is more than one."""
    return f"{figure.gpu_count} GPUs" if (figure.gpu_count or 1) > 1 else ""


def machine(figure: FigureVersion) -> Cell:
    """Return a cell that names a figure's hardware."""
    return named(figure.hardware, cards(figure))


def how_run(figure: FigureVersion) -> str:
    return dotted(figure.quant, figure.engine, figure.config)


def subject(figure: FigureVersion) -> Cell:
    """Return a cell that names a figure's model, with how it was run below."""
    return named(figure.model, how_run(figure))


def subject_and_cards(figure: FigureVersion) -> Cell:
    """Return the same for a table that has no column for the machine."""
    return named(figure.model, dotted(cards(figure), how_run(figure)))


def dated(figure: FigureVersion) -> Cell:
    """Return a figure's date as a link to the history of its setup."""
    return Cell(figure.date or "undated", f"/runs/{figure.run_id}/history/")


def by_metric(figures: Iterable[FigureVersion]) -> dict[str, FigureVersion]:
    """Return the first figure of each metric, with headline ones preferred."""
    best_last = sorted(figures, key=lambda figure: (figure.headline, -figure.figure_id))
    return {figure.metric: figure for figure in best_last}
