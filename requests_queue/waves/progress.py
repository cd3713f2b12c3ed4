"""How far waves have come, counted in the database."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from requests_queue.fleet import Fleet, with_needs
from requests_queue.job_counts import JobCounts, job_counts_by_wave
from requests_queue.leases import STATUS_PRECEDENCE
from requests_queue.models import Job, Wave
from requests_queue.ranking import attach_waits

Status = Job.Status


class Progress(NamedTuple):
    jobs: JobCounts

    @property
    def counts(self) -> dict[str, int]:
        """The statuses that its jobs have, in their usual order."""
        return {
            status: self.jobs[status] for status in Status.values if self.jobs[status]
        }

    @property
    def open_count(self) -> int:
        return self.jobs.open

    @property
    def status(self) -> str:
        """The status of a job that stands for the wave, or "" if it has no job."""
        for status in STATUS_PRECEDENCE:
            if status in self.counts:
                return status
        return ""

    @property
    def status_words(self) -> str:
        if self.jobs.is_partly_done:
            return "Partly done"
        return self.status.capitalize() or "Nothing to run"

    @property
    def counts_in_words(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.counts.items())


class MachineWait(NamedTuple):
    last_job: Job  # with its wait or obstacle
    queued_count: int


def progress_of(wave: Wave) -> Progress:
    [(_, progress)] = with_progress([wave])
    return progress


def with_progress(waves: Iterable[Wave]) -> list[tuple[Wave, Progress]]:
    waves = list(waves)
    counts = job_counts_by_wave([wave.pk for wave in waves])
    return [(wave, Progress(counts[wave.pk])) for wave in waves]


def machine_waits(wave: Wave) -> list[MachineWait]:
    """Return what each machine still has of a wave, apart by build and by obstacle."""
    queued = wave.jobs.filter(status=Status.QUEUED).order_by("pk")
    obstacle_to = cache(Fleet().obstacle)
    ids_by_group = defaultdict(list)
    for (job_id, hardware_id), needs in with_needs(queued, "pk", "hardware"):
        group = hardware_id, needs.build, obstacle_to(hardware_id, needs)
        ids_by_group[group].append(job_id)
    counts = {ids[-1]: len(ids) for ids in ids_by_group.values()}
    last_jobs = Job.everything.filter(pk__in=counts).order_by("hardware__name", "pk")
    jobs = list(last_jobs.select_related("hardware", "request"))
    if jobs:
        attach_waits(jobs)
    return [MachineWait(job, counts[job.pk]) for job in jobs]
