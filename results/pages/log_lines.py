"""The audit log as lines that a person can read."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, F, Max, Min, Q, QuerySet, Value, When
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from results.core import display
from results.models import AuditEntry, Change
from results.queries.audit_outlines import Outline, outlines

Kind = AuditEntry.Kind
# An import writes these by the thousand. All the others are somebody's decision.
ROUTINE = (Kind.PUBLICATION, Kind.CATALOG, Kind.RESTATEMENT)
DECIDED = [kind for kind in Kind if kind not in ROUTINE]

# What a change did, by its field and its new value.
EVENTS = {
    ("withdrawn", "yes"): "was withdrawn",
    ("withdrawn", "no"): "was reinstated",
    ("held", "yes"): "was held for licence review",
    ("held", "no"): "was released from licence review",
    ("merged_into", ""): "was made an entry of its own again",
    ("replaced_by_id", ""): "is no longer replaced",
    ("receipt", "withheld"): "had its receipt withheld",
    ("receipt", "public"): "had its receipt published again",
}
TO_ANOTHER = {
    "merged_into": "was merged into",
    "replaced_by_id": "was replaced by run",
    "name": "was renamed",
}
FIELD_WORDS = {
    "params_b": "parameters, in billions,",
    "active_params_b": "active parameters, in billions,",
    "memory_gb": "memory, in GB,",
    "bandwidth_gbs": "bandwidth, in GB/s,",
    "power_limit_w": "power limit, in watts,",
    "price_usd": "price, in dollars,",
    "gpu_count": "number of GPUs",
    "kv_kib_per_token": "KV size, in KiB a token,",
}


def change_in_words(change: Change, longest: int | None = None) -> SafeString:
    """Return what a change did, to follow the name of its subject."""
    if event := EVENTS.get((change.field, change.new)):
        return format_html(" {}.", event)
    old, new = [
        Truncator(text).chars(longest) if longest else text
        for text in (change.old, change.new)
    ]
    if verb := TO_ANOTHER.get(change.field):
        return format_html(" {} <ins>{}</ins>.", verb, new)
    if change.field == "value":
        return format_html(
            " was corrected from <del>{}</del> to <ins>{}</ins>.", old, new
        )
    field = FIELD_WORDS.get(change.field, change.field.replace("_", " "))
    if not old:
        return format_html(" had its {} set to <ins>{}</ins>.", field, new)
    if not new:
        return format_html(" had its {} of <del>{}</del> removed.", field, old)
    words = " had its {} changed from <del>{}</del> to <ins>{}</ins>."
    return format_html(words, field, old, new)


@dataclass
class Line:
    """One audit entry, or all the routine ones of one import."""

    outline: Outline  # of its newest entry
    first: int
    runs: int = 0
    entries: int = 1

    @property
    def summary(self) -> str:
        if not self.runs:
            return f"{self.entries:,} routine entries were made at once."
        runs = f"An import published {display.counted(self.runs, 'run')}"
        if others := self.entries - self.runs:
            return (
                f"{runs} and made {display.counted(others, 'change')} to the catalog."
            )
        return f"{runs}."


Group = tuple[datetime, int, int, int, int, int]


def by_import(audit_entries: QuerySet[AuditEntry]) -> QuerySet[AuditEntry, Group]:
    """Group the routine entries that one transaction wrote, which share their time."""
    alone = Case(
        When(kind__in=ROUTINE, then=Value(0)),
        default=F("number"),
        output_field=AuditEntry._meta.pk,
    )
    groups = audit_entries.annotate(alone=alone).values_list("time", "alone")
    counted = groups.annotate(
        first=Min("number"),
        last=Max("number"),
        runs=Count("number", filter=Q(kind=Kind.PUBLICATION)),
        entries=Count("number"),
    )
    return counted.order_by("-last")


def lines_of(groups: list[Group]) -> list[Line]:
    newest = AuditEntry.everything.filter(pk__in=[group[3] for group in groups])
    by_number = {one.audit_entry.number: one for one in outlines(newest.defer("body"))}
    return [
        Line(by_number[last], first, runs, entries)
        for _, _, first, last, runs, entries in groups
    ]
