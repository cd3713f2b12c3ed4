"""Speed per watt and per dollar."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from results.core import display
from results.core.batches import grouped
from results.models import FigureVersion, Hardware
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import (
    NOTHING_SETTLED,
    RIVALS,
    a_setup,
    down_to_a_settled_one,
    name_differences,
    not_settled_ahead,
    proviso,
    ranking_note,
    unlike,
)
from results.pages.answers.parts import (
    Answer,
    Chart,
    address,
    cards,
    counted,
    dotted,
    named,
    shown,
    subject_and_cards,
)
from results.pages.answers.scope import Scope, count_by
from results.pages.answers.scores import (
    BENCHED,
    PER_CARD,
    SAMPLED,
    USABLE,
    Entrant,
    Ranking,
    Score,
    Weights,
    best_buy,
    best_of,
)
from results.pages.listing import Listing, Row, each
from results.pages.query_string import TableAddress
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import (
    PREFERRED_FIRST,
    RANKABLE,
    STANDING,
    representatives,
)

MEASURES = {"watt": "tok/s per W", "dollar": "tok/s per $1,000"}
DECODES = (
    STANDING & RANKABLE & Q(metric="decode_tps", headline=True, hardware__isnull=False)
)
CELLS_PER_PAGE = 200
MACHINE_COLUMNS = [
    Column("Hardware"),
    Column("Best per watt", "tok/s per W"),
    Column("Generating", "W", lowest_first=True),
    Column("Idle", "W", lowest_first=True),
    Column("Price", "$", quiet=True, lowest_first=True),
    Column("Best per $1,000", "tok/s"),
]
WATT_COLUMNS = [
    Column("Model"),
    Column("Per watt", "tok/s per W"),
    Column("Energy", "kWh per million tokens", lowest_first=True),
    Column("Decode", "tok/s"),
    Column("Power", "W", lowest_first=True),
]
DOLLAR_COLUMNS = [
    Column("Model"),
    Column("Per $1,000", "tok/s"),
    Column("Decode", "tok/s"),
]


def efficiency(scope: Scope) -> Answer:
    machines = scope.catalog.machine_by_id
    priced = [pk for pk in machines if machines[pk].price_usd]
    has_data = USABLE & (SAMPLED | (BENCHED & Q(hardware__in=priced)))
    has_data &= Q(metric__in=["power_w", "decode_tps"])  # which an index can start from
    of_source = scope.from_one_source(has_data)
    counts = count_by(of_source.filter(DECODES), "hardware")
    offered = ["watt"] if of_source.filter(USABLE, SAMPLED).exists() else []
    offered += ["dollar"] if counts.keys() & priced else []
    measure = scope.choose("per", "Show", offered, MEASURES.__getitem__) or "watt"
    scope.filter_control("hardware", "Hardware", DECODES)
    chosen = scope.choose_machines(counts)
    scope.origin_controls()

    page = Efficiency(scope, of_source.filter(hardware__in=chosen), chosen, measure)
    answer = Answer(
        "Speed per watt and per dollar",
        "Watts are sampled during the same run as the speed, never taken from a spec "
        "sheet. Prices are the catalog's, for the card alone.",
        "This page needs sustained runs with a power sensor, or bench runs on hardware "
        "that has a price.",
        [page.machine_listing(), page.grid_listing(), *page.rankings()],
        [page.chart()],
    )
    page.add_claims(answer)
    return answer


@dataclass
class Efficiency:
    scope: Scope
    figures: VersionQuerySet
    machines: list[Hardware]
    measure: str

    @cached_property
    def _per_watt(self) -> Ranking:
        return Ranking(self.scope, self.figures, is_per_watt=True)

    @cached_property
    def _ranking(self) -> Ranking:
        """By the measure that the reader chose."""
        if self.measure == "watt":
            return self._per_watt
        return Ranking(self.scope, self.figures, is_per_watt=False)

    @cached_property
    def _scores(self) -> list[Score]:
        """The top of that ranking."""
        return down_to_a_settled_one(
            self._ranking.entrants, self._ranking.scores, RIVALS
        )

    def add_claims(self, answer: Answer) -> None:
        best = best_of(self._scores)
        if best is None:
            answer.says += [NOTHING_SETTLED] if self._scores else []
            return
        ahead = [score.cell() for score in self._scores[: self._scores.index(best)]]
        per = self.measure + proviso(len(ahead))
        setup, unit = a_setup(best.decode), MEASURES[self.measure]
        words = "{} gives the most speed per {}: {} {}."
        says = Sentence(words, setup, per, best.cell(), unit)
        if len(self._scores) == 1:
            says = Sentence("{} gives {} {}.", setup, best.cell(), unit)
        answer.says.append(says)
        if best.power:
            words = "At {} tok/s and {} W, a million tokens take {} kWh."
            speed, watts = shown(best.decode), shown(best.power)
            answer.says.append(Sentence(words, speed, watts, best.energy()))
        answer.caveats += not_settled_ahead(ahead, "#grid")
        settled = [score.decode for score in self._scores if score.settled]
        answer.caveats += unlike(settled, "model", "hardware")

    def chart(self) -> Chart:
        bars = []
        for score in self._scores[: charts.MAX_BARS + 1]:
            label, series = score.decode.model.name, str(score.decode.hardware)
            bars.append(charts.Bar(label, score.value, series, score.settled))
        title = f"The most speed per {self.measure}"
        return charts.bars(title, MEASURES[self.measure], bars)

    def machine_listing(self) -> Listing[Hardware]:
        return Listing(
            "machines",
            "Machine by machine",
            MACHINE_COLUMNS,
            self.machines,
            each(self._machine_row),
            note="Each best is a settled figure, of the model named under it. Idle is "
            "the newest sample with a model loaded and no request.",
            is_summary=True,
        )

    def _machine_row(self, hardware: Hardware) -> Row:
        sampled = self._per_watt.by_machine.get(hardware.pk)
        own = self.figures.filter(hardware=hardware)
        idle = own.filter(STANDING, RANKABLE, metric="idle_power_w")
        idle_watts = self.scope.fetch(idle.order_by(*PREFERRED_FIRST)[:1])
        price, cheapest = Cell("not known", gap=True), Cell()
        if hardware.price_usd:
            price, cheapest = (
                counted(hardware.price_usd),
                _best(best_buy(self.scope, own)),
            )
        return [
            named(hardware),
            _best(self._per_watt.records[hardware.pk]) if sampled else _never_sampled(),
            self._span_of_watts(sampled, hardware) if sampled else _never_sampled(),
            shown(idle_watts[0]) if idle_watts else _never_sampled(),
            price,
            cheapest,
        ]

    def _span_of_watts(self, sampled: list[Entrant], hardware: Hardware) -> Cell:
        watts = sorted(entrant.value for entrant in sampled)
        ends = dict.fromkeys(f"{end:,.0f}" for end in (watts[0], watts[-1]))
        table = f"watt-{hardware.slug}"
        url = f"{TableAddress(self.scope.request, table).opening}#{table}"
        below = display.counted(len(watts), "setup")
        return Cell("–".join(ends), url, number=watts[-1], below=below)

    def grid_listing(self) -> Listing[Weights]:
        """A row is a model's quant and engine. One with no score at all comes last."""
        scored = list(dict.fromkeys(one.weights for one in self._ranking.entrants))
        ran = self.figures.filter(DECODES).values_list("model", flat=True).distinct()
        unscored = set(ran) - {model for model, _, _ in scored}
        unit = MEASURES[self.measure]
        columns = [Column(one.name, unit, name=one.slug) for one in self.machines]
        meaning = "The best settled figure of each column is shaded."
        settled = [score.decode for score in self._scores if score.settled]
        return Listing(
            "grid",
            "Model by model, the best first",
            [Column("Model"), *columns],
            scored + [(model, "", "") for model in sorted(unscored)],
            self._grid_rows,
            note=f"{meaning} {name_differences(settled, 'model', 'hardware')}",
            size=CELLS_PER_PAGE // max(len(self.machines), 8),
            is_summary=True,
        )

    def _grid_rows(self, page: list[Weights]) -> list[Row]:
        of_models = self.figures.filter(
            DECODES, model__in={model for model, _, _ in page}
        )
        ran = set(of_models.values_list("model", "quant", "engine", "hardware"))
        ran |= {(model, "", "", hardware) for model, _, _, hardware in ran}
        wanted = set(page)
        entrants = [one for one in self._ranking.entrants if one.weights in wanted]
        by_cell = grouped(self._ranking.scores(entrants), _cell_of)
        rows = []
        for model_id, quant, engine in page:
            model = self.scope.catalog.model_by_id[model_id]
            row = [named(model, dotted(quant, engine))]
            for hardware in self.machines:
                cell = (model_id, quant, engine, hardware.pk)
                if (
                    cell in by_cell
                ):  # of the configs that share it, the best settled one
                    score = best_of(by_cell[cell]) or by_cell[cell][0]
                    is_record = score is self._ranking.records[hardware.pk]
                    row.append(
                        score.cell(
                            best=is_record,
                            below=dotted(cards(score.decode), _basis(score)),
                        )
                    )
                else:
                    row.append(
                        self._gap(model.name, hardware) if cell in ran else Cell()
                    )
            rows.append(row)
        return rows

    def _gap(self, model: str, hardware: Hardware) -> Cell:
        """Say why a model that ran on a machine has no score there."""
        if self.measure == "dollar":
            return Cell("no bench run" if hardware.price_usd else "no price", gap=True)
        asked = {"model": model, "hardware": hardware.name, "protocol": "sustained"}
        return _never_sampled(address("/requests/new/", **asked))

    def rankings(self) -> list[Listing[Entrant] | Listing[FigureVersion]]:
        priced = [hardware for hardware in self.machines if hardware.price_usd]
        return [*map(self._watt_listing, self.machines), *map(self._dollars, priced)]

    def _watt_listing(self, hardware: Hardware) -> Listing[Entrant]:
        def rows_of(entrants: list[Entrant]) -> list[Row]:
            best = self._per_watt.records[hardware.pk]
            return [_watt_row(best, score) for score in self._per_watt.scores(entrants)]

        return Listing(
            f"watt-{hardware.slug}",
            f"Per watt: {hardware}",
            WATT_COLUMNS,
            self._per_watt.by_machine.get(hardware.pk, []),
            rows_of,
            note=ranking_note("The best settled figure is shaded.", "model"),
            order="-per_watt",
            is_folded=True,
        )

    def _dollars(self, hardware: Hardware) -> Listing[FigureVersion]:
        own = self.figures.filter(hardware=hardware)

        def rows_of(decodes: list[FigureVersion]) -> list[Row]:
            best = best_buy(self.scope, own)
            rows = []
            for score in map(Score, self.scope.fetch(decodes)):
                speed = shown(score.decode, tick=True)
                rows.append(
                    [
                        subject_and_cards(score.decode),
                        score.cell(best=score == best),
                        speed,
                    ]
                )
            return rows

        meaning = f"At the catalog's price of ${hardware.price_usd:,.0f} a card."
        benched = representatives(own.filter(USABLE, BENCHED))
        return Listing(
            f"dollar-{hardware.slug}",
            f"Per $1,000: {hardware}",
            DOLLAR_COLUMNS,
            benched.order_by(PER_CARD.desc(), "figure_id"),
            rows_of,
            note=ranking_note(meaning, "model"),
            order="-per_1000",
            is_folded=True,
        )


def _cell_of(score: Score) -> tuple[int, str, str, int | None]:
    decode = score.decode
    return decode.model_id, decode.quant, decode.engine, decode.hardware_id


def _never_sampled(url: str = "") -> Cell:
    return Cell("never sampled", url, gap=True)


def _best(score: Score | None) -> Cell:
    if score is None:
        return Cell("none settled", gap=True)
    return score.cell(below=dotted(score.decode.model.name, cards(score.decode)))


def _basis(score: Score) -> str:
    speed = f"{display.value_text(score.decode)} tok/s"
    return f"{speed}, {display.value_text(score.power)} W" if score.power else speed


def _watt_row(best: Score | None, score: Score) -> Row:
    return [
        subject_and_cards(score.decode),
        score.cell(best=score is best),
        score.energy(),
        shown(score.decode, tick=True),
        shown(score.power),
    ]
