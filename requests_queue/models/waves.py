"""The batches in which admins queue requests, what they skip, and their repeats."""

from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from requests_queue.models.jobs import Job, JobQuerySet
from requests_queue.models.prompt_sets import PromptSet
from requests_queue.models.requests import (
    Candidate,
    Companion,
    Request,
    embargoed_names,
)
from requests_queue.models.roadmap import RoadmapItem
from results.models import Hardware
from results.models.embargo import HidingManager, HidingQuerySet


def after_merges(hardware: Hardware) -> Hardware:
    """Return the class that a machine is now part of. A merge moves no skips."""
    while hardware.merged_into_id:
        hardware = Hardware.objects.get(pk=hardware.merged_into_id)
    return hardware


class Repeat(models.Model):
    """A repeat says when a wave runs again. Each of its rounds is a wave."""

    every_days = models.PositiveSmallIntegerField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True)
    on_new_build = models.BooleanField(default=False)
    known_builds = models.JSONField(
        default=dict, help_text="By host id: the builds that start no round any more."
    )

    def __str__(self) -> str:
        triggers = []
        if self.every_days == 1:
            triggers.append("every day")
        elif self.every_days:
            triggers.append(f"every {self.every_days} days")
        if self.on_new_build:
            triggers.append("when a host gets a new build")
        return " and ".join(triggers)

    @property
    def is_active(self) -> bool:
        return bool(self.every_days or self.on_new_build)

    @property
    def is_due(self) -> bool:
        return self.due_at is not None and self.due_at <= timezone.now()

    @property
    def open_jobs(self) -> JobQuerySet:
        return Job.everything.filter(request__wave__repeat=self, status__in=Job.OPEN)

    @property
    def is_paused(self) -> bool:
        """Whether one of its models is held for licence review."""
        rounds = Wave.everything.filter(repeat=self)
        return rounds.filter(rounds.embargoed_rows()).exists()

    @property
    def first_round(self) -> "Wave":
        return Wave.everything.filter(repeat=self).earliest("round")

    @property
    def latest_round(self) -> "Wave":
        return Wave.everything.filter(repeat=self).latest("round")


class WaveQuerySet(HidingQuerySet["Wave"]):
    def public(self) -> Self:
        return self.without_embargoed()

    def embargoed_rows(self) -> models.Q:
        """Match the waves with an embargoed model, which their names may give away."""
        skipped = Skip.objects.filter(key__in=embargoed_names())
        has_one = models.Q(pk__in=skipped.values("wave"))
        for named in (Candidate.everything, Companion.everything):
            queued = named.filter(
                key__in=embargoed_names(), request__wave__isnull=False
            )
            has_one |= models.Q(pk__in=queued.values("request__wave"))
        return has_one


class Wave(models.Model):
    """A wave is a batch of requests that an admin queued together."""

    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    roadmap_item = models.ForeignKey(
        RoadmapItem, models.SET_NULL, null=True, blank=True, related_name="waves"
    )
    skipped = models.PositiveIntegerField(default=0)
    repeat = models.ForeignKey(
        Repeat, models.PROTECT, null=True, blank=True, related_name="rounds"
    )
    round = models.PositiveIntegerField(default=1)
    cause = models.TextField(blank=True, help_text="Why a later round started.")

    objects = HidingManager.from_queryset(WaveQuerySet)()
    everything = WaveQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["repeat", "round"], name="one_wave_per_round"
            )
        ]

    def __str__(self) -> str:
        return self.name if self.round == 1 else f"{self.name}, round {self.round}"

    def get_absolute_url(self) -> str:
        return reverse("wave", args=[self.pk])

    @property
    def jobs(self) -> JobQuerySet:
        """All its jobs. An embargo hides the whole wave, so it hides none of these."""
        return Job.everything.filter(request__wave=self)

    @property
    def engine(self) -> str:
        """The one engine that it runs."""
        work = Request.everything.filter(wave=self).first() or self.skips.first()
        return work.engine if work else ""

    @property
    def machine_ids(self) -> set[int]:
        """The classes of hardware of all that it runs or skips."""
        has_job = models.Q(pk__in=self.jobs.values("hardware"))
        has_skip = models.Q(pk__in=self.skips.values("hardware"))
        machines = Hardware.objects.filter(has_job | has_skip)
        return {after_merges(hardware).pk for hardware in machines}


class Skip(models.Model):
    """A job that a wave left out. It keeps all that a later round needs to run it."""

    wave = models.ForeignKey(Wave, models.CASCADE, related_name="skips")
    model = models.CharField(max_length=200)
    key = models.CharField(max_length=600, db_index=True)
    repository = models.CharField(max_length=200, blank=True)
    quant = models.CharField(max_length=40)
    hardware = models.ForeignKey(Hardware, models.PROTECT, related_name="+")
    engine = models.CharField(max_length=80)
    protocol = models.CharField(max_length=20)
    options = models.JSONField(default=dict)
    variant = models.JSONField(default=dict, blank=True)
    prompt_set = models.ForeignKey(
        PromptSet, models.PROTECT, null=True, blank=True, related_name="+"
    )
    reason = models.CharField(max_length=200)
    reason_url = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.model} {', '.join(self.options.get('quants', [self.quant]))}"
