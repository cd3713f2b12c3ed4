"""The lab's hosts, and the scheduler that watches them."""

from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from requests_queue.matching import Matcher, Needs
from results.models import Hardware
from workers.contract import EngineBuild, Machine, build_names, goes_by

if TYPE_CHECKING:
    from requests_queue.models.jobs import Job

LOCAL_HOST = "local"  # the machine that `benchsite up` runs on
ROLL_CALL = timedelta(minutes=1)  # how often an idle host is asked whether it is there


class Ability(NamedTuple):
    """An engine that a host can run. A blank build serves jobs that name none."""

    engine: str
    build: str


class HostQuerySet(models.QuerySet["Host"]):
    def serving(self) -> Self:
        """Keep the hosts that jobs can be queued for."""
        return self.filter(revoked=False, hardware__isnull=False)


class Host(models.Model):
    """A host is one machine with a worker."""

    name = models.CharField(max_length=80, unique=True)
    hardware = models.ForeignKey(
        Hardware,
        models.PROTECT,
        null=True,
        related_name="hosts",
        help_text="Blank until an admin confirms what the host reports.",
    )
    token_hash = models.CharField(max_length=64, unique=True)
    revoked = models.BooleanField(default=False)
    draining = models.BooleanField(
        default=False, help_text="It finishes its job and takes no other."
    )
    report = models.JSONField(
        default=dict, help_text="What the host last said of itself."
    )
    seen_at = models.DateTimeField(null=True)
    woken_at = models.DateTimeField(null=True)

    objects = HostQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("desk-host", args=[self.pk])

    @property
    def machine(self) -> Machine | None:
        """What the host last reported itself to be."""
        reported = self.report.get("machine")
        return Machine.model_validate(reported) if reported else None

    @property
    def queue(self) -> str:
        return f"benchsite-host-{self.pk}"

    @property
    def is_online(self) -> bool:
        if self.seen_at is None:
            return False
        return timezone.now() - self.seen_at < 3 * ROLL_CALL

    @property
    def listens(self) -> bool:
        """Whether a message through the broker can reach the host."""
        return bool(self.report.get("listens", True))

    @property
    def builds(self) -> list[EngineBuild]:
        reported = self.report.get("builds", [])
        return [EngineBuild.model_validate(build) for build in reported]

    @property
    def abilities(self) -> set[Ability]:
        """The engines and builds that can measure this host's class of hardware."""
        if self.hardware is None:
            return set()
        abilities = set()
        for build in self.builds:
            if build.backend != "CPU" or self.hardware.cpu_only:
                for name in build_names(build):
                    abilities.add(Ability(build.name, name))
        for engine in self.report.get("engines", []):
            abilities.add(Ability(engine, build=""))
        cpu_only = self.report.get("cpu_only_engines")
        if cpu_only and not self.hardware.cpu_only:
            return {able for able in abilities if able.engine not in cpu_only}
        return abilities

    def name_for_build(self, engine: str, wanted: str) -> str:
        """Return this host's name for a build, since an old worker knows no other."""
        for build in self.builds:
            if wanted and build.name == engine and goes_by(build, wanted):
                return build.build
        return wanted

    def can_run(self, job: "Job") -> bool:
        if job.hardware_id != self.hardware_id:
            return False
        return Matcher(self).can_run(Needs.of_job(job))


class Sweep(models.Model):
    """The table's one row says when the scheduler last swept the queue."""

    ran_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Swept at {self.ran_at}"

    @classmethod
    def is_recent(cls) -> bool:
        one_lease_ago = timezone.now() - timedelta(seconds=settings.LEASE_SECONDS)
        return cls.objects.filter(ran_at__gt=one_lease_ago).exists()
