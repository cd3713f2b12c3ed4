"""Finds the figures that two machines, models or settings can be compared by."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, Q

from results.core.batches import grouped
from results.core.comparing import Verdict, compare, likeness
from results.core.vocabulary.metrics import THROUGHPUT
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.models.lookups import has_word
from results.queries.catalog_index import CatalogIndex
from results.queries.loading import load
from results.queries.selection import RANKABLE, STANDING, WORKLOAD, is_representative

METRICS_COMPARED = ("decode_tps", "prefill_tps", "live_tps", THROUGHPUT, "power_w")
NEWEST_SHARED = 60  # models, over which a side's rivals are looked for
MOST_RIVAL_FIGURES = 4000

Side = int | str  # the id of a machine or a model, or else a name such as an engine's
Place = tuple[int, ...]  # the ids of what both sides ran: a model, a machine, or both


def comparable_figures(metric: str) -> Q:
    """Match a metric's headlines. A load test has none, so all its points count."""
    usable = STANDING & RANKABLE & Q(metric=metric, hardware__isnull=False)
    return usable if metric == THROUGHPUT else usable & Q(headline=True)


class Pair(NamedTuple):
    a: FigureVersion
    b: FigureVersion
    verdict: Verdict

    @property
    def counts(self) -> bool:
        """Whether its ratio may enter a claim."""
        return bool(self.verdict.ratio) and self.a.settled and self.b.settled


@dataclass(frozen=True)
class Subject:
    """What two sides differ in."""

    name: str  # as `compare` and the page's parameters know it
    noun: str
    shared: tuple[str, ...] = ("model", "hardware")  # what both sides must have run

    def side_of(self, figure: FigureVersion) -> Side:
        if self.name == "backend":
            return figure.settings.get("backend", "")
        side: Side = figure.serializable_value(self.name)
        return side

    def place_of(self, figure: FigureVersion) -> Place:
        return tuple(figure.serializable_value(column) for column in self.shared)

    def is_side(self, side: Side) -> Q:
        if self.name == "backend":
            return has_word("config", f"backend={side}")
        return Q(**{self.name: side})

    def count_sides(self, figures: VersionQuerySet) -> Counter[Side]:
        """Count the figures of each side that is stated."""
        column = "config" if self.name == "backend" else self.name
        counted = figures.values_list(column).annotate(Count("pk")).order_by(column)
        counts: Counter[Side] = Counter()
        for value, count in counted:
            if self.name == "backend":
                value = self.side_of(FigureVersion(config=value))
            if value:
                counts[value] += count
        return counts

    @property
    def agreeing(self) -> list[str]:
        """The columns that SQL can match before `compare` has the last word."""
        columns = ["source", "model", "hardware", "engine", "quant", "protocol"]
        return [column for column in columns if column != self.name]


SUBJECTS = {
    subject.name: subject
    for subject in (
        Subject("hardware", "machine", shared=("model",)),
        Subject("model", "model", shared=("hardware",)),
        Subject("engine", "engine"),
        Subject("quant", "quant"),
        Subject("backend", "backend"),
        Subject("engine_build", "build"),
    )
}


