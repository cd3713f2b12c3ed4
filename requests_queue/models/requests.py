"""Requests, and the models that they name."""

from collections import Counter
from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from requests_queue.models.prompt_sets import PromptSet
from requests_queue.models.roadmap import RoadmapItem
from results.core.records import canonical_json, sha256
from results.models import Hardware, LanguageModel, ModelAlias
from results.models.embargo import HidingManager, HidingQuerySet
from results.models.runs import embargoed_models
from workers.contract import NamedModel, named_model

# These settings are free text. Like the reason, they are public only after approval.
READERS_WORDS = ("prompt", "draft_model")
# These name something, and go when all that a reader typed is erased.
NAMING_SETTINGS = ("beside", "build", "task_set", "variant")
# These options say what is measured, where the others say how much of it.
SUBJECT_OPTIONS = ("beside", "task_set")
TITLE_LENGTH = 120  # of a question


def embargoed_names() -> models.QuerySet[ModelAlias, str]:
    """Return the key of every name that an embargoed model goes by."""
    return ModelAlias.objects.filter(entry__held=True).values_list("key", flat=True)


def embargoed_request_ids() -> "models.QuerySet[Candidate, int]":
    """Return the ids of the requests that name an embargoed model, even in words."""
    embargoed = Candidate.everything.filter(key__in=embargoed_names()).order_by()
    beside = Companion.everything.filter(key__in=embargoed_names()).order_by()
    in_words = Request.about.through.objects.filter(
        languagemodel__in=embargoed_models()
    )
    return embargoed.values_list("request", flat=True).union(
        beside.values_list("request", flat=True),
        in_words.values_list("request", flat=True),
        all=True,
    )


def spellings_of(key: str) -> list[str]:
    """Return the key of every name of the model that a candidate's key means.

    A candidate keeps the key that it was asked for by, through renames and merges.
    """
    aliases = ModelAlias.objects.filter(entry__aliases__key=key)
    return list(aliases.values_list("key", flat=True)) or [key]


def in_any_order(settings: dict[str, Any]) -> dict[str, Any]:
    """Return settings with their lists sorted, so that the order typed is no matter."""
    return {
        name: sorted(value) if isinstance(value, list) else value
        for name, value in settings.items()
    }


class RequestQuerySet(HidingQuerySet["Request"]):
    def public(self) -> Self:
        return self.without_embargoed()

    def embargoed_rows(self) -> models.Q:
        return models.Q(pk__in=embargoed_request_ids())

    def listed(self) -> Self:
        """Keep the public requests that may appear in lists.

        A question, or a name that Hugging Face does not know, is a reader's free text,
        so it waits for approval.
        """
        known = self.public()
        for named in (Candidate.everything, Companion.everything):
            unknown = named.filter(
                not_found=True, request__approved_at=None, request__planned=False
            )
            known = known.exclude(pk__in=unknown.values("request"))
        return known.exclude(protocol="", approved_at=None)

    def open(self) -> Self:
        return self.filter(status__in=Request.OPEN)

    def with_summary(self) -> Self:
        return self.prefetch_related("candidates", "companions", "hardware")


