"""The jobs that an approved request becomes, and the hosts' attempts at them."""

from django.db import models
from django.utils import timezone

from requests_queue.models.hosts import Host
from requests_queue.models.requests import Candidate, Request, embargoed_request_ids
from results.estimates.scores import Scored
from results.models import Hardware, Run
from results.models.embargo import HidingManager, HidingQuerySet
from workers.contract import WORKER_STOPPED

# A job that runs a host out of memory can get its worker stopped every time.
FREE_HAND_BACKS = 10
TOKEN_ENDED = "The lab revoked or replaced the host's token."


class JobQuerySet(HidingQuerySet["Job"]):
    def embargoed_rows(self) -> models.Q:
        return models.Q(request__in=embargoed_request_ids())


class Job(models.Model):
    """A job is one hardware class's share of a request."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (Status.QUEUED, Status.RUNNING)
    # Those that time decode by itself, on a model that fits.
    FORECAST_PROTOCOLS = ("bench", "sustained", "depth")
    BY_URGENCY = ("-request__rank", "pk")

    request = models.ForeignKey(Request, models.PROTECT, related_name="jobs")
    candidate = models.ForeignKey(Candidate, models.PROTECT, related_name="jobs")
    hardware = models.ForeignKey(Hardware, models.PROTECT, related_name="jobs")
    status = models.CharField(
        max_length=10, choices=Status, default=Status.QUEUED, db_index=True
    )
    protocol = models.CharField(
        max_length=20, help_text="The request's, or spill where the weights do not fit."
    )
    options = models.JSONField(default=dict)
    engine_build = models.CharField(
        max_length=80, blank=True, help_text="Blank: the pinned one, or any."
    )
    attempt_count = models.PositiveSmallIntegerField(default=0)
    runs = models.ManyToManyField(Run, blank=True, related_name="jobs")
    retried = models.BooleanField(default=False)
    dismissed = models.BooleanField(
        default=False, help_text="Its failure needs no more attention."
    )
    why_no_forecast = models.TextField(blank=True)

    objects = HidingManager.from_queryset(JobQuerySet)()
    everything = JobQuerySet.as_manager()

    # Set by requests_queue.ranking.attach_waits, for pages.
    position: int | None = None
    wait_s: float | None = None
    obstacle = ""  # why no host can take it now
    # Set by requests_queue.forecasting.attach_scores, for pages.
    scores: list[Scored]

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.request.title_of(self.candidate)} on {self.hardware}"

    @property
    def can_be_forecast(self) -> bool:
        return self.protocol in self.FORECAST_PROTOCOLS

    @property
    def lacks_host(self) -> bool:
        return bool(self.obstacle)

    @property
    def run_key(self) -> str:
        """The key that its first run gets."""
        return f"job-{self.pk}"

    @property
    def may_be_retried(self) -> bool:
        if self.retried:
            return False
        if self.status in (self.Status.FAILED, self.Status.CANCELLED):
            return True
        return any(
            run.outcome == "refused" or run.status == Run.Status.REJECTED
            for run in self.runs.all()
        )

    @property
    def attempts_used(self) -> int:
        attempts = self.attempts.all()
        hand_backs = sum(attempt.was_handed_back for attempt in attempts)
        return len(attempts) - min(hand_backs, FREE_HAND_BACKS)

    @property
    def last_attempt(self) -> "Attempt | None":
        # Not last(), which would query again for attempts that are prefetched.
        attempts = self.attempts.all()
        return max(attempts, key=lambda attempt: attempt.number, default=None)


class Attempt(models.Model):
    """An attempt is a host's lease on a job. It is live until it has an end."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="attempts")
    number = models.PositiveSmallIntegerField()
    host = models.ForeignKey(Host, models.PROTECT, related_name="attempts")
    started_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    stage = models.CharField(max_length=200, blank=True)
    done_bytes = models.PositiveBigIntegerField(null=True, blank=True)
    total_bytes = models.PositiveBigIntegerField(null=True, blank=True)
    cause = models.TextField(blank=True, help_text="Why it ended with no receipt.")

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(
                fields=["job", "number"], name="one_attempt_per_number"
            ),
            models.UniqueConstraint(
                fields=["job"],
                condition=models.Q(ended_at=None),
                name="one_lease_per_job",
            ),
            models.UniqueConstraint(
                fields=["host"],
                condition=models.Q(ended_at=None),
                name="one_lease_per_host",
            ),
        ]

    def __str__(self) -> str:
        return f"Attempt {self.number} of job {self.job_id}"

    @property
    def was_handed_back(self) -> bool:
        """Whether it ended only because its worker was stopped or its token ended."""
        return self.cause in (WORKER_STOPPED, TOKEN_ENDED)


_JOBS_WITH_NAMES = Job.everything.select_related("candidate", "hardware", "request")
WITH_JOBS = models.Prefetch("jobs", _JOBS_WITH_NAMES.prefetch_related("attempts"))
