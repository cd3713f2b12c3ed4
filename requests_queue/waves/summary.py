"""What a wave has measured so far."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Max

from requests_queue.models import Job, Wave
from results.models import FigureVersion, Run
from results.models.figures import VersionQuerySet
from results.queries.selection import contenders


@dataclass
class Summary:
    open_jobs: int
    figures: list[FigureVersion]  # the headline ones of its new runs
    records: list[FigureVersion]
    refusals: list[FigureVersion]
    failures: list[Job]
    held: int  # how many of its runs are quarantined


class _League(NamedTuple):
    """Figures that agree in all of these compete for one record."""

    hardware_id: int | None
    engine: str
    protocol: str
    metric: str
    model_size: str


def summarise(wave: Wave) -> Summary:
    jobs = Job.objects.filter(request__in=wave.requests.public())
    lab_figures = FigureVersion.objects.public().filter(
        source__kind="lab", headline=True, withdrawn=False
    )
    wave_figures = lab_figures.with_names().filter(run__jobs__in=jobs)
    figures = list(wave_figures.order_by("figure_id"))
    failed_jobs = (
        jobs.filter(status=Job.Status.FAILED, retried=False)
        .select_related("candidate", "hardware", "request")
        .prefetch_related("attempts")
    )
    return Summary(
        open_jobs=jobs.filter(status__in=Job.OPEN).count(),
        figures=[figure for figure in figures if figure.outcome == "ok"],
        records=_records_among(figures, lab_figures),
        refusals=[figure for figure in figures if figure.outcome == "refused"],
        failures=list(failed_jobs.order_by("pk")),
        held=Run.everything.filter(jobs__in=jobs, status=Run.Status.HELD).count(),
    )


def _records_among(
    figures: list[FigureVersion], lab_figures: VersionQuerySet
) -> list[FigureVersion]:
    """Return the figures that are the lab's best settled speed in their league."""
    best_values = _best_values(lab_figures)
    records = []
    for figure in figures:
        is_speed = figure.metric.endswith("_tps")
        if not (is_speed and figure.rankable and figure.settled and figure.value):
            continue
        if figure.value == best_values.get(_league_of(figure)):
            records.append(figure)
    return records


def _best_values(figures: VersionQuerySet) -> dict[_League, float]:
    leagues = contenders(figures).values_list(
        "hardware", "engine", "protocol", "metric", "model__size"
    )
    best_values = {}
    for *league, best in leagues.annotate(best=Max("value")):
        best_values[_League(*league)] = best
    return best_values


def _league_of(figure: FigureVersion) -> _League:
    return _League(
        hardware_id=figure.hardware_id,
        engine=figure.engine,
        protocol=figure.protocol,
        metric=figure.metric,
        model_size=figure.model.size,
    )
