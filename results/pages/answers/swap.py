"""The time from asking for a model to its first token."""

from django.db.models import Q

from results.core.batches import grouped
from results.core.circumstances import STARTS, changed_from, circumstances
from results.models import FigureVersion
from results.models.figures import VersionQuerySet
from results.pages.answers import charts
from results.pages.answers.claims import (
    RIVALS,
    Podium,
    a_setup,
    name_differences,
)
from results.pages.answers.parts import (
    Answer,
    Chart,
    dotted,
    machine,
    named,
    shown,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row
from results.pages.sentences import Sentence
from results.pages.tables import Cell, Column
from results.queries.selection import STANDING, best_first, representatives

# A gap is shown too, since it says why no start was cold.
ALL_SWAPS = Q(rankable=False, protocol="swap", metric="swap_s")
SWAPS = ALL_SWAPS & Q(withdrawn=False)
STORAGE = {
    "nvme": "NVMe",
    "ssd": "SSD",
    "hdd": "hard disk",
    "usb": "USB drive",
    "virtual": "virtual disk",
    "network": "network",
    "ram": "memory",
}
COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column("Storage"),
    Column("Cold", "s", lowest_first=True),
    Column("Warm", "s", lowest_first=True),
    Column("Changing", "s", lowest_first=True),
    Column("From"),
    Column("Note"),
]
SETUPS_IN_THE_CHART = 6


def swap(scope: Scope) -> Answer:
    matching = scope.from_one_source(SWAPS).filter(ALL_SWAPS)
    scope.filter_control("hardware", "Hardware", SWAPS)
    scope.origin_controls()
    in_cells = representatives(matching, per=["scenario"])  # a withdrawn one says so
    times = in_cells.filter(SWAPS)
    measured = times.filter(STANDING, value__isnull=False)
    start = "cold" if measured.filter(scenario="cold").exists() else "warm"
    ranked = best_first(measured.filter(scenario=start), "swap_s")
    others = best_first(times, "swap_s").values_list("setup", flat=True)
    setups = list(dict.fromkeys([*ranked.values_list("setup", flat=True), *others]))

    def rows_of(page: list[str]) -> list[Row]:
        return [row for own in _times_of(scope, in_cells, page) for row in _rows(own)]

    answer = Answer(
        "From asking to the first token",
        "Each time runs from asking for a model that is not loaded to its first "
        "token, with the server's start. Cold means that its weights were seen to "
        "have left the page cache. Changing includes stopping the other model.",
        "This page needs swap runs.",
        [
            Listing(
                "swaps",
                "The soonest first",
                COLUMNS,
                setups,
                rows_of,
                note=_note,
                order=start,
                size=25,
            )
        ],
        [_chart(_times_of(scope, measured, setups[:SETUPS_IN_THE_CHART]))],
    )
    if leaders := scope.fetch(ranked[:RIVALS]):
        podium = Podium(leaders, ["model", "hardware"], "#swaps")
        best = podium.first or leaders[0]
        [own] = _times_of(scope, times, [best.setup])
        answer.says = [_claim(podium, best), *_other_starts(best, own)]
        answer.caveats = podium.caveats()
        if not best.settled:
            answer.caveats.append(Sentence("None of these figures is settled."))
    return answer


def _note(rows: list[Row]) -> str:
    figures = [cell.figure for row in rows for cell in row]
    times = [figure for figure in figures if isinstance(figure, FigureVersion)]
    differences = name_differences(times, "model", "hardware", "scenario", "config")
    return f"A model has a row for each one that it was changed from. {differences}"


def _times_of(
    scope: Scope, times: VersionQuerySet, setups: list[str]
) -> list[list[FigureVersion]]:
    figures = scope.fetch(times.filter(setup__in=setups).order_by("figure_id"))
    by_setup = grouped(figures, lambda figure: figure.setup)
    return [by_setup[setup] for setup in setups if setup in by_setup]


def _claim(podium: Podium, best: FigureVersion) -> Sentence:
    start = STARTS[best.scenario]
    if len(podium.ranked) == 1 or not best.settled:
        words = "{} gives its first token in {} s, {}."
        return Sentence(words, a_setup(best), shown(best), start)
    words = "{} gives its first token soonest{}: in {} s, {}."
    return Sentence(words, a_setup(best), podium.proviso, shown(best), start)


def _other_starts(best: FigureVersion, own: list[FigureVersion]) -> list[Sentence]:
    sentences = []
    for time in own:
        if time.scenario == best.scenario:
            continue
        if time.outcome != "ok":
            sentences.append(Sentence("{}", time.note))
        elif time.scenario == "warm":
            sentences.append(Sentence("Warm, it takes {} s.", shown(time)))
        elif other := changed_from(time):
            words = "Changing from {} takes {} s."
            sentences.append(Sentence(words, other, shown(time)))
    return sentences


def _rows(own: list[FigureVersion]) -> list[Row]:
    first = own[0]
    by_scenario = {time.scenario: time for time in own}
    storage = STORAGE.get(first.settings.get("storage", ""))
    notes = [time.note for time in own if time.outcome != "ok"]
    for time in own:
        if "starts_left_out" in time.flag_names:
            notes.append(f"Timed {circumstances(time)}: {time.note}")
    changes: list[FigureVersion | None] = [time for time in own if changed_from(time)]
    return [
        [
            named(first.model, dotted(first.quant, first.engine)),
            machine(first),
            Cell(storage or "not known", gap=not storage),
            shown(by_scenario.get("cold")),
            shown(by_scenario.get("warm")),
            shown(change),
            Cell(changed_from(change) if change else ""),
            Cell(" ".join(dict.fromkeys(notes))),
        ]
        for change in changes or [None]
    ]


def _chart(setups: list[list[FigureVersion]]) -> Chart:
    bars = []
    for own in setups:
        for time in own:
            label = f"{time.model} {time.quant}, {time.hardware}"
            series = "changing" if changed_from(time) else time.scenario
            spread = charts.spread_of(time)
            bars.append(
                charts.Bar(label, time.value or 0, series, time.settled, spread)
            )
    return charts.bars("The soonest to answer", "s", bars)
