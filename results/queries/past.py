"""The catalog and the runs as they stood just after an audit entry.

What is rewound here must never be saved.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from results.models import (
    AuditEntry,
    AuditSubject,
    Change,
    FigureVersion,
    Hardware,
    LanguageModel,
    Run,
)
from results.models.runs import RunFacts
from results.queries.sample import only_in_hidden_sample

CatalogItem = TypeVar("CatalogItem", LanguageModel, Hardware)


def audit_number_at(time: datetime | None) -> int | None:
    """Return the number of the newest audit entry then, or None for the present."""
    if time is None:
        return None
    earlier = AuditEntry.everything.filter(time__lte=time)
    return earlier.values_list("number", flat=True).first() or 0


def corrected_since(
    table: type[CatalogItem], audit_number: int | None
) -> dict[int, CatalogItem]:
    """Return the items corrected after an audit entry, by id and as they were then."""
    if audit_number is None:
        return {}
    is_correction = Q(pk__in=Change.everything.filter(run=None).values("correction"))
    later_states = _last_states(table, is_correction & Q(number__gt=audit_number))
    corrected = table.everything.filter(slug__in=list(later_states))
    if not corrected:
        return {}

    has_states = is_correction | Q(kind=AuditEntry.Kind.CATALOG)
    is_about_them = Q(**{f"subjects__{table._meta.verbose_name}__in": corrected})
    is_earlier = Q(number__lte=audit_number)
    states = _last_states(table, has_states & is_about_them & is_earlier)
    return {
        item.pk: _rewound(item, states[item.slug])
        for item in corrected
        if item.slug in states
    }


def _last_states(table: type[CatalogItem], condition: Q) -> dict[str, dict[str, Any]]:
    """Return the last state that the matching audit entries give for each slug."""
    audit_entries = AuditEntry.everything.filter(condition).order_by("number")
    states = {}
    for audit_entry in audit_entries.iterator(chunk_size=100):
        for state in audit_entry.content.get("catalog", []):
            if state["table"] == table._meta.model_name:
                states[state["slug"]] = state
    return states


def _rewound(item: CatalogItem, state: dict[str, Any]) -> CatalogItem:
    item.past_spellings = state.get("names", {})
    for field in item._meta.fields:
        if field.is_relation:
            related = type(item).everything.filter(slug=state.get(field.name)).first()
            setattr(item, field.name, related)
        elif field.name not in ("id", "held"):  # an embargo hides the past too
            setattr(item, field.name, state.get(field.name, field.get_default()))
    return item


def listed_now(table: type[CatalogItem]) -> QuerySet[CatalogItem]:
    """Return the public items, less those that only a hidden sample has any use for."""
    listed: QuerySet[CatalogItem] = table.everything.public()
    return listed.exclude(pk__in=only_in_hidden_sample(table))


def listed_at(
    table: type[CatalogItem],
    audit_number: int | None,
    corrected: dict[int, CatalogItem],
) -> QuerySet[CatalogItem]:
    """Return the listed items of that time: added by then, and not yet merged."""
    if audit_number is None:
        return listed_now(table)
    listed: QuerySet[CatalogItem] = table.everything.public()
    public_then = [pk for pk, item in corrected.items() if _is_public(item)]
    subjects = AuditSubject.objects.filter(entry__lte=audit_number, run=None)
    added = subjects.values(str(table._meta.verbose_name))
    listed |= table.everything.filter(pk__in=public_then).without_embargoed()
    return listed.filter(pk__in=added).exclude(pk__in=only_in_hidden_sample(table))


def _is_public(item: LanguageModel | Hardware) -> bool:
    is_embargoed = isinstance(item, LanguageModel) and item.held
    return not (item.merged_into or is_embargoed)


def rewind_runs(runs: Sequence[Run], audit_number: int) -> None:
    """Give runs their facts of that time, which their figures' versions have kept."""
    versions = FigureVersion.objects.public(audit_number).filter(run__in=runs)
    version_of = {version.run_id: version for version in versions.with_names()}
    replacements = Change.everything.filter(
        run__in=runs, field="replaced_by_id", correction__lte=audit_number
    )
    last_replacement = dict(replacements.values_list("run", "new"))
    for run in runs:
        for field in RunFacts._meta.fields:
            setattr(run, field.name, getattr(version_of[run.pk], field.name))
        replacement = last_replacement.get(run.pk)
        run.replaced_by_id = int(replacement) if replacement else None
