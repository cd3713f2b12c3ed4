"""Which figures count, and which one stands for a setup. Every reader asks here.

Nearly all of it is SQL, so that a caller can rank the result and take one page of it.
`FigureVersion.objects.public()` and a `FigureFilter` give the figures to start from.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from django.db.models import Exists, F, OuterRef, Q, Value
from django.db.models.expressions import OrderBy
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from results.core.batches import grouped
from results.core.columns import POINT_COLUMNS
from results.core.preference import EXPERIMENT, SPILL
from results.core.vocabulary.metrics import METRICS, SHARES_OF_TASKS
from results.models import FigureVersion, Source
from results.models.figures import VersionQuerySet
from results.models.lookups import has_flag

STANDING = Q(withdrawn=False, outcome="ok")  # it has a value, and still claims it
RANKABLE = Q(rankable=True)  # no spill, no experiment, and no reader's report
# These two are never rankable, and saying so lets an index find them.
SPILLED = Q(rankable=False, protocol=SPILL)
AN_EXPERIMENT = Q(rankable=False) & has_flag(EXPERIMENT)
FROM_READERS = Q(source__kind=Source.Kind.READERS)
ONE_STREAM = Q(concurrency=None) | Q(concurrency=1)

LEADERS = 20
WORKLOAD = POINT_COLUMNS
# Solving none of the tasks is a result, where a speed of zero is not.
HAS_A_RESULT = Q(value__gt=0) | Q(value=0, metric__in=SHARES_OF_TASKS)
# The order in which figures are preferred. `representatives` applies the same one.
PREFERRED_FIRST = ("-preference", "-date", "-run_id", "figure_id")
# What a blank count means, where figures are grouped by it.
_BLANK_COUNTS = {"prompt_tokens": 0, "output_tokens": 0, "depth": 0, "concurrency": 1}


def representatives(
    figures: VersionQuerySet, *, per: Sequence[str] = ()
) -> VersionQuerySet:
    """Keep the preferred figure of each setup and metric.

    `per` names further columns that each get one of their own, such as `depth`.
    Only the figures given compete. So narrow them first by what the question is about,
    and by value only afterwards: otherwise a slow new run would bring back a fast old
    one.
    """
    return figures.filter(is_representative(figures, per=per))


def preferred_of_each(
    figures: Iterable[FigureVersion], group_of: Callable[[FigureVersion], Hashable]
) -> list[FigureVersion]:
    """Do what `representatives` does, for figures in memory and for any groups."""

    def merit(figure: FigureVersion) -> tuple[int, str, int, int]:
        return figure.preference or 0, figure.date, figure.run_id, -figure.figure_id

    return [max(group, key=merit) for group in grouped(figures, group_of).values()]


def is_representative(figures: VersionQuerySet, *, per: Sequence[str] = ()) -> Q:
    """Match what `representatives` keeps, for use within a larger condition."""
    rivals = figures.filter(setup=OuterRef("setup"), metric=OuterRef("metric"))
    for column in per:
        rivals = rivals.filter(_same(column))
    return Q(~Exists(rivals.filter(_preferred_to_outer())))


def _same(column: str) -> Q:
    if column not in _BLANK_COUNTS:
        return Q(**{column: OuterRef(column)})
    blank = Value(_BLANK_COUNTS[column])
    return Q(Exact(Coalesce(column, blank), Coalesce(OuterRef(column), blank)))


def _preferred_to_outer() -> Q:
    """Match the rows that `PREFERRED_FIRST` puts before the outer query's row."""
    preferred = Q()
    tied = Q()
    for term in PREFERRED_FIRST:
        column = term.removeprefix("-")
        comparison = "gt" if term.startswith("-") else "lt"
        preferred |= tied & Q(**{f"{column}__{comparison}": OuterRef(column)})
        tied &= Q(**{column: OuterRef(column)})
    return preferred


def best_first(figures: VersionQuerySet, metric: str) -> VersionQuerySet:
    """Order one metric's figures by value, in the direction in which it is better."""
    if METRICS[metric].better == "lower":
        return figures.order_by(F("value").asc(), "figure_id")
    return figures.order_by(F("value").desc(), "figure_id")


def contenders(figures: VersionQuerySet) -> VersionQuerySet:
    """Keep those that can set a record: each setup's headline, if it is settled."""
    headlines = figures.filter(RANKABLE, STANDING, headline=True)
    return representatives(headlines, per=["protocol"]).settled().exclude(value=None)


def record(figures: VersionQuerySet, metric: str) -> FigureVersion | None:
    headlines = figures.filter(RANKABLE, STANDING, headline=True, metric=metric)
    order = F("value").asc() if METRICS[metric].better == "lower" else F("value").desc()
    return first_settled(headlines.exclude(value=None), order, per=["protocol"])


def first_settled(
    figures: VersionQuerySet, order: OrderBy, *, per: Sequence[str] = ()
) -> FigureVersion | None:
    """Return the first representative that is settled.

    It is nearly always among the first few figures, and trying those alone spares a
    look at every setup's other runs.
    """
    ranked = representatives(figures, per=per).settled().order_by(order, "figure_id")
    leaders = figures.order_by(order, "figure_id").values_list("pk", flat=True)
    return ranked.filter(pk__in=list(leaders[:LEADERS])).first() or ranked.first()


def of_the_same_run(figures: VersionQuerySet, metric: str) -> VersionQuerySet:
    """Return, for a subquery, one metric's figures from the outer figure's run."""
    same_run = figures.filter(run=OuterRef("run"), metric=metric)
    return same_run.order_by("-headline", "figure_id")


def at_the_same_point(figures: VersionQuerySet, metric: str) -> VersionQuerySet:
    """Return, for a subquery, what the outer figure's run measured beside it."""
    same_workload = [_same(column) for column in WORKLOAD]
    return of_the_same_run(figures, metric).filter(*same_workload)