@dataclass
class Matcher:
    figures: VersionQuerySet  # the comparable ones of one metric
    subject: Subject
    catalog: CatalogIndex

    def of(self, side: Side) -> VersionQuerySet:
        return self.figures.filter(self.subject.is_side(side))

    def pairs(self, first: Side, second: Side) -> list[Pair]:
        """Return every like-for-like pair, the highest ratio first."""
        left = self._load(self._with_a_match(self.of(first), self.of(second)))
        right = self._load(self._with_a_match(self.of(second), self.of(first)))
        return self._pair_up(self._by_likeness(left), right)

    def may_match(self, first: Side, second: Side) -> bool:
        return self._with_a_match(self.of(first), self.of(second)).exists()

    def places(self, first: Side, second: Side) -> list[Place]:
        """Return what both sides ran, whether or not they ran it alike."""
        left, right = [
            set(self.of(side).values_list(*self.subject.shared).distinct())
            for side in (first, second)
        ]
        return sorted(left & right)

    def rivals(self, side: Side) -> dict[Side, list[Pair]]:
        """Return a side's pairs with each other side, the most pairs first.

        Only the models that it ran most recently count, so the work is bounded.
        """
        own = self.of(side).filter(model__in=self.newest_models(side)[:NEWEST_SHARED])
        left = self._load(own)
        others = self.figures.exclude(self.subject.is_side(side))
        for column in self.subject.agreeing:
            values = {figure.serializable_value(column) for figure in left}
            others = others.filter(**{f"{column}__in": values})
        # A model's rivals are all the other models, so only the newest are tried.
        is_model = self.subject.name == "model"
        right = self._load(others, most=MOST_RIVAL_FIGURES if is_model else None)
        alike = self._by_likeness(left)
        found = {}
        for rival, figures in grouped(right, self.subject.side_of).items():
            if rival and (pairs := self._pair_up(alike, figures)):
                found[rival] = pairs
        return dict(sorted(found.items(), key=lambda item: -len(item[1])))

    def newest_models(self, side: Side) -> list[int]:
        """Return the models that a side ran, and one more than `rivals` looks at."""
        by_model = self.of(side).values("model").annotate(newest=Max("pk"))
        newest = by_model.order_by("-newest").values_list("model", flat=True)
        return list(newest[: NEWEST_SHARED + 1])

    def nearest_rival(self, side: Side) -> Side | None:
        """Return the side that ran most of the same things, though in other ways."""
        others = self.figures.exclude(self.subject.is_side(side))
        # Two engines' builds have nothing to do with each other.
        engine = ["engine"] if self.subject.name == "engine_build" else []
        for column in [*self.subject.shared, *engine]:
            others = others.filter(**{f"{column}__in": self.of(side).values(column)})
        counts = self.subject.count_sides(others)
        return max(counts, key=counts.__getitem__, default=None)

    def _with_a_match(
        self, figures: VersionQuerySet, others: VersionQuerySet
    ) -> VersionQuerySet:
        same = {column: OuterRef(column) for column in self.subject.agreeing}
        return figures.filter(Exists(others.filter(**same)))

    def _load(
        self, figures: VersionQuerySet, most: int | None = None
    ) -> list[FigureVersion]:
        per = ["protocol", "engine_build", *WORKLOAD]
        standing = figures.filter(is_representative(self.figures, per=per))
        return load(standing.order_by("-figure_id")[:most], self.catalog)

    def _by_likeness(
        self, figures: list[FigureVersion]
    ) -> dict[tuple[str, ...], list[FigureVersion]]:
        return grouped(figures, lambda figure: likeness(figure, self.subject.name))

    def _pair_up(
        self,
        left: dict[tuple[str, ...], list[FigureVersion]],
        right: list[FigureVersion],
    ) -> list[Pair]:
        """Two setups give one pair, however often and in however many ways they ran."""
        matches = []
        for key, theirs in self._by_likeness(right).items():
            alike = list(product(left.get(key, []), theirs))
            # A machine may bring its backend and its cards, but the same is fairer.
            matches += [(a, b) for a, b in alike if _set_up_alike(a, b)] or alike
        pairs = []
        for of_setups in grouped(matches, _setups).values():
            a, b = max(of_setups, key=_merit)
            verdict = compare(a, b, self.subject.name)
            if verdict.comparable:
                pairs.append(Pair(a, b, verdict))
        return sorted(pairs, key=lambda one: (-(one.verdict.ratio or 0), one.a.pk))


def _set_up_alike(a: FigureVersion, b: FigureVersion) -> bool:
    return a.config == b.config and (a.gpu_count or 1) == (b.gpu_count or 1)


def _setups(match: tuple[FigureVersion, FigureVersion]) -> tuple[object, ...]:
    a, b = match
    return a.setup, b.setup, a.workload if a.metric == THROUGHPUT else None


def _merit(match: tuple[FigureVersion, FigureVersion]) -> tuple[object, ...]:
    a, b = match
    preferences = sorted([a.preference or 0, b.preference or 0])
    return *preferences, a.date, a.run_id, b.date, b.run_id
