"""Models that never ran on the reader's machine, and would probably fit it."""

from results.core import display
from results.estimates.facts import current_facts
from results.estimates.pairings import Pairing
from results.estimates.refitting import current_estimator
from results.models import Hardware, LanguageModel
from results.pages.answers.needs import IN_GIB, USUAL_QUANT
from results.pages.answers.parts import address, estimated, named
from results.pages.answers.requirements import Requirements
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, each
from results.pages.tables import Cell, Column
from workers.contract import DEFAULT_ENGINE

COLUMNS = [
    Column("Model"),
    Column("Hardware"),
    Column(f"Needs at {USUAL_QUANT}", "GiB", lowest_first=True),
    Column("Speed"),
    Column("Decode", "tok/s"),
]

Untried = tuple[LanguageModel, Hardware, Pairing]


def never_run(scope: Scope, wanted: Requirements) -> Listing[Untried]:
    is_asked = scope.filters.chosen["hardware"] and not (scope.is_past or wanted.users)
    return Listing(
        "never-run",
        "Never run on it, and would probably fit",
        COLUMNS,
        _untried(scope, wanted) if is_asked else [],
        each(_row),
        note=f"The largest come first. All are estimates, for {DEFAULT_ENGINE}.",
        is_folded=True,
    )


def _untried(scope: Scope, wanted: Requirements) -> list[Untried]:
    facts, estimator = current_facts(), current_estimator()
    asked = Hardware.objects.public().named(*scope.filters.chosen["hardware"])
    machines = [one for one in asked if not wanted.against_machine(one)]
    on_them = scope.public_figures.filter(hardware__in=machines)
    tried = set(on_them.values_list("model", "hardware").distinct())
    elsewhere = scope.filters.figures(without=["source", "hardware"])
    ids = (
        set(elsewhere.values_list("model", flat=True).distinct()) & facts.models.keys()
    )
    models = [
        facts.models[pk] for pk in ids if not wanted.against_model(facts.models[pk])
    ]
    models.sort(key=lambda model: (-(model.params_b or 0), model.name))

    untried = []
    for hardware in machines:
        for model in models:
            if (model.pk, hardware.pk) not in tried:
                known = facts.model(model.pk), facts.machine(hardware.pk)
                pairing = Pairing(
                    estimator, *known, USUAL_QUANT, DEFAULT_ENGINE, wanted.context
                )
                if _would_do(pairing, wanted):
                    untried.append((model, hardware, pairing))
    return untried


def _would_do(pairing: Pairing, wanted: Requirements) -> bool:
    memory = pairing.memory
    if memory is None or memory.total > (pairing.machine.memory_gb or 0):
        return False
    if not wanted.min_tps:
        return True
    decode = pairing.decode()
    return decode is not None and decode.value >= wanted.min_tps


def _row(untried: Untried) -> Row:
    model, hardware, pairing = untried
    asked = {"model": model.name, "quant": USUAL_QUANT, "hardware": hardware.name}
    url = address("/estimate/", **asked, depth=pairing.depth, engine=DEFAULT_ENGINE)
    size, speed = Cell(), Cell()
    if memory := pairing.memory:
        size = estimated(memory.total, IN_GIB, url)
        size.below = "KV size not known" if memory.kv_is_guessed else ""
    if decode := pairing.decode():
        speed = estimated(decode.value, display.rough, url)
        speed.below = display.between(decode)
    request = Cell("request it", address("/requests/new/", **asked), gap=True)
    return [named(model), named(hardware), size, request, speed]
