"""Two machines, models, engines, quants, backends or builds, over all they share."""

from dataclasses import dataclass
from functools import cached_property

from django.core.exceptions import BadRequest

from results.core import display
from results.core.batches import grouped
from results.core.comparing import compare, pick
from results.core.verdicts import in_words
from results.core.vocabulary.metrics import METRICS, THROUGHPUT
from results.models import FigureVersion, LanguageModel
from results.pages.answers import charts
from results.pages.answers.other_pages import also_measured, compared_elsewhere
from results.pages.answers.parts import Answer, Chart, cards, dotted, named, tickable
from results.pages.answers.ratios import median_ratio, ratio_cell
from results.pages.answers.scope import Scope
from results.pages.answers.sides import Sides
from results.pages.answers.ticked import pair_by_pair, ticked_figures
from results.pages.listing import Listing, Row
from results.pages.query_string import TABLE_PARAMETERS, open_query
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column, Link
from results.queries.pairs import SUBJECTS, Matcher, Pair, Place, Side
from results.queries.selection import RANKABLE
from results.queries.twins import twins_of

MAX_PAIRS_DRAWN = 40


def comparison(scope: Scope) -> Answer:
    if ticked := ticked_figures(scope):
        return pair_by_pair(ticked)
    sides, chosen = _choose_sides(scope)
    name = sides.subject.name
    noun = sides.subject.noun
    answer = Answer(
        "Compare",
        f"A ratio is given only where the {noun} is all that differs. To compare "
        "single figures, tick them in any table.",
        f"Comparing {noun}s here needs speed tests that name two of them, and agree "
        "otherwise.",
        [],
        views=_other_subjects(scope, name),
    )
    sides.add_menus(chosen)
    if len(chosen) == 1:
        answer.says = _about_a_lone_side(sides, chosen[0])
    elif chosen:
        first, second = chosen
        metric = sides.choose_metric(first, second)
        page = Comparison(sides, sides.matcher(metric), metric, first, second)
        for column in ("source", "engine", "protocol"):
            if column != name and (column != "engine" or name != "engine_build"):
                has_data = RANKABLE & sides.subject.is_side(first)
                scope.filter_control(column, column.capitalize(), has_data)
        answer.tables = [page.listing()]
        answer.charts = [page.chart()]
        answer.says, answer.caveats = page.claims(), page.caveats()
    return answer


def _about_a_lone_side(sides: Sides, side: Side) -> list[Sentence]:
    subject = sides.subject
    words = "In speed tests, {} shares no measured {} with another {}."
    shared = "machine" if subject.name == "model" else "model"
    figures = sides.figures.filter(subject.is_side(side))
    return [
        Sentence(words, sides.cell(side), shared, subject.noun),
        *also_measured(figures, **sides.as_filter(side)),
    ]


def _choose_sides(scope: Scope) -> tuple[Sides, list[Side]]:
    """Asked for nothing, a lab with one machine opens on what it can compare."""
    asked = scope.request.GET.get("by")
    if asked and asked not in SUBJECTS:
        raise BadRequest(f"by: “{asked}” is not one of {', '.join(SUBJECTS)}.")
    names = [asked or "hardware"] if asked or scope.filters.conditions else SUBJECTS
    for name in names:
        sides = Sides(scope, SUBJECTS[name])
        if chosen := sides.choose():
            return sides, chosen
    return Sides(scope, SUBJECTS[asked or "hardware"]), []


def _other_subjects(scope: Scope, current: str) -> list[tuple[Link, bool]]:
    """Link to each subject, with the filters kept and the present sides dropped."""
    query = open_query(scope.request, "by", current, *TABLE_PARAMETERS)
    return [
        (
            Link(f"{one.noun.capitalize()}s", f"{query}by={one.name}"),
            one.name == current,
        )
        for one in SUBJECTS.values()
    ]


