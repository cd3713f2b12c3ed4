"""Each config variant against its baseline."""

from dataclasses import dataclass

from django.db.models import Q

from results.core import display
from results.core.comparing import compare
from results.core.verdicts import in_words
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion, Run
from results.pages.answers import charts
from results.pages.answers.claims import a_setup
from results.pages.answers.parts import (
    Answer,
    Chart,
    computed,
    machine,
    named,
    tickable,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import AN_EXPERIMENT, WORKLOAD, representatives

NEWEST_WEIGHED = 300  # of the trials that have a baseline
COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Variant"),
    Column("Metric"),
    Column("With it", ""),
    Column("Baseline", ""),
    Column("Change", "%"),
    Column("Verdict"),
]


@dataclass
class Trial:
    variant: FigureVersion
    baseline: FigureVersion | None
    change: Cell
    verdict: str
    is_tie: bool = False

    @property
    def gain(self) -> float:
        """The change in percent, positive where it is for the better."""
        change = self.change.number or 0
        directions = {"higher": change, "lower": -change, "neither": 0}
        return 0 if self.is_tie else directions[METRICS[self.variant.metric].better]


def experiments(scope: Scope) -> Answer:
    # The few runs are found first, since no index could serve one condition or another.
    flagged = scope.public_figures.filter(AN_EXPERIMENT).values("run")
    runs = Run.everything.filter(baseline__gt=0).values("pk").union(flagged)
    varied = Q(run__in=runs, withdrawn=False) & ~Q(metric="")
    figures = scope.from_one_source(varied).filter(varied)
    standing = representatives(figures, per=["protocol", *WORKLOAD])
    listing = Listing(
        "experiments",
        "Variants",
        COLUMNS,
        standing.order_by("figure_id"),
        lambda page: [_row(trial) for trial in _trials(scope, scope.fetch(page))],
        note="A change is given only where the setting is all that differs.",
    )
    newest = standing.filter(run__baseline__gt=0).order_by("-figure_id")
    weighed = _trials(scope, scope.fetch(newest[:NEWEST_WEIGHED]))
    trials = [trial for trial in weighed if trial.change.number is not None]
    answer = Answer(
        "What a setting changes",
        "Each variant is measured against a baseline with the same model, machine and "
        "workload.",
        "This page needs runs with a config variant.",
        [listing],
        [_chart(trials)],
        _claims(trials),
    )
    if len(weighed) == NEWEST_WEIGHED:
        answer.caveats.append(Sentence("Only the newest trials are weighed for this."))
    return answer


def _claims(trials: list[Trial]) -> list[Sentence]:
    if not trials:
        return []
    says = []
    best, worst = [choose(trials, key=lambda one: one.gain) for choose in (max, min)]
    if best.gain > 0:
        says.append(_about("best", best))
    if worst.gain < 0:
        says.append(_about("worst", worst))
    return says or [
        Sentence("No setting that was tried does better or worse than noise.")
    ]


def _about(kind: str, trial: Trial) -> Sentence:
    variant = trial.variant
    return Sentence(
        "The {} change is {} in {}, for {} with {}.",
        kind,
        trial.change,
        METRICS[variant.metric].label_in_a_sentence,
        a_setup(variant),
        Cell(variant.config or "the defaults", variant.get_absolute_url()),
    )


def _chart(trials: list[Trial]) -> Chart:
    bars = []
    for trial in trials:
        label = f"{trial.variant.model}: {trial.variant.config}"
        series = METRICS[trial.variant.metric].label
        bars.append(charts.Bar(label, trial.change.number or 0, series, settled=True))
    bars.sort(key=lambda bar: -abs(bar.length))
    return charts.bars("Change against the baseline", "%", bars)


def _trials(scope: Scope, variants: list[FigureVersion]) -> list[Trial]:
    runs = Run.everything.filter(pk__in={variant.run_id for variant in variants})
    baseline_runs = dict(runs.values_list("pk", "baseline"))
    baselines = {}
    of_baselines = scope.public_figures.filter(run__in=set(baseline_runs.values()))
    for figure in scope.fetch(of_baselines):
        baselines[figure.run_id, figure.metric, figure.workload] = figure

    trials = []
    for variant in variants:
        run_id = baseline_runs[variant.run_id]
        if run_id is None:
            trials.append(Trial(variant, None, Cell(), "No baseline."))
        else:
            baseline = baselines.get((run_id, variant.metric, variant.workload))
            trials.append(_trial(variant, baseline))
    return trials


def _trial(variant: FigureVersion, baseline: FigureVersion | None) -> Trial:
    if baseline is None:
        return Trial(variant, None, Cell(), "The baseline has no such figure.")
    verdict = compare(variant, baseline, "config")
    change = Cell()
    if verdict.ratio is not None:
        percent = 100 * (verdict.ratio - 1)
        change = computed(percent, "{:+.0f}%".format, variant, baseline, marks="")
    return Trial(variant, baseline, change, in_words(verdict), verdict.tie)


def _row(trial: Trial) -> Row:
    variant = trial.variant
    metric = METRICS[variant.metric]
    against = ""
    if trial.baseline:
        against = f"against {trial.baseline.config or 'the defaults'}"
    return [
        named(variant.model, f"{variant.quant} {variant.engine}"),
        machine(variant),
        Cell(variant.config, below=against),
        Cell(f"{metric.label}, {metric.unit}", below=display.workload(variant)),
        tickable(variant),
        tickable(trial.baseline),
        trial.change,
        Cell(trial.verdict),
    ]
