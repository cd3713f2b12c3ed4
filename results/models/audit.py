"""The audit log, and the corrections that its entries publish."""

import json
from functools import cached_property
from typing import Any, Self

from django.db import models
from django.urls import reverse

from results.models.catalog import Hardware, LanguageModel, ModelAlias
from results.models.embargo import HidingManager, HidingQuerySet
from results.models.figures import Figure, FigureVersion
from results.models.notes import NoteVersion
from results.models.runs import Run, embargoed_models, embargoed_runs


class EntryQuerySet(HidingQuerySet["AuditEntry"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(pk__in=AuditSubject.objects.withheld().values("entry"))

    def public(self) -> Self:
        return self.without_embargoed()

    def head(self) -> str:
        """Return the newest entry's hash, or "" if there is none."""
        return self.values_list("hash", flat=True).first() or ""


class AuditEntry(models.Model):
    """One step in the record's history, chained to the one before by its hash."""

    class Kind(models.TextChoices):
        PUBLICATION = "publication"
        CORRECTION = "correction"
        CATALOG = "catalog"
        GATE = "gate"
        REQUEST = "request"
        DISPUTE = "dispute"
        NOTE = "note"
        RESTATEMENT = "restatement"
        SITE = "site"

    number = models.PositiveIntegerField(primary_key=True)
    version = models.PositiveSmallIntegerField()
    time = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=20, choices=Kind, db_index=True)
    # Text, not JSON: the hash is over these very characters.
    body = models.TextField()
    salt = models.CharField(max_length=32)
    body_digest = models.CharField(max_length=64)
    previous_hash = models.CharField(max_length=64, unique=True)
    hash = models.CharField(max_length=64, unique=True)

    objects = HidingManager.from_queryset(EntryQuerySet)()
    everything = EntryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "audit entries"
        ordering = ["-number"]

    def __str__(self) -> str:
        return f"Entry {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("audit-entry", args=[self.number])

    @cached_property
    def content(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


class SubjectQuerySet(models.QuerySet["AuditSubject"]):
    def withheld(self) -> Self:
        """Keep the subjects that are embargoed models, or runs of those."""
        about = self.filter(
            models.Q(model__in=embargoed_models()) | models.Q(run__in=embargoed_runs())
        )
        return about.exclude(_of_untied_notes())


def _of_untied_notes() -> models.Q:
    """Match the subjects of notes' entries that the note is no longer tied to.

    A subject can never be deleted, even where a longer name was mistaken for its model.
    """
    tied = NoteVersion.everything.filter(
        since=models.OuterRef("entry"), note__about=models.OuterRef("model")
    )
    return models.Q(~models.Exists(tied), entry__kind=AuditEntry.Kind.NOTE)


class AuditSubject(models.Model):
    """What an audit entry is about, so that it can be filtered for or withheld."""

    entry = models.ForeignKey(AuditEntry, models.PROTECT, related_name="subjects")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    model = models.ForeignKey(
        LanguageModel, models.PROTECT, null=True, related_name="+"
    )
    hardware = models.ForeignKey(Hardware, models.PROTECT, null=True, related_name="+")

    objects = SubjectQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Subject of entry {self.entry_id}"


class Correction(models.Model):
    """Who changed the record, when and why. Its `changes` say what changed."""

    entry = models.OneToOneField(
        AuditEntry, models.PROTECT, primary_key=True, related_name="correction"
    )
    reason = models.TextField()
    author = models.CharField(max_length=200)
    date = models.CharField(
        max_length=10, help_text="When it was made; an imported one keeps its own date."
    )

    def __str__(self) -> str:
        return f"Correction {self.pk}"


def summary_of(kind: str, first: "Change", count: int) -> str:
    """Return the summary of an entry of that kind, which publishes so many changes."""
    if kind != AuditEntry.Kind.CORRECTION:
        return f"Edited the entry of {first.subject}."
    more = f" and {count - 1} more" if count > 1 else ""
    return f"Corrected: {first.subject}{more}."


class ChangeQuerySet(HidingQuerySet["Change"]):
    def embargoed_rows(self) -> models.Q:
        """Match the changes that name an embargoed model.

        The other changes of the same correction stay, though its entry is withheld.
        No change of a public entry is matched.
        """
        embargoed = embargoed_models()
        correction = models.OuterRef("correction")
        just_before_or_after = FigureVersion.everything.filter(
            models.Q(since=correction) | models.Q(until=correction),
            run=models.OuterRef("run"),
            model__in=embargoed,
        )
        names = ModelAlias.objects.filter(entry__in=embargoed).values("name")
        withheld_entries = AuditSubject.objects.withheld().values("entry")
        names_one = (
            models.Q(subject__in=names)
            | models.Q(old__in=names)
            | models.Q(new__in=names)
        )
        return (
            models.Q(run__in=embargoed_runs())
            | models.Q(models.Exists(just_before_or_after))
            | models.Q(names_one, run=None, correction__in=withheld_entries)
        )

    def public(self) -> Self:
        return self.without_embargoed()


class Change(models.Model):
    """One field that a correction changed."""

    correction = models.ForeignKey(Correction, models.PROTECT, related_name="changes")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="changes")
    figure = models.ForeignKey(
        Figure, models.PROTECT, null=True, related_name="changes"
    )
    subject = models.TextField()
    field = models.CharField(max_length=30)
    old = models.TextField(blank=True)
    new = models.TextField(blank=True)

    objects = HidingManager.from_queryset(ChangeQuerySet)()
    everything = ChangeQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        # For the few changes of receipts and sources, among very many others.
        indexes = [models.Index(fields=["field", "run"])]

    def __str__(self) -> str:
        return f"{self.subject}: {self.field}"
