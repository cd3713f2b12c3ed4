"""What a list shows of audit entries, read without loading a large body.

A correction's body states every run that it touched, and a publication's every figure
of its run. So these two kinds are outlined from their rows and the ends of their text.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Count, Prefetch
from django.db.models.functions import Left, Right
from django.urls import reverse

from results.models import AuditEntry, AuditSubject, Change, Correction
from results.models.audit import summary_of

OF_ONE_RUN = (AuditEntry.Kind.PUBLICATION, AuditEntry.Kind.RESTATEMENT)
CHANGES_LISTED = 3
# Enough characters for the longest actor and summary, even if JSON escapes them all.
OPENING_LENGTH = 3_000
ENDING_LENGTH = 12_000


@dataclass
class Outline:
    audit_entry: AuditEntry
    summary: str
    author: str
    reason: str = ""
    url: str = ""  # of the run, note or request that it is about
    first_changes: Sequence[Change] = ()
    change_count: int = 0

    def get_absolute_url(self) -> str:
        return self.audit_entry.get_absolute_url()


def outlines(audit_entries: Iterable[AuditEntry]) -> list[Outline]:
    """Return an outline of each entry. Pass them with `body` deferred."""
    by_number = {audit_entry.number: audit_entry for audit_entry in audit_entries}
    found = _of_corrections(by_number) | _of_publications(by_number)
    others = AuditEntry.everything.filter(pk__in=by_number.keys() - found.keys())
    for number, body in others.values_list("number", "body").iterator(chunk_size=10):
        found[number] = _from_body(by_number[number], body)
    return [found[number] for number in by_number]


def actor_of(audit_entry: AuditEntry) -> str:
    """Return who wrote an entry. An imported correction has another as its author."""
    stored = AuditEntry.everything.filter(pk=audit_entry.pk)
    opening = stored.values_list(Left("body", OPENING_LENGTH), flat=True).get()
    return _text_under("actor", opening)


def _of_corrections(by_number: dict[int, AuditEntry]) -> dict[int, Outline]:
    listed = Change.everything.all()[:CHANGES_LISTED]  # the caller chose the entries
    first_ones = Prefetch("changes", listed, "first_changes")
    corrections = (
        Correction.objects.filter(pk__in=by_number)
        .annotate(change_count=Count("changes"))
        .filter(change_count__gt=0)
        .prefetch_related(first_ones)
    )
    found = {}
    for correction in corrections:
        audit_entry, first = by_number[correction.pk], correction.first_changes[0]
        found[correction.pk] = Outline(
            audit_entry,
            summary_of(audit_entry.kind, first, correction.change_count),
            correction.author,
            correction.reason,
            first_changes=correction.first_changes,
            change_count=correction.change_count,
        )
    return found


def _of_publications(by_number: dict[int, AuditEntry]) -> dict[int, Outline]:
    subjects = AuditSubject.objects.filter(
        entry__in=by_number, entry__kind__in=OF_ONE_RUN, run__isnull=False
    )
    # A body's keys are sorted, which puts the actor first and the summary last.
    rows = subjects.values_list(
        "entry",
        "run",
        Left("entry__body", OPENING_LENGTH),
        Right("entry__body", ENDING_LENGTH),
    )
    found = {}
    for number, run_id, opening, ending in rows:
        found[number] = Outline(
            by_number[number],
            _text_under("summary", ending[ending.rindex('"summary":') :]),
            _text_under("actor", opening),
            url=reverse("run", args=[run_id]),
        )
    return found


def _text_under(key: str, piece_of_json: str) -> str:
    _, _, rest = piece_of_json.partition(f'"{key}":')
    text, _end = json.JSONDecoder().raw_decode(rest)
    return str(text)


def _from_body(audit_entry: AuditEntry, body: str) -> Outline:
    content = json.loads(body)
    reason = content.get("reason", "")
    outline = Outline(audit_entry, content["summary"], content["actor"], reason)
    if content.get("run"):
        outline.url = reverse("run", args=[content["run"]])
    elif content.get("note"):
        outline.url = reverse("note", args=[content["note"]["slug"]])
    elif content.get("request"):
        outline.url = reverse("request", args=[content["request"]["id"]])
        outline.reason = content["request"].get("reason") or reason
    return outline
