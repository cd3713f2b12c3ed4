"""The `ordering` parameter, and what figures and the table's rows can be sorted by."""

from collections.abc import Iterable, Mapping
from typing import Any

import django_filters
from django import forms
from django.db.models import Expression, F, Value
from django.db.models.expressions import OrderBy
from django.db.models.functions import Lower, NullIf

from results.queries.filter_types import OneOf

Orderings = Mapping[str, Expression | F]


def by_text(column: str) -> Expression:
    """Sort text alike on every database, and count an empty one as blank."""
    return Lower(NullIf(column, Value("")))


SHARED_ORDERINGS: Orderings = {
    "source": by_text("source__name"),
    "model": by_text("model__name"),
    "hardware": by_text("hardware__name"),
    "engine": by_text("engine"),
    "quant": by_text("quant"),
    "config": by_text("config"),
    "date": by_text("date"),
    "flags": by_text("flags"),
}
FIGURE_ORDERINGS: Orderings = {
    **SHARED_ORDERINGS,
    "engine_build": by_text("engine_build"),
    "protocol": by_text("protocol"),
    "metric": by_text("metric"),
    "outcome": by_text("outcome"),
    "scenario": by_text("scenario"),
    "value": F("value"),
    "n": F("n"),
    "gpu_count": F("gpu_count"),
    "run_id": F("run_id"),
    "prompt_tokens": F("prompt_tokens"),
    "output_tokens": F("output_tokens"),
    "depth": F("depth"),
    "concurrency": F("concurrency"),
    "id": F("figure_id"),
    "run": F("run__key"),
}
ROW_ORDERINGS: Orderings = {
    **SHARED_ORDERINGS,
    "live": F("live"),
    "prefill": F("prefill"),
    "value": F("decode"),
    "words": F("decode"),
    "protocol": by_text("protocols"),
    "params": F("model__params_b"),
    "origin": by_text("origin"),
}


class OrderingField(forms.CharField):
    """Terms separated by commas, each a known name with or without a minus sign."""

    def __init__(self, *, known: Iterable[str], **options: Any) -> None:
        super().__init__(**options)
        self.name_field = OneOf(known)

    def clean(self, value: object) -> list[str]:
        parts = super().clean(value).split(",")
        terms = [part.strip().lower() for part in parts if part.strip()]
        for term in terms:
            self.name_field.clean(term.removeprefix("-"))
        return terms


class Ordering(django_filters.CharFilter):  # type: ignore[misc]
    field_class = OrderingField


def order_terms(terms: list[str], columns: Orderings) -> list[OrderBy]:
    """Turn terms such as "-value" into an ordering that puts blanks last."""
    ordering = []
    for term in terms:
        column = columns[term.removeprefix("-")]
        descending = term.startswith("-")
        ordering.append(OrderBy(column, descending=descending, nulls_last=True))
    return ordering
