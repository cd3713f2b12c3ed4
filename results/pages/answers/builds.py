"""How each setup's headline figures moved from one engine build to the next."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

from django.db.models import Count, Min

from results.core import display
from results.core.batches import grouped
from results.core.comparing import compare
from results.core.verdicts import in_words
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import computed, machine, named, shown
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.tables import Cell, Column
from results.queries.selection import STANDING, representatives

COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Metric"),
    Column("Before", ""),
    Column("After", ""),
    Column("Shift", "%"),
    Column("Verdict"),
]


class _Series(NamedTuple):
    """Figures that agree in these are followed from one build to the next."""

    setup: str
    protocol: str
    metric: str

    @classmethod
    def of(cls, figure: FigureVersion) -> Self:
        return cls(figure.setup, figure.protocol, figure.metric)


Shift = tuple[_Series, int]  # the number counts the series' steps


def build_history(scope: Scope, figures: VersionQuerySet) -> Listing[Shift]:
    headlines = figures.filter(STANDING, headline=True)
    known = headlines.filter(value__gt=0).exclude(engine_build="")
    # An index tells which models were measured twice alike, and most were not.
    alike = headlines.values(
        "hardware", "metric", "source", "model", "engine", "protocol"
    )
    repeated = alike.annotate(runs=Count("*")).filter(runs__gt=1)
    shifts = _shifts(known.filter(model__in={group["model"] for group in repeated}))
    rows_of = partial(_rows, scope, known)
    note = "A setup's history tells which shifts are more than noise."
    return Listing("builds", "Across engine builds", COLUMNS, shifts, rows_of, note)


def _rows(scope: Scope, figures: VersionQuerySet, shifts: list[Shift]) -> list[Row]:
    of_setups = figures.filter(setup__in={series.setup for series, _ in shifts})
    standing = representatives(of_setups, per=["protocol", "engine_build"])
    oldest_first = scope.fetch(standing.order_by("date", "run_id", "figure_id"))
    over_builds = grouped(oldest_first, _Series.of)
    rows = []
    for series, step in shifts:
        # A correction between the two queries may have shortened the series.
        for old, new in pairwise(over_builds.get(series, [])[step : step + 2]):
            rows.append(_shift_row(old, new))
    return rows


def _shifts(figures: VersionQuerySet) -> list[Shift]:
    """Return the series and the number of each step from one build to the next."""
    counted = figures.values_list(*_Series._fields).annotate(
        builds=Count("engine_build", distinct=True)
    )
    moved = counted.filter(builds__gt=1).alias(first=Min("figure_id"))
    shifts = []
    for *series, builds in moved.order_by("model__name", "setup", "first"):
        shifts += [(_Series(*series), step) for step in range(builds - 1)]
    return shifts


def _shift_row(old: FigureVersion, new: FigureVersion) -> list[Cell]:
    verdict = compare(new, old, "engine_build")
    shift = 100 * (verdict.ratio - 1) if verdict.ratio else None
    history = f"/runs/{new.run_id}/history/?metric={new.metric}"
    return [
        named(new.model, f"{new.quant} · {new.engine} · {new.source}"),
        machine(new),
        Cell(METRICS[new.metric].label, below=display.workload(new)),
        shown(old, below=old.engine_build),
        shown(new, below=new.engine_build),
        computed(shift, "{:+.1f}%".format, new, old, marks=""),
        Cell(in_words(verdict), below="Its history", below_url=history),
    ]
