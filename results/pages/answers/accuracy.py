"""The share of tasks that each setup solves, beside the speed of the same run."""

from results.core import display
from results.core.batches import batched, grouped
from results.core.comparing import within_noise
from results.core.shares import are_tied, interval_of
from results.models import FigureVersion
from results.pages.answers import charts, tasks
from results.pages.answers.claims import NOTHING_SETTLED, RIVALS, a_machine, unlike
from results.pages.answers.parts import (
    Answer,
    Chart,
    computed,
    machine,
    shown,
    subject,
    tickable,
)
from results.pages.answers.scope import Scope
from results.pages.answers.soundness import is_sound
from results.pages.answers.tasks import a_contestant, a_share
from results.pages.listing import Listing, Row
from results.pages.sentences import Part, Sentence, count_of
from results.pages.tables import Cell, Column
from results.queries.selection import representatives

COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Solved", "%"),
    Column("Against the best"),
    Column("Decode", "tok/s"),
    Column("Tokens", "a task", lowest_first=True),
    Column("Time", "s a task", lowest_first=True),
    Column("Outcomes", style="prose"),
]

Figures = dict[str, FigureVersion]  # of one set of trials, by metric


def accuracy(scope: Scope) -> Answer:
    figures = tasks.of_chosen_tasks(scope, tasks.PLAIN)
    ranked = tasks.lightly(representatives(figures))
    ranked.sort(key=_place)
    sound = [share for share in ranked if is_sound(share)]
    best = sound[0] if sound else None

    def rows_of(page: list[FigureVersion]) -> list[Row]:
        return [_row(found, best, len(ranked)) for found in _loaded(scope, page)]

    listing = Listing(
        "accuracy", "Tasks solved", COLUMNS, ranked, rows_of, tasks.INTERVALS, "-solved"
    )
    leaders = _loaded(scope, sound[:RIVALS])
    answer = Answer(
        "Accuracy against speed",
        "Each setup was set the same tasks, which have one right answer each. Its "
        "speed is that of the same replies. A reply that was cut off solves nothing.",
        "This page needs accuracy runs.",
        [listing],
        [_chart(leaders)],
    )
    if leaders:
        tied = [share for share in sound if are_tied(share, sound[0])]
        answer.says = _claims(leaders, len(tied) - 1)
        if sound[0].value:
            answer.says += _the_fastest(scope, tied)
        shares = [found["accuracy_pct"] for found in leaders]
        answer.caveats = unlike(shares, "model", "quant", "config")
        answer.caveats += tasks.about_cut_replies(shares)
        answer.caveats += _about_the_unsound(ranked, sound[0])
    elif ranked:
        answer.says = [NOTHING_SETTLED]
    answer.caveats += tasks.about_the_unfinished(ranked, "#accuracy")
    return answer


def _place(share: FigureVersion) -> tuple[bool, bool, float]:
    return share.value is None, tasks.is_unfinished(share), -(share.value or 0)


def _loaded(scope: Scope, shares: list[FigureVersion]) -> list[Figures]:
    beside = tasks.figures_beside(scope, shares)
    return [found for found in beside.values() if "accuracy_pct" in found]


def _decode(found: Figures) -> FigureVersion | None:
    decode = found.get("decode_tps")
    return decode if decode and decode.value and not decode.withdrawn else None


def _claims(leaders: list[Figures], ties: int) -> list[Sentence]:
    best = leaders[0]["accuracy_pct"]
    name, share = a_contestant(best), a_share(best)
    pace = Sentence("")
    if decode := _decode(leaders[0]):
        pace = Sentence(", at {} tok/s on {}", shown(decode), a_machine(decode))
    if len(leaders) == 1:
        return [Sentence("{} solves {} of the tasks{}.", name, share, pace)]
    if not best.value:
        return [Sentence("No setup solves any of the tasks: each scores {}.", share)]
    if not ties:
        second = leaders[1]["accuracy_pct"]
        gap = best.value - (second.value or 0)
        lead = computed(round(gap, 1), "{:g}".format, best, second, marks="")
        words = "{} solves the most tasks, {}{}. That is a clear lead, of {} points."
        return [Sentence(words, name, share, pace, lead)]

    shares = [found["accuracy_pct"] for found in leaders[1:]]
    rivals = [one for one in shares if are_tied(one, best)]
    rival: Part = count_of(ties, "other", "#accuracy")
    if ties == 1 and rivals:
        words = "{}, which solves {}"
        rival = Sentence(words, a_contestant(rivals[0]), a_share(rivals[0]))
    words = "No setup is clearly best: {} solves {}, but that is a tie with {}."
    return [Sentence(words, name, share, rival)]


