"""Builds Plotly figures. The browser colours them from the stylesheet's theme."""

import math
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from results.core.batches import grouped
from results.models import FigureVersion
from results.pages.answers.parts import Chart

MAX_SERIES = 8  # as many as there are colours that can be told apart
MAX_BARS = 20
MOST_DATES = 8
GAP_IN_STEPS = 4
CHART_HEIGHT = 380
DASHED = {"dash": "dash", "color": "gray", "width": 1.5}
LABEL_HEIGHT, LETTER_WIDTH = 0.06, 0.008  # as shares of a plot

Point = tuple[float, float, str]  # x, y and a label
Sample = tuple[float, float]  # seconds, and a reading
Lines = Mapping[str, Sequence[Sample]]


@cache
def map_style_id() -> str:
    """Return an element id whose presence stops plotly.js from injecting a style.

    The style is for maps, and the content security policy forbids it.
    """
    found = re.search(r'getElementById\("([0-9a-f]{64})"\)', get_plotlyjs())
    return found[1] if found else "no-map-style"


def _text(text: str) -> str:
    """Plotly reads a subset of HTML in labels."""
    return escape(text, quote=False)


def _chart(title: str, traces: Sequence[Any], **layout: Any) -> Chart:
    figure = go.Figure(
        traces, go.Layout(template={}, showlegend=len(traces) > 1, **layout)
    )
    return Chart(title, figure.to_plotly_json())


def _upright_line(x: float | None) -> list[dict[str, Any]]:
    if not x:
        return []
    line = {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    return [line | {"line": DASHED}]


def spread_of(figure: FigureVersion) -> tuple[float, float] | None:
    """Return a figure's standard deviation to each side, or else its range."""
    if figure.value is None:
        return None
    if figure.stddev is not None:
        return max(0, figure.value - figure.stddev), figure.value + figure.stddev
    if figure.min is not None and figure.max is not None:
        return figure.min, figure.max
    return None


def _whiskers(
    values: Sequence[float], spreads: Sequence[tuple[float, float] | None]
) -> dict[str, Any] | None:
    if not any(spreads):
        return None
    below, above = [], []
    for value, spread in zip(values, spreads, strict=True):
        below.append(round(value - spread[0], 4) if spread else None)
        above.append(round(spread[1] - value, 4) if spread else None)
    return {"array": above, "arrayminus": below, "thickness": 1, "color": "gray"}


class Bar(NamedTuple):
    label: str
    length: float
    series: str
    settled: bool  # the others are hatched
    spread: tuple[float, float] | None = None


def bars(
    title: str,
    unit: str,
    values: Sequence[Bar],
    *,
    most: int = MAX_BARS,
    line_at: float | None = None,
) -> Chart:
    shown = values[:most]
    positions = range(len(shown))
    by_series = grouped(positions, lambda position: shown[position].series)
    traces = [_bar_trace(shown, of_series) for of_series in by_series.values()]
    if len(values) > most:
        title += f" (the first {most})"
    if any(bar.spread for bar in shown):
        title += ", with its spread"
    if not all(bar.settled for bar in shown):
        title += "; hatched bars are not settled"
    yaxis = {
        "range": [len(shown) - 0.4, -0.6],
        "showgrid": False,
        "zeroline": False,
        "tickvals": list(positions),
        "ticktext": [_text(bar.label) for bar in shown],
    }
    return _chart(
        title,
        traces,
        xaxis_title=unit,
        yaxis=yaxis,
        barmode="overlay",
        height=100 + 20 * len(shown),
        shapes=_upright_line(line_at),
    )


def _bar_trace(every_bar: Sequence[Bar], positions: list[int]) -> go.Bar:
    # The legend takes its pattern from the first bar.
    positions = sorted(positions, key=lambda position: not every_bar[position].settled)
    of_series = [every_bar[position] for position in positions]
    lengths = [bar.length for bar in of_series]
    return go.Bar(
        name=_text(of_series[0].series),
        x=lengths,
        y=positions,
        orientation="h",
        width=0.72,
        hovertext=[_text(bar.label) for bar in of_series],
        hovertemplate="%{hovertext}: %{x:,.4~r}<extra></extra>",
        error_x=_whiskers(lengths, [bar.spread for bar in of_series]),
        marker_pattern_shape=["" if bar.settled else "/" for bar in of_series],
    )


def _with_room_for_a_label(every: list[Point], log_x: bool) -> set[Point]:
    """Pick the points to label, from the highest down, leaving room for each."""
    across = {point: math.log(point[0]) if log_x else point[0] for point in every}
    width = max(across.values(), default=0) - min(across.values(), default=0)
    height = max((y for _, y, _ in every), default=0)
    placed: set[Point] = set()
    for point in sorted(every, key=lambda each: -each[1]):
        if not any(
            abs(point[1] - other[1]) <= LABEL_HEIGHT * height
            and abs(across[point] - across[other])
            <= LETTER_WIDTH * width * (len(point[2] + other[2]) / 2 + 2)
            for other in placed
        ):
            placed.add(point)
    return placed


def _axis(title: str, *, is_log: bool) -> dict[str, Any]:
    if is_log:
        log = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}
        return {"title": title, **log}
    return {"title": title, "rangemode": "tozero"}


