"""The rows of the results table that a reader's filters leave."""

from functools import cached_property

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from results.models import FigureVersion, SetupRow
from results.models.figures import VersionQuerySet
from results.queries.filters import FigureFilter
from results.queries.ordering import ROW_ORDERINGS, Ordering, order_terms
from results.queries.selection import PREFERRED_FIRST, RANKABLE, STANDING

# The filters that a row can answer by itself. The others ask its figures.
ROW_FILTERS = {
    "source",
    "model",
    "hardware",
    "engine",
    "quant",
    "config",
    "gpu_count",
    "origin",
    "lineage",
    "architecture",
    "size",
    "q",
}
FASTEST_FIRST = ["-value"]


class TableFilter(FigureFilter):
    ordering = Ordering(known=(*ROW_ORDERINGS, "kv"))

    @property
    def order(self) -> list[str]:
        return list(self.chosen["ordering"] or FASTEST_FIRST)

    @property
    def protocols(self) -> list[str]:
        """The chosen protocols. Spill counts only if nothing else is asked for."""
        chosen = list(dict.fromkeys(self.chosen["protocol"]))
        if len(chosen) == 1:
            return chosen
        return [name for name in chosen if name != "spill"]

    @cached_property
    def rows(self) -> QuerySet[SetupRow]:
        return self.rows_without("")

    def row_ids(self, order: list[str] | None = None) -> QuerySet[SetupRow, int]:
        """Return the sorted ids of the rows. Sorting them reads only an index."""
        order = order or self.order
        columns = dict(ROW_ORDERINGS)
        if {"kv", "-kv"} & {*order}:
            measured = self.kv_sizes.filter(model=OuterRef("model")).values("value")[:1]
            columns["kv"] = Coalesce(Subquery(measured), "model__kv_kib_per_token")
        ordering = order_terms(order, columns)
        return self.rows.order_by(*ordering, "pk").values_list("pk", flat=True)

    @property
    def kv_sizes(self) -> VersionQuerySet:
        """The measured KV sizes of any source, the preferred first."""
        sizes = FigureVersion.everything.filter(self.visible, STANDING, RANKABLE)
        return sizes.filter(metric="kv_kib_per_token").order_by(*PREFERRED_FIRST)

    def rows_without(self, ignored: str) -> QuerySet[SetupRow]:
        """Return the rows that match every filter but the one of this name."""
        conditions = [self._protocol_condition(ignored)]
        for name, condition in self.conditions.items():
            if name in ROW_FILTERS and name != ignored:
                conditions.append(condition)
        if self.chosen["value"]:
            conditions.append(Q(decode__in=self.chosen["value"]))
        asks_figures = self.conditions.keys() - ROW_FILTERS - {"protocol", "value"}
        if asks_figures or self.chosen["withdrawn"]:
            figures = self.figures(without=[ignored, "value"])
            if self.chosen["withdrawn"]:
                figures = figures.filter(withdrawn=True)
            conditions.append(Q(setup__in=figures.values("setup")))
        return self._visible_rows.filter(*conditions)

    def _protocol_condition(self, ignored: str) -> Q:
        # A setup has a row for each protocol, and one with a blank that merges them.
        if ignored == "protocol":
            return Q(protocol__gt="")
        return Q(protocol__in=self.protocols) if self.protocols else Q(protocol="")

    @cached_property
    def _visible_rows(self) -> QuerySet[SetupRow]:
        hides_some = self.names.embargoed or self.names.hidden_sources
        if self.audit_number is None and not hides_some:
            # Every row has a `since`, and testing that costs each count a quarter more.
            return SetupRow.everything.filter(until=None)
        return SetupRow.everything.filter(self.visible)
