"""Figures, their versions, and which version is valid when."""

from collections.abc import Sequence
from typing import Self

from django.db import models

from results.core.figures import ReadableFinding, figure_url
from results.core.vocabulary.flags import FLAGS, is_settled
from results.models.catalog import Hardware, Source
from results.models.embargo import HidingManager, HidingQuerySet
from results.models.lookups import has_flag
from results.models.runs import (
    Run,
    RunFacts,
    embargoed_models,
    of_hidden_sources,
    runs_beside_embargoed,
)


class Figure(models.Model):
    """A figure's lasting identity. What it says is in its versions."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="figures")

    def __str__(self) -> str:
        return f"Figure {self.pk}"


class Versioned(models.Model):
    """A row that is valid between two audit entries, so `as_of` is a plain filter."""

    since = models.PositiveIntegerField(
        null=True, help_text="Blank while the run is not published."
    )
    until = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        abstract = True


def valid_at(entry: int | None) -> models.Q:
    """Match the rows that are valid now, or were just after that audit entry."""
    if entry is None:
        return models.Q(until=None, since__isnull=False)
    not_yet_closed = models.Q(until=None) | models.Q(until__gt=entry)
    return models.Q(since__lte=entry) & not_yet_closed


def embargoed_setups(held: list[int] | None = None) -> models.Q:
    """Match the figures or table rows of an embargoed model, or of a run beside one."""
    beside = FigureVersion.everything.filter(run__in=runs_beside_embargoed())
    is_beside_one = models.Q(setup__in=beside.order_by().values("setup"))
    return models.Q(model__in=held or embargoed_models()) | is_beside_one


def visible_at(entry: int | None, held: list[int] | None = None) -> models.Q:
    """Match what readers may see: the valid rows of models that are not embargoed.

    A caller that knows the ids of the embargoed models saves a subquery by passing
    them as `held`.
    """
    if held == []:
        return valid_at(entry)
    return valid_at(entry) & ~embargoed_setups(held)


class VersionQuerySet(HidingQuerySet["FigureVersion"]):
    def embargoed_rows(self) -> models.Q:
        return embargoed_setups()

    def public(self, entry: int | None = None) -> Self:
        return self.filter(visible_at(entry))

    def listed(self, entry: int | None = None) -> Self:
        """Keep the public figures that tables, rankings and estimates draw on."""
        return self.public(entry).exclude(of_hidden_sources())

    def latest_versions(self) -> Self:
        return self.filter(until=None).order_by("figure_id")

    def settled(self) -> Self:
        """Keep the figures with no unsettling flag and no failed request."""
        unsettling = [flag.name for flag in FLAGS.values() if flag.unsettling]
        unflagged = self.filter(*[~has_flag(name) for name in unsettling])
        return unflagged.exclude(failed_requests__gt=0)

    def with_names(self) -> Self:
        return self.select_related("source", "model", "hardware")


# The columns that decide whether a figure counts. An index that ends in them answers a
# menu's query without reading the wide rows.
SELECTED_BY = ("until", "since", "withdrawn", "outcome", "headline", "rankable")


class FigureVersion(RunFacts, Versioned):
    """What a figure said from one audit entry until a correction replaced it."""

    # Indexes below start with these two.
    source = models.ForeignKey(Source, models.PROTECT, db_index=False)
    hardware = models.ForeignKey(
        Hardware, models.PROTECT, null=True, blank=True, db_index=False
    )
    figure = models.ForeignKey(Figure, models.PROTECT, related_name="versions")
    run = models.ForeignKey(Run, models.PROTECT, related_name="versions")
    metric = models.CharField(max_length=30, blank=True)
    outcome = models.CharField(max_length=10)
    printed = models.CharField(
        max_length=40, blank=True, help_text="The value with its printed precision."
    )
    qualifier = models.CharField(max_length=10, blank=True)
    n = models.PositiveIntegerField(null=True, blank=True)
    min = models.FloatField(null=True, blank=True)
    max = models.FloatField(null=True, blank=True)
    stddev = models.FloatField(null=True, blank=True)
    percentiles = models.JSONField(default=dict, blank=True)
    samples = models.JSONField(default=list, blank=True)
    round_means = models.JSONField(default=dict, blank=True)
    prompt_tokens = models.PositiveIntegerField(null=True, blank=True)
    output_tokens = models.PositiveIntegerField(null=True, blank=True)
    depth = models.PositiveIntegerField(null=True, blank=True)
    concurrency = models.PositiveIntegerField(null=True, blank=True)
    scenario = models.CharField(max_length=80, blank=True)
    prompt_tokens_asked = models.PositiveIntegerField(null=True, blank=True)
    output_tokens_asked = models.PositiveIntegerField(null=True, blank=True)
    prompt_tokens_seen = models.PositiveIntegerField(null=True, blank=True)
    output_tokens_seen = models.PositiveIntegerField(null=True, blank=True)
    failed_requests = models.PositiveIntegerField(null=True, blank=True)
    flags = models.CharField(max_length=300, blank=True)
    note = models.TextField(blank=True)
    withdrawn = models.BooleanField(default=False)
    corrected_from = models.CharField(
        max_length=40, blank=True, help_text="The value before the last correction."
    )
    # Derived by results.publishing.versions, so that filters and sorts can use them.
    value = models.FloatField(null=True, blank=True)
    setup = models.CharField(max_length=16, db_index=True)
    headline = models.BooleanField(default=False)
    rankable = models.BooleanField(default=False)
    preference = models.PositiveSmallIntegerField(null=True)
    plain_config = models.CharField(max_length=500, blank=True)

    objects = HidingManager.from_queryset(VersionQuerySet)()
    everything = VersionQuerySet.as_manager()
    # Set by results.queries.findings.attach_findings, for pages.
    findings: Sequence[ReadableFinding] = ()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["figure"],
                condition=models.Q(until=None),
                name="one_open_version",
            )
        ]
        indexes = [
            # These give the answers their menus, and their rankings in order.
            models.Index(
                fields=[
                    "source",
                    "metric",
                    "engine",
                    "protocol",
                    "hardware",
                    "value",
                    "model",
                    *SELECTED_BY,
                ],
                name="figures_by_method",
            ),
            models.Index(fields=["source", "metric", "value"], name="figures_by_value"),
            models.Index(
                fields=[
                    "hardware",
                    "metric",
                    "source",
                    "model",
                    "engine",
                    "protocol",
                    *SELECTED_BY,
                ],
                name="figures_by_cell",
            ),
            # It gives the gate a model's figures, and the order of a source's models.
            models.Index(fields=["source", "model", "since"], name="figures_by_model"),
            # These are small, and spare a search of everything for a rare kind.
            models.Index(
                fields=["source", "model", "hardware", "setup", "depth"],
                condition=models.Q(depth__gt=0),
                name="deep_figures",
            ),
            models.Index(
                fields=["model"],
                condition=models.Q(metric="kv_kib_per_token"),
                name="kv_sizes",
            ),
            models.Index(
                fields=["source", "protocol"],
                condition=models.Q(rankable=False),
                name="figures_shown_apart",
            ),
            # It covers the API's usual filters and sort.
            models.Index(
                fields=[
                    "hardware",
                    "engine",
                    "value",
                    "figure",
                    "until",
                    "since",
                    "withdrawn",
                    "model",
                ]
            ),
        ]

    def __str__(self) -> str:
        return f"{self.metric} {self.printed or self.outcome}"

    def get_absolute_url(self) -> str:
        return figure_url(self.run_id, self.figure_id)

    @property
    def workload(self) -> tuple[int, int, int, int, str]:
        """What the engine was given, in a form that two figures can be matched by."""
        return (
            self.prompt_tokens or 0,
            self.output_tokens or 0,
            self.depth or 0,
            self.concurrency or 1,
            self.scenario,
        )

    @property
    def flag_names(self) -> list[str]:
        return self.flags.split()

    @property
    def settled(self) -> bool:
        return is_settled(self.flag_names) and not self.failed_requests
