"""What the lab plans, in its own words."""

from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from results.models import LanguageModel
from results.models.embargo import HidingManager, HidingQuerySet
from results.models.runs import embargoed_models


class RoadmapQuerySet(HidingQuerySet["RoadmapItem"]):
    def public(self) -> Self:
        return self.without_embargoed()

    def embargoed_rows(self) -> models.Q:
        return models.Q(about__in=embargoed_models())


class RoadmapItem(models.Model):
    """One thing that the lab means to find out. Waves and requests carry it out."""

    class Stage(models.TextChoices):
        PLANNED = "planned"
        RUNNING = "running"
        DONE = "done"
        DROPPED = "dropped"

    title = models.CharField(max_length=200)
    text = models.TextField(blank=True, help_text="Markdown.")
    # Pages show `Progress.state`, in which the item's jobs have their say too.
    stage = models.CharField(
        max_length=10,
        choices=Stage,
        default=Stage.PLANNED,
        help_text="What the lab last said of it.",
    )
    drop_reason = models.TextField(blank=True)
    position = models.IntegerField(default=0)
    about = models.ManyToManyField(
        LanguageModel,
        blank=True,
        related_name="+",
        help_text="The models that its words name, whose embargo hides it.",
    )
    created_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now)

    objects = HidingManager.from_queryset(RoadmapQuerySet)()
    everything = RoadmapQuerySet.as_manager()

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("roadmap-item", args=[self.pk])

    @property
    def public_words(self) -> str:
        return f"{self.title}. {self.text}. {self.drop_reason}"
