"""One shared card against a machine for each model."""

from collections.abc import Callable
from operator import attrgetter

from django.utils.http import urlencode

from results.core import display
from results.pages.answers import charts
from results.pages.answers.claims import a_machine, a_model
from results.pages.answers.parts import (
    Answer,
    Chart,
    computed,
    counted,
    dotted,
    machine,
    named,
    shown,
    waited,
)
from results.pages.answers.scope import MAX_OPTIONS, Scope
from results.pages.answers.shared_sets import (
    ONE_OF_EACH_RUN,
    Amount,
    Arrangement,
    Entries,
    Member,
    SharedSet,
    load_sets,
    preferred_sets,
)
from results.pages.listing import Listing, Row, each
from results.pages.query_string import pairs_without
from results.pages.sentences import Sentence, listed
from results.pages.tables import Cell, Column

SCENARIOS = {"alone": "Alone", "idle": "Others idle", "together": "All at once"}
ARRANGEMENT_COLUMNS = [
    Column("Arrangement"),
    Column("Total", "tok/s"),
    Column("Memory", "GiB", lowest_first=True),
    Column("Power", "W", lowest_first=True),
    Column("Per watt", "tok/s per W"),
    Column("Price", "$", quiet=True, lowest_first=True),
    Column("Per $1,000", "tok/s"),
]
MODEL_COLUMNS = [
    Column("Model"),
    *(Column(label, "tok/s") for label in SCENARIOS.values()),
    *(
        Column(f"Wait, {label.lower()}", "", lowest_first=True, csv_unit="s")
        for label in SCENARIOS.values()
    ),
    Column("Memory alone", "GiB", lowest_first=True),
    Column("Power alone", "W", lowest_first=True),
]
SET_COLUMNS = [
    Column("Models"),
    Column("Hardware"),
    Column("Shared", "tok/s"),
    Column("Separate", "tok/s"),
    Column("Kept", "%"),
    Column("Gain per watt", "x"),
    Column("Gain per dollar", "x"),
    Column("Date"),
]
TOTAL, PER_WATT, PER_DOLLAR = map(attrgetter, ("total", "per_watt", "per_dollar"))


def sharing(scope: Scope) -> Answer:
    sets = preferred_sets(scope, scope.from_one_source(ONE_OF_EACH_RUN))
    scope.filter_control("hardware", "Hardware", ONE_OF_EACH_RUN)
    answer = Answer(
        "Models that share a card",
        "Each model has its own server and one stream. Separate machines are one of "
        "the same class for each model, at what it measured alone. Totals include the "
        "waits. Watts and the catalog's prices are for the card alone.",
        "This page needs coresidency runs.",
        [_every_set(scope, sets)],
    )
    if sets:
        [chosen] = load_sets(scope, [_choose(scope, sets)])
        answer.tables[:0] = [_arrangements(chosen), _models(chosen)]
        answer.charts = [_chart(chosen)]
        _add_claims(answer, chosen)
    return answer


def _choose(scope: Scope, sets: list[Entries]) -> Entries:
    """Offer the first sets by their first run, and any other that a link asks for."""
    by_run = {str(members[0].run_id): members for members in sets}
    offered = list(by_run)[:MAX_OPTIONS]
    asked = scope.request.GET.get("set", "")
    if asked in by_run and asked not in offered:
        offered.append(asked)

    def describe(run: str) -> str:
        members = by_run[run]
        names = [
            f"{scope.catalog.model_by_id[one.model]} {one.quant}" for one in members
        ]
        hardware = members[0].hardware
        where = scope.catalog.machine_by_id[hardware].name if hardware else ""
        return dotted(" + ".join(names), where, f"run {run}")

    return by_run[scope.choose("set", "Set", offered, describe) or ""]


def _add_claims(answer: Answer, chosen: SharedSet) -> None:
    models = listed([a_model(member.first) for member in chosen.members])
    where = a_machine(chosen.first)
    kept = chosen.ratio(TOTAL)
    if gap := chosen.gap:
        words = "{} could not run together on one {}."
        answer.says += [Sentence(words, models, where), Sentence("{}", gap.note)]
    elif kept:
        answer.says.append(
            Sentence(
                "{} share one {} at {} tok/s in all: {} of the {} that they make on a "
                "machine each.",
                models,
                where,
                _speed(chosen.shared.total),
                _percent(kept),
                _speed(chosen.separate.total),
            )
        )
        answer.says += _per_dollar_and_watt(chosen)
    for spill in chosen.spills:
        words = "The set does not fit: {} GiB of {} lay outside the card."
        answer.says.append(Sentence(words, shown(spill), a_model(spill)))
    if kept and not all(figure.settled for figure in kept.figures):
        answer.caveats.append(Sentence("These figures are not settled."))


def _per_dollar_and_watt(chosen: SharedSet) -> list[Sentence]:
    per_dollar = Sentence("The machine has no price, so nothing is said per dollar.")
    if gain := chosen.ratio(PER_DOLLAR):
        per_dollar = Sentence("Per dollar, sharing gives {} the speed.", _times(gain))
    per_watt = Sentence("No watts were sampled, so nothing is said per watt.")
    if gain := chosen.ratio(PER_WATT):
        per_watt = Sentence("Per watt, sharing gives {} the speed.", _times(gain))
    return [per_dollar, per_watt]


