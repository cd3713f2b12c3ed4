"""What a wave would run, skip and take. Nothing here writes."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from requests_queue.fleet import Fleet
from requests_queue.matching import Needs
from requests_queue.models import Job
from requests_queue.waves.lines import Line
from requests_queue.waves.planning import digest_of
from requests_queue.waves.skipping import mark_needless
from requests_queue.waves.starting import Choices
from requests_queue.waves.timing import Duration, Timer
from results.core import display
from results.core.batches import grouped
from results.models import Hardware

UNKNOWN = "not known"


class TimedLine(NamedTuple):
    line: Line
    duration: Duration | None
    is_too_large: bool
    has_able_host: bool

    @property
    def takes(self) -> str:
        return _about(self.duration.seconds) if self.duration else UNKNOWN


class MachineTotal(NamedTuple):
    hardware: Hardware
    job_count: int
    skip_count: int
    seconds: float  # of the jobs that have a time
    untimed_count: int
    open_count: int  # the jobs that it has already
    obstacle: str

    @property
    def takes(self) -> str:
        if not self.job_count:
            return "no time"
        if self.untimed_count == self.job_count:
            return UNKNOWN
        if self.untimed_count:
            return (
                f"{_about(self.seconds)}, plus {self.untimed_count} of unknown length"
            )
        return _about(self.seconds)


@dataclass
class Preview:
    jobs: list[TimedLine]
    skipped: list[Line]
    machines: list[MachineTotal]
    digest: str


def preview_of(lines: list[Line], choices: Choices) -> Preview:
    mark_needless(lines, again=choices.measures_again)
    timer, fleet = Timer(lines), Fleet()
    jobs = []
    for line in lines:
        if not line.why_skipped:
            needs = Needs.of_request(line.request, line.build)
            job = TimedLine(
                line,
                timer.duration(line),
                is_too_large=timer.is_too_large(line),
                has_able_host=bool(fleet.able_hosts(line.hardware.pk, needs)),
            )
            jobs.append(job)
    skipped = [line for line in lines if line.why_skipped]
    return Preview(jobs, skipped, _totals(lines, jobs, fleet), digest_of(lines))


def _totals(
    lines: list[Line], jobs: list[TimedLine], fleet: Fleet
) -> list[MachineTotal]:
    open_jobs = Job.everything.filter(status__in=Job.OPEN)
    open_counts = Counter(open_jobs.values_list("hardware", flat=True))
    jobs_by_machine = grouped(jobs, lambda job: job.line.hardware)
    totals = []
    for hardware, its_lines in grouped(lines, lambda line: line.hardware).items():
        its_jobs = jobs_by_machine.get(hardware, [])
        times = [job.duration.seconds for job in its_jobs if job.duration]
        total = MachineTotal(
            hardware=hardware,
            job_count=len(its_jobs),
            skip_count=len(its_lines) - len(its_jobs),
            seconds=sum(times),
            untimed_count=len(its_jobs) - len(times),
            open_count=open_counts[hardware.pk],
            obstacle=_obstacles(fleet, [job.line for job in its_jobs]),
        )
        totals.append(total)
    return totals


def _obstacles(fleet: Fleet, lines: list[Line]) -> str:
    """Say why one machine's jobs would wait, and how many if not all."""
    counts: Counter[str] = Counter()
    for line in lines:
        needs = Needs.of_request(line.request, line.build)
        if obstacle := fleet.obstacle(line.hardware.pk, needs):
            counts[obstacle] += 1
    sentences = []
    for obstacle, count in counts.items():
        share = "" if count == len(lines) else f"For {count:,} of its jobs: "
        sentences.append(share + obstacle)
    return " ".join(sentences)


def _about(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    if seconds < 3570:
        return f"about {seconds / 60:.0f} min"
    return f"about {display.duration(round(seconds / 60) * 60)}"
