"""One machine: what runs best on it, its watts, and how it stands against others."""

from dataclasses import dataclass
from functools import cached_property

from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.quants import usual_bits
from results.estimates.facts import current_facts
from results.estimates.observations import is_plain
from results.models import FigureVersion, Hardware
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import (
    Podium,
    a_machine,
    a_model,
    a_setup,
    according_to,
)
from results.pages.answers.entry import Speeds, not_settled, speed_of
from results.pages.answers.other_pages import also_measured
from results.pages.answers.parts import (
    Answer,
    Chart,
    address,
    cards,
    counted,
    named,
    shown,
)
from results.pages.answers.ratios import median_ratio, ratio_cell
from results.pages.answers.runs import run_listings
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, of_rows
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.offers import speed
from results.queries.pairs import (
    METRICS_COMPARED,
    NEWEST_SHARED,
    SUBJECTS,
    Matcher,
    comparable_figures,
)
from results.queries.selection import RANKABLE, STANDING, representatives

USABLE_TPS = 10  # somewhat faster than people read
MOST_POINTS = 300
RIVAL_COLUMNS = [
    Column("Against"),
    Column("Median", "ratio"),
    Column("Lowest", "ratio"),
    Column("Highest", "ratio"),
    Column("Pairs", "", quiet=True),
]


def about_a_machine(scope: Scope, hardware: Hardware) -> Answer:
    figures = scope.filters.figures(without=["hardware"]).filter(hardware=hardware)
    page = MachinePage(scope, hardware, figures)
    answer = Answer(
        hardware.name,
        "",
        "" if scope.filters.conditions else "No run is published for it yet.",
        [
            page.speeds.listing("Its models, fastest first", by_machine=False),
            page.rival_listing(),
            *run_listings(scope, figures, by_machine=False),
        ],
        [page.chart()],
    )
    page.add_claims(answer)
    answer.says += also_measured(figures, hardware=hardware.slug)
    return answer


