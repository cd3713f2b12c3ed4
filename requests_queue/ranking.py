"""The order of the queue, and how long a job will wait."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from django.utils import timezone

from requests_queue.fleet import Fleet, takes_jobs, with_needs
from requests_queue.job_sizes import job_size
from requests_queue.matching import Needs
from requests_queue.models import Attempt, Job, Request

REAL_USE_VOTES = 2
VOTES_A_DAY = 0.5
MAX_JOBS = 2000
SECONDS_A_DAY = 86_400
ANY_PROTOCOL = ""


def rerank(request: Request) -> None:
    """Store a request's rank, which follows from its votes, its use and its age.

    Every request ages at the same rate, so an earlier date can stand for age and a
    rank never goes stale.
    """
    has_use = bool(request.reason) or request.votes.exclude(reason="").exists()
    votes = request.votes.count()
    if has_use:
        votes += REAL_USE_VOTES
    lateness = VOTES_A_DAY * request.created_at.timestamp() / SECONDS_A_DAY
    request.rank = votes + request.boost - lateness
    request.save(update_fields=["rank", "boost", "changed_at"])


def rank_after_move(request: Request, where: str) -> float | None:
    """Return the rank that moves a request to the "top", or one "up" or "down".

    Return None if there is no other request to pass.
    """
    others = Request.everything.open().exclude(pk=request.pk)
    if where == "down":
        to_pass = others.filter(rank__lte=request.rank).order_by("-rank")
    elif where == "top":
        to_pass = others.filter(rank__gte=request.rank).order_by("-rank")
    else:
        to_pass = others.filter(rank__gte=request.rank).order_by("rank")
    ranks = list(to_pass.values_list("rank", flat=True)[:2])
    if not ranks:
        return None
    if len(ranks) == 2 and where != "top":
        return sum(ranks) / 2  # halfway to the one after, so that it passes only one
    margin = -0.5 if where == "down" else 0.5
    return ranks[0] + margin


class _Place(NamedTuple):
    """A place says where a queued job stands in the line for its hardware."""

    position: int
    work_ahead_s: float | None  # None if no past job gives an estimate


class JobKind(NamedTuple):
    hardware_id: int
    protocol: str


def attach_waits(jobs: Iterable[Job]) -> None:
    """Set each queued job's `position`, `wait_s` and `obstacle`, for pages."""
    fleet = Fleet()
    places = _places_in_line(fleet)
    for job in jobs:
        if job.status != Job.Status.QUEUED:
            continue
        needs = Needs.of_job(job)
        job.obstacle = fleet.obstacle(job.hardware_id, needs)
        if place := places.get(job.pk):
            job.position = place.position
            if not job.lacks_host and place.work_ahead_s is not None:
                able = fleet.able_hosts(job.hardware_id, needs)
                job.wait_s = place.work_ahead_s / sum(map(takes_jobs, able))


def _places_in_line(fleet: Fleet) -> dict[int, _Place]:
    """Return the place of each queued job that some host could run, by its id."""
    usual = usual_seconds()
    able_hosts = cache(fleet.able_hosts)
    open_jobs = Job.everything.filter(status__in=Job.OPEN)  # hidden ones take time too
    running_first = open_jobs.order_by("-status", *Job.BY_URGENCY)
    rows = with_needs(running_first, "pk", "status", "hardware")

    places: dict[int, _Place] = {}
    line_lengths: Counter[int] = Counter()
    work_ahead_s: dict[int, float | None] = defaultdict(float)
    for (job_id, status, hardware_id), needs in rows:
        if len(places) == MAX_JOBS:
            break
        ahead_s = work_ahead_s[hardware_id]
        if status == Job.Status.QUEUED:
            if not able_hosts(hardware_id, needs):
                continue  # hosts pass over it, so it delays nobody
            line_lengths[hardware_id] += 1
            places[job_id] = _Place(line_lengths[hardware_id], ahead_s)

        duration_s = usual.get(JobKind(hardware_id, needs.protocol))
        if not duration_s:
            duration_s = usual.get(JobKind(hardware_id, ANY_PROTOCOL))
        if ahead_s is None or duration_s is None:
            work_ahead_s[hardware_id] = None
            continue
        options, variant = json.loads(needs.options), json.loads(needs.variant)
        duration_s *= job_size(needs.protocol, options, variant)
        if status == Job.Status.RUNNING:
            duration_s /= 2  # it is half done
        work_ahead_s[hardware_id] = ahead_s + duration_s
    return places


def usual_seconds() -> dict[JobKind, float]:
    """Return the median duration of recent jobs of each kind, for a size of 1."""
    finished = Attempt.objects.filter(job__status=Job.Status.DONE, cause="")
    rows = finished.order_by("-pk").values_list(
        "job__hardware",
        "job__protocol",
        "job__options",
        "job__request__variant",
        "started_at",
        "ended_at",
    )
    durations = defaultdict(list)
    for hardware_id, protocol, options, variant, started_at, ended_at in rows[:500]:
        seconds = ((ended_at or timezone.now()) - started_at).total_seconds()
        seconds /= job_size(protocol, options, variant)
        durations[JobKind(hardware_id, protocol)].append(seconds)
        durations[JobKind(hardware_id, ANY_PROTOCOL)].append(seconds)
    return {kind: statistics.median(times) for kind, times in durations.items()}
