"""Speed against quality, scores and lengths by scenario, and quant ladders."""

from typing import NamedTuple

from django.db.models import Min, Q

from results.core.batches import grouped
from results.models import FigureVersion, bulk
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import (
    NOTHING_SETTLED,
    RIVALS,
    a_model,
    ranking_note,
    unlike,
)
from results.pages.answers.ladders import (
    about_a_ladder,
    ladder_chart,
    ladder_listing,
    ladders_of,
)
from results.pages.answers.parts import Answer, Chart, computed, machine, shown, subject
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import RANKABLE, STANDING, representatives

# Each table needs one of these.
TELLING_METRICS = ("quality_score", "response_tokens", "weights_gib")
SCENARIOS_AT_ONCE = 12
MOST_POINTS = 100
RANKED_BY = [
    "setup",
    "value",
    "flags",
    "failed_requests",
    "hardware_id",
    "engine",
    "note",
]
OVERALL_COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Live", "tok/s"),
    Column("Quality", "of 5"),
    Column("Pareto"),
    Column("Speed × quality", "", name="product"),
]


class Scored(NamedTuple):
    speed: FigureVersion
    score: FigureVersion

    @property
    def settled(self) -> bool:
        return self.speed.settled and self.score.settled

    @property
    def product(self) -> float:
        return (self.speed.value or 0) * (self.score.value or 0)

    def product_cell(self) -> Cell:
        return computed(self.product, "{:,.0f}".format, self.speed, self.score)


def quality(scope: Scope) -> Answer:
    usable = STANDING & RANKABLE & Q(protocol__in=["suite", "ladder"])
    usable &= Q(value__isnull=False)
    has_data = usable & Q(metric__in=TELLING_METRICS)
    figures = scope.from_one_source(has_data).filter(usable)
    scope.origin_controls()

    suites = figures.filter(protocol="suite")
    scored = _fastest_first(suites.filter(scenario=""))
    front = _pareto_front(scored)
    meaning = (
        "A model is on the Pareto front when no other with the same machine, engine "
        "and scorer is both faster and better. Speed × quality weighs the two alike."
    )
    overall = Listing(
        "quality",
        "Overall",
        OVERALL_COLUMNS,
        scored,
        lambda page: [_overall_row(front, pair) for pair in _in_full(scope, page)],
        note=ranking_note(meaning, "model"),
        order="-live",
    )
    drawn = sorted(scored, key=lambda pair: pair not in front)[:MOST_POINTS]
    ladders = ladders_of(scope, figures.filter(protocol="ladder"))
    answer = Answer(
        "Speed against quality",
        "Quality is a score out of 5 for a suite's answers, by the scorer named.",
        "This page needs suite runs or quant ladders.",
        [overall, *_by_scenario(scope, suites), ladder_listing(ladders)],
        [_chart(_in_full(scope, drawn), front), ladder_chart(ladders)],
    )
    _add_claims(answer, scope, scored)
    answer.says += about_a_ladder(ladders)
    return answer


def _add_claims(answer: Answer, scope: Scope, scored: list[Scored]) -> None:
    settled = [pair for pair in scored if pair.settled]
    if not settled:
        answer.says += [NOTHING_SETTLED] if scored else []
        return
    highest = max(settled, key=lambda pair: pair.score.value or 0)
    most_even = max(settled, key=lambda pair: pair.product)
    best, even, *rivals = _in_full(scope, [highest, most_even, *settled[:RIVALS]])
    words = "{} has the highest score, {}, at {} tok/s."
    name = a_model(best.speed)
    answer.says.append(Sentence(words, name, shown(best.score), shown(best.speed)))
    if len(settled) > 1:
        words = "By speed × quality, {} leads with {}."
        answer.says.append(Sentence(words, a_model(even.speed), even.product_cell()))
    if len({pair.score.note for pair in settled}) > 1:
        answer.caveats.append(Sentence("The scores are not all by one scorer."))
    answer.caveats += unlike([pair.speed for pair in [best, even, *rivals]], "model")


def _fastest_first(overall: VersionQuerySet) -> list[Scored]:
    """Pair each setup's speed with its score, which may be from a later run.

    Only what ranks them is read. `_in_full` loads the pairs that are shown.
    """
    speeds, scores = [
        bulk.only(representatives(overall.filter(metric=metric)), RANKED_BY)
        for metric in ("live_tps", "quality_score")
    ]
    by_setup = {score.setup: score for score in scores}
    pairs = [
        Scored(one, by_setup[one.setup]) for one in speeds if one.setup in by_setup
    ]
    pairs.sort(key=lambda pair: pair.speed.pk)
    pairs.sort(key=lambda pair: (pair.speed.value, pair.score.value), reverse=True)
    return pairs


