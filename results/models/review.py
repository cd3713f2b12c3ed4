"""What checks, readers and admins say about the figures."""

from typing import Self

from django.db import models
from django.utils import timezone

from results.models.embargo import HidingManager, HidingQuerySet
from results.models.figures import Figure, Versioned, valid_at
from results.models.notes import Note
from results.models.runs import Run, embargoed_runs


class FindingQuerySet(HidingQuerySet["Finding"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(run__in=embargoed_runs())

    def standing(self, entry: int | None = None) -> Self:
        """Keep the findings that stand now, or stood just after that audit entry."""
        return self.filter(valid_at(entry)).order_by("pk")


class Finding(Versioned):
    """What an automatic check says about a figure."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="findings")
    figure = models.ForeignKey(Figure, models.PROTECT, related_name="findings")
    check_name = models.CharField(max_length=40)
    check_version = models.PositiveSmallIntegerField()
    level = models.CharField(max_length=10)
    message = models.TextField()

    objects = HidingManager.from_queryset(FindingQuerySet)()
    everything = FindingQuerySet.as_manager()

    def __str__(self) -> str:
        return self.message


class DisputeQuerySet(HidingQuerySet["Dispute"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(figure__in=Figure.objects.filter(run__in=embargoed_runs()))


class Dispute(models.Model):
    """A reader's objection to a figure.

    The reader's words are kept only here, where they can be erased. The answer is in
    the audit log too.
    """

    figure = models.ForeignKey(Figure, models.PROTECT, related_name="disputes")
    text = models.TextField(blank=True)
    text_is_public = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    answer = models.TextField(blank=True)
    answered_at = models.DateTimeField(null=True, blank=True)

    objects = HidingManager.from_queryset(DisputeQuerySet)()
    everything = DisputeQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Dispute {self.pk}"


class SecondReading(models.Model):
    """A language model's pass over a run or a note. With no row, it is pending."""

    run = models.OneToOneField(
        Run, models.CASCADE, null=True, related_name="second_reading"
    )
    note = models.OneToOneField(
        Note, models.CASCADE, null=True, related_name="second_reading"
    )
    reader = models.CharField(max_length=200)
    concern = models.TextField(blank=True)
    failure = models.CharField(
        max_length=200, blank=True, help_text="Why this reader could not read it."
    )

    def __str__(self) -> str:
        return f"Read by {self.reader}"


class Submission(models.Model):
    """The fact that a sender, known only by a keyed hash, sent something.

    It is kept for a day, for the rate limits.
    """

    key = models.CharField(max_length=32, db_index=True)
    time = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key


class Report(models.Model):
    """A reader's result. Once accepted, its content is the receipt of its runs."""

    content = models.BinaryField()
    scrubbed = models.BooleanField(default=False)
    settings = models.JSONField(default=dict)
    link = models.URLField(max_length=500, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    accepted = models.BooleanField(default=False)
    runs = models.ManyToManyField(Run, blank=True, related_name="reports")

    def __str__(self) -> str:
        return f"Report {self.pk}"

    @property
    def text(self) -> str:
        return bytes(self.content).decode(errors="replace")