@dataclass
class MachinePage:
    scope: Scope
    hardware: Hardware
    figures: VersionQuerySet

    @cached_property
    def speeds(self) -> Speeds:
        return Speeds(self.scope, self.figures)

    def add_claims(self, answer: Answer) -> None:
        ranked = self.speeds.of_main_source
        if not ranked:
            answer.says, answer.caveats = self.speeds.under_load()
            return
        # What several cards did is no claim about one, unless there is nothing else.
        ranked = [one for one in ranked if not cards(one)] or ranked
        podium = Podium(ranked, ["model"], "#speeds")
        answer.caveats = [according_to(ranked[0].source), *podium.caveats()]
        best = podium.first
        if best is None:
            answer.says.append(not_settled(ranked[0]))
            return
        name, model, pace = a_machine(best), a_model(best), speed_of(best)
        says = Sentence("{} runs {} at {}.", name, model, pace)
        if len(podium.settled) > 1:
            words = "On {}, the fastest model{} is {}, at {}."
            if len(ranked) < len(self.speeds.of_main_source):
                name = Sentence("a single {}", name)
            proviso = podium.proviso and f"{podium.proviso},"
            says = Sentence(words, name, proviso, model, pace)
        answer.says.append(self.speeds.limited(says))
        answer.says += _largest_usable(podium.settled)
        answer.says += self._watts(best)

    def _watts(self, best: FigureVersion) -> list[Sentence]:
        sampled = self.figures.filter(
            RANKABLE, STANDING, metric="power_w", headline=True
        )
        powers = representatives(
            sampled.filter(source=best.source, value__isnull=False)
        )
        settled = powers.settled().order_by("value", "figure_id")
        ends = self.scope.fetch(settled[:1]) + self.scope.fetch(settled.reverse()[:1])
        if not ends:
            ever = self.scope.public_figures.filter(
                hardware=self.hardware, metric="power_w"
            )
            return [] if ever.exists() else [Sentence("Its power was never sampled.")]
        if ends[0].value == ends[1].value:
            return [Sentence("It draws {} W while generating.", shown(ends[0]))]
        return [Sentence("It draws {} to {} W while generating.", *map(shown, ends))]

    def chart(self) -> Chart | None:
        series: dict[str, list[charts.Point]] = {}
        sized = [one for one in self.speeds.setups if one.value and _active_gb(one)]
        for figure in sorted(sized, key=lambda one: -one.run_id)[:MOST_POINTS]:
            kind = (
                figure.source.name
                if figure.settled
                else f"{figure.source}, not settled"
            )
            point = (_active_gb(figure), figure.value or 0, figure.model.name)
            series.setdefault(kind, []).append(point)
        sizes = [x for points in series.values() for x, _, _ in points]
        if len(sizes) < 2:
            return None
        bound = None
        if bandwidth := self._bandwidth():
            ends = [
                (x, bandwidth / x, "") for x in (min(sizes) / 1.2, max(sizes) * 1.2)
            ]
            bound = (f"The limit of {bandwidth:,g} GB/s", ends)
        title = "Decode against the weights that each token reads"
        if len(sized) > MOST_POINTS:
            title += f" (the newest {MOST_POINTS})"
        axes = ("Active weights, GB (estimated)", "Decode, tok/s")
        is_log = charts.spans_widely(sizes)
        return charts.points(
            title,
            axes,
            dict(sorted(series.items())),
            log_x=is_log,
            log_y=is_log,
            bound=bound,
        )

    def _bandwidth(self) -> float | None:
        """Return the catalog's bandwidth, or else the published one."""
        facts = current_facts()
        if self.hardware.bandwidth_gbs or self.hardware.pk not in facts.hardware:
            return self.hardware.bandwidth_gbs
        known = facts.machine(self.hardware.pk).machine
        return known.bandwidth_gbs if known else None

    def rival_listing(self) -> Listing[Row]:
        """Set it against each other machine, by the first metric that gives pairs."""
        every = self.scope.filters.figures(without=["hardware"])
        rows, note = [], ""
        for metric in METRICS_COMPARED:
            figures = every.filter(comparable_figures(metric))
            matcher = Matcher(figures, SUBJECTS["hardware"], self.scope.catalog)
            if rows := self._rival_rows(matcher, metric):
                note = (
                    f"A ratio is this machine's {METRICS[metric].label_in_a_sentence} "
                    "over the other's, in settled pairs where only the machine differs."
                )
                if len(matcher.newest_models(self.hardware.pk)) > NEWEST_SHARED:
                    note += f" These are of its newest {NEWEST_SHARED} models."
                break
        listing = of_rows("rivals", "Against the others", RIVAL_COLUMNS, rows, note)
        listing.order, listing.size, listing.is_summary = "-pairs", 10, True
        return listing

    def _rival_rows(self, matcher: Matcher, metric: str) -> list[Row]:
        rows = []
        for pairs in matcher.rivals(self.hardware.pk).values():
            counting = [pair for pair in pairs if pair.counts]
            if other := counting and counting[0].b.hardware:
                sides = [self.hardware.slug, other.slug]
                url = address("/compare/", hardware=sides, metric=metric)
                ends = [ratio_cell(counting[-1]), ratio_cell(counting[0])]
                count = counted(len(counting), url)
                rows.append([named(other), median_ratio(counting, url), *ends, count])
        return sorted(rows, key=lambda row: -(row[-1].number or 0))


def _largest_usable(fastest_first: list[FigureVersion]) -> list[Sentence]:
    usable = [one for one in fastest_first if speed(one) >= USABLE_TPS]
    largest = max(usable, key=lambda one: one.model.params_b or 0, default=None)
    if not largest or not largest.model.params_b or largest is fastest_first[0]:
        return []
    size = Cell(f"{largest.model.params_b:g}B", largest.model.get_absolute_url())
    name = a_setup(largest) if cards(largest) else a_model(largest)
    words = "The largest that keeps {} tok/s is {}, of {}, at {}."
    return [
        Sentence(
            words,
            counted(USABLE_TPS, "/method/#choosing"),
            name,
            size,
            speed_of(largest),
        )
    ]


def _active_gb(figure: FigureVersion) -> float:
    """Return what each token reads, where one card's bandwidth is what limits it."""
    if figure.metric != "decode_tps" or (figure.gpu_count or 1) > 1:
        return 0
    if not is_plain(figure.settings):
        return 0
    return (figure.model.active_params_b or 0) * (usual_bits(figure.quant) or 0) / 8
