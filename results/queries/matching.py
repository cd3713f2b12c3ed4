"""How one value of a filter becomes a condition on figures or on the table's rows."""

from collections.abc import Callable

from django.db.models import Q

from results.core.records import USUAL_QUANT, name_key, usual_engine, usual_quant
from results.core.vocabulary import frozen
from results.models import LanguageModel
from results.models.lookups import has_word
from results.queries.catalog_index import CatalogIndex
from results.queries.entries import meant, search_parts, with_all

UNKNOWN = "unknown"  # the value that asks for blanks
NO_SUCH_ID = 0


def text(column: str) -> Callable[[str], Q]:
    """Return a function that matches the column's whole text, in any case."""
    return lambda value: _same_text(column, value)


def _same_text(column: str, value: str) -> Q:
    if value == UNKNOWN:
        return Q(**{column: ""})
    return Q(**{f"{column}__iexact": value})


def engine(name: str) -> Q:
    # Imports give a known name one spelling, so an index can match it exactly.
    usual = usual_engine(name)
    if usual in frozen.ENGINES:
        return Q(engine=usual)
    return _same_text("engine", name)


def quant(name: str) -> Q:
    usual = usual_quant(name)
    if USUAL_QUANT.fullmatch(usual):
        return Q(quant=usual)
    return _same_text("quant", name)


def config(pairs: str) -> Q:
    """Match the configs that hold every one of these key=value pairs."""
    if pairs == UNKNOWN:
        return Q(config="")
    return Q(*[has_word("config", pair) for pair in pairs.split()])


def date(day_month_or_year: str) -> Q:
    if day_month_or_year == UNKNOWN:
        return Q(date="")
    return Q(date__startswith=day_month_or_year)


def source(name: str, catalog: CatalogIndex) -> Q:
    found = catalog.source(name)
    return Q(source__in=[found.pk] if found else [])


def model(name: str, catalog: CatalogIndex) -> Q:
    return Q(model=catalog.models.get(name_key(name), NO_SUCH_ID))


def hardware(name: str, catalog: CatalogIndex) -> Q:
    if name == UNKNOWN:
        return Q(hardware=None)
    return Q(hardware=catalog.hardware.get(name_key(name), NO_SUCH_ID))


def model_fact(field: str) -> Callable[[str, CatalogIndex], Q]:
    """Return a function that matches a field of the model, as it stood at the time."""

    def match(value: str, catalog: CatalogIndex) -> Q:
        corrected = catalog.past_models
        matching_today = LanguageModel.everything.filter(_same_text(field, value))
        unchanged = matching_today.exclude(pk__in=corrected).order_by()
        matching_then = []
        for pk, past_model in corrected.items():
            fact = getattr(past_model, field) or UNKNOWN
            if fact.lower() == value.lower():
                matching_then.append(pk)
        return Q(model__in=unchanged) | Q(model__in=matching_then)

    return match


def search(words: str, catalog: CatalogIndex) -> Q:
    """Match where every word is part of a name, vendor, engine, quant or config.

    The words may also be a driver's name for a machine, or a model's repository.
    """
    condition = Q(*[_anywhere(part, catalog) for part in search_parts(words)])
    if machines := meant(words, catalog.machine_names):
        condition |= Q(hardware__in=machines)
    if models := meant(words, catalog.model_names):
        condition |= Q(model__in=models)
    return condition


def _anywhere(part: str, catalog: CatalogIndex) -> Q:
    models = with_all([part], catalog.model_texts)
    machines = with_all([part], catalog.machine_texts)
    sources = [known.pk for known in catalog.sources if part in name_key(known.name)]
    condition = Q(model__in=models) | Q(hardware__in=machines) | Q(source__in=sources)
    for column, spellings in catalog.spellings.items():
        found = [spelling for spelling in spellings if part in name_key(spelling)]
        condition |= Q(**{f"{column}__in": found})
    return condition