class Request(models.Model):
    """A request is what a reader asked the lab to measure.

    One that only asks in words is a question: it has no candidate, engine or protocol.
    """

    class Status(models.TextChoices):
        RECEIVED = "received", "Awaiting approval"
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        DECLINED = "declined"
        CANCELLED = "cancelled"

    OPEN = (Status.RECEIVED, Status.QUEUED, Status.RUNNING)

    hardware = models.ManyToManyField(
        Hardware, blank=True, help_text="None: every class that has a host."
    )
    engine = models.CharField(max_length=80)
    protocol = models.CharField(max_length=20)
    options = models.JSONField(default=dict)
    variant = models.JSONField(default=dict, blank=True)
    prompt_set = models.ForeignKey(PromptSet, models.PROTECT, null=True, blank=True)
    reason = models.TextField(
        blank=True, help_text="The reader's words; public only after approval."
    )
    question = models.TextField(
        blank=True, help_text="The reader's words; public only after approval."
    )
    about = models.ManyToManyField(
        LanguageModel,
        blank=True,
        related_name="+",
        help_text="The models that its public question names, whose embargo hides it.",
    )
    status = models.CharField(
        max_length=10, choices=Status, default=Status.RECEIVED, db_index=True
    )
    created_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(
        auto_now=True, db_index=True, help_text="The latest is the queue's revision."
    )
    approved_at = models.DateTimeField(null=True, blank=True)
    decision_reason = models.TextField(blank=True)
    fingerprint = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="Equal for duplicates."
    )
    planned = models.BooleanField(default=False)
    wave = models.ForeignKey(
        "Wave", models.PROTECT, null=True, blank=True, related_name="requests"
    )
    roadmap_item = models.ForeignKey(
        RoadmapItem,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="requests",
        help_text="Blank in a wave, which has its own.",
    )
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="+"
    )
    boost = models.FloatField(
        default=0, help_text="What a reviewer's reordering adds to the rank."
    )
    rank = models.FloatField(default=0)

    objects = HidingManager.from_queryset(RequestQuerySet)()
    everything = RequestQuerySet.as_manager()

    def __str__(self) -> str:
        if self.is_question:
            one_line = " ".join(self.public_question.split())
            return Truncator(one_line).chars(TITLE_LENGTH) or f"Question {self.pk}"
        return " vs ".join(map(self.title_of, self.candidates.all()))

    def get_absolute_url(self) -> str:
        return reverse("request", args=[self.pk])

    def title_of(self, candidate: "Candidate") -> str:
        """Name a candidate with the quants that are run, and the models beside it."""
        quants = self.options.get("quants") if candidate.quant else None
        title = f"{candidate.model} {', '.join(quants)}" if quants else str(candidate)
        others = [f"{one.model} {one.quant}" for one in self.named_beside]
        return f"{title} beside {', '.join(others)}" if others else title

    @property
    def named_beside(self) -> list[NamedModel]:
        return [named_model(entry) for entry in self.options.get("beside", [])]

    @property
    def named_weights(self) -> list["NamedWeights"]:
        """Its candidates, and then the models beside them."""
        return [*self.candidates.all(), *self.companions.all()]

    @property
    def subject(self) -> dict[str, object]:
        """The settings in which it must agree with another to give the same rows."""
        chosen = {name: self.options.get(name) for name in SUBJECT_OPTIONS}
        chosen = {name: value for name, value in chosen.items() if value}
        return in_any_order(self.variant | chosen)

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def is_question(self) -> bool:
        return not self.protocol

    @property
    def is_moved_to_roadmap(self) -> bool:
        """Whether it was a question, and has ended by becoming part of an item."""
        return self.is_question and self.roadmap_item_id is not None

    @property
    def item_id(self) -> int | None:
        """The roadmap item that it belongs to, by itself or through its wave."""
        return self.wave.roadmap_item_id if self.wave else self.roadmap_item_id

    @property
    def status_words(self) -> str:
        """The status, made exact where one status covers different ends."""
        if self.merged_into_id:
            return "Merged"
        if self.is_moved_to_roadmap:
            return "Moved to the roadmap"
        if self.is_question and self.status == self.Status.DONE:
            return "Answered"
        if self.planned and self.status == self.Status.RECEIVED:
            return "Planned"
        if self.status == self.Status.DONE and len(self.job_counts) > 1:
            return "Partly done"
        return self.get_status_display()

    @property
    def approval_digest(self) -> str:
        """A digest of all that approving it would run or make public."""
        weights = [
            (one.repository or one.model, one.quant) for one in self.candidates.all()
        ]
        machines = sorted(hardware.pk for hardware in self.hardware.all())
        work = [weights, machines, self.engine, self.protocol, self.settings]
        return sha256(canonical_json([work, self.reason, self.question]))[:16]

    @property
    def job_counts(self) -> dict[str, int]:
        """How many jobs have each status. A retried job counts as its copy."""
        return dict(Counter(job.status for job in self.jobs.all() if not job.retried))

    @property
    def standing_reason(self) -> str:
        """The last decision's reason, unless retries have undone that decision."""
        cancelled = [
            job for job in self.jobs.all() if job.status == job.Status.CANCELLED
        ]
        if cancelled and all(job.retried for job in cancelled):
            return ""
        return self.decision_reason

    def after_merges(self) -> "Request":
        """Return the request that this one is now part of, or else this one."""
        request = self
        while request.merged_into_id:
            request = Request.everything.get(pk=request.merged_into_id)
        return request

    @property
    def settings(self) -> dict[str, object]:
        settings: dict[str, object] = self.options | self.variant
        if self.prompt_set:
            settings["prompt_set"] = self.prompt_set.name
        return settings

    @property
    def settings_without_prompt(self) -> dict[str, object]:
        """Its settings for one line of a page, where a prompt would be lost."""
        settings = self.settings
        settings.pop("prompt", None)
        return settings

    @property
    def text_is_public(self) -> bool:
        return self.planned or self.approved_at is not None

    @property
    def is_listed(self) -> bool:
        """Whether `listed` keeps it, embargoes aside."""
        if self.text_is_public:
            return True
        is_unknown = any(named.not_found for named in self.named_weights)
        return not (self.is_question or is_unknown)

    @property
    def public_question(self) -> str:
        return self.question if self.text_is_public else ""

    @property
    def public_words(self) -> str:
        """Its question and the lab's answer, in which an embargo looks for names."""
        if not (self.is_question or self.question):
            return ""
        return f"{self.public_question}. {self.decision_reason}"

    @property
    def public_settings(self) -> dict[str, object]:
        settings: dict[str, object] = self.options | self.variant
        if not self.text_is_public:
            for name in READERS_WORDS:
                settings.pop(name, None)
        return settings


