"""One model: how fast it runs where, what it needs, and what is still missing."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q
from django.utils.text import Truncator

from results.core import display
from results.core.batches import grouped
from results.core.comparing import compare
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion, Hardware, LanguageModel, Source
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import Podium, a_machine, according_to
from results.pages.answers.depth_grid import DepthGrid
from results.pages.answers.entry import Speeds, not_settled, speed_of
from results.pages.answers.gap_estimates import GapEstimates
from results.pages.answers.needs import Needs
from results.pages.answers.offer import LONGEST_REASON
from results.pages.answers.other_pages import also_measured
from results.pages.answers.parts import (
    Answer,
    Chart,
    address,
    machine,
    named,
    ratio_of,
    tickable,
)
from results.pages.answers.runs import run_listings
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, each, of_rows
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell, Column
from results.queries.selection import RANKABLE, SPILLED, STANDING
from results.queries.twins import twins_of
from workers.contract import DEFAULT_ENGINE

# What a lab can still measure of a model, by the protocol that does it.
WANTED = {
    "bench": ("Speed", Q(metric="decode_tps", headline=True)),
    "depth": ("Long context", Q(depth__gt=0)),
    "sustained": ("Watts", Q(metric="power_w")),
}
TWIN_COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Decode", "tok/s"),
    Column("Source"),
]


def about_a_model(scope: Scope, model: LanguageModel) -> Answer:
    figures = scope.filters.figures(without=["model"]).filter(model=model)
    page = ModelPage(scope, model, figures)
    speeds, needs = page.speeds, Needs(scope, model, figures)
    answer = Answer(
        model.name,
        "",
        "" if scope.filters.conditions else "No run is published for it yet.",
        [
            speeds.listing("Speed on each machine", by_machine=True),
            needs.listing(),
            DepthGrid(scope, figures, may_choose=False).listing(
                "Decode as the context fills"
            ),
            page.twin_listing(),
            page.missing_listing(),
            *run_listings(scope, figures, by_machine=True),
        ],
        [page.chart()],
    )
    page.add_claims(answer)
    quant = speeds.of_main_source[0].quant if speeds.of_main_source else ""
    answer.says += needs.sentences(quant)
    answer.says += also_measured(figures, model=model.slug)
    if page.twins:
        names = listed([named(twin) for twin in page.twins])
        answer.caveats.append(Sentence("It is the same weights as {}.", names))
    return answer


@dataclass
class ModelPage:
    scope: Scope
    model: LanguageModel
    figures: VersionQuerySet

    @cached_property
    def speeds(self) -> Speeds:
        return Speeds(self.scope, self.figures)

    @cached_property
    def twins(self) -> list[LanguageModel]:
        return [self.scope.catalog.as_it_stood(one) for one in twins_of(self.model)]

    def add_claims(self, answer: Answer) -> None:
        ranked = self.speeds.of_main_source
        if not ranked:
            answer.says, answer.caveats = self.speeds.under_load()
            return
        podium = Podium(ranked, ["hardware"], "#speeds")
        answer.caveats = [according_to(ranked[0].source), *podium.caveats()]
        best = podium.first
        if best is None:
            answer.says.append(not_settled(ranked[0]))
            return
        elsewhere = [one for one in podium.settled if one.hardware != best.hardware]
        name, where, speed = named(self.model), a_machine(best), speed_of(best)
        if best.quant:
            speed = Sentence("{} in {}", speed, best.quant)
        says = Sentence("{} runs on {} at {}.", name, where, speed)
        if elsewhere:
            words = "{} runs fastest on {}{}, at {}."
            says = Sentence(words, name, where, podium.proviso, speed)
        answer.says.append(self.speeds.limited(says))
        for other in elsewhere:
            verdict = compare(best, other, "hardware")
            if verdict.ratio and not verdict.tie:
                ratio = ratio_of(verdict.ratio, best, other)
                words = "That is {} its {} on {}."
                answer.says.append(
                    Sentence(words, ratio, speed_of(other), a_machine(other))
                )
                break

    def chart(self) -> Chart | None:
        """Draw each machine's fastest setup from each source, a settled one if any."""
        main = self.speeds.of_main_source
        if not main:
            return None
        metric = METRICS[main[0].metric]
        timed = [
            one for one in self.speeds.setups if one.metric == metric.name and one.value
        ]
        bars = []
        for own in grouped(
            timed, lambda one: (one.source_id, one.hardware_id)
        ).values():
            figure = next((one for one in own if one.settled), own[0])
            how = " ".join(
                filter(None, [machine(figure).below, figure.quant, figure.engine])
            )
            label = f"{figure.hardware or 'Not stated'}, {how}".removesuffix(", ")
            spread = charts.spread_of(figure)
            source = figure.source.name
            bars.append(
                charts.Bar(label, figure.value or 0, source, figure.settled, spread)
            )
        bars.sort(key=lambda bar: -bar.length)
        drawn = bars if len(bars) > 1 else []
        return charts.bars(f"{metric.label} on each machine", metric.unit, drawn)

    def twin_listing(self) -> Listing[Row]:
        of_twins = self.scope.filters.figures(without=["model"]).filter(
            model__in=self.twins
        )
        rows = []
        for figure in Speeds(self.scope, of_twins).setups if self.twins else []:
            if figure.metric == "decode_tps":
                name = named(figure.model, f"{figure.quant} · {figure.engine}")
                source = Cell(figure.source.name)
                rows.append([name, machine(figure), tickable(figure), source])
        title = "The same weights under other names"
        note = "These are the same model, so their speeds should match its own."
        listing = of_rows("twins", title, TWIN_COLUMNS, rows, note)
        listing.is_summary = True
        return listing

    def missing_listing(self) -> Listing[Hardware]:
        """List the machines of this lab, or else of the main source, and their gaps."""
        source = self._main_source()
        of_source = self.scope.public_figures.filter(source=source, withdrawn=False)
        benched = of_source.filter(RANKABLE, metric="decode_tps", protocol="bench")
        own = of_source.filter(model=self.model)
        done = {
            protocol: _machines_of(own.filter(STANDING, RANKABLE, condition))
            for protocol, (_, condition) in WANTED.items()
        }
        stopped = own.filter(SPILLED | Q(outcome__in=["refused", "failed"]))
        gaps = {
            one.hardware_id: one for one in self.scope.fetch(stopped.order_by("pk"))
        }
        complete = set.intersection(*done.values())
        lacking = sorted(_machines_of(benched) - complete)

        def row(hardware: Hardware) -> Row:
            if hardware.pk in gaps and hardware.pk not in done["bench"]:
                return [named(hardware), _stopped(gaps[hardware.pk]), Cell(), Cell()]
            cells = [
                self._wanted(hardware, one, hardware.pk in done[one]) for one in done
            ]
            return [named(hardware), *cells]

        columns = [Column("Hardware"), *(Column(label) for label, _ in WANTED.values())]
        return Listing(
            "missing",
            "What is still missing",
            columns,
            []
            if self.scope.is_past
            else [self.scope.catalog.machine_by_id[pk] for pk in lacking],
            each(row),
            note=f"These are the machines that {source} has figures from.",
            size=10,
            is_summary=True,
        )

    def _main_source(self) -> Source | None:
        for source in self.scope.catalog.sources:
            if source.kind == Source.Kind.LAB:
                if self.scope.public_figures.filter(source=source).exists():
                    return source
        main = self.speeds.of_main_source
        return main[0].source if main else None

    @cached_property
    def _estimates(self) -> GapEstimates:
        return GapEstimates("decode_tps", DEFAULT_ENGINE)

    def _wanted(self, hardware: Hardware, protocol: str, is_done: bool) -> Cell:
        if is_done:
            return Cell("measured")
        asked = {
            "model": self.model.name,
            "hardware": hardware.name,
            "protocol": protocol,
        }
        cell = Cell("request it", address("/requests/new/", **asked), gap=True)
        if protocol == "bench" and not self.scope.tables.is_csv:
            if guess := self._estimates.cell(self.model, hardware, None):
                cell.below, cell.below_url = "probably too large", guess.url
                if guess.number:
                    cell.below = f"estimated at {display.rough(guess.number)} tok/s"
        return cell


def _stopped(figure: FigureVersion) -> Cell:
    """Say why it never ran whole on a machine. Nothing more can be asked there."""
    outcome = "spilled" if figure.outcome == "ok" else figure.outcome
    note = Truncator(figure.note).chars(LONGEST_REASON)
    return Cell(outcome, figure.get_absolute_url(), gap=True, below=note)


def _machines_of(figures: VersionQuerySet) -> set[int]:
    return set(filter(None, figures.values_list("hardware", flat=True).distinct()))