def _the_fastest(scope: Scope, tied: list[FigureVersion]) -> list[Sentence]:
    """Rank tied setups by speed, on the machine that has the most of them."""
    speeds = _sound_speeds(scope, tied) if len(tied) > 1 else []
    if len(speeds) < 2:
        return []
    by_machine = grouped(speeds, lambda one: (one.hardware_id, one.gpu_count or 1))
    alike = max(by_machine.values(), key=len)
    if len(alike) < 2:
        return [Sentence("Each ran on other hardware, so their speeds are not ranked.")]

    alike.sort(key=lambda decode: -(decode.value or 0))
    full = tasks.in_full(scope, alike[:2])
    first, second = (full[decode.pk] for decode in alike[:2])
    parts = a_machine(first), a_contestant(first), shown(first)
    if within_noise(first, second):
        words = "Of those on {}, none is clearly the fastest: {}, at {} tok/s, is "
        words += "within noise of {}, at {}."
        says = [Sentence(words, *parts, a_contestant(second), shown(second))]
    else:
        says = [Sentence("Of those on {}, {} is the fastest, at {} tok/s.", *parts)]
    if elsewhere := len(speeds) - len(alike):
        others = count_of(elsewhere, "setup", "#accuracy")
        says.append(Sentence("That leaves out {} on other hardware.", others))
    return says


def _sound_speeds(scope: Scope, shares: list[FigureVersion]) -> list[FigureVersion]:
    """Return the decode figures of the shares' own trials, lightly loaded."""
    decodes = scope.public_figures.filter(metric="decode_tps", withdrawn=False)
    speeds = []
    for batch in batched(shares):
        wanted = {(share.run_id, share.scenario) for share in batch}
        of_runs = tasks.lightly(decodes.filter(run__in=[run for run, _ in wanted]))
        speeds += [one for one in of_runs if (one.run_id, one.scenario) in wanted]
    return list(filter(is_sound, speeds))


def _about_the_unsound(
    ranked: list[FigureVersion], best: FigureVersion
) -> list[Sentence]:
    if ahead := ranked.index(best):
        words = "{} with a higher share cannot lead, for lost requests or a doubt."
        return [Sentence(words, count_of(ahead, "run", "#accuracy"))]
    return []


def _against(share: FigureVersion, best: FigureVersion | None, setups: int) -> Cell:
    if best is None or setups == 1 or share.value is None:
        return Cell()
    if share.pk == best.pk:
        return Cell("the highest")
    if not is_sound(share):
        return Cell("not settled", gap=True)
    return Cell("a tie" if are_tied(share, best) else "lower")


def _row(found: Figures, best: FigureVersion | None, setups: int) -> Row:
    share = found["accuracy_pct"]
    solved = tickable(share, below=tasks.share_cell(share).below)
    return [
        subject(share),
        machine(share),
        solved,
        _against(share, best, setups),
        shown(found.get("decode_tps")),
        shown(found.get("task_tokens")),
        shown(found.get("task_s")),
        Cell(display.note_of(share), f"/runs/{share.run_id}/#trials"),
    ]


def _chart(leaders: list[Figures]) -> Chart | None:
    """Name the setups in a legend: their names are long, and their points close."""
    timed = [
        (one["accuracy_pct"], decode) for one in leaders if (decode := _decode(one))
    ]
    if len(timed) < 2:
        return None
    machines = {share.hardware_id for share, _ in timed}
    series: dict[str, list[charts.Point]] = {}
    spreads = {}
    for place, (share, decode) in enumerate(timed, 1):
        name = tasks.label_of(share)
        if len(machines) > 1 and share.hardware:
            name += f" on {share.hardware}"
        if name in series:
            name += f" (run {share.run_id})"
        point = (decode.value or 0, share.value or 0, name)
        spreads[point] = interval_of(share)
        if len(timed) > charts.MAX_SERIES and place >= charts.MAX_SERIES:
            name = "Others"
        series.setdefault(name, []).append(point)
    title = "Tasks solved, with the 95% interval, against speed"
    return charts.points(title, ("Decode, tok/s", "Solved, %"), series, spreads=spreads)
