"""The batches in which admins queue requests."""

from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from requests_queue.models.requests import embargoed_names
from requests_queue.models.roadmap import RoadmapItem
from results.models.embargo import HidingManager, HidingQuerySet


class WaveQuerySet(HidingQuerySet["Wave"]):
    def public(self) -> Self:
        return self.without_embargoed()

    def embargoed_rows(self) -> models.Q:
        """Match the waves with an embargoed model, which their names may give away."""
        return models.Q(requests__candidates__key__in=embargoed_names())


class Wave(models.Model):
    """A wave is a batch of requests that an admin queued together."""

    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    roadmap_item = models.ForeignKey(
        RoadmapItem, models.SET_NULL, null=True, blank=True, related_name="waves"
    )
    skipped = models.PositiveIntegerField(default=0)

    objects = HidingManager.from_queryset(WaveQuerySet)()
    everything = WaveQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("wave", args=[self.pk])
