"""The filters of the audit log, for its page and the API."""

import json

import django_filters
from django.db.models import Q

from results.models import AuditEntry, AuditSubject, Hardware, LanguageModel
from results.queries.catalog_index import catalog_index
from results.queries.entries import MAX_SEARCH_WORDS, machines_matching, models_matching
from results.queries.filter_types import AnyOf, OneOf
from results.queries.filters import COUNT, Time


def _about(**subject: object) -> Q:
    return Q(pk__in=AuditSubject.objects.filter(**subject).values("entry"))


def _about_a_model(name: str) -> Q:
    """A whole name means its own model, and part of one means all that have it."""
    named = list(LanguageModel.everything.named(name))
    return _about(model__in=named or models_matching(name, catalog_index()))


def _about_a_machine(name: str) -> Q:
    named = list(Hardware.objects.named(name))
    return _about(hardware__in=named or machines_matching(name, catalog_index()))


def _has_words(words: str) -> Q:
    """Match where each word is in the entry, or in a name of what it is about."""
    catalog = catalog_index()
    condition = Q()
    for word in words.split()[:MAX_SEARCH_WORDS]:
        # A body is JSON, which escapes all but ASCII. A page adds commas to numbers.
        spellings = {json.dumps(word)[1:-1], word.replace(",", "") or word}
        condition &= (
            Q(*[("body__icontains", text) for text in spellings], _connector=Q.OR)
            | _about(model__in=models_matching(word, catalog))
            | _about(hardware__in=machines_matching(word, catalog))
        )
    return condition


class AuditFilter(django_filters.FilterSet):  # type: ignore[misc]
    kind = AnyOf("kind", OneOf(AuditEntry.Kind.values))
    model = AnyOf(lambda name: _about(model__in=LanguageModel.everything.named(name)))
    hardware = AnyOf(lambda name: _about(hardware__in=Hardware.objects.named(name)))
    run_id = AnyOf(lambda run_id: _about(run=run_id), COUNT)
    q = AnyOf("body__icontains", label="Words in the entry")
    first = AnyOf("number__gte", COUNT, label="The lowest entry number")
    last = AnyOf("number__lte", COUNT, label="The highest entry number")
    as_of = Time(field_name="time", lookup_expr="lte")


class _OneSearch(AnyOf):
    """A search is costly, and the page has one box for it."""

    def condition(self, values: list[object]) -> Q:
        return self.condition_for(values[0])


class LooseAuditFilter(AuditFilter):
    """The page's filters, which also take part of a name. The API's are exact."""

    model = AnyOf(_about_a_model)
    hardware = AnyOf(_about_a_machine)
    q = _OneSearch(_has_words)