@dataclass
class Comparison:
    sides: Sides
    matcher: Matcher
    metric: str
    first: Side
    second: Side

    @cached_property
    def _pairs(self) -> list[Pair]:
        return self.matcher.pairs(self.first, self.second)

    @cached_property
    def _unmatched(self) -> list[Place]:
        """What both ran, but never like for like."""
        matched = {self.sides.subject.place_of(pair.a) for pair in self._pairs}
        places = self.matcher.places(self.first, self.second)
        return [place for place in places if place not in matched]

    @cached_property
    def _are_twins(self) -> bool:
        model = self.sides.catalog_item(self.first)
        if not isinstance(model, LanguageModel):
            return False
        return twins_of(model).filter(pk=self.second).exists()

    def claims(self) -> list[Sentence]:
        first, second = self.sides.cell(self.first), self.sides.cell(self.second)
        says = []
        if self._are_twins:
            says.append(Sentence("{} and {} are the same weights.", first, second))
        counting = [pair for pair in self._pairs if pair.counts]
        if counting:
            return [*says, self._ratio_sentence(counting)]
        shared = " and ".join(SUBJECTS[one].noun for one in self.sides.subject.shared)
        label = METRICS[self.metric].label_in_a_sentence
        why = f"have no speed test that gives their {label} for the same {shared}"
        if self._pairs:
            why = "have no like-for-like pair that is settled"
        elif self._unmatched:
            why = "were never measured like for like. The table names what differs"
        says.append(
            Sentence("No ratio can be claimed: {} and {} {}.", first, second, why)
        )
        return says + compared_elsewhere(self.sides, self.first, self.second)

    def caveats(self) -> list[Sentence]:
        uneven = [
            one for one in self._pairs if one.counts and cards(one.a) != cards(one.b)
        ]
        if not uneven:
            return []
        pairs = count_of(len(uneven), "pair", "#machines")
        return [Sentence("In {}, one side used more GPUs than the other.", pairs)]

    def _ratio_sentence(self, pairs: list[Pair]) -> Sentence:
        first, second = self.sides.cell(self.first), self.sides.cell(self.second)
        label = METRICS[self.metric].label_in_a_sentence
        count = count_of(len(pairs), "settled, like-for-like pair", "#machines")
        if all(pair.verdict.tie for pair in pairs):
            words = "{} and {} tie within noise in {}, over {}."
            return Sentence(words, first, second, label, count)
        has = "draws" if self.metric == "power_w" else "has"
        if len(pairs) == 1:
            words = "{} {} {} the {} of {}, over {}."
            return Sentence(
                words, first, has, ratio_cell(pairs[0]), label, second, count
            )
        return Sentence(
            "{} {} a median {} the {} of {}, from {} to {} over {}.",
            *(first, has, median_ratio(pairs, "#machines"), label, second),
            *(ratio_cell(pairs[-1]), ratio_cell(pairs[0]), count),
        )

    def chart(self) -> Chart:
        bars = []
        for pair in self._pairs:
            if pair.counts:
                place = self._place_cell(pair.a)
                label = place.text
                if self.metric == THROUGHPUT:
                    label = display.workload(pair.a)
                elif self.sides.subject.name != "hardware":
                    label += f", {place.below}"
                bars.append(
                    charts.Bar(label, pair.verdict.ratio or 0, "", settled=True)
                )
        title = f"{self.sides.name(self.first)} over {self.sides.name(self.second)}"
        drawn = bars if len(bars) > 1 else []
        return charts.bars(title, "ratio", drawn, most=MAX_PAIRS_DRAWN, line_at=1)

    def listing(self) -> Listing[Pair | Place]:
        unit = METRICS[self.metric].unit
        columns = [
            Column("Hardware" if self.sides.subject.name == "model" else "Model"),
            Column(self.sides.name(self.first), unit, name="first"),
            Column(self.sides.name(self.second), unit, name="second"),
            Column("Ratio", ""),
            Column("Verdict"),
            Column("Source"),
        ]
        return Listing(
            "machines",
            "Pair by pair",
            columns,
            [*self._pairs, *self._unmatched],
            self._rows,
            note="A ratio is the first over the second, both from one source. What "
            "both ran in different ways comes last, with the differences named.",
            order="-ratio",
        )

    def _rows(self, items: list[Pair | Place]) -> list[Row]:
        pairs = [item for item in items if isinstance(item, Pair)]
        places = [item for item in items if not isinstance(item, Pair)]
        return [self._row(pair) for pair in pairs + self._nearest_pairs(places)]

    def _nearest_pairs(self, places: list[Place]) -> list[Pair]:
        """Return the preferred two figures at each place, of one source if possible."""
        subject = self.sides.subject
        within = {
            f"{column}__in": {place[index] for place in places}
            for index, column in enumerate(subject.shared)
        }
        left, right = [
            grouped(self.sides.scope.fetch(figures.filter(**within)), subject.place_of)
            for figures in (self.matcher.of(self.first), self.matcher.of(self.second))
        ]
        pairs = []
        for place in places:
            if place in left and place in right:  # unless a correction came between
                a = pick(_narrowed(left[place], like=right[place]))
                b = pick(_narrowed(right[place], like=[a]))
                pairs.append(Pair(a, b, compare(a, b, subject.name)))
        return pairs

    def _place_cell(self, figure: FigureVersion) -> Cell:
        """Name what both sides ran."""
        name = self.sides.subject.name
        facts = [str(figure.hardware)] if name not in ("hardware", "model") else []
        facts += [figure.quant] if name not in ("hardware", "quant") else []
        facts += [figure.engine] if name != "engine" else []
        if self.metric == THROUGHPUT:
            facts.append(display.workload(figure))
        item = figure.hardware if name == "model" else figure.model
        return named(item, dotted(*facts))

    def _row(self, pair: Pair) -> Row:
        sources = dict.fromkeys([pair.a.source.name, pair.b.source.name])
        return [
            self._place_cell(pair.a),
            _with_its_run(pair.a),
            _with_its_run(pair.b),
            ratio_cell(pair),
            Cell(in_words(pair.verdict, same_weights=self._are_twins)),
            Cell(", ".join(sources)),
        ]


def _with_its_run(figure: FigureVersion) -> Cell:
    """A pair may hold an older run than other pages show, so its build is named."""
    backend = figure.settings.get("backend", "")
    facts = dotted(cards(figure), figure.quant, backend, figure.engine_build)
    return tickable(figure, below=facts)


def _narrowed(
    figures: list[FigureVersion], like: list[FigureVersion]
) -> list[FigureVersion]:
    """Keep the figures that share the others' source, engine and quant, if any do."""
    for column in ("source_id", "engine", "quant"):
        theirs = {getattr(other, column) for other in like}
        figures = [one for one in figures if getattr(one, column) in theirs] or figures
    return figures
