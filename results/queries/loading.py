"""Loads figures to be shown, with their catalog items and their findings."""

from collections.abc import Iterable

from django.db.models import QuerySet

from results.core.batches import batched
from results.models import FigureVersion, bulk
from results.queries.catalog_index import CatalogIndex
from results.queries.findings import attach_findings

# Few pages need these, and decoding them takes longer than all the rest.
_LEFT_OUT = ("id", "samples", "percentiles", "round_means")
_COLUMNS = [
    field.attname
    for field in FigureVersion._meta.concrete_fields
    if field.name not in _LEFT_OUT
]


def load(
    figures: Iterable[FigureVersion], catalog: CatalogIndex
) -> list[FigureVersion]:
    """Return the figures, with the names and findings of the catalog's time."""
    if isinstance(figures, QuerySet):
        loaded = bulk.only(figures, _COLUMNS)
        _attach_outcomes(loaded)
    else:
        loaded = list(figures)
    for figure in loaded:
        machine = figure.hardware_id
        bulk.attach(
            figure,
            source=catalog.source_by_id[figure.source_id],
            model=catalog.model_by_id[figure.model_id],
            hardware=catalog.machine_by_id[machine] if machine else None,
        )
    doubted = [one for one in loaded if one.figure_id in catalog.with_findings]
    for batch in batched(doubted):
        attach_findings(batch, catalog.audit_number)
    return loaded


def _attach_outcomes(figures: list[FigureVersion]) -> None:
    """Load the samples of accuracies, which every comparison of two reads."""
    for batch in batched(one for one in figures if one.metric == "accuracy_pct"):
        stored = FigureVersion.everything.filter(pk__in=[one.pk for one in batch])
        samples = dict(stored.values_list("pk", "samples"))
        for figure in batch:
            figure.samples = samples[figure.pk]
