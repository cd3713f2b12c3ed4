"""Each config variant against its baseline, and a sweep as a curve."""

from django.db.models import Q

from results.core import display
from results.core.vocabulary.metrics import METRICS
from results.models import Run
from results.models.figures import VersionQuerySet
from results.pages.answers import charts, sweeps
from results.pages.answers.claims import a_setup
from results.pages.answers.parts import Answer, Chart, machine, named, tickable
from results.pages.answers.scope import Scope
from results.pages.answers.trials import VERDICT_COLUMNS, Trial, trials_of
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import AN_EXPERIMENT, WORKLOAD, representatives

NEWEST_WEIGHED = 300  # of the trials that have a baseline
OVERVIEW = "all"
COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Variant"),
    Column("Metric"),
    Column("With it", ""),
    Column("Baseline", ""),
    *VERDICT_COLUMNS,
]
LEAD = (
    "Each variant is measured against a baseline with the same model, machine and "
    "workload. The two take turns, in rounds that each start the engine anew, and the "
    "interval comes from the rounds. One from a single start of each is too narrow, "
    "since it leaves out how starts differ. One interval in twenty misses by chance."
)


def experiments(scope: Scope) -> Answer:
    # The few runs are found first, since no index could serve one condition or another.
    flagged = scope.public_figures.filter(AN_EXPERIMENT).values("run")
    runs = Run.everything.filter(baseline__gt=0).values("pk").union(flagged)
    varied = Q(run__in=runs, withdrawn=False)
    with_gaps = scope.from_one_source(varied & ~Q(metric="")).filter(varied)
    figures = with_gaps.exclude(metric="")
    standing = representatives(figures, per=["protocol", *WORKLOAD])
    listing = Listing(
        "experiments",
        "Variants",
        COLUMNS,
        standing.order_by("-run_id", "figure_id"),
        lambda page: [_row(trial) for trial in trials_of(scope, scope.fetch(page))],
        note="A change is given only where the setting is all that differs.",
    )
    when_empty = "This page needs runs with a config variant."
    answer = Answer("What a setting changes", LEAD, when_empty, [listing])
    if sweep := _chosen_sweep(scope, with_gaps):
        answer.says = sweeps.claims_of(sweep)
        answer.charts = [sweeps.curve_of(sweep)]
        answer.tables.insert(0, sweeps.listing_of(sweep))
        return answer

    newest = standing.filter(run__baseline__gt=0).order_by("-figure_id")
    weighed = trials_of(scope, scope.fetch(newest[:NEWEST_WEIGHED]))
    trials = [trial for trial in weighed if trial.percent is not None]
    answer.says = _claims(trials)
    answer.charts = [_chart([trial for trial in trials if trial.is_clear])]
    if len(weighed) == NEWEST_WEIGHED:
        answer.caveats.append(Sentence("Only the newest trials are weighed for this."))
    return answer


def _chosen_sweep(scope: Scope, figures: VersionQuerySet) -> sweeps.Sweep | None:
    """Offer the sweeps. The page opens on one if it is the newest experiment."""
    names = sweeps.sweeps_among(scope, figures)
    if not names:
        return None
    options = {OVERVIEW: "None: every variant"}
    options |= {str(run_id): name for run_id, name in names.items()}
    newest = figures.order_by("-run_id").values_list("run__baseline", flat=True).first()
    default = str(newest) if newest in names else OVERVIEW
    chosen = scope.choose("sweep", "Sweep", list(options), options.__getitem__, default)
    if chosen is None or chosen == OVERVIEW:
        return None
    return sweeps.load_sweep(scope, figures, int(chosen))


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
        "The {} change is {} in {}{}, for {} with {}.",
        kind,
        trial.change,
        METRICS[variant.metric].label_in_a_sentence,
        trial.with_its_interval,
        a_setup(variant),
        Cell(trial.settings, variant.get_absolute_url()),
    )


def _chart(trials: list[Trial]) -> Chart:
    bars = []
    for trial in trials:
        label = f"{trial.variant.model}: {trial.settings}"
        series = METRICS[trial.variant.metric].label
        bars.append(charts.Bar(label, trial.percent or 0, series, True, trial.bounds))
    bars.sort(key=lambda bar: -abs(bar.length))
    return charts.bars("Each clear change against the baseline", "%", bars)


def _row(trial: Trial) -> Row:
    variant = trial.variant
    metric = METRICS[variant.metric]
    against = ""
    if trial.baseline:
        against = f"against {trial.baseline.config or 'the defaults'}"
    return [
        named(variant.model, f"{variant.quant} {variant.engine}"),
        machine(variant),
        Cell(trial.settings, below=against),
        Cell(f"{metric.label}, {metric.unit}", below=display.workload(variant)),
        tickable(variant),
        tickable(trial.baseline),
        trial.change,
        trial.interval,
        trial.verdict,
    ]
