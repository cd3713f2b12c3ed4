"""Speed for each watt and for each dollar, as rankings of one source's figures."""

from dataclasses import dataclass

from django.db.models import F, Q, Value
from django.db.models.functions import Coalesce, NullIf

from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import computed
from results.pages.answers.scope import Scope
from results.pages.tables import Cell
from results.queries.selection import (
    RANKABLE,
    STANDING,
    preferred_of_each,
    representatives,
)

JOULES_PER_KWH = 3.6e6
USABLE = STANDING & RANKABLE & Q(headline=True, hardware__isnull=False, value__gt=0)
SAMPLED = Q(metric="power_w")
BENCHED = Q(metric="decode_tps", protocol="bench")


@dataclass
class Score:
    """A decode speed for each watt of its run or, without watts, for each $1,000."""

    value: float
    decode: FigureVersion
    power: FigureVersion | None = None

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


def per_watt(scope: Scope, figures: VersionQuerySet) -> list[Score]:
    """Return each setup's score, the best first. Both figures come from one run."""
    powers = figures.filter(USABLE, SAMPLED)
    of_runs = scope.public_figures.filter(run__in=powers.values("run"))
    decodes = scope.fetch(of_runs.filter(USABLE, metric="decode_tps"))
    by_run = {decode.run_id: decode for decode in decodes}
    with_speed = [one for one in scope.fetch(powers) if one.run_id in by_run]
    scores = []
    for power in preferred_of_each(with_speed, lambda figure: figure.setup):
        decode = by_run[power.run_id]
        scores.append(Score((decode.value or 0) / (power.value or 1), decode, power))
    return sorted(scores, key=lambda score: (-score.value, score.decode.figure_id))


def by_speed_per_card(figures: VersionQuerySet) -> VersionQuerySet:
    """Rank one machine's bench decodes as their scores for each dollar would."""
    per_card = F("value") / Coalesce(NullIf("gpu_count", Value(0)), Value(1))
    decodes = representatives(figures.filter(USABLE, BENCHED))
    return decodes.order_by(per_card.desc(), "figure_id")


def per_dollar(decodes: list[FigureVersion]) -> list[Score]:
    """Return the scores of those on a machine that has a price, the best first."""
    scores = []
    for decode in decodes:
        if decode.hardware and decode.hardware.price_usd:
            thousands = decode.hardware.price_usd * (decode.gpu_count or 1) / 1000
            scores.append(Score((decode.value or 0) / thousands, decode))
    return sorted(scores, key=lambda score: (-score.value, score.decode.figure_id))
