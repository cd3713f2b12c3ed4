"""What an agent harness does to a model's success, and what it costs."""

from dataclasses import dataclass

from results.core.batches import grouped
from results.core.shares import are_tied, interval_of
from results.models import FigureVersion
from results.pages.answers import charts, tasks
from results.pages.answers.claims import RIVALS, unlike
from results.pages.answers.parts import Answer, Chart, computed, dotted, shown, subject
from results.pages.answers.scope import Scope
from results.pages.answers.soundness import is_sound
from results.pages.answers.tasks import a_contestant, a_share
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence, count_of, listed
from results.pages.tables import Cell, Column
from results.queries.selection import representatives
from workers.contract import BARE, part_and_tasks

COLUMNS = [
    Column("Model"),
    Column("Harness"),
    Column("Solved", "%"),
    Column("Against bare"),
    Column("Changed", "% of answers"),
    Column("Tokens", "a task", lowest_first=True),
    Column("Turns", "a task", lowest_first=True),
    Column("Time", "s a task", lowest_first=True),
    Column("Cached", "%"),
]
COSTS = ("task_tokens", "task_turns", "task_s", "cached_pct")
SETUPS_DRAWN = 6


def _harness_of(share: FigureVersion) -> str:
    return part_and_tasks(share.scenario)[0]


def _calls_no_tools(share: FigureVersion) -> bool:
    return "no_tool_calls" in share.flag_names


@dataclass
class Contest:
    """One run's accuracies: on the bare endpoint, and in each harness."""

    shares: list[FigureVersion]

    @property
    def bare(self) -> FigureVersion | None:
        return next((one for one in self.shares if _harness_of(one) == BARE), None)

    @property
    def harnessed(self) -> list[FigureVersion]:
        return [share for share in self.shares if _harness_of(share) != BARE]

    @property
    def best(self) -> FigureVersion | None:
        sound = filter(is_sound, self.harnessed)
        return max(sound, key=lambda share: share.value or 0, default=None)

    @property
    def calls_no_tools(self) -> bool:
        return bool(self.harnessed) and all(map(_calls_no_tools, self.harnessed))

    @property
    def refuses_tools(self) -> bool:
        return {share.outcome for share in self.harnessed} == {"refused"}

    @property
    def merit(self) -> float:
        best = self.best
        return (best.value or 0) if best else -1


def agents(scope: Scope) -> Answer:
    figures = tasks.of_chosen_tasks(scope, tasks.BY_HARNESS)
    # A setup's harnesses come from one run, to be held against its bare answers.
    runs = representatives(figures).values("run")
    by_run = grouped(
        tasks.lightly(figures.filter(run__in=runs)), lambda one: one.run_id
    )
    ranked = [Contest(shares) for shares in by_run.values()]
    ranked.sort(key=lambda contest: contest.merit, reverse=True)

    listing = Listing(
        "agents",
        "The same tasks, bare and in each harness",
        COLUMNS,
        ranked,
        lambda page: _rows(scope, _loaded(scope, page)),
        note=tasks.INTERVALS,
        size=16,
    )
    leaders = _loaded(scope, ranked[:RIVALS])
    answer = Answer(
        "Models inside agent harnesses",
        "Bare is one request with no tools. A harness adds its own prompt, a "
        "calculator and two other small tools, and asks again until it has an "
        "answer. Tokens are those read and written over all turns. Cached is the share "
        "of those read that the server took from its cache.",
        "This page needs agent runs.",
        [listing],
        [_chart(leaders[:SETUPS_DRAWN])],
    )
    if leaders:
        answer.says = _claims(scope, leaders[0])
        answer.caveats = _caveats(ranked, leaders)
        shares = [share for contest in ranked for share in contest.shares]
        answer.caveats += tasks.about_the_unfinished(shares, "#agents")
    return answer


def _loaded(scope: Scope, light: list[Contest]) -> list[Contest]:
    full = tasks.in_full(
        scope, [share for contest in light for share in contest.shares]
    )
    return [Contest([full[share.pk] for share in contest.shares]) for contest in light]


def _claims(scope: Scope, leader: Contest) -> list[Sentence]:
    best, bare = leader.best, leader.bare
    bare = bare if bare and is_sound(bare) else None
    name = a_contestant(leader.shares[0])
    if best is None:
        words = "No harness run of {} is settled, so none is ranked."
        if leader.refuses_tools:
            words = "{} cannot work as an agent: its server refuses tools."
        says = [Sentence(words, name)]
        if bare:
            says.append(Sentence("Bare, it solves {} of the tasks.", a_share(bare)))
        return says + _about_unused_tools(leader)

    words = "The best harness run is {} in {}, which solves {}"
    parts = name, _harness_of(best), a_share(best)
    if not best.value:
        words = "No harness run solves anything: {} in {} scores {}"
    unused = _about_unused_tools(leader)
    if bare is None:
        return [Sentence(f"{words}.", *parts), *unused]
    return [
        Sentence(words + ", against {} bare.", *parts, a_share(bare)),
        Sentence(_verdict(best, bare)),
        *unused,
        *_cost(scope, best, bare),
    ]


