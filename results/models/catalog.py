"""The things that runs are about: sources, models, hardware and weights."""

from collections.abc import Mapping
from typing import Self, TypeVar

from django.db import models
from django.urls import reverse

from results.core.records import name_key
from results.models.embargo import HidingManager, HidingQuerySet


class Source(models.Model):
    """Who produced a run: this lab, another publisher, or readers."""

    class Kind(models.TextChoices):
        LAB = "lab"
        PUBLISHER = "publisher"
        READERS = "readers"

    name = models.CharField(max_length=200)
    key = models.CharField(max_length=600, unique=True)
    slug = models.SlugField(max_length=220, unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.PUBLISHER)
    publisher = models.CharField(max_length=200, blank=True)
    note = models.TextField(blank=True)
    is_sample = models.BooleanField(default=False)
    hidden = models.BooleanField(
        default=False, help_text="No table lists its runs. Links to them still work."
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind"], condition=models.Q(kind="lab"), name="one_lab_source"
            )
        ]

    def __str__(self) -> str:
        return self.name


class CatalogEntry(models.Model):
    """What models and hardware share: several names, and being merged."""

    name = models.CharField(max_length=200)
    slug = models.SlugField(max_length=220, unique=True)
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="merged"
    )
    description = models.TextField(blank=True)
    links = models.TextField(blank=True)  # addresses, with spaces between them

    # Its names by their keys, where results.queries.past has rewound it.
    past_spellings: Mapping[str, str] = {}

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def other_names(self) -> list[str]:
        aliases = self.aliases.all()  # type: ignore[attr-defined]
        names = set(self.past_spellings.values()) or {alias.name for alias in aliases}
        return sorted(names - {self.name, self.slug})

    @property
    def link_list(self) -> list[str]:
        return self.links.split()


Item = TypeVar("Item", bound=CatalogEntry)


class CatalogQuerySet(HidingQuerySet[Item]):
    def named(self, *names: str) -> Self:
        """Keep the items that any of these names, aliases or slugs leads to."""
        keys = [name_key(name) for name in names]
        return self.filter(aliases__key__in=keys).distinct()


class ModelQuerySet(CatalogQuerySet["LanguageModel"]):
    def embargoed_rows(self) -> models.Q:
        embargoed = LanguageModel.everything.filter(held=True).order_by()
        return models.Q(held=True) | models.Q(merged_into__in=embargoed)

    def public(self) -> Self:
        return self.filter(held=False, merged_into=None)


class LanguageModel(CatalogEntry):
    class Size(models.TextChoices):
        SMALL = "under-50b", "Under 50B"
        LARGE = "50b-and-up", "50B and up"

    origin = models.CharField(max_length=80, blank=True)
    params_b = models.FloatField("parameters, billions", null=True, blank=True)
    active_params_b = models.FloatField(
        "active parameters, billions", null=True, blank=True
    )
    active_inferred = models.BooleanField(default=False)
    architecture = models.CharField(max_length=80, blank=True)
    attention = models.CharField(max_length=80, blank=True)
    built_on = models.CharField(max_length=200, blank=True)
    native_context = models.PositiveIntegerField(null=True, blank=True)
    same_weights_as = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="twins"
    )
    repository = models.CharField(max_length=200, blank=True)
    layers = models.PositiveIntegerField(null=True, blank=True)
    kv_kib_per_token = models.FloatField(
        "KV size with a 16-bit cache, KiB a token", null=True, blank=True
    )
    licence = models.CharField(max_length=200, blank=True)
    uses = models.CharField(max_length=80, blank=True)  # with spaces between them
    # An embargo: nothing about the model is shown while this is set.
    held = models.BooleanField("held for licence review", default=False, db_index=True)
    # results.publishing.catalog derives these from the fields above, for filters.
    size = models.CharField(max_length=12, choices=Size, blank=True)
    family = models.CharField(max_length=80, blank=True)
    lineage = models.CharField(max_length=80, blank=True)

    objects = HidingManager.from_queryset(ModelQuerySet)()
    everything = ModelQuerySet.as_manager()

    class Meta(CatalogEntry.Meta):
        verbose_name = "model"

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.slug])

    @property
    def use_list(self) -> list[str]:
        return self.uses.split()


class HardwareQuerySet(CatalogQuerySet["Hardware"]):
    def public(self) -> Self:
        return self.filter(merged_into=None)


class Hardware(CatalogEntry):
    """A class of machine. A host is one such machine."""

    vendor = models.CharField(max_length=80, blank=True)
    memory_gb = models.FloatField("memory, GB", null=True, blank=True)
    memory_kind = models.CharField(max_length=80, blank=True)
    bandwidth_gbs = models.FloatField("bandwidth, GB/s", null=True, blank=True)
    power_limit_w = models.FloatField("power limit, W", null=True, blank=True)
    price_usd = models.FloatField("price, US$", null=True, blank=True)
    cpu_only = models.BooleanField("has no GPU", default=False)

    objects = HardwareQuerySet.as_manager()
    everything = HardwareQuerySet.as_manager()  # for code that serves both catalogs

    class Meta(CatalogEntry.Meta):
        verbose_name_plural = "hardware"

    def get_absolute_url(self) -> str:
        return reverse("hardware", args=[self.slug])


class Alias(models.Model):
    """One spelling that leads to a catalog item, whose name and slug count too."""

    name = models.CharField(max_length=220)
    key = models.CharField(max_length=660, unique=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class ModelAlias(Alias):
    entry = models.ForeignKey(LanguageModel, models.PROTECT, related_name="aliases")


class HardwareAlias(Alias):
    entry = models.ForeignKey(Hardware, models.PROTECT, related_name="aliases")


class Weights(models.Model):
    """One file set of a model."""

    model = models.ForeignKey(LanguageModel, models.PROTECT, related_name="weights")
    quant = models.CharField(max_length=80)
    sha256 = models.CharField(max_length=80)
    tensors_sha256 = models.CharField(max_length=80, blank=True, db_index=True)
    size_bytes = models.PositiveBigIntegerField()
    repository = models.CharField(max_length=200, blank=True)
    revision = models.CharField(max_length=80, blank=True)
    by_publisher = models.BooleanField(null=True)
    converted_with = models.CharField(max_length=200, blank=True)
    read_share = models.FloatField(
        null=True, blank=True, help_text="Of its bytes, by each token."
    )

    class Meta:
        verbose_name_plural = "weights"

    def __str__(self) -> str:
        return f"{self.model} {self.quant}"


class EnginePin(models.Model):
    """The build of an engine that this lab measures with."""

    engine = models.CharField(max_length=80, unique=True)
    build = models.CharField(max_length=80)

    def __str__(self) -> str:
        return f"{self.engine} {self.build}"
