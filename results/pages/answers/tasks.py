"""What the pages about tasks share: the choice of tasks, and shares with intervals."""

from collections import Counter
from collections.abc import Iterable, Sequence

from django.db.models import Count, Max, Q

from results.core.batches import grouped
from results.core.shares import Interval, interval_of
from results.models import FigureVersion, bulk
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import a_model
from results.pages.answers.parts import address, computed, shown
from results.pages.answers.scope import MAX_OPTIONS, Scope
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell
from workers.contract import PART_SEPARATOR, part_and_tasks

ACCURACY = Q(metric="accuracy_pct", withdrawn=False)
# Each protocol's figures are known by their shape, so that imported ones count too.
AT_A_DEPTH = Q(depth__gt=0)
_OF_A_PART = Q(scenario__contains=PART_SEPARATOR)
BY_HARNESS = ~AT_A_DEPTH & _OF_A_PART
PLAIN = ~AT_A_DEPTH & ~_OF_A_PART
# What a ranking reads of a figure, before those that are shown are loaded in full.
RANKED_BY = [
    *("setup", "run_id", "figure_id", "outcome", "value", "n", "min", "max"),
    *("metric", "depth", "scenario", "flags", "failed_requests", "stddev", "samples"),
    *("model_id", "hardware_id", "gpu_count", "quant", "engine", "config"),
]
INTERVALS = (
    "The range beside a share is its 95% interval: what so few tasks leave open. "
    "Two are a tie unless the 95% interval of their difference leaves out zero. That "
    "one pairs them task by task where it can, so two whose ranges overlap may differ. "
    "It is widened to zero where an exact test says that the gap may be chance."
)


def label_of_tasks(scenario: str, cap: int | None) -> str:
    label = part_and_tasks(scenario)[1] or "unnamed tasks"
    return f"{label}, up to {cap} tokens" if cap else label


def of_chosen_tasks(scope: Scope, shape: Q) -> VersionQuerySet:
    """Offer each set of tasks, the commonest first, and return the chosen one's shares.

    Shares of different tasks, or of replies with different caps, are never ranked.
    """
    has_data = ACCURACY & shape
    figures = scope.from_one_source(has_data).filter(has_data)
    counted = figures.values_list("scenario", "output_tokens").annotate(
        Count("setup", distinct=True), newest=Max("run_id")
    )
    sizes: Counter[str] = Counter()
    conditions: dict[str, Q] = {}
    for scenario, cap, setups, _ in counted.order_by("-newest"):
        label = label_of_tasks(scenario, cap)
        sizes[label] = max(sizes[label], setups)
        own = Q(scenario=scenario, output_tokens=cap)
        conditions[label] = conditions.get(label, Q()) | own
    offered = [label for label, _ in sizes.most_common(MAX_OPTIONS)]
    chosen = scope.choose("tasks", "Tasks", offered)
    scope.filter_control("model", "Model", has_data)
    scope.filter_control("hardware", "Hardware", has_data)
    if len(offered) > 1:
        others = count_of(len(offered) - 1, "other set", "#controls")
        words = "Only runs of the same tasks are compared; the menu has {}."
        scope.caveats.append(Sentence(words, others))
    if chosen and scope.source and scope.filters.chosen["run_id"]:
        url = address(scope.request.path, source=scope.source.slug, tasks=chosen)
        link = Cell("other runs of these tasks", url)
        scope.caveats.append(Sentence("This leaves out any {}.", link))
    return figures.filter(conditions[chosen]) if chosen else figures.none()


def lightly(figures: VersionQuerySet) -> list[FigureVersion]:
    return bulk.only(figures.order_by("figure_id"), RANKED_BY)


def in_full(scope: Scope, light: Iterable[FigureVersion]) -> dict[int, FigureVersion]:
    """Load figures to be shown, by their keys."""
    wanted = FigureVersion.everything.filter(pk__in=[one.pk for one in light])
    return {figure.pk: figure for figure in scope.fetch(wanted)}


def figures_beside(
    scope: Scope, shares: Sequence[FigureVersion]
) -> dict[int, dict[str, FigureVersion]]:
    """Return what was measured on each share's trials, by its key and by metric."""
    runs = {share.run_id for share in shares}
    of_runs = scope.fetch(scope.public_figures.filter(run__in=runs))
    by_trials = grouped(of_runs, lambda one: (one.run_id, one.scenario))
    return {
        share.pk: {
            one.metric: one for one in by_trials.get((share.run_id, share.scenario), [])
        }
        for share in shares
    }


def _in_words(interval: Interval) -> str:
    return f"{interval.low:.0f}–{interval.high:.0f}%"


def share_cell(share: FigureVersion | None) -> Cell:
    interval = interval_of(share) if share else None
    return shown(share, below=_in_words(interval) if interval else "")


def percent(share: FigureVersion) -> Cell:
    return computed(share.value, lambda value: f"{round(value, 1):g}%", share)


def a_share(share: FigureVersion) -> Sentence:
    """Give a share, with its interval in brackets."""
    if interval := interval_of(share):
        bounds = Cell(_in_words(interval), share.get_absolute_url())
        return Sentence("{} ({})", percent(share), bounds)
    return Sentence("{}", percent(share))


def about_cut_replies(shares: Iterable[FigureVersion]) -> list[Sentence]:
    """Warn where a low score may only measure the cap on a reply's length."""
    for share in shares:
        if "replies_cut_off" in share.flag_names:
            words = (
                "Many replies of {} were cut off, so its {} may measure the limit on "
                "their length. A larger output_tokens would tell."
            )
            return [Sentence(words, a_contestant(share), percent(share))]
    return []


def is_unfinished(share: FigureVersion) -> bool:
    return "unfinished" in share.flag_names


def about_the_unfinished(shares: Iterable[FigureVersion], table: str) -> list[Sentence]:
    runs = {one.run_id for one in shares if is_unfinished(one) and one.n}
    words = (
        "{} ended early, and a share of only some of the tasks is not ranked. "
        "Its note gives the cause."
    )
    return [Sentence(words, count_of(len(runs), "run", table))] if runs else []


def varied(figure: FigureVersion) -> str:
    """Return the settings of a variant, and nothing for a baseline."""
    return figure.config if "experiment" in figure.flag_names else ""


def a_contestant(figure: FigureVersion) -> Sentence:
    """Name a model and its quant, with its settings if it is a variant."""
    if settings := varied(figure):
        link = Cell(settings, figure.get_absolute_url())
        return Sentence("{} with {}", a_model(figure), link)
    return a_model(figure)


def label_of(figure: FigureVersion) -> str:
    return f"{figure.model} {figure.quant} {varied(figure)}".strip()