def _about_unused_tools(contest: Contest) -> list[Sentence]:
    harnesses = [_harness_of(one) for one in contest.harnessed if _calls_no_tools(one)]
    words = "It called no tool in {}."
    return [Sentence(words, listed(harnesses))] if harnesses else []


def _verdict(harnessed: FigureVersion, bare: FigureVersion) -> str:
    if harnessed.value == bare.value:
        return "That is a tie."
    if are_tied(harnessed, bare):
        return "The gap may be chance, so that is a tie."
    is_gain = (harnessed.value or 0) > (bare.value or 0)
    return f"The gap is clear, so the harness {'helps' if is_gain else 'hurts'}."


def _cost(scope: Scope, best: FigureVersion, bare: FigureVersion) -> list[Sentence]:
    beside = tasks.figures_beside(scope, [best, bare])
    parts = []
    for metric, noun in (("task_tokens", "tokens"), ("task_s", "time")):
        own, plain = beside[best.pk].get(metric), beside[bare.pk].get(metric)
        if not (own and plain and own.value and plain.value):
            continue
        if not (own.withdrawn or plain.withdrawn):
            times = computed(own.value / plain.value, "{:,.1f}x".format, own, plain)
            parts.append(Sentence("{} the {}", times, noun))
    words = "In {}, a task takes {} of a bare one."
    return [Sentence(words, _harness_of(best), listed(parts))] if parts else []


def _caveats(ranked: list[Contest], leaders: list[Contest]) -> list[Sentence]:
    caveats = []
    best = leaders[0].best
    if best and best.value:
        rivals = [one for contest in ranked for one in contest.harnessed]
        if ties := sum(is_sound(one) and are_tied(one, best) for one in rivals) - 1:
            others = count_of(ties, "other harness run", "#agents")
            caveats.append(Sentence("It is a tie with {}.", others))
    if unused := sum(contest.calls_no_tools for contest in ranked[1:]):
        others = count_of(unused, "other setup", "#agents")
        caveats.append(Sentence("{} called no tool.", others))
    if refused := sum(contest.refuses_tools for contest in ranked[1:]):
        others = count_of(refused, "other setup", "#agents")
        words = "{} cannot work as an agent: the server refuses tools."
        caveats.append(Sentence(words, others))
    caveats += tasks.about_cut_replies(leaders[0].shares)
    setups = [contest.shares[0] for contest in leaders]
    return caveats + unlike(setups, "model", "quant", "config")


def _against(share: FigureVersion, bare: FigureVersion | None) -> Cell:
    if share.outcome == "refused":
        return Cell("tools refused", gap=True)
    below = "called no tool" if _calls_no_tools(share) else ""
    if bare is None or share is bare or None in (share.value, bare.value):
        return Cell(below=below)
    if not (is_sound(share) and is_sound(bare)):
        return Cell("not settled", gap=True, below=below)
    if are_tied(share, bare):
        return Cell("a tie", below=below)
    is_gain = (share.value or 0) > (bare.value or 0)
    return Cell("higher" if is_gain else "lower", below=below)


def _rows(scope: Scope, contests: list[Contest]) -> list[Row]:
    shares = [share for contest in contests for share in contest.shares]
    beside = tasks.figures_beside(scope, shares)
    rows = []
    for contest in contests:
        for number, share in enumerate(contest.shares, 1):
            found = beside[share.pk]
            name = subject(share)
            name.below = dotted(str(share.hardware or ""), name.below)
            trials = f"/runs/{share.run_id}/?set={number}#trials"
            rows.append(
                [
                    name,
                    Cell(_harness_of(share), trials),
                    tasks.share_cell(share),
                    _against(share, contest.bare),
                    tasks.share_cell(found.get("differs_pct")),
                    *(shown(found.get(metric)) for metric in COSTS),
                ]
            )
    return rows


def _chart(contests: list[Contest]) -> Chart:
    bars = []
    for contest in contests:
        for share in contest.shares:
            if share.value is not None:
                harness, spread = _harness_of(share), interval_of(share)
                label = f"{tasks.label_of(share)}, {harness}"
                bars.append(
                    charts.Bar(label, share.value, harness, is_sound(share), spread)
                )
    return charts.bars("Tasks solved", "%", bars)
