"""How many jobs of a wave or a roadmap item have each status."""

from collections import Counter

from django.db.models import Count

from requests_queue.models import Job


class JobCounts(Counter[str]):
    """How many jobs have each status. A retried job counts as its copy."""

    @property
    def open(self) -> int:
        return sum(self[status] for status in Job.OPEN)

    @property
    def is_partly_done(self) -> bool:
        return not self.open and 0 < self[Job.Status.DONE] < self.total()

    def __str__(self) -> str:
        """Such as "2 of 5 jobs done, 1 running, 2 queued"."""
        jobs = "job" if self.total() == 1 else "jobs"
        parts = [f"{self[Job.Status.DONE]:,} of {self.total():,} {jobs} done"]
        for status in Job.Status.values:
            if self[status] and status != Job.Status.DONE:
                parts.append(f"{self[status]:,} {status}")
        return ", ".join(parts)


def job_counts_by_wave(wave_ids: list[int]) -> dict[int, JobCounts]:
    counts = {wave_id: JobCounts() for wave_id in wave_ids}
    jobs = Job.everything.filter(request__wave__in=wave_ids, retried=False)
    groups = jobs.order_by().values_list("request__wave", "status")
    for wave_id, status, count in groups.annotate(Count("pk")):
        counts[wave_id][status] = count
    return counts