def _in_full(scope: Scope, pairs: list[Scored]) -> list[Scored]:
    ids = [figure.pk for pair in pairs for figure in pair]
    by_id = {
        one.pk: one for one in scope.fetch(FigureVersion.everything.filter(pk__in=ids))
    }
    return [Scored(by_id[speed.pk], by_id[score.pk]) for speed, score in pairs]


def _pareto_front(everyone: list[Scored]) -> set[Scored]:
    """Return the settled pairs that no rival outdoes without falling behind."""

    def league(pair: Scored) -> tuple[object, ...]:
        return pair.speed.hardware_id, pair.speed.engine, pair.score.note

    def values(pair: Scored) -> tuple[float, float]:
        return pair.speed.value or 0, pair.score.value or 0

    front = set()
    settled = [pair for pair in everyone if pair.settled]
    for rivals in grouped(settled, league).values():
        last_speed, last_score = 0.0, -1.0  # of the slowest one on the front so far
        for pair in sorted(rivals, key=values, reverse=True):
            speed, score = values(pair)
            if score > last_score or (speed, score) == (last_speed, last_score):
                front.add(pair)
                last_speed, last_score = speed, score
    return front


def _chart(scored: list[Scored], front: set[Scored]) -> Chart:
    fronts: dict[str, list[charts.Point]] = {}
    others = []
    for pair in scored:
        point = (pair.speed.value or 0, pair.score.value or 0, pair.speed.model.name)
        if pair in front:
            fronts.setdefault(f"Pareto front, {pair.speed.hardware}", []).append(point)
        else:
            others.append(point)
    return charts.points(
        "Overall quality against speed",
        ("Live speed, tok/s", "Quality, of 5"),
        fronts | {"Others": others},
        joined=list(fronts),
        labelled=True,
    )


def _overall_row(front: set[Scored], pair: Scored) -> Row:
    return [
        subject(pair.speed),
        machine(pair.speed),
        shown(pair.speed, tick=True),
        shown(pair.score, below=pair.score.note),
        Cell("on the front", best=True) if pair in front else Cell(),
        pair.product_cell(),
    ]


def _by_scenario(scope: Scope, suites: VersionQuerySet) -> list[Listing[str]]:
    """Return the tables of scores and of response lengths, with a column a scenario."""
    scores = suites.filter(metric="quality_score").exclude(scenario="")
    lengths = suites.filter(metric="response_tokens")
    of_scores, of_lengths = [
        set(figures.values_list("scenario", flat=True).distinct())
        for figures in (scores, lengths)
    ]
    known = sorted(of_scores | of_lengths)
    chosen = scope.choose_group("scenarios", "Scenarios", known, SCENARIOS_AT_ONCE)
    of_all = ""
    if chosen != known:
        of_all = f" These are {len(chosen)} of {len(known)} scenarios."

    by_score = _scenario_grid(scope, scores, sorted(of_scores & {*chosen}), "of 5")
    by_score.name, by_score.title = "scores", "Quality by scenario"
    by_score.note = f"A blank was not scored on its own.{of_all}"
    by_score.is_summary = True
    by_length = _scenario_grid(scope, lengths, sorted(of_lengths & {*chosen}), "tokens")
    by_length.name, by_length.title = "lengths", "Response length by scenario"
    by_length.note = f"A longer answer takes longer at one speed.{of_all}"
    return [by_score, by_length]


def _scenario_grid(
    scope: Scope, figures: VersionQuerySet, scenarios: list[str], unit: str
) -> Listing[str]:
    figures = figures.filter(scenario__in=scenarios)

    def rows_of(setups: list[str]) -> list[Row]:
        standing = representatives(figures.filter(setup__in=setups), per=["scenario"])
        by_setup = grouped(scope.fetch(standing), lambda figure: figure.setup)
        rows = []
        for own in filter(None, map(by_setup.get, setups)):
            by_scenario = {figure.scenario: figure for figure in own}
            cells = [shown(by_scenario.get(scenario)) for scenario in scenarios]
            rows.append([subject(own[0]), *cells])
        return rows

    columns = [Column("Model")]
    for number, scenario in enumerate(scenarios, 1):
        columns.append(Column(scenario or "overall", unit, name=f"scenario_{number}"))
    setups = figures.values("setup").annotate(first=Min("figure_id")).order_by("first")
    return Listing("", "", columns, setups.values_list("setup", flat=True), rows_of)
