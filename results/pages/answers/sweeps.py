"""One job's variants of a setting, as a curve with its best value."""

from dataclasses import dataclass
from operator import attrgetter

from django.db.models import Count

from results.core import display
from results.core.batches import grouped
from results.core.effects import changed_settings
from results.core.records import config_settings
from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.contrasts import (
    DIRECTIONS,
    VERDICT_COLUMNS,
    Contrast,
    contrasts_of,
)
from results.pages.answers.parts import Chart, dotted, tickable
from results.pages.answers.scope import MAX_OPTIONS, Scope
from results.pages.answers.soundness import is_sound
from results.pages.listing import Listing, Row, natural_key, of_rows
from results.pages.tables import Cell, Column
from workers.contract import CONFIG_KEYS, SPEEDS, VARIANTS

SWEEPABLE = {
    CONFIG_KEYS.get(name, name)
    for variant in VARIANTS.values()
    for name in variant.model_fields
}


@dataclass
class Sweep:
    """One figure of each of a job's variants, or the gap in its place."""

    swept: list[str]  # the settings; the first lies along the curve
    contrasts: list[Contrast]
    beside: list[Contrast]  # the variants' other main figures

    @property
    def measured(self) -> list[Contrast]:
        return [
            contrast
            for contrast in self.contrasts
            if contrast.variant.value is not None
        ]

    @property
    def ranked(self) -> list[Contrast]:
        sign = DIRECTIONS[METRICS[self.measured[0].variant.metric].better]
        return sorted(self.measured, key=lambda one: -sign * (one.variant.value or 0))

    @property
    def leader(self) -> Contrast:
        """The first whose own figure is sound, or else the first."""
        ranked = self.ranked
        return next((one for one in ranked if is_sound(one.variant)), ranked[0])

    @property
    def best(self) -> Contrast | None:
        """The leader, if it beats the baseline, or the others where there is none."""
        leader = self.leader
        if leader.size is None:
            is_best = not leader.doubt and len(self.measured) > 1
        else:
            is_best = leader.gain > 0 and leader.bounds is not None
        return leader if is_best else None

    @property
    def shared_changes(self) -> str:
        """What every variant changes alike, and so is part of each one's result."""
        changes = [
            changed_settings(contrast.variant, contrast.baseline).items()
            for contrast in self.measured
            if contrast.baseline
        ]
        return " ".join(
            f"{name}={value}"
            for name, value in (changes[0] if changes else ())
            if name not in self.swept and all((name, value) in each for each in changes)
        )

    def label(self, contrast: Contrast, start: int = 0) -> str:
        settings = contrast.variant.settings
        return " ".join(f"{name}={settings[name]}" for name in self.swept[start:])

    def link(self, contrast: Contrast) -> Cell:
        return Cell(self.label(contrast), contrast.variant.get_absolute_url())


def sweeps_among(scope: Scope, figures: VersionQuerySet) -> dict[int, str]:
    """Return the newest sweeps' names, by the run of their baseline."""
    of_jobs = figures.filter(run__baseline__gt=0).order_by()
    counted = of_jobs.values("run__baseline").annotate(runs=Count("run", distinct=True))
    several = counted.filter(runs__gt=1).order_by("-run__baseline")
    ids = [row["run__baseline"] for row in several[:MAX_OPTIONS]]
    columns = ("run__baseline", "model", "quant", "hardware", "date", "config")
    rows = of_jobs.filter(run__baseline__in=ids).values_list(*columns).distinct()
    by_baseline = grouped(rows, lambda row: row[0])

    names: dict[int, str] = {}
    for run_id in filter(None, ids):
        _, model, quant, hardware, date, _ = by_baseline[run_id][0]
        if swept := _swept([row[-1] for row in by_baseline[run_id]]):
            machine = scope.catalog.machine_by_id[hardware].name if hardware else ""
            weights = f"{scope.catalog.model_by_id[model].name} {quant}".strip()
            settings = " × ".join(swept)
            names[run_id] = dotted(settings, f"run {run_id}", weights, machine, date)
    return names


def _swept(configs: list[str]) -> list[str]:
    """Return the settings that all have and that vary, with the most values first."""
    every = [config_settings(config) for config in configs]
    shared = sorted(SWEEPABLE.intersection(*every))
    counts = {name: len({settings[name] for settings in every}) for name in shared}
    varying = [name for name in shared if counts[name] > 1]
    return sorted(varying, key=lambda name: -counts[name])


