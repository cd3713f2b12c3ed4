"""A variant's figure beside its own baseline's, and the cells that judge it."""

from dataclasses import dataclass

from results.core import display
from results.core.batches import batched
from results.core.effects import Effect, changed_settings, effect_of
from results.core.preference import EXPERIMENT
from results.core.shares import are_paired
from results.core.verdicts import in_words
from results.core.vocabulary.metrics import METRICS, SHARES_OF_TASKS
from results.models import FigureVersion, Run
from results.pages.answers.parts import computed
from results.pages.answers.scope import Scope
from results.pages.answers.soundness import doubt_about
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from workers.contract import MAX_ROUNDS, PROTOCOL_SPECS

VERDICT_COLUMNS = [Column("Change", "%"), Column("95% interval"), Column("Verdict")]
DIRECTIONS = {"higher": 1, "lower": -1, "neither": 0}
FINE_BELOW = 10  # percent; an interval of a smaller change needs a decimal


@dataclass
class Contrast:
    variant: FigureVersion
    baseline: FigureVersion | None = None
    effect: Effect | None = None
    why_no_effect: str = ""
    baseline_gap: FigureVersion | None = None  # in place of a baseline that did not run

    @property
    def settings(self) -> str:
        """What it changed, or else its whole config."""
        changed = changed_settings(self.variant, self.baseline)
        pairs = " ".join(f"{name}={value}" for name, value in changed.items())
        return pairs or self.variant.config or "the defaults"

    @property
    def measure(self) -> str:
        """The figure's metric in a sentence, with its depth if it has one."""
        label = METRICS[self.variant.metric].label_in_a_sentence
        depth = self.variant.depth
        return f"{label} at depth {depth:,}" if depth else label

    @property
    def lost_its_baseline(self) -> bool:
        return bool(self.baseline and self.baseline.withdrawn)

    @property
    def is_in_points(self) -> bool:
        return self.variant.metric in SHARES_OF_TASKS

    @property
    def size(self) -> float | None:
        """The change in percent, or in points."""
        return self.effect.size if self.effect else None

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The ends of the change's interval."""
        if not (self.effect and self.effect.interval):
            return None
        return self.effect.interval.low, self.effect.interval.high

    @property
    def spread(self) -> tuple[float, float] | None:
        """The ends of the change's interval, as values of the variant's figure."""
        if not (self.baseline and self.bounds):
            return None
        start, (low, high) = self.baseline.value or 0, self.bounds
        step = 1 if self.is_in_points else start / 100
        return start + low * step, start + high * step

    @property
    def doubt(self) -> str:
        """Why the change may not be the setting's doing, or a blank."""
        doubts = []
        for name, figure in [("variant", self.variant), ("baseline", self.baseline)]:
            if figure and (doubt := doubt_about(figure)):
                doubts.append(f"the {name} {doubt}")
        return " and ".join(doubts)

    @property
    def is_clear(self) -> bool:
        return not (self.effect is None or self.effect.is_unclear or self.doubt)

    @property
    def gain(self) -> float:
        """The change's size if it is clear, positive where it is for the better."""
        if not self.is_clear:
            return 0
        return (self.size or 0) * DIRECTIONS[METRICS[self.variant.metric].better]

    @property
    def change(self) -> Cell:
        if self.baseline is None:
            return Cell()
        figures = (self.variant, self.baseline)
        names = display.mark_names(figures).split()
        marks = " ".join(name for name in names if name != EXPERIMENT)
        return computed(self.size, self._size_in_words, *figures, marks=marks)

    @property
    def interval(self) -> Cell:
        if self.size is None:
            return Cell()
        if not (self.effect and self.effect.interval and self.bounds):
            return Cell("none", gap=True, below="no usable spread")
        rounds = self.effect.interval.rounds
        basis = f"{rounds} paired rounds" if rounds else "one start each"
        if self.is_in_points and self.baseline:
            is_paired = are_paired(self.variant, self.baseline)
            basis = "paired tasks" if is_paired else "unpaired tasks"
        low, high = map(self._size_in_words, self.bounds)
        return Cell(
            f"{low}\xa0to\xa0{high}", self.variant.get_absolute_url(), below=basis
        )

    @property
    def with_its_interval(self) -> Sentence:
        """The words that follow its change in a sentence."""
        if self.bounds is None:
            return Sentence("")
        return Sentence(" (95% interval {})", self.interval)

    @property
    def verdict(self) -> Cell:
        if self.effect is None:
            return Cell(self.why_no_effect)
        if self.doubt and self.size is not None:
            return Cell(f"Not settled: {self.doubt}.")
        if self.size is None:
            return Cell(in_words(self.effect.verdict))
        if self.effect.is_unclear:
            return Cell("No clear difference.", below=self.advice)
        word = "Higher" if self.size > 0 else "Lower"
        if self.gain:
            word = "Better" if self.gain > 0 else "Worse"
        ending = "." if self.bounds else ", though no interval confirms it."
        return Cell(word + ending, below=self.advice)

    @property
    def advice(self) -> str:
        """What to ask for, where too few rounds left the question open."""
        spec = PROTOCOL_SPECS.get(self.variant.protocol)
        if spec is None or "repetitions" not in spec.options.model_fields:
            return ""
        if self.effect is None or self.size is None:
            return ""
        if self.effect.interval is None:
            has_too_few = self.variant.n == 1  # a size has no count, and no spread
        else:
            has_too_few = self.effect.interval.rounds == 2 and self.effect.is_unclear
        if not has_too_few:
            return ""
        repetitions = MAX_ROUNDS + spec.discarded_repetitions
        return f"Ask for repetitions={repetitions} to get a usable interval."

    def _size_in_words(self, size: float) -> str:
        is_fine = self.bounds is not None and abs(size) < FINE_BELOW
        number = f"{size:+.1f}" if is_fine else f"{size:+,.0f}"
        return f"{number}\xa0points" if self.is_in_points else f"{number}%"


