"""Leads from a model, a machine or a comparison to what is not a plain speed."""

from dataclasses import dataclass

from django.db.models import Q

from results.models import Run
from results.models.figures import VersionQuerySet
from results.pages.answers import tasks
from results.pages.answers.parts import address
from results.pages.answers.shared_sets import ONE_OF_EACH_RUN
from results.pages.answers.sides import Sides
from results.pages.answers.swap import SWAPS
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell
from results.queries.pairs import Side
from results.queries.selection import AN_EXPERIMENT, FROM_READERS, STANDING


@dataclass(frozen=True)
class OtherPage:
    topic: str
    path: str
    shows: Q
    has_tasks: bool = False  # it shows one set of tasks at a time


# These set different setups side by side. An experiment meets only its own baseline.
COMPARING = [
    OtherPage("accuracy", "/accuracy/", tasks.ACCURACY & tasks.PLAIN, has_tasks=True),
    OtherPage("recall", "/recall/", tasks.ACCURACY & tasks.AT_A_DEPTH, has_tasks=True),
    OtherPage("agents", "/agents/", tasks.ACCURACY & tasks.BY_HARNESS, has_tasks=True),
    OtherPage("swapping", "/swap/", SWAPS),
    OtherPage("sharing a card", "/sharing/", ONE_OF_EACH_RUN),
]
_VARIED = AN_EXPERIMENT | Q(run__in=Run.everything.filter(baseline__gt=0))
PAGES = [*COMPARING, OtherPage("experiments", "/experiments/", _VARIED)]


def also_measured(figures: VersionQuerySet, **filters: object) -> list[Sentence]:
    """Link to each page that shows some of the figures, with the filters given."""
    links = [
        Cell(page.topic, address(page.path, **filters))
        for page in PAGES
        if _of_publishers(figures).filter(page.shows).exists()
    ]
    return [Sentence("Also measured: {}.", listed(links))] if links else []


def compared_elsewhere(sides: Sides, *two: Side) -> list[Sentence]:
    """Link to each page on which two sides did the same work."""
    figures, subject, filters = sides.figures, sides.subject, sides.as_filter(*two)
    columns = ["source__slug", "scenario", "output_tokens", *subject.shared]
    links = []
    for page in COMPARING:
        work = (
            _of_publishers(figures).filter(page.shows).order_by().values_list(*columns)
        )
        first, second = [set(work.filter(subject.is_side(one))) for one in two]
        if both := first & second:
            source, scenario, cap, *_ = min(both, key=str)
            chosen = tasks.label_of_tasks(scenario, cap) if page.has_tasks else ""
            url = address(page.path, **filters, source=source, tasks=chosen)
            links.append(Cell(page.topic, url))
    return [Sentence("Both were measured for {}.", listed(links))] if links else []


def _of_publishers(figures: VersionQuerySet) -> VersionQuerySet:
    return figures.filter(STANDING).exclude(FROM_READERS)
