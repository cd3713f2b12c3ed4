"""One setup across dates and engine builds."""

from typing import NamedTuple

from results.core import display
from results.core.batches import grouped
from results.core.changes import Kind, judge
from results.core.circumstances import circumstances
from results.core.vocabulary.metrics import METRICS, SHARES_OF_TASKS, Metric
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion, Run
from results.pages.answers import charts
from results.pages.answers.claims import a_setup, according_to
from results.pages.answers.parts import Answer, Chart, computed, shown, tickable
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, each
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column
from results.queries.highlights import subject_of
from results.queries.selection import HAS_A_RESULT, STANDING

MEANINGS: dict[Kind, str] = {
    "first": "The first run",
    "noise": "Within noise",
    "change": "A real change",
    "unconfirmed": "A change, not confirmed yet",
    "outlier": "A one-off",
    "unsettled": "Not settled",
}
MARKED = ("change", "unconfirmed")
MOST_DRAWN = 120


class RunStep(NamedTuple):
    figure: FigureVersion
    kind: Kind
    against: FigureVersion | None


def history_of_run(scope: Scope, run_id: int) -> Answer | None:
    """Follow a public run's setup, opening on what the run is about, or its decode."""
    run = Run.everything.filter(pk=run_id)  # unlike `run=`, it takes an id of any size
    of_run = scope.public_figures.filter(run__in=run).order_by("-headline", "figure_id")
    figures = scope.fetch(of_run)
    if not figures:
        return None
    decodes = [one for one in figures if one.headline and one.metric == "decode_tps"]
    return setup_history(scope, subject_of(figures) or (decodes or figures)[0])


def setup_history(scope: Scope, of_run: FigureVersion) -> Answer:
    """Follow the setup of a figure's run, opening on that figure's own series."""
    of_setup = scope.public_figures.filter(STANDING, HAS_A_RESULT, setup=of_run.setup)
    figures = scope.fetch(of_setup.order_by("date", "run_id", "figure_id"))
    own_metric = of_run.metric or PROTOCOLS[of_run.protocol].headline[0]
    has = {own_metric, *(figure.metric for figure in figures)}
    offered = [name for name in METRICS if name in has]
    name = scope.choose(
        "metric", "Metric", offered, lambda one: METRICS[one].label, own_metric
    )
    metric = METRICS[name or own_metric]

    by_method = grouped([one for one in figures if one.metric == name], _method)
    methods = sorted(by_method, key=lambda method: -len(by_method[method]))
    own = next((one for one in methods if _is_akin(by_method[one][0], of_run)), None)
    # Its own series may be empty, but another protocol's is never shown in its place.
    if _method(of_run) in by_method or (name == own_metric and not own):
        own = _method(of_run)
        methods = list(dict.fromkeys([*methods, own]))
    method = scope.choose("method", "Protocol and workload", methods, default=own)
    steps = _steps(by_method.get(method or "", []))

    columns = [
        Column("Date"),
        Column("Build"),
        Column(metric.label, metric.unit),
        Column("Shift", "points" if name in SHARES_OF_TASKS else "%"),
        Column("Verdict"),
    ]
    note = (
        "A shift is against the middle run since the last change. It is real when it "
        "exceeds 3%, both runs' spread and the series' own scatter, and the next run "
        "confirms it."
    )
    how = " ".join(filter(None, [of_run.quant, of_run.engine, of_run.config]))
    return Answer(
        f"History of {of_run.model} on {of_run.hardware or 'a machine not stated'}",
        f"Every run of one setup{': ' if how else ''}{how}.",
        "None of this setup's figures stands for this protocol and workload.",
        [Listing("history", "Run by run", columns, steps[::-1], each(_row), note)],
        [_chart(steps, metric)],
        says=_claims(steps, metric),
        caveats=[according_to(of_run.source)],
    )


def _steps(series: list[FigureVersion]) -> list[RunStep]:
    steps = []
    for figure, (kind, against) in zip(series, judge(series), strict=True):
        steps.append(
            RunStep(figure, kind, None if against is None else series[against])
        )
    return steps


def _method(figure: FigureVersion) -> str:
    return ", ".join(filter(None, [figure.protocol, display.workload(figure)]))


def _is_akin(figure: FigureVersion, of_run: FigureVersion) -> bool:
    """A run that failed as a whole states only its protocol."""
    is_same_scenario = figure.scenario == of_run.scenario or not of_run.metric
    return figure.protocol == of_run.protocol and is_same_scenario


def shift_in_points(share: FigureVersion, earlier: FigureVersion) -> Cell:
    points = (share.value or 0) - (earlier.value or 0)
    return computed(points, "{:+.0f}\xa0points".format, share, earlier, marks="")


def _shift(step: RunStep) -> Cell:
    if step.against is None:
        return Cell()
    if step.figure.metric in SHARES_OF_TASKS:
        return shift_in_points(step.figure, step.against)
    percent = 100 * ((step.figure.value or 0) / (step.against.value or 1) - 1)
    return computed(percent, "{:+.1f}%".format, step.figure, step.against, marks="")


def _row(step: RunStep) -> Row:
    figure = step.figure
    shift = _shift(step)
    if step.against:
        shift.below = f"against {display.value_text(step.against)}"
        shift.below_url = step.against.get_absolute_url()
    return [
        Cell(figure.date or "undated", figure.get_absolute_url()),
        Cell(figure.engine_build),
        tickable(figure),
        shift,
        Cell(MEANINGS[step.kind], best=step.kind == "change"),
    ]


def _claims(steps: list[RunStep], metric: Metric) -> list[Sentence]:
    if not steps:
        return []
    judged = [step for step in steps if step.kind != "unsettled"]
    newest = (judged or steps)[-1].figure
    label, unit = metric.label_in_a_sentence, metric.unit
    if words := circumstances(newest):
        label += f" ({words})"
    now = Sentence("{} stands at {} {} {}", a_setup(newest), shown(newest), unit, label)
    if len(judged) < 2:
        return [Sentence("{}.", now), Sentence("A history takes two settled runs.")]
    changes = [step for step in judged if step.kind in MARKED]
    if not changes:
        runs = count_of(len(judged), "settled run", "#history")
        return [Sentence("{}, with no real change over {}.", now, runs)]
    return [Sentence("{}.", now), _about_a_change(changes[-1])]


def _about_a_change(step: RunStep) -> Sentence:
    figure, before = step.figure, step.against or step.figure
    when = Cell(figure.date or "a date not stated", figure.get_absolute_url())
    build = Sentence("on the same build")
    if not (figure.engine_build and before.engine_build):
        build = Sentence("with the build not stated")
    elif figure.engine_build != before.engine_build:
        build = Sentence("with build {}", Cell(figure.engine_build, when.url))
    ending = "" if step.kind == "change" else " No second run has confirmed that yet."
    return Sentence(
        "It last changed on {}, {}: by {} from {}.{}",
        *(when, build, _shift(step), shown(before), ending),
    )


def _chart(steps: list[RunStep], metric: Metric) -> Chart:
    moments = []
    for step in steps[-MOST_DRAWN:] if len(steps) > 1 else []:
        series = MEANINGS["noise" if step.kind == "first" else step.kind]
        remark = _shift(step).text if step.kind in MARKED else ""
        moments.append(charts.Moment(step.figure, series, remark))
    title = f"{metric.label}, run by run"
    if len(steps) > MOST_DRAWN:
        title += f" (the newest {MOST_DRAWN})"
    return charts.history(title, f"{metric.label}, {metric.unit}", moments)
