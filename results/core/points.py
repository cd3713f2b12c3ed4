"""One run has one value for each metric and workload point."""

from collections.abc import Hashable

from results.core.columns import POINT_COLUMNS
from results.core.errors import RefusalError
from results.core.records import FigureData, RunData

# An engine may cut two prompts to one length. They are still two points.
_POINT = (*POINT_COLUMNS, "prompt_tokens_asked", "output_tokens_asked")


def point_of(figure: FigureData) -> Hashable:
    return (figure.metric, *(getattr(figure, name) for name in _POINT))


def require_one_value_a_point(run: RunData) -> None:
    if problem := two_values(run):
        raise RefusalError(problem)


def two_values(run: RunData) -> str:
    """Return the words that name a point with two values, or "" if there is none."""
    firsts: dict[Hashable, FigureData] = {}
    for figure in run.figures:
        if figure.outcome != "ok":
            continue
        first = firsts.setdefault(point_of(figure), figure)
        if first is not figure and _amount(first) != _amount(figure):
            return _in_words(run, first, figure)
    return ""


def _amount(figure: FigureData) -> object:
    return f"{figure.min}–{figure.max}" if figure.value is None else figure.value


def _in_words(run: RunData, first: FigureData, second: FigureData) -> str:
    which = f"Run {run.run}" if run.run else f"The run of {run.model or 'a model'}"
    stated = first.stated()
    point = [f"{name} {stated[name]}" for name in POINT_COLUMNS if name in stated]
    where = f" at {', '.join(point)}" if point else ""
    return (
        f"{which} has two values for {first.metric}{where}: {_amount(first)} and "
        f"{_amount(second)}. Give them different runs, configs or scenarios."
    )
