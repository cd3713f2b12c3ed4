"""The menus above the results table: each value of a filter, with its count of rows."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from results.models import LanguageModel, SetupRow
from results.queries.matching import UNKNOWN
from results.queries.table import TableFilter

# Each facet's parameter, and the column that it counts. One query counts a group, in
# the order of an index: one query for all would give too many combinations, and one
# for each would scan the rows nine times.
FACET_GROUPS = (
    {"hardware": "hardware", "engine": "engine", "quant": "quant", "source": "source"},
    {"protocol": "protocol"},
    {
        "origin": "origin",
        "lineage": "lineage",
        "architecture": "family",
        "size": "size",
    },
)
FACETS = FACET_GROUPS[0] | FACET_GROUPS[1] | FACET_GROUPS[2]
MAX_OPTIONS = 40

Counts = Counter[int | str | None]  # rows, by a column's stored value


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    count: int | None


@dataclass(frozen=True)
class Facets:
    options: dict[str, list[Option]]  # by parameter, the commonest first
    total: int  # the rows that match every filter

    def count(self, facet: str, value: str) -> int:
        for option in self.options[facet]:
            if option.value == value:
                return option.count or 0
        return 0


def count_facets(filters: TableFilter) -> Facets:
    """Count each facet under every other filter: a count is what choosing it gives."""
    # Protocols are always counted apart, since each has rows of its own.
    apart = {"protocol", *filters.conditions} & FACETS.keys()
    counts: dict[str, Counts] = {}
    for name in apart:
        counts |= _count(filters.rows_without(name), [name])

    total = None
    # Two filters leave few enough rows for one query to count all the other facets.
    groups = [FACETS] if len(apart - {"protocol"}) > 1 else FACET_GROUPS
    for group in groups:
        names = [name for name in group if name not in apart]
        if names:
            counts |= _count(filters.rows, names)
            total = counts[names[0]].total()
    if total is None:
        total = filters.rows.count()

    options = {}
    for name in FACETS:
        options[name] = _options(name, counts[name], filters.names.labels.get(name, {}))
    return Facets(options, total)


def _count(rows: QuerySet[SetupRow], names: list[str]) -> dict[str, Counts]:
    """Count the rows by each of these facets, in one query."""
    counts: dict[str, Counts] = {name: Counter() for name in names}
    columns = [FACETS[name] for name in names]
    for *values, count in rows.values_list(*columns).annotate(rows=Count("*")):
        for name, value in zip(names, values, strict=True):
            counts[name][value] += count
    return counts


def _options(facet: str, counts: Counts, names_by_id: dict[int, str]) -> list[Option]:
    labels = dict(LanguageModel.Size.choices) if facet == "size" else {}
    options = []
    for stored, count in counts.items():
        name = names_by_id.get(stored) if isinstance(stored, int) else stored
        value = name or UNKNOWN
        options.append(Option(value, labels.get(value, value), count))
    options.sort(key=lambda option: (-(option.count or 0), option.value))
    return options[:MAX_OPTIONS]