def _chart(chosen: SharedSet) -> Chart:
    bars = []
    for member in chosen.members:
        for scenario, label in SCENARIOS.items():
            decode = member.figure("decode_tps", scenario)
            if decode and decode.value and not decode.withdrawn:
                name = f"{decode.model} {decode.quant}"
                spread = charts.spread_of(decode)
                bars.append(
                    charts.Bar(name, decode.value, label, decode.settled, spread)
                )
    # With one scenario, there is no legend to name it.
    title = "Each model's decode alone" if chosen.gap else "Each model's decode"
    return charts.bars(title, "tok/s", bars)


def _arrangements(chosen: SharedSet) -> Listing[Row]:
    rows = [
        [Cell("One shared machine"), *_arrangement_cells(chosen.shared)],
        [
            Cell(f"{len(chosen.members)} separate machines"),
            *_arrangement_cells(chosen.separate),
        ],
    ]
    title = "One shared card against separate machines"
    return Listing(
        "arrangements", title, ARRANGEMENT_COLUMNS, rows, list, is_summary=True
    )


def _total(arrangement: Arrangement) -> Cell:
    why_none = "withdrawn" if arrangement.is_withdrawn else "did not run"
    return _cell(arrangement.total, display.speed, why_none)


def _arrangement_cells(arrangement: Arrangement) -> Row:
    price = arrangement.price_usd
    price_cell = counted(price) if price else _gap("no price")
    if arrangement.total is None:
        return [_total(arrangement), Cell(), Cell(), Cell(), price_cell, Cell()]
    return [
        _total(arrangement),
        _cell(arrangement.memory, "{:,.2f}".format, "no reading"),
        _cell(arrangement.watts, "{:,.0f}".format, "no watts"),
        _cell(arrangement.per_watt, display.speed, "no watts"),
        price_cell,
        _cell(arrangement.per_dollar, display.speed, "no price"),
    ]


def _models(chosen: SharedSet) -> Listing[Member]:
    return Listing(
        "models",
        "Model by model",
        MODEL_COLUMNS,
        chosen.members,
        each(_model_row),
        note="Under a decode speed is how much of its speed alone the model keeps. "
        "The wait is the time to the first token.",
        is_summary=True,
    )


def _model_row(member: Member) -> Row:
    first = member.first
    decodes = [shown(member.figure("decode_tps", "alone"))]
    for scenario in ("idle", "together"):
        kept = _percent(member.kept(scenario)).text
        decodes.append(shown(member.figure("decode_tps", scenario), below=kept))
    watts = member.figure("power_w", "alone")
    return [
        named(first.model, dotted(first.quant, first.engine)),
        *decodes,
        *(waited(member.figure("ttft_ms", scenario)) for scenario in SCENARIOS),
        shown(member.figure("memory_gib", "alone")),
        shown(watts) if watts and watts.value else _gap("no watts"),
    ]


def _every_set(scope: Scope, sets: list[Entries]) -> Listing[Entries]:
    kept_choices = pairs_without(scope.request, "set", "page", "table", "format")

    def row_of(one: SharedSet) -> Row:
        first = one.first
        names = [f"{member.first.model} {member.first.quant}" for member in one.members]
        url = "/sharing/?" + urlencode([*kept_choices, ("set", first.run_id)])
        shared = _total(one.shared)
        shared.below = "spills" if one.spills else ""
        ran = one.shared.total is not None
        return [
            Cell(" + ".join(names), url, below=dotted(first.engine, one.workload)),
            machine(first),
            shared,
            _total(one.separate),
            _percent(one.ratio(TOTAL)),
            _times(one.ratio(PER_WATT), "no watts" if ran else ""),
            _times(one.ratio(PER_DOLLAR), "no price" if ran else ""),
            Cell(first.date, f"/runs/{first.run_id}/"),
        ]

    return Listing(
        "sets",
        "Every set",
        SET_COLUMNS,
        sets,
        lambda page: [row_of(one) for one in load_sets(scope, page)],
        note="Settled sets come first, and then the newest. A gain is the shared "
        "card's speed per watt or dollar over that of separate machines.",
        size=25,
    )


def _gap(words: str) -> Cell:
    return Cell(words, gap=True)


def _cell(amount: Amount | None, text: Callable[[float], str], gap: str = "") -> Cell:
    if amount is None:
        return _gap(gap) if gap else Cell()
    old_text = "" if amount.old_value is None else text(amount.old_value)
    return computed(amount.value, text, *amount.figures, old_text=old_text)


def _speed(amount: Amount | None) -> Cell:
    return _cell(amount, display.speed)


def _percent(share: Amount | None) -> Cell:
    return _cell(share and share.per(0.01), "{:.0f}%".format)


def _times(ratio: Amount | None, gap: str = "") -> Cell:
    return _cell(ratio, "{:.2f}x".format, gap)
