"""Runs and their receipts."""

from typing import Any, Self

from django.db import models
from django.urls import reverse

from results.core.records import config_settings
from results.models.catalog import Hardware, LanguageModel, Source, Weights
from results.models.embargo import HidingManager, HidingQuerySet

# The field of a change that withholds a receipt or publishes it again, and its values.
RECEIPT = "receipt"
WITHHELD = "withheld"
PUBLIC = "public"


def embargoed_models() -> models.QuerySet[LanguageModel]:
    """Return the embargoed models, and those merged into them.

    Figures of the past still name a model that has been merged since.
    """
    return LanguageModel.everything.filter(
        models.Q(held=True) | models.Q(merged_into__held=True)
    ).order_by()


def runs_beside_embargoed() -> "models.QuerySet[Any, Any]":
    """Return the ids of the runs that name an embargoed model as their neighbour."""
    ties = Run.neighbours.through.objects.filter(languagemodel__in=embargoed_models())
    return ties.values("run")


def embargoed_runs() -> "models.QuerySet[Run]":
    return Run.everything.filter(Run.everything.embargoed_rows())


def of_hidden_sources() -> models.Q:
    return models.Q(source__in=Source.objects.filter(hidden=True).order_by())


class ReceiptQuerySet(models.QuerySet["Receipt"]):
    def withheld(self) -> Self:
        """Keep the receipts that an admin has withheld and not published again."""
        return self.filter(pk__in=_withheld_receipt_ids())

    def public(self) -> Self:
        """Keep the receipts of public runs, less those that are withheld.

        An admin can withhold one, and so does a quarantined or embargoed run in it. A
        rejected run withholds nothing: that would cost its published neighbours their
        raw data for good.
        """
        its_runs = Run.everything.filter(receipt=models.OuterRef("pk"))
        withholding = its_runs.filter(
            models.Q(status=Run.Status.HELD) | its_runs.embargoed_rows()
        )
        allowed = self.exclude(pk__in=_withheld_receipt_ids())
        return allowed.filter(
            models.Exists(its_runs.public()), ~models.Exists(withholding)
        )


def _withheld_receipt_ids() -> "models.QuerySet[Run, Any]":
    """Return the ids of the receipts whose last change withholds them."""
    decided = Run.everything.filter(changes__field=RECEIPT).values("receipt")
    with_last_changes = decided.alias(
        last=models.Max("changes"),
        last_withholding=models.Max("changes", filter=models.Q(changes__new=WITHHELD)),
    )
    return with_last_changes.filter(last=models.F("last_withholding"))


class Receipt(models.Model):
    """The raw bytes that a tool or a worker wrote."""

    sha256 = models.CharField(max_length=64, unique=True)
    content = models.BinaryField()
    scrubbed = models.BooleanField("secrets were removed before hashing", default=False)

    objects = ReceiptQuerySet.as_manager()

    def __str__(self) -> str:
        return self.sha256[:12]

    @property
    def why_withheld(self) -> str:
        """The words that tell readers why they cannot have it, or "" if they can."""
        if Receipt.objects.public().contains(self):
            return ""
        its_runs = Run.everything.filter(receipt=self)
        changes = its_runs.filter(changes__field=RECEIPT).order_by("-changes__pk")
        decisions = changes.values_list("changes__new", "changes__correction__reason")
        state, reason = decisions.first() or (PUBLIC, "")
        if state == WITHHELD:
            return f"This receipt is withheld: {reason}"
        return "This receipt is withheld while another run in it is held."


class RunFacts(models.Model):
    """What was measured: today's facts on a run, those of its time on a version."""

    source = models.ForeignKey(Source, models.PROTECT)
    model = models.ForeignKey(LanguageModel, models.PROTECT)
    hardware = models.ForeignKey(Hardware, models.PROTECT, null=True, blank=True)
    gpu_count = models.PositiveIntegerField(null=True, blank=True)
    engine = models.CharField(max_length=80, blank=True)
    engine_build = models.CharField(max_length=80, blank=True)
    quant = models.CharField(max_length=80, blank=True)
    protocol = models.CharField(max_length=20)
    date = models.CharField(
        max_length=10, blank=True, help_text="A day, a month or blank."
    )
    config = models.CharField(max_length=500, blank=True)

    class Meta:
        abstract = True

    @property
    def settings(self) -> dict[str, str]:
        return config_settings(self.config)


class RunQuerySet(HidingQuerySet["Run"]):
    def embargoed_rows(self) -> models.Q:
        is_beside_one = models.Q(pk__in=runs_beside_embargoed())
        return models.Q(model__in=embargoed_models()) | is_beside_one

    def public(self) -> Self:
        return self.filter(status=Run.Status.PUBLISHED).without_embargoed()

    def listed(self) -> Self:
        return self.public().exclude(of_hidden_sources())


class Run(RunFacts):
    """One setup, measured once under one engine build and protocol."""

    class Status(models.TextChoices):
        PUBLISHED = "published"
        HELD = "held"  # quarantined until an admin decides
        REJECTED = "rejected"

    key = models.CharField(max_length=200)
    digest = models.CharField(
        max_length=64, help_text="Of the content as it was imported."
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.PUBLISHED)
    evidence = models.CharField(max_length=10)
    outcome = models.CharField(max_length=10)
    receipt = models.ForeignKey(Receipt, models.PROTECT, related_name="runs")
    format = models.CharField(max_length=40)
    format_version = models.PositiveSmallIntegerField()
    import_options = models.JSONField(default=dict)
    weights = models.ForeignKey(
        Weights, models.PROTECT, null=True, blank=True, related_name="runs"
    )
    baseline = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="experiments"
    )
    replaced_by = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="replaces"
    )
    host = models.CharField(max_length=80, blank=True)
    details = models.JSONField(default=dict)
    neighbours = models.ManyToManyField(
        LanguageModel,
        blank=True,
        related_name="+",
        help_text="The models that it ran beside, whose embargo hides it.",
    )

    objects = HidingManager.from_queryset(RunQuerySet)()
    everything = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "key"], name="one_run_per_key")
        ]
        permissions = [
            ("review", "Can decide requests, reports and disputes"),
            ("administer", "Can import, correct and run the lab"),
        ]

    def __str__(self) -> str:
        where = f" on {self.hardware}" if self.hardware else ""
        return f"{self.model} {self.quant}".strip() + where

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def unstated(self) -> list[str]:
        """The facts that a reader needs to repeat the run and its source omits."""
        versions = self.versions.all()
        stated = {
            "quant": self.quant,
            "engine": self.engine,
            "engine build": self.engine_build,
            "date": self.date,
            "prompt length": any(figure.prompt_tokens for figure in versions),
            "output length": any(figure.output_tokens for figure in versions),
            "repetitions": any(figure.n for figure in versions),
        }
        return [label for label, value in stated.items() if not value]

    @property
    def answers(self) -> list[tuple[str, str]]:
        """The label and text of each detail that is a model's answer to a prompt."""
        details = sorted(self.details.items())
        return [(label, text) for label, text in details if label.startswith("Answer ")]

    @property
    def other_details(self) -> list[tuple[str, str]]:
        answers = self.answers
        details = sorted(self.details.items())
        return [detail for detail in details if detail not in answers]
