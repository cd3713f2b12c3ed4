"""The pages on which anyone follows waves."""

from django.core.paginator import Page, Paginator
from django.db.models import Exists, OuterRef, Prefetch
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from requests_queue.models import Attempt, Job, Repeat, RoadmapItem, Wave
from requests_queue.models.waves import WaveQuerySet
from requests_queue.ranking import attach_waits
from requests_queue.waves import summary
from requests_queue.waves.moves_report import in_a_sentence, moves_listing, ranked_moves
from requests_queue.waves.progress import machine_waits, progress_of, with_progress
from requests_queue.waves.repeating import obstacle_to_rounds
from results.access.permissions import REVIEW
from results.models import FigureVersion, Run
from results.models.embargo import hiding_embargoed
from results.models.figures import VersionQuerySet
from results.pages.listing import ROWS_PER_PAGE, TableQuery
from results.queries.findings import attach_findings
from results.views.common import id_or_zero, page_of, rows_within, table_download

WAVE_LIST_BYTES = 50_000  # of the page, for each list that holds free text
LISTED_REPEATS = 50


def wave_list(request: HttpRequest) -> HttpResponse:
    waves = _visible_waves(request).select_related("repeat")
    later_round = Wave.everything.filter(
        repeat=OuterRef("repeat"), round__gt=OuterRef("round")
    )
    waves = waves.annotate(is_latest=~Exists(later_round)).order_by("-pk")
    active = Repeat.objects.exclude(every_days=None, on_new_build=False)
    repeating = waves.filter(repeat__in=active, is_latest=True)
    if repeat_id := id_or_zero(request.GET.get("repeat", "")):
        waves = waves.filter(repeat=repeat_id)
    page = page_of(waves, request)
    context = {
        "page": page,
        "waves": with_progress(page),
        "repeating": [
            (wave, obstacle_to_rounds(wave.repeat))
            for wave in repeating[: 0 if repeat_id else LISTED_REPEATS]
            if wave.repeat
        ],
        "shows_rounds": bool(repeat_id),
    }
    return render(request, "requests_queue/waves.html", context)


def wave_page(request: HttpRequest, wave_id: int) -> HttpResponseBase:
    wave = get_object_or_404(_visible_waves(request), pk=wave_id)
    tables = TableQuery(request)
    moves = ranked_moves(wave)
    if tables.is_csv:
        return table_download(tables, [moves_listing(moves)])
    skips = Paginator(wave.skips.select_related("hardware"), ROWS_PER_PAGE)
    context = {
        "wave": wave,
        "is_embargoed": not Wave.everything.public().contains(wave),
        "roadmap_item": RoadmapItem.objects.filter(waves=wave).first(),  # or hidden
        "progress": progress_of(wave),
        "waits": machine_waits(wave),
        "held": summary.held_count(wave),
        "moved": in_a_sentence(moves),
        "awaits_confirming": any(move.kind == "unconfirmed" for move in moves),
        "tables": tables.tables([moves_listing(moves)]),
        "skips": skips.get_page(request.GET.get("skipped")),
        **_jobs(request, wave),
        **_results(request, wave),
        **_rounds(wave),
    }
    with hiding_embargoed(not request.user.has_perm(REVIEW)):
        return render(request, "requests_queue/wave.html", context)


def _visible_waves(request: HttpRequest) -> WaveQuerySet:
    waves = Wave.everything.all()
    return waves if request.user.has_perm(REVIEW) else waves.public()


def _jobs(request: HttpRequest, wave: Wave) -> dict[str, object]:
    standing = FigureVersion.everything.filter(
        run=OuterRef("pk"), until=None, withdrawn=False
    )
    runs = Run.everything.annotate(stands=Exists(standing)).order_by("pk")
    jobs = wave.jobs.select_related("request", "candidate", "hardware")
    jobs = jobs.prefetch_related("attempts", Prefetch("runs", runs))
    status = request.GET.get("status", "")
    if status in Job.Status.values:
        jobs = jobs.filter(status=status, retried=False)
    else:
        status = ""
    page = Paginator(jobs, ROWS_PER_PAGE).get_page(request.GET.get("jobs"))
    if any(job.status == Job.Status.QUEUED for job in page):
        attach_waits(page)
    return {"jobs": page, "status": status}


def _results(request: HttpRequest, wave: Wave) -> dict[str, object]:
    asked = request.GET.get
    figures = summary.headlines_of(wave)
    failures = summary.failures_of(wave)
    causes = Attempt.objects.filter(job__in=failures).values_list("cause", flat=True)
    size = min(ROWS_PER_PAGE, rows_within(WAVE_LIST_BYTES, list(causes), str))
    return {
        "records": _figures(summary.records_of(wave), asked("records")),
        "refusals": _refusals(figures.filter(outcome="refused"), asked("refusals")),
        "rows": _figures(figures.filter(outcome="ok"), asked("rows")),
        "failures": Paginator(failures, size).get_page(asked("failures")),
    }


def _refusals(figures: VersionQuerySet, number: str | None) -> Page[FigureVersion]:
    notes = list(figures.values_list("note", flat=True))
    return _figures(figures, number, rows_within(WAVE_LIST_BYTES, notes, str))


def _figures(
    figures: VersionQuerySet, number: str | None, size: int = ROWS_PER_PAGE
) -> Page[FigureVersion]:
    page = Paginator(figures.with_names(), size).get_page(number)
    attach_findings(page)
    return page


def _rounds(wave: Wave) -> dict[str, object]:
    repeat = wave.repeat
    if repeat is None:
        return {"latest": wave}
    rounds = Wave.everything.filter(repeat=repeat)
    return {
        "latest": repeat.latest_round,
        "round_before": rounds.filter(round=wave.round - 1).first(),
        "round_after": rounds.filter(round=wave.round + 1).first(),
        "open_round": rounds.filter(requests__jobs__in=repeat.open_jobs).first(),
        "obstacle": obstacle_to_rounds(repeat),
    }
