"""Every filter of figures, declared once for the pages, the API and the CSV."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import django_filters
from django import forms
from django.db.models import Q, QuerySet

from results.core.records import LARGEST_COUNT
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import EVIDENCE, PROTOCOLS
from results.models import FigureVersion, LanguageModel
from results.models.figures import VersionQuerySet, visible_at
from results.models.lookups import has_flag
from results.queries import matching
from results.queries.catalog_index import CatalogIndex, catalog_index
from results.queries.filter_types import AnyOf, ByName, OneOf
from results.queries.ordering import FIGURE_ORDERINGS, Ordering, order_terms
from results.queries.past import audit_number_at

COUNT = forms.IntegerField(min_value=0, max_value=LARGEST_COUNT)
NUMBER = forms.FloatField()
SIZE = OneOf([*LanguageModel.Size.values, matching.UNKNOWN])


class TimeField(django_filters.fields.IsoDateTimeField):  # type: ignore[misc]
    def to_python(self, value: str | None) -> datetime | None:
        # A plus sign that was not encoded arrives as a space.
        text = re.sub(r"(T[\d:.]+) (\d\d:?\d\d)$", r"\1+\2", value or "")
        time: datetime | None = super().to_python(text)
        if time is None:
            return None
        if not 1 < time.year < 9999:
            raise forms.ValidationError("That year is out of range.")
        return time.astimezone(UTC)  # PostgreSQL takes no offset beyond 16 hours


class Time(django_filters.IsoDateTimeFilter):  # type: ignore[misc]
    field_class = TimeField


class FigureFilter(django_filters.FilterSet):  # type: ignore[misc]
    source = ByName(matching.source, label="A name or slug; `lab` is this lab")
    model = ByName(matching.model, label="A name, alias or slug")
    hardware = ByName(matching.hardware, label="A name, alias or slug")
    engine = AnyOf(matching.engine)
    quant = AnyOf(matching.quant)
    config = AnyOf(matching.config, label="key=value pairs that must all be present")
    gpu_count = AnyOf("gpu_count", COUNT)
    origin = ByName(
        matching.model_fact("origin"), label="The country of the model's publisher"
    )
    lineage = ByName(
        matching.model_fact("lineage"),
        label="The country of the base model, or `undisclosed`",
    )
    architecture = ByName(matching.model_fact("family"), label="Such as MoE or dense")
    size = ByName(matching.model_fact("size"), SIZE)
    q = ByName(
        matching.search,
        label="Words in the model, hardware, source, engine, quant or config",
    )

    run = AnyOf("run__key", label="The run's key within its source")
    run_id = AnyOf("run_id", COUNT)
    id = AnyOf("figure_id", COUNT)
    baseline = AnyOf("run__baseline__key")
    evidence = AnyOf("run__evidence", OneOf(EVIDENCE))
    engine_build = AnyOf(matching.text("engine_build"))
    protocol = AnyOf("protocol", OneOf(PROTOCOLS))
    date = AnyOf(matching.date, label="A day, month or year")
    outcome = AnyOf("outcome", OneOf(["ok", "refused", "failed", "skipped"]))
    metric = AnyOf("metric", OneOf(METRICS))
    value = AnyOf("value", NUMBER)
    qualifier = AnyOf("qualifier", OneOf(["about", "at_least", "range"]))
    n = AnyOf("n", COUNT)
    min = AnyOf("min", NUMBER)
    max = AnyOf("max", NUMBER)
    prompt_tokens = AnyOf("prompt_tokens", COUNT)
    output_tokens = AnyOf("output_tokens", COUNT)
    depth = AnyOf("depth", COUNT)
    concurrency = AnyOf("concurrency", COUNT)
    scenario = AnyOf(matching.text("scenario"))
    flags = AnyOf(has_flag, OneOf(FLAGS))
    note = AnyOf("note__icontains")

    withdrawn = django_filters.BooleanFilter(
        label="List the withdrawn figures instead",
        widget=django_filters.widgets.BooleanWidget,
    )
    as_of = Time(label="Answer as the site stood at this ISO time")
    ordering = Ordering(
        known=tuple(FIGURE_ORDERINGS),
        label="Columns, comma-separated; `-value` sorts downwards",
    )

    def __init__(
        self, data: Mapping[str, object] | None = None, *args: object, **kwargs: object
    ) -> None:
        # django-filter copies every filter for each request; only those in use need it.
        given = data or {}
        self.base_filters = {
            name: declared
            for name, declared in self.declared_filters.items()
            if name in given
        }
        super().__init__(data, *args, **kwargs)

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The cleaned value of each parameter, or an empty list if it was not given."""
        return defaultdict(list, self.form.cleaned_data)

    @cached_property
    def audit_number(self) -> int | None:
        """The audit entry that `as_of` leads to, or None for the present."""
        return audit_number_at(self.chosen["as_of"] or None)

    @cached_property
    def names(self) -> CatalogIndex:
        return catalog_index(self.audit_number)

    @cached_property
    def visible(self) -> Q:
        """Match the rows that are public and listed."""
        public = visible_at(self.audit_number, self.names.embargoed)
        if hidden := self.names.hidden_sources:
            return public & ~Q(source__in=hidden)
        return public

    @cached_property
    def conditions(self) -> dict[str, Q]:
        """The condition of each filter in use, by its parameter."""
        conditions = {}
        for name, values in self.form.cleaned_data.items():
            if values and isinstance(self.filters[name], AnyOf):
                conditions[name] = self.filters[name].condition(values)
        return conditions

    def figures(self, *, without: Iterable[str] = ()) -> VersionQuerySet:
        """Return the matching public figures, withdrawn ones too."""
        conditions = [
            condition
            for name, condition in self.conditions.items()
            if name not in without
        ]
        return FigureVersion.everything.filter(self.visible, *conditions)

    def filter_queryset(
        self, queryset: QuerySet[FigureVersion]
    ) -> QuerySet[FigureVersion]:
        ordering = order_terms(self.chosen["ordering"], FIGURE_ORDERINGS)
        figures = self.figures().filter(withdrawn=bool(self.chosen["withdrawn"]))
        return figures.order_by(*ordering, "figure_id")