class NamedWeights(models.Model):
    """A model and quant that a request names, and what Hugging Face says of them."""

    model = models.CharField(max_length=200)
    key = models.CharField(max_length=600, db_index=True)
    repository = models.CharField(max_length=200, blank=True)
    quant = models.CharField(max_length=40)
    looked_up_at = models.DateTimeField(null=True, blank=True)
    size_gib = models.FloatField(null=True, blank=True)
    licence = models.CharField(max_length=200, blank=True)
    not_found = models.BooleanField(default=False)
    gated = models.BooleanField(default=False)
    lacks_its_quant = models.BooleanField(default=False)  # and no worker can make it
    lookup_note = models.TextField(blank=True)

    class Meta:
        abstract = True
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.model} {self.quant}"

    def fits(self, hardware: Hardware) -> bool | None:
        """Return whether the weights alone fit, or None where a size is unknown."""
        if not self.size_gib or not hardware.memory_gb:
            return None
        return self.size_gib < hardware.memory_gb


class CandidateQuerySet(HidingQuerySet["Candidate"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(request__in=embargoed_request_ids())


class Candidate(NamedWeights):
    """A candidate gets a job on each machine.

    It enters the catalog only with its first result.
    """

    request = models.ForeignKey(Request, models.CASCADE, related_name="candidates")
    # In a wave, the first result fixes these for every other machine.
    revision = models.CharField(max_length=80, blank=True)
    sha256 = models.CharField(max_length=80, blank=True)

    objects = HidingManager.from_queryset(CandidateQuerySet)()
    everything = CandidateQuerySet.as_manager()


class CompanionQuerySet(HidingQuerySet["Companion"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(request__in=embargoed_request_ids())


class Companion(NamedWeights):
    """A model of the `beside` option, which is in each of the request's jobs."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="companions")

    objects = HidingManager.from_queryset(CompanionQuerySet)()
    everything = CompanionQuerySet.as_manager()

    @property
    def for_worker(self) -> NamedModel:
        repository = self.repository or None
        return NamedModel(model=self.model, repository=repository, quant=self.quant)
