"""Decides which two things a comparison is of, and by which metric."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from results.core.records import name_key
from results.core.vocabulary.metrics import METRICS
from results.models import Hardware, LanguageModel, Source
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import Control, named
from results.pages.answers.scope import MAX_OPTIONS, Scope
from results.pages.listing import natural_key
from results.pages.tables import Cell
from results.queries.pairs import (
    METRICS_COMPARED,
    Matcher,
    Side,
    Subject,
    comparable_figures,
)

FIRST_SIDES_TRIED = 5


@dataclass
class Sides:
    scope: Scope
    subject: Subject

    @cached_property
    def figures(self) -> VersionQuerySet:
        return self.scope.filters.figures(without=[self.subject.name, "metric"])

    def matcher(self, metric: str) -> Matcher:
        figures = self.figures.filter(comparable_figures(metric))
        return Matcher(figures, self.subject, self.scope.catalog)

    def catalog_item(self, side: Side) -> Hardware | LanguageModel | None:
        if not isinstance(side, int):
            return None
        catalog = self.scope.catalog
        is_model = self.subject.name == "model"
        return catalog.model_by_id[side] if is_model else catalog.machine_by_id[side]

    def name(self, side: Side) -> str:
        return str(self.catalog_item(side) or side)

    def cell(self, side: Side) -> Cell:
        item = self.catalog_item(side)
        return named(item) if item else Cell(str(side), "#controls")

    def choose(self) -> list[Side]:
        """Return the two sides that are asked for, filled up so that they compare.

        There are fewer where nothing shares a model or a machine with the first.
        """
        sides = self._asked()
        if not sides:
            sides = self._any_two()
        elif len(sides) == 1:
            sides += self._rival_of(sides[0]) or self._nearest_to(sides[0])
        return sides

    def choose_metric(self, first: Side, second: Side) -> str:
        """Offer the metrics that both have, and open on one that they ran alike."""
        offered = [one for one in self._metrics_of(first) if self._has(second, one)]
        alike = (one for one in offered if self.matcher(one).may_match(first, second))
        chosen = self.scope.choose(
            "metric",
            "Metric",
            offered,
            lambda name: METRICS[name].label,
            next(alike, None),
        )
        return chosen or METRICS_COMPARED[0]

    @cached_property
    def _on_offer(self) -> list[Side]:
        """Every side, the one with the most figures first."""
        usable = Q()
        for metric in METRICS_COMPARED:
            usable |= comparable_figures(metric)
        counts = self.subject.count_sides(self.figures.filter(usable))
        return [side for side, _ in counts.most_common()]

    def _asked(self) -> list[Side]:
        catalog = self.scope.catalog
        given = self.scope.request.GET.getlist(self.subject.name)
        names = [name for name in given if name.strip()]
        known: dict[str, Side] = {}
        if self.subject.name == "hardware":
            known |= catalog.hardware
        elif self.subject.name == "model":
            public = catalog.models.items()
            known |= {key: pk for key, pk in public if pk not in catalog.embargoed}
        else:
            known |= {name_key(str(side)): side for side in self._on_offer}
            if any(name_key(name) not in known for name in names):
                every = self.subject.count_sides(self.scope.public_figures)
                known = {name_key(str(side)): side for side in every} | known
        sides = []
        for name in names:
            if name_key(name) in known:
                sides.append(known[name_key(name)])
            else:
                noun = self.subject.noun
                self.scope.notices.append(f"There is no {noun} called “{name}”.")
        return list(dict.fromkeys(sides))[:2]

    def _has(self, side: Side, metric: str) -> bool:
        return self.matcher(metric).of(side).exists()

    def _metrics_of(self, side: Side) -> Iterator[str]:
        return (metric for metric in METRICS_COMPARED if self._has(side, metric))

    def _rival_of(self, side: Side) -> list[Side]:
        for metric in self._metrics_of(side):
            if rivals := self.matcher(metric).rivals(side):
                return list(rivals)[:1]
        return []

    def _nearest_to(self, side: Side) -> list[Side]:
        for metric in self._metrics_of(side):
            if rival := self.matcher(metric).nearest_rival(side):
                return [rival]
        return []

    def _any_two(self) -> list[Side]:
        """Open on this lab's own figures if they can be compared, or on the busiest."""
        labs = [
            one for one in self.scope.catalog.sources if one.kind == Source.Kind.LAB
        ]
        of_lab = self.matcher(METRICS_COMPARED[0]).figures.filter(source__in=labs)
        firsts = [side for side, _ in self.subject.count_sides(of_lab).most_common(1)]
        firsts = list(dict.fromkeys(firsts + self._on_offer[:FIRST_SIDES_TRIED]))
        for find_second in (self._rival_of, self._nearest_to):
            for first in firsts:
                if second := find_second(first):
                    return [first, *second]
        return []

    def add_menus(self, sides: list[Side]) -> None:
        offered = list(dict.fromkeys([*sides, *self._on_offer[:MAX_OPTIONS]]))
        if len(offered) < 2:
            return
        offered.sort(key=lambda side: natural_key(self.name(side)))
        options = [(self._parameter(side), self.name(side)) for side in offered]
        labels = [self.subject.noun.capitalize(), "against"]
        values = [*map(self._parameter, sides), "", ""]
        for label, value in zip(labels, values, strict=False):
            menu = [("", "whichever compares best"), *options]
            self.scope.controls.append(Control(self.subject.name, label, value, menu))

    def as_filter(self, *sides: Side) -> dict[str, list[str]]:
        """Return the parameters that keep only these sides on any other page."""
        if self.subject.name == "backend":
            return {"config": [f"backend={side}" for side in sides]}
        return {self.subject.name: [self._parameter(side) for side in sides]}

    def _parameter(self, side: Side) -> str:
        item = self.catalog_item(side)
        return item.slug if item else str(side)
