"""The lists of all models and of all machines."""

from collections import Counter

from django.db.models import Count

from results.core.batches import grouped
from results.models import FigureVersion, Hardware, LanguageModel, Source
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import (
    Answer,
    cards,
    counted,
    dotted,
    named,
    parameters,
    shown,
)
from results.pages.answers.scope import Scope
from results.pages.listing import Listing, Row, natural_key
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell, Column
from results.queries.offers import speed
from results.queries.past import CatalogItem, listed_at
from results.queries.selection import RANKABLE, STANDING, record, representatives

MODEL_COLUMNS = [
    Column("Model"),
    Column("Parameters", "billions", quiet=True),
    Column("Type"),
    Column("Origin"),
    Column("Machines", "", quiet=True),
    Column("Fastest decode", "tok/s"),
]
MACHINE_COLUMNS = [
    Column("Hardware"),
    Column("Memory", "GB", quiet=True),
    Column("Bandwidth", "GB/s", quiet=True),
    Column("Price", "$", quiet=True, lowest_first=True),
    Column("Models", "", quiet=True),
    Column("Fastest decode", "tok/s"),
]
NOT_A_RANKING = (
    "Each is the highest settled figure of any source, with whatever is named under "
    "it, so the column is not a like-for-like ranking."
)


def every_model(scope: Scope) -> Answer:
    scope.origin_controls()
    figures = _figures(scope)
    counts = _count_others(figures, "model", "hardware")
    models = _listed(scope, LanguageModel, counts)

    def rows_of(page: list[LanguageModel]) -> list[Row]:
        of_page = figures.filter(RANKABLE, STANDING, model__in=page, headline=True)
        decodes = representatives(of_page.filter(metric="decode_tps")).settled()
        by_model = grouped(scope.fetch(decodes), lambda figure: figure.model_id)
        rows = []
        for model in page:
            own = by_model.get(model.pk, [])
            best = max(own, key=speed, default=None)
            facts = [parameters(model), Cell(model.architecture), Cell(model.origin)]
            fastest = _fastest(best, best and best.hardware)
            name = named(model, ", ".join(model.use_list))
            rows.append([name, *facts, counted(counts[model.pk]), fastest])
        return rows

    listing = Listing("models", "Every model", MODEL_COLUMNS, models, rows_of)
    listing.note, listing.order = NOT_A_RANKING, "-machines"
    return Answer(
        "Models",
        "A model's page says how fast it runs on each machine, and what it needs.",
        "A model is listed once it is measured or imported.",
        [listing],
        says=_claims(models, counts, "model", "machine", "#models"),
    )


def every_machine(scope: Scope) -> Answer:
    figures = _figures(scope)
    counts = _count_others(figures, "hardware", "model")
    machines = _listed(scope, Hardware, counts)

    def rows_of(page: list[Hardware]) -> list[Row]:
        rows = []
        for one in page:
            best = record(figures.filter(hardware=one), "decode_tps")
            scope.fetch([best] if best else [])
            facts = map(counted, [one.memory_gb, one.bandwidth_gbs, one.price_usd])
            fastest = _fastest(best, best and best.model)
            rows.append(
                [named(one, one.vendor), *facts, counted(counts[one.pk]), fastest]
            )
        return rows

    listing = Listing("machines", "Every machine", MACHINE_COLUMNS, machines, rows_of)
    listing.note, listing.order = NOT_A_RANKING, "-models"
    return Answer(
        "Machines",
        "A machine's page says what runs best on it, and how it stands against others.",
        "A machine is listed once it has a host, or a figure is imported for it.",
        [listing],
        says=_claims(machines, counts, "machine", "model", "#machines"),
    )


def _figures(scope: Scope) -> VersionQuerySet:
    sources = [one for one in scope.catalog.sources if one.kind != Source.Kind.READERS]
    return scope.filters.figures().filter(withdrawn=False, source__in=sources)


def _count_others(figures: VersionQuerySet, column: str, other: str) -> Counter[int]:
    rows = figures.values_list(column).annotate(Count(other, distinct=True)).order_by()
    return Counter(dict(rows))


def _listed(
    scope: Scope, table: type[CatalogItem], counts: Counter[int]
) -> list[CatalogItem]:
    """Return the items, the most measured first. Filters leave only what they match."""
    items = listed_at(table, scope.filters.audit_number, scope.catalog.past[table])
    if scope.filters.conditions:
        items = items.filter(pk__in=list(counts))
    stood = [scope.catalog.item(table, pk) for pk in items.values_list("pk", flat=True)]
    return sorted(stood, key=lambda item: (-counts[item.pk], natural_key(item.name)))


def _fastest(figure: FigureVersion | None, other: object) -> Cell:
    if figure is None:
        return Cell()
    return shown(
        figure, below=dotted(str(other or ""), cards(figure), figure.source.name)
    )


def _claims(
    items: list[CatalogItem], counts: Counter[int], noun: str, other: str, url: str
) -> list[Sentence]:
    if not items:
        return []
    says = [Sentence("This list has {} in all.", count_of(len(items), noun, url))]
    most = counts[items[0].pk]
    if len(items) > 1 and counts[items[1].pk] < most:
        others = count_of(most, other, items[0].get_absolute_url())
        says.append(
            Sentence("{} has figures for the most: {}.", named(items[0]), others)
        )
    return says