def contrasts_of(scope: Scope, variants: list[FigureVersion]) -> list[Contrast]:
    """Set each figure against the same one of the run that its own job began with."""
    runs = Run.everything.filter(pk__in={variant.run_id for variant in variants})
    baseline_runs = dict(runs.values_list("pk", "baseline"))
    baselines = {}
    gaps = {}
    of_baselines = scope.public_figures.filter(run__in=set(baseline_runs.values()))
    for figure in scope.fetch(of_baselines):
        baselines[figure.run_id, figure.metric, figure.workload] = figure
        if figure.outcome != "ok" and not figure.metric:
            gaps[figure.run_id] = figure
    for run_id, metric, _ in baselines:
        if metric:  # it ran, and failed in a later round
            gaps.pop(run_id, None)
    _attach_round_means(scope, [*variants, *baselines.values()])

    contrasts = []
    for variant in variants:
        run_id = baseline_runs[variant.run_id] or 0
        baseline = baselines.get((run_id, variant.metric, variant.workload))
        contrast = Contrast(variant, baseline if variant.metric else None)
        contrast.baseline_gap = gaps.get(run_id)
        contrast.why_no_effect = _why_no_effect(contrast, has_baseline_run=bool(run_id))
        if baseline and not contrast.why_no_effect:
            contrast.effect = effect_of(variant, baseline)
        contrasts.append(contrast)
    return contrasts


def _why_no_effect(contrast: Contrast, *, has_baseline_run: bool) -> str:
    variant, baseline = contrast.variant, contrast.baseline
    if variant.outcome != "ok":
        return variant.note or f"It is {variant.outcome}."
    if contrast.lost_its_baseline:
        return "The baseline's figure is withdrawn."
    if baseline and baseline.outcome == "ok":
        return ""
    if contrast.baseline_gap:
        return "The baseline did not run."
    return "The baseline has no such figure." if has_baseline_run else "No baseline."


def _attach_round_means(scope: Scope, figures: list[FigureVersion]) -> None:
    for batch in batched(figures):
        ids = [figure.figure_id for figure in batch]
        stored = scope.public_figures.filter(figure__in=ids)
        means = dict(stored.values_list("figure", "round_means"))
        for figure in batch:
            figure.round_means = means[figure.figure_id]
