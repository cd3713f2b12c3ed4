"""Each config variant against its baseline, and a sweep as a curve."""

from django.db.models import Q

from results.core import display
from results.core.vocabulary.metrics import METRICS
from results.models import Run
from results.models.figures import VersionQuerySet
from results.pages.answers import charts, sweeps
from results.pages.answers.claims import a_setup
from results.pages.answers.contrasts import VERDICT_COLUMNS, Contrast, contrasts_of
from results.pages.answers.parts import Answer, Chart, machine, named, tickable
from results.pages.answers.scope import Scope
from results.pages.answers.sweep_claims import claims_of
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import AN_EXPERIMENT, WORKLOAD, representatives

NEWEST_WEIGHED = 300  # of the variants that have a baseline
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
    with_gaps = scope.from_one_source(varied).filter(varied)
    figures = with_gaps.exclude(metric="")
    standing = representatives(figures, per=["protocol", *WORKLOAD])
    listing = Listing(
        "experiments",
        "Variants",
        COLUMNS,
        standing.order_by("-run_id", "figure_id"),
        lambda page: [
            _row(contrast) for contrast in contrasts_of(scope, scope.fetch(page))
        ],
        note="A change is given only where the setting is all that differs.",
    )
    when_empty = "This page needs runs with a config variant."
    answer = Answer("What a setting changes", LEAD, when_empty, [listing])
    if sweep := _chosen_sweep(scope, with_gaps):
        answer.says = claims_of(sweep)
        answer.charts = [sweeps.curve_of(sweep)]
        answer.tables.insert(0, sweeps.listing_of(sweep))
        return answer

    newest = standing.filter(run__baseline__gt=0).order_by("-figure_id")
    weighed = contrasts_of(scope, scope.fetch(newest[:NEWEST_WEIGHED]))
    contrasts = [contrast for contrast in weighed if contrast.size is not None]
    answer.says = _claims(contrasts) + _what_lost_its_baseline(weighed)
    answer.says += _what_did_not_run(scope, with_gaps)
    answer.charts = [_chart([contrast for contrast in contrasts if contrast.is_clear])]
    if len(weighed) == NEWEST_WEIGHED:
        answer.caveats.append(
            Sentence("Only the newest variants are weighed for this.")
        )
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


def _claims(contrasts: list[Contrast]) -> list[Sentence]:
    if not contrasts:
        return []
    says = []
    best, worst = [choose(contrasts, key=lambda one: one.gain) for choose in (max, min)]
    if best.gain > 0:
        says.append(Sentence("The best change is {}.", _about(best)))
    if worst.gain < 0:
        says.append(Sentence("The worst change is {}.", _about(worst)))
    if doubted := [contrast for contrast in contrasts if contrast.doubt]:
        largest = max(doubted, key=lambda one: abs(one.size or 0))
        if abs(largest.size or 0) > max(best.gain, -worst.gain) or not says:
            words = "A change of {}, is not settled: {}."
            says.append(Sentence(words, _about(largest), largest.doubt))
    return says or [
        Sentence("No setting that can be judged does better or worse than noise.")
    ]


def _what_lost_its_baseline(contrasts: list[Contrast]) -> list[Sentence]:
    """Name the newest variant that a withdrawal has left with nothing to meet."""
    for contrast in contrasts:
        if contrast.lost_its_baseline:
            link = Cell(contrast.settings, contrast.variant.get_absolute_url())
            words = "The {} of {} cannot be judged, since its baseline's is withdrawn."
            return [Sentence(words, contrast.measure, link)]
    return []


def _what_did_not_run(scope: Scope, figures: VersionQuerySet) -> list[Sentence]:
    """Say why the newest experiment gives no change, if one side of it did not run."""
    newest = figures.filter(run__baseline__gt=0).order_by("-run_id", "figure_id")
    for contrast in contrasts_of(scope, scope.fetch(newest[:1])):
        variant = contrast.variant
        setup, url = a_setup(variant), variant.get_absolute_url()
        if not variant.metric:
            words = "The newest variant, {} for {}, did not run. {}"
            return [Sentence(words, Cell(contrast.settings, url), setup, variant.note)]
        if gap := contrast.baseline_gap:
            words = "{} did not run for {}, so {} has nothing to be compared with."
            baseline = Cell("The baseline", gap.get_absolute_url())
            return [Sentence(words, baseline, setup, Cell(contrast.settings, url))]
    return []


def _about(contrast: Contrast) -> Sentence:
    variant = contrast.variant
    return Sentence(
        "{} in {}{}, for {} with {}",
        contrast.change,
        contrast.measure,
        contrast.with_its_interval,
        a_setup(variant),
        Cell(contrast.settings, variant.get_absolute_url()),
    )


def _chart(contrasts: list[Contrast]) -> Chart:
    bars = []
    for contrast in contrasts:
        label = f"{contrast.variant.model}: {contrast.settings}"
        series = METRICS[contrast.variant.metric].label
        if contrast.variant.depth:
            label += f", depth {contrast.variant.depth:,}"
        if contrast.is_in_points:
            series += ", in points"
        bars.append(
            charts.Bar(label, contrast.size or 0, series, True, contrast.bounds)
        )
    bars.sort(key=lambda bar: -abs(bar.length))
    return charts.bars("Each clear change against the baseline", "%", bars)


def _row(contrast: Contrast) -> Row:
    variant = contrast.variant
    metric = METRICS[variant.metric]
    against = ""
    if contrast.baseline:
        against = f"against {contrast.baseline.config or 'the defaults'}"
    return [
        named(variant.model, f"{variant.quant} {variant.engine}"),
        machine(variant),
        Cell(contrast.settings, below=against),
        Cell(f"{metric.label}, {metric.unit}", below=display.workload(variant)),
        tickable(variant),
        tickable(contrast.baseline),
        contrast.change,
        contrast.interval,
        contrast.verdict,
    ]
