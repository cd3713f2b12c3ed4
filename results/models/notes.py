"""The lab's notes, with their history, their images and what they are about."""

from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from results.models.catalog import Hardware, LanguageModel
from results.models.embargo import HidingManager, HidingQuerySet
from results.models.figures import Versioned, valid_at
from results.models.runs import Run, embargoed_models


class NoteFacts(models.Model):
    """What can change about a note. The note has the present, a version its time's."""

    title = models.CharField(max_length=200)
    body = models.TextField()
    cited = models.JSONField(
        default=dict, help_text="What each reference said on the day."
    )
    withdrawn = models.BooleanField(default=False)
    pinned_to = models.CharField(max_length=60, blank=True)

    class Meta:
        abstract = True


class NoteQuerySet(HidingQuerySet["Note"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(about__in=embargoed_models())

    def public(self) -> Self:
        return self.without_embargoed()


class Note(NoteFacts):
    """An article by the lab, whose citations follow the figures that they name."""

    slug = models.SlugField(max_length=220, unique=True)
    author = models.CharField(max_length=200)
    published_at = models.DateTimeField()
    reviewed = models.JSONField(
        default=dict, help_text="What each said when an admin last read the note."
    )
    # The models that any of its texts names or cites. An embargo of one hides it.
    about = models.ManyToManyField(LanguageModel, blank=True, related_name="notes")

    objects = HidingManager.from_queryset(NoteQuerySet)()
    everything = NoteQuerySet.as_manager()

    class Meta:
        ordering = ["-published_at", "-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("note", args=[self.slug])


class NoteVersionQuerySet(HidingQuerySet["NoteVersion"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(note__in=Note.everything.filter(about__in=embargoed_models()))

    def public(self, entry: int | None = None) -> Self:
        """Keep each public note as it is, or was at that audit entry, newest first."""
        then = self.filter(valid_at(entry)).without_embargoed()
        return then.select_related("note").order_by("-note__published_at", "-note_id")


class NoteVersion(NoteFacts, Versioned):
    """A note as one audit entry left it."""

    class Event(models.TextChoices):
        PUBLISHED = "published"
        REVISED = "revised"
        WITHDRAWN = "withdrawn"
        REINSTATED = "reinstated"
        PINNED = "pinned"
        UNPINNED = "unpinned"

    NEW_TEXT = (Event.PUBLISHED, Event.REVISED, Event.REINSTATED)

    note = models.ForeignKey(Note, models.PROTECT, related_name="versions")
    event = models.CharField(max_length=10, choices=Event)
    actor = models.CharField(max_length=200)
    time = models.DateTimeField()
    reason = models.TextField(blank=True)

    objects = HidingManager.from_queryset(NoteVersionQuerySet)()
    everything = NoteVersionQuerySet.as_manager()

    def __str__(self) -> str:
        return self.title


class NoteSubject(Versioned):
    """A run, model or machine on whose page a note is listed."""

    note = models.ForeignKey(Note, models.PROTECT, related_name="subjects")
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    model = models.ForeignKey(
        LanguageModel, models.PROTECT, null=True, related_name="+"
    )
    hardware = models.ForeignKey(Hardware, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Subject of note {self.note_id}"


class NoteImageQuerySet(models.QuerySet["NoteImage"]):
    def public(self) -> Self:
        shown = Note.everything.public().values("images")
        return self.filter(pk__in=shown)


class NoteImage(models.Model):
    """An uploaded image. Its key is a digest of it, so a note's text fixes it too."""

    key = models.CharField(max_length=32, unique=True)
    content = models.BinaryField()
    content_type = models.CharField(max_length=20)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    uploaded_at = models.DateTimeField(default=timezone.now)
    notes = models.ManyToManyField(Note, blank=True, related_name="images")

    objects = NoteImageQuerySet.as_manager()

    def __str__(self) -> str:
        return self.key

    @property
    def url(self) -> str:
        return reverse("note-image", args=[self.key])
