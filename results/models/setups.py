"""The rows of the results table."""

from django.db import models

from results.models.catalog import Hardware, LanguageModel, Source
from results.models.embargo import HidingManager, HidingQuerySet
from results.models.figures import Versioned, embargoed_setups

SETUP_FACETS = ("hardware", "engine", "quant", "source")
MODEL_FACETS = ("origin", "lineage", "family", "size")
VISIBILITY = ("since", "model")  # with `until`, these decide whether readers see a row


class RowQuerySet(HidingQuerySet["SetupRow"]):
    def embargoed_rows(self) -> models.Q:
        return embargoed_setups()


class SetupRow(Versioned):
    """A row of the results table, kept flat for speed.

    results.publishing.setups derives it from the figures.
    """

    setup = models.CharField(max_length=16, db_index=True)
    protocol = models.CharField(
        max_length=20, blank=True, help_text="Blank: every protocol but spill."
    )
    source = models.ForeignKey(Source, models.PROTECT, db_index=False)
    model = models.ForeignKey(LanguageModel, models.PROTECT)
    hardware = models.ForeignKey(Hardware, models.PROTECT, null=True, db_index=False)
    gpu_count = models.PositiveIntegerField(null=True)
    engine = models.CharField(max_length=80, blank=True)
    quant = models.CharField(max_length=80, blank=True)
    config = models.CharField(max_length=500, blank=True)
    origin = models.CharField(max_length=80, blank=True)
    lineage = models.CharField(max_length=80, blank=True)
    family = models.CharField(max_length=80, blank=True)
    size = models.CharField(max_length=12, blank=True)
    protocols = models.CharField(max_length=200)
    flags = models.CharField(max_length=300, blank=True)
    date = models.CharField(max_length=10, blank=True)
    decode = models.FloatField(null=True)
    live = models.FloatField(null=True)
    prefill = models.FloatField(null=True)
    shown = models.JSONField(
        help_text="The figures in its cells, and the newest run of each protocol."
    )

    objects = HidingManager.from_queryset(RowQuerySet)()
    everything = RowQuerySet.as_manager()

    class Meta:
        # Each covers its queries, so counting and sorting never read the wide rows.
        indexes = [
            models.Index(
                fields=[
                    "until",
                    "protocol",
                    *SETUP_FACETS,
                    *MODEL_FACETS,
                    *VISIBILITY,
                    "config",
                    "decode",
                ],
                name="setups_by_hardware",
            ),
            models.Index(
                fields=[
                    "until",
                    "protocol",
                    *MODEL_FACETS,
                    *SETUP_FACETS,
                    *VISIBILITY,
                    "config",
                ],
                name="setups_by_model_class",
            ),
            models.Index(
                fields=["until", "protocol", "engine", "hardware", *VISIBILITY],
                name="setups_by_engine",
            ),
            models.Index(
                fields=["until", "hardware", "engine", "protocol", *VISIBILITY],
                name="setups_by_protocol",
            ),
            # It gives the front page its first rows without sorting them all.
            models.Index(
                fields=["until", "protocol", "-decode"],
                condition=models.Q(until=None, protocol=""),
                name="fastest_setups",
            ),
        ]

    def __str__(self) -> str:
        return f"Setup {self.setup}"
