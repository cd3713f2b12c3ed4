"""What a wave has measured so far."""

from dataclasses import dataclass

from django.db.models import Max, Q

from requests_queue.models import Job, Wave
from requests_queue.models.jobs import JobQuerySet
from results.models import FigureVersion, Run
from results.models.figures import VersionQuerySet
from results.queries.highlights import SUBJECTS
from results.queries.selection import RANKABLE, contenders

# Figures that agree in all of these compete for one record.
LEAGUE = ("hardware", "engine", "protocol", "metric", "model__size")


@dataclass
class Summary:
    open_jobs: int
    figures: list[FigureVersion]  # the headline ones of its new runs
    records: list[FigureVersion]
    refusals: list[FigureVersion]
    failures: list[Job]
    held: int  # how many of its runs are quarantined


def summarise(wave: Wave) -> Summary:
    figures = headlines_of(wave).with_names()
    return Summary(
        open_jobs=wave.jobs.filter(status__in=Job.OPEN).count(),
        figures=list(figures.filter(outcome="ok")),
        records=list(records_of(wave).with_names()),
        refusals=list(figures.filter(outcome="refused")),
        failures=list(failures_of(wave)),
        held=held_count(wave),
    )


def lab_headlines() -> VersionQuerySet:
    standing = FigureVersion.everything.public().filter(withdrawn=False)
    return standing.filter(Q(headline=True) | SUBJECTS, source__kind="lab")


def headlines_of(wave: Wave) -> VersionQuerySet:
    runs = Job.runs.through.objects.filter(job__request__wave=wave).values("run")
    return lab_headlines().filter(run__in=runs).order_by("figure_id")


def records_of(wave: Wave) -> VersionQuerySet:
    """Return its figures that are the lab's best settled speed in their league."""
    speeds = headlines_of(wave).filter(RANKABLE, metric__endswith="_tps", value__gt=0)
    own = list(speeds.settled().values_list("pk", "value", *LEAGUE))
    if not own:
        return speeds.none()
    rivals = lab_headlines().filter(hardware__in=speeds.values("hardware"))
    leagues = contenders(rivals).values_list(*LEAGUE).annotate(best=Max("value"))
    best_values = {tuple(league): best for *league, best in leagues}
    ids = [pk for pk, value, *league in own if value == best_values.get(tuple(league))]
    return speeds.filter(pk__in=ids)


def failures_of(wave: Wave) -> JobQuerySet:
    failed = wave.jobs.filter(status=Job.Status.FAILED, retried=False)
    with_names = failed.select_related("candidate", "hardware", "request")
    return with_names.prefetch_related("attempts")


def held_count(wave: Wave) -> int:
    return Run.everything.filter(jobs__in=wave.jobs, status=Run.Status.HELD).count()