def spans_widely(values: Sequence[float]) -> bool:
    """Return whether a logarithmic axis suits. A short one has no tick to label."""
    return bool(values) and min(values) > 0 and max(values) >= 5 * min(values)


def points(
    title: str,
    axes: tuple[str, str],
    series: Mapping[str, Sequence[Point]],
    *,
    joined: Sequence[str] = (),
    labelled: bool = False,
    log_x: bool = False,
    log_y: bool = False,
    limit_x: float | None = None,
    bound: tuple[str, Sequence[Point]] | None = None,
    spreads: Mapping[Point, tuple[float, float] | None] | None = None,
) -> Chart:
    """Plot each series. `bound` names a dashed line that no point should pass."""
    drawn = [(name, own) for name, own in series.items() if own]
    if len(drawn) > MAX_SERIES:
        title += f" (the first {MAX_SERIES})"
    drawn = drawn[:MAX_SERIES]
    with_label = set()
    if labelled:
        every = [point for _, own in drawn for point in own]
        with_label = _with_room_for_a_label(every, log_x)
    traces = []
    for index, (name, own) in enumerate(drawn):
        trace = _point_trace(name, own, with_label, symbol=index)
        if name in joined:
            trace.mode += "+lines"
        if spreads:
            heights = [y for _, y, _ in own]
            trace.error_y = _whiskers(heights, [spreads.get(point) for point in own])
        traces.append(trace)
    if bound and traces:
        name, ends = bound
        x, y, _ = zip(*ends, strict=True)
        traces.append(go.Scatter(name=name, x=x, y=y, mode="lines", line=DASHED))
    return _chart(
        title,
        traces,
        xaxis=_axis(axes[0], is_log=log_x),
        yaxis=_axis(axes[1], is_log=log_y),
        shapes=_upright_line(limit_x),
        height=CHART_HEIGHT,
    )


def _point_trace(
    name: str, own: Sequence[Point], with_label: set[Point], symbol: int
) -> go.Scatter:
    return go.Scatter(
        name=_text(name),
        x=[x for x, _, _ in own],
        y=[y for _, y, _ in own],
        text=[_text(point[2]) if point in with_label else "" for point in own],
        hovertext=[_text(label) for _, _, label in own],
        mode="markers+text" if with_label else "markers",
        textposition="top center",
        cliponaxis=False,
        marker={"size": 8, "symbol": symbol},
        hovertemplate="%{hovertext}<br>%{x:,.4~r}, %{y:,.4~r}<extra></extra>",
    )


def over_time(
    title: str, *, left: tuple[str, Lines], right: tuple[str, Lines], marks: Lines
) -> Chart:
    """Plot readings against two axes, each with its unit. Marks go by the left one."""
    traces = []
    for lines, axis, mode in (
        (left[1], "y", "lines"),
        (right[1], "y2", "lines"),
        (marks, "y", "markers"),
    ):
        for name, samples in lines.items():
            if samples:
                x, y = zip(*_with_gaps(samples), strict=True)
                traces.append(go.Scatter(name=name, x=x, y=y, yaxis=axis, mode=mode))
    beside = {"overlaying": "y", "side": "right", "showgrid": False, "automargin": True}
    return _chart(
        title,
        traces,
        xaxis={"title": "Seconds"},
        yaxis=_axis(left[0], is_log=False),
        yaxis2=_axis(right[0], is_log=False) | beside | {"tickmode": "auto"},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        height=CHART_HEIGHT,
    )


class Step(NamedTuple):
    """One value of a swept setting."""

    setting: str
    value: float
    series: str
    remark: str  # drawn beside it
    spread: tuple[float, float] | None


def curve(
    title: str, axes: tuple[str, str], steps: Sequence[Step], baseline: float | None
) -> Chart:
    """Plot a sweep, with its baseline as a level. Only numbers are joined by a line."""
    settings = list(dict.fromkeys(step.setting for step in steps))
    is_numeric = all(re.fullmatch(r"[0-9]{1,9}", setting) for setting in settings)
    places = list(map(int, settings)) if is_numeric else list(range(len(settings)))
    place_of = dict(zip(settings, places, strict=True))
    traces = []
    for symbol, (name, own) in enumerate(grouped(steps, lambda s: s.series).items()):
        values = [step.value for step in own]
        trace = go.Scatter(
            name=_text(name),
            x=[place_of[step.setting] for step in own],
            y=values,
            error_y=_whiskers(values, [step.spread for step in own]),
            text=[step.remark for step in own],
            hovertext=[_text(step.setting) for step in own],
            mode="markers+text+lines" if is_numeric else "markers+text",
            textposition="top right",
            cliponaxis=False,
            marker={"size": 9, "symbol": symbol},
            hovertemplate="%{hovertext}: %{y:,.4~r}<extra></extra>",
        )
        traces.append(trace)
    if baseline is not None:
        level = {"x": [min(places), max(places)], "y": [baseline, baseline]}
        traces.append(go.Scatter(name="Baseline", mode="lines", line=DASHED, **level))
    xaxis = {
        "title": axes[0],
        "type": "log" if spans_widely(places) else "linear",
        "tickvals": places,
        "ticktext": [_text(setting) for setting in settings],
        "zeroline": False,
    }
    yaxis = _axis(axes[1], is_log=False)
    # Two rounds can give a whisker so long that it would flatten the curve.
    ceiling = 2 * max(baseline or 0, *(step.value for step in steps))
    if any(step.spread and step.spread[1] > ceiling for step in steps):
        yaxis["range"] = [0, ceiling]
    return _chart(title, traces, xaxis=xaxis, yaxis=yaxis, height=CHART_HEIGHT)


