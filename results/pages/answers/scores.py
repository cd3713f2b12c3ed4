"""Speed for each watt and for each dollar, as rankings of one source's figures."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import F, Q, Subquery, Value
from django.db.models.functions import Coalesce, NullIf

from results.core.batches import grouped
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers.claims import down_to_a_settled_one
from results.pages.answers.parts import computed
from results.pages.answers.scope import Scope
from results.pages.tables import Cell
from results.queries.selection import (
    RANKABLE,
    STANDING,
    first_settled,
    of_the_same_run,
    representatives,
)

JOULES_PER_KWH = 3.6e6
USABLE = STANDING & RANKABLE & Q(headline=True, hardware__isnull=False, value__gt=0)
SAMPLED = Q(metric="power_w")
BENCHED = Q(metric="decode_tps", protocol="bench")
PER_CARD = F("value") / Coalesce(NullIf("gpu_count", Value(0)), Value(1))

Weights = tuple[int, str, str]  # a model's id, a quant and an engine


@dataclass
class Score:
    """A decode speed for each watt of its run or, without watts, for each $1,000."""

    decode: FigureVersion
    power: FigureVersion | None = None

    @property
    def value(self) -> float:
        if self.power:
            return (self.decode.value or 0) / (self.power.value or 1)
        price = self.decode.hardware.price_usd if self.decode.hardware else None
        thousands = (price or 0) * (self.decode.gpu_count or 1) / 1000
        return (self.decode.value or 0) / thousands

    @property
    def inputs(self) -> list[FigureVersion]:
        return [self.decode, self.power] if self.power else [self.decode]

    @property
    def settled(self) -> bool:
        return all(figure.settled for figure in self.inputs)

    def cell(self, *, best: bool = False, below: str = "") -> Cell:
        text = "{:,.2f}" if self.power else "{:,.0f}"
        return computed(self.value, text.format, *self.inputs, best=best, below=below)

    def energy(self) -> Cell:
        """Return the kWh that a million tokens take."""
        kwh = 1e6 / self.value / JOULES_PER_KWH
        return computed(kwh, "{:.3f}".format, *self.inputs, marks="")


def best_of(ranked: list[Score]) -> Score | None:
    return next((score for score in ranked if score.settled), None)


class Entrant(NamedTuple):
    """A setup's place in a ranking, before its figures are loaded."""

    score: float
    pk: int  # of its watts, or else of its decode
    value: float
    hardware: int
    model: int
    quant: str
    engine: str

    @property
    def weights(self) -> Weights:
        return self.model, self.quant, self.engine


@dataclass
class Ranking:
    """Every setup by one of the two scores."""

    scope: Scope
    figures: VersionQuerySet
    is_per_watt: bool

    @cached_property
    def entrants(self) -> list[Entrant]:
        """The best first."""
        columns = Entrant._fields[1:]
        if self.is_per_watt:
            speed = Subquery(
                of_the_same_run(self._decodes, "decode_tps").values("value")[:1]
            )
            powers = representatives(self.figures.filter(USABLE, SAMPLED))
            rows = powers.values_list(speed / F("value"), *columns)
            found = [Entrant(*row) for row in rows if row[0]]
        else:
            found = []
            benched = representatives(self.figures.filter(USABLE, BENCHED))
            for entrant in map(Entrant._make, benched.values_list(PER_CARD, *columns)):
                if price := self.scope.catalog.machine_by_id[
                    entrant.hardware
                ].price_usd:
                    found.append(entrant._replace(score=entrant.score / price))
        return sorted(found, key=lambda entrant: (-entrant.score, entrant.pk))

    @property
    def _decodes(self) -> VersionQuerySet:
        return self.scope.public_figures.filter(USABLE, metric="decode_tps")

    @cached_property
    def by_machine(self) -> dict[int, list[Entrant]]:
        return grouped(self.entrants, lambda entrant: entrant.hardware)

    @cached_property
    def _loaded(self) -> dict[int, Score]:
        return {}

    def scores(self, entrants: list[Entrant]) -> list[Score]:
        """Load these entrants' figures. A correction may have closed one meanwhile."""
        missing = {entrant.pk for entrant in entrants} - self._loaded.keys()
        figures = self.scope.fetch(FigureVersion.everything.filter(pk__in=missing))
        if self.is_per_watt:
            of_runs = self._decodes.filter(run__in=[power.run_id for power in figures])
            by_run = {decode.run_id: decode for decode in self.scope.fetch(of_runs)}
            for power in figures:
                if power.run_id in by_run:
                    self._loaded[power.pk] = Score(by_run[power.run_id], power)
        else:
            self._loaded.update({decode.pk: Score(decode) for decode in figures})
        return [self._loaded[one.pk] for one in entrants if one.pk in self._loaded]

    @cached_property
    def records(self) -> dict[int, Score | None]:
        """Each machine's best settled score, by its id."""
        return {
            pk: best_of(down_to_a_settled_one(own, self.scores))
            for pk, own in self.by_machine.items()
        }


def best_buy(scope: Scope, of_machine: VersionQuerySet) -> Score | None:
    """Return a priced machine's record for each dollar, without ranking every run."""
    decode = first_settled(of_machine.filter(USABLE, BENCHED), PER_CARD.desc())
    return Score(scope.fetch([decode])[0]) if decode else None
