"""What the front page says above its table."""

from dataclasses import dataclass

from results.core.naming.resolving import near_specifications
from results.core.naming.specifications import specification
from results.core.vocabulary.flags import is_settled
from results.models import FigureVersion, Hardware, LanguageModel
from results.pages.answers.claims import according_to, not_settled_ahead
from results.pages.answers.parts import address
from results.pages.listing import natural_key
from results.pages.sentences import Sentence, count_of, listed
from results.pages.tables import Cell, Link
from results.queries.entries import machines_matching, models_matching
from results.queries.past import CatalogItem, listed_at
from results.queries.table import TableFilter
from results.queries.table_rows import ResultRow

ENTRIES_SHOWN = 6
# What two rows can differ in, besides the model and the machine.
ASPECTS = ("source", "engine", "quant", "config", "protocol")


@dataclass
class Found:
    """The pages that a search offers, above the rows that it matches."""

    links: list[Link]
    is_guess: bool = False


def entries_found(words: str, filters: TableFilter, *, has_rows: bool) -> Found | None:
    catalog = filters.names
    links = []
    for route, noun, found in (
        (
            "/hardware/",
            "machines",
            _links(Hardware, machines_matching(words, catalog), filters),
        ),
        (
            "/models/",
            "models",
            _links(LanguageModel, models_matching(words, catalog), filters),
        ),
    ):
        links += found[:ENTRIES_SHOWN]
        if len(found) > ENTRIES_SHOWN:
            links.append(Link(f"More {noun} →", address(route, q=words)))
    if links:
        return Found(links)
    return None if has_rows else _guesses(words, filters)


def _links(
    table: type[CatalogItem], ids: list[int], filters: TableFilter
) -> list[Link]:
    """Link to those that are public. The shortest name is the likeliest one meant."""
    catalog = filters.names
    public = listed_at(table, filters.audit_number, catalog.past[table])
    listed_ids = public.filter(pk__in=ids).values_list("pk", flat=True)
    items = [catalog.item(table, pk) for pk in listed_ids]
    items.sort(key=lambda item: (len(item.name), natural_key(item.name)))
    return [Link(item.name, item.get_absolute_url()) for item in items]


def _guesses(words: str, filters: TableFilter) -> Found | None:
    """Offer an estimate for a machine that is not here, or else names that are near."""
    if published := specification(words):
        text = f"{published.name} is not measured here. Estimate a model on it"
        return Found([Link(text, address("/estimate/", hardware=words))])
    catalog = filters.names
    near = catalog.machine_names.near(words) + catalog.model_names.near(words)
    links = [Link(name, address("/", q=name)) for name in near]
    if not links:
        others = near_specifications(words)
        links = [Link(name, address("/estimate/", hardware=name)) for name in others]
    return Found(links, is_guess=True) if links else None


def claims(
    fastest_first: list[ResultRow], total: int, filters: TableFilter
) -> tuple[list[Sentence], list[Sentence]]:
    """Return what can be said of the matching setups, and its caveats."""
    if not total:
        return [], []
    setups = count_of(total, "setup", "#count")
    settled = [row for row in fastest_first if _has_settled_decode(row)]
    sound = (row for row in settled if not _dropped_requests(row, filters))
    best = next(sound, None)
    if not best or filters.protocols == ["spill"] or filters.chosen["withdrawn"]:
        return [Sentence("No speed can be ranked among {} here.", setups)], []
    model = Cell(best.model, f"/models/{best.model_slug}/")
    where: Cell | str = "a machine that is not stated"
    if best.hardware:
        where = Cell(best.cards + best.hardware, f"/hardware/{best.hardware_slug}/")
    speed = Cell(figure=best.figures["decode"])
    ahead = [
        Cell(figure=row.figures["decode"])
        for row in fastest_first[: fastest_first.index(best)]
    ]
    if total == 1:
        says = Sentence("{} runs on {} at {} tok/s.", model, where, speed)
    else:
        words = "Of {}, the fastest {}is {} on {}, at {} tok/s."
        says = Sentence(
            words, setups, "settled one " if ahead else "", model, where, speed
        )

    caveats = [according_to(best.source_entry)]
    caveats += not_settled_ahead(ahead, "#count")
    if names := [
        name for name in ASPECTS if len({_aspect(row, name) for row in settled}) > 1
    ]:
        words = "The rows also differ in {}, so their order is not like for like."
        caveats.append(Sentence(words, listed(names)))
    return [says], caveats


def _has_settled_decode(row: ResultRow) -> bool:
    decode = row.figures.get("decode")
    if decode is None or not row.decode:
        return False
    return is_settled(decode.flag_names)


def _dropped_requests(row: ResultRow, filters: TableFilter) -> bool:
    """That unsettles a figure too, but a row does not store it."""
    decode = FigureVersion.everything.filter(figure=row.figures["decode"].figure_id)
    return decode.filter(filters.visible, failed_requests__gt=0).exists()


def _aspect(row: ResultRow, name: str) -> str:
    return row.figures["decode"].protocol if name == "protocol" else getattr(row, name)