def _with_gaps(samples: Sequence[Sample]) -> Iterator[tuple[float, float | None]]:
    """Break a line where nothing was read, as between an experiment's rounds."""
    steps = [after[0] - before[0] for before, after in pairwise(samples)]
    longest_s = GAP_IN_STEPS * statistics.median(steps or [0])
    for (seconds, reading), step in zip(samples, [0, *steps], strict=True):
        if step > longest_s:
            yield round(seconds, 2), None
        yield round(seconds, 2), round(reading, 1)


class Moment(NamedTuple):
    """One run in a setup's history."""

    figure: FigureVersion
    series: str
    remark: str  # drawn beside it


def history(title: str, unit: str, moments: Sequence[Moment]) -> Chart:
    """Plot runs in their order. Dates may be months or blank, so they only label."""
    traces = []
    by_series = grouped(range(len(moments)), lambda index: moments[index].series)
    for symbol, (name, positions) in enumerate(by_series.items()):
        figures = [moments[index].figure for index in positions]
        values = [figure.value or 0 for figure in figures]
        labels = [f"{figure.date} {figure.engine_build}" for figure in figures]
        trace = go.Scatter(
            name=name,
            x=positions,
            y=values,
            error_y=_whiskers(values, [spread_of(figure) for figure in figures]),
            text=[moments[index].remark for index in positions],
            hovertext=[_text(label) for label in labels],
            mode="markers+text",
            textposition="top center",
            cliponaxis=False,
            marker={"size": 9, "symbol": symbol},
            hovertemplate="%{hovertext}: %{y:,.4~r}<extra></extra>",
        )
        traces.append(trace)
    ticks = range(0, len(moments), len(moments) // MOST_DATES + 1)
    dates = [moments[index].figure.date or "undated" for index in ticks]
    return _chart(
        title,
        traces,
        xaxis={"tickvals": list(ticks), "ticktext": dates, "zeroline": False},
        yaxis=_axis(unit, is_log=False),
        height=CHART_HEIGHT,
    )


class Spread(NamedTuple):
    """An estimate with its range, and the true value."""

    truth: float
    estimate: float
    low: float
    high: float
    label: str


def against_the_truth(
    title: str, axes: tuple[str, str], series: Mapping[str, Sequence[Spread]]
) -> Chart:
    """Plot estimates on logarithmic axes, with the line that perfect ones lie on."""
    traces = []
    numbers: list[float] = []
    for index, (name, spreads) in enumerate(sorted(series.items())):
        for spread in spreads:
            numbers += [spread.truth, spread.low, spread.high]
        traces.append(_spread_trace(name, spreads, symbol=index))
    least, most = min(numbers, default=1) / 1.3, max(numbers, default=1) * 1.3
    axis = {
        "type": "log",
        "range": [math.log10(least), math.log10(most)],
        "dtick": "D2",
        "minorloglabels": "complete",
    }
    diagonal = {"type": "line", "x0": least, "y0": least, "x1": most, "y1": most}
    return _chart(
        title,
        traces,
        xaxis={"title": axes[0], **axis},
        yaxis={"title": axes[1], **axis},
        shapes=[diagonal | {"line": DASHED}],
        height=CHART_HEIGHT,
    )


def _spread_trace(name: str, spreads: Sequence[Spread], symbol: int) -> go.Scatter:
    return go.Scatter(
        name=_text(name),
        x=[spread.truth for spread in spreads],
        y=[spread.estimate for spread in spreads],
        error_y={
            "array": [round(spread.high - spread.estimate, 3) for spread in spreads],
            "arrayminus": [
                round(spread.estimate - spread.low, 3) for spread in spreads
            ],
            "thickness": 1,
        },
        hovertext=[_text(spread.label) for spread in spreads],
        mode="markers",
        marker={"size": 8, "symbol": symbol},
        hovertemplate=(
            "%{hovertext}<br>Forecast %{y:,.3~r}, measured %{x:,.3~r}<extra></extra>"
        ),
    )