def load_sweep(scope: Scope, figures: VersionQuerySet, baseline: int) -> Sweep | None:
    """Return the sweep at the figure that the reader chose, if it has any."""
    variants = scope.fetch(figures.filter(run__baseline=baseline).order_by("figure_id"))
    contrasts = contrasts_of(scope, variants)
    rankable = [one for one in contrasts if _can_be_ranked(one.variant)]
    rankable.sort(key=lambda one: _headline_first(one.variant))
    offered = list(dict.fromkeys(_point_name(one.variant) for one in rankable))
    main = [one for one in rankable if _is_main(one.variant)]
    point = scope.choose("point", "Figure", offered, default=_point_that_moved(main))
    if point is None:
        return None
    # A gap with no metric stands for every figure of its run.
    chosen = [
        one
        for one in contrasts
        if not one.variant.metric or _point_name(one.variant) == point
    ]
    beside = [one for one in main if _point_name(one.variant) != point]
    sweep = Sweep(_swept([figure.config for figure in variants]), chosen, beside)
    sweep.contrasts.sort(key=lambda contrast: natural_key(sweep.label(contrast)))
    return sweep


def _can_be_ranked(figure: FigureVersion) -> bool:
    return figure.value is not None and METRICS[figure.metric].better != "neither"


def _is_main(figure: FigureVersion) -> bool:
    return figure.metric in (*PROTOCOLS[figure.protocol].headline, *SPEEDS)


def _point_that_moved(contrasts: list[Contrast]) -> str | None:
    """Return the first figure that a variant made better, or else the worst hit."""
    better = [one for one in contrasts if one.gain > 0]
    worse = sorted((one for one in contrasts if one.gain < 0), key=attrgetter("gain"))
    moved = better or worse
    return _point_name(moved[0].variant) if moved else None


def _headline_first(figure: FigureVersion) -> tuple[int, bool]:
    headline = PROTOCOLS[figure.protocol].headline
    place = (*headline, figure.metric).index(figure.metric)
    return place, not figure.headline


def _point_name(figure: FigureVersion) -> str:
    return dotted(METRICS[figure.metric].label, display.workload(figure))


def curve_of(sweep: Sweep) -> Chart:
    leader, best = sweep.leader, sweep.best
    steps = []
    for contrast in sweep.measured:
        step = charts.Step(
            setting=contrast.variant.settings[sweep.swept[0]],
            value=contrast.variant.value or 0,
            series=sweep.label(contrast, start=1) or "Variants",
            remark="best" if contrast is best else "",
            spread=contrast.spread,
        )
        steps.append(step)
    metric = METRICS[leader.variant.metric]
    title = f"{metric.label} by {sweep.swept[0]}"
    if any(step.spread for step in steps):
        title += "; a whisker that crosses the baseline is no clear difference"
    baseline = leader.baseline.value if leader.baseline else None
    if leader.lost_its_baseline:
        baseline = None
    return charts.curve(title, (sweep.swept[0], metric.unit), steps, baseline)


def listing_of(sweep: Sweep) -> Listing[Row]:
    leader, best = sweep.leader, sweep.best
    metric = METRICS[leader.variant.metric]
    rows = []
    if leader.baseline:
        config = leader.baseline.config or "the defaults"
        name = Cell("Baseline", leader.baseline.get_absolute_url(), below=config)
        rows.append([name, tickable(leader.baseline), Cell(), Cell(), Cell()])
    elif gap := leader.baseline_gap:
        name = Cell("Baseline", gap.get_absolute_url())
        rows.append([name, tickable(gap), Cell(), Cell(), Cell(gap.note)])
    for contrast in sweep.contrasts:
        value = tickable(contrast.variant, best=contrast is best)
        rows.append(
            [
                sweep.link(contrast),
                value,
                contrast.change,
                contrast.interval,
                contrast.verdict,
            ]
        )
    columns = [Column("Variant"), Column(metric.label, metric.unit), *VERDICT_COLUMNS]
    listing = of_rows("sweep", "This sweep", columns, rows)
    listing.is_summary = True
    return listing
