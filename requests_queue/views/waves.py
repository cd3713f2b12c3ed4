"""The pages of waves and pinned builds."""

from django.contrib import messages
from django.core.paginator import Page
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from requests_queue import hosts, intake, waves
from requests_queue.models import Job, Wave
from requests_queue.views.staff import form_page, refusals_as_form_errors
from requests_queue.waves import summarise
from requests_queue.waves.forms import PinForm, WaveForm
from requests_queue.waves.suggesting import start_suggested
from results.access.permissions import REVIEW, admins_only
from results.models import EnginePin, FigureVersion
from results.pages.answers.builds import build_history
from results.pages.answers.scope import Scope
from results.queries.findings import attach_findings
from results.views.common import (
    id_or_zero,
    page_within,
    posted,
    refusals_as_messages,
    table_download,
)

WAVE_LIST_BYTES = 50_000  # of the page, for each of its four lists


def wave_page(request: HttpRequest, wave_id: int) -> HttpResponseBase:
    is_reviewer = request.user.has_perm(REVIEW)
    waves = Wave.everything.all() if is_reviewer else Wave.objects.public()
    wave = get_object_or_404(waves, pk=wave_id)
    summary = summarise(wave)
    scope = Scope(request)
    setups = {figure.setup for figure in summary.figures}
    shifts = build_history(
        scope, FigureVersion.objects.public().filter(setup__in=setups)
    )
    if scope.tables.is_csv:
        return table_download(scope.tables, [shifts])
    asked = request.GET.get
    records = _page_of_figures(summary.records, asked("records"))
    refusals = _page_of_figures(summary.refusals, asked("refusals"))
    rows = _page_of_figures(summary.figures, asked("rows"))
    failures = page_within(
        WAVE_LIST_BYTES, summary.failures, _failure_text, asked("failures")
    )
    context = {
        "wave": wave,
        "summary": summary,
        "records": records,
        "refusals": refusals,
        "rows": rows,
        "failures": failures,
        "tables": scope.tables.tables([shifts]),
    }
    return render(request, "requests_queue/wave.html", context)


def _page_of_figures(
    figures: list[FigureVersion], number: str | None
) -> Page[FigureVersion]:
    page = page_within(WAVE_LIST_BYTES, figures, lambda figure: figure.note, number)
    attach_findings(page)
    return page


def _failure_text(job: Job) -> str:
    return job.last_attempt.cause if job.last_attempt else ""


@admins_only
def new_wave(request: HttpRequest) -> HttpResponse:
    form = WaveForm(request.POST or None, for_staff=True)
    if form.is_valid():
        name = form.cleaned_data["name"]
        protocols = form.cleaned_data["protocols"]
        actor = request.user.get_username()
        with refusals_as_form_errors(form):
            ask = form.ask()
            intake.check_wave_size(ask, protocols)
            return redirect(waves.start_wave(name, ask, protocols, actor=actor))
    return form_page(request, form, title="Start a wave", action="Queue it")


@require_POST
@admins_only
def suggested_wave(request: HttpRequest) -> HttpResponse:
    pairs = []
    for text in request.POST.getlist("pair"):
        model_id, _, hardware_id = text.partition(" ")
        pairs.append((id_or_zero(model_id), id_or_zero(hardware_id)))
    with refusals_as_messages(request):
        return redirect(start_suggested(pairs, actor=request.user.get_username()))
    return redirect("desk")


@admins_only
def pins(request: HttpRequest) -> HttpResponse:
    """Pin an engine build, in two steps.

    The first submission lists the rows that the build would leave behind. The second
    pins it, and says whether to run those rows again.
    """
    form = PinForm(request.POST or None)
    if not form.is_valid():
        return _pins_page(request, form, affected=None)
    engine = form.cleaned_data["engine"]
    build = form.cleaned_data["build"]
    choice = posted(request, "choice")
    if choice:
        actor = request.user.get_username()
        wave = waves.change_pin(engine, build, rerun=choice == "rerun", actor=actor)
        return redirect(wave or "pins")
    affected = waves.jobs_off_build(engine, build)
    if not hosts.any_host_has_build(engine, build):
        messages.warning(
            request,
            f"No host reports build {build} of {engine}, "
            "so every new run would be flagged.",
        )
    return _pins_page(request, form, affected)


def _pins_page(
    request: HttpRequest, form: PinForm, affected: list[Job] | None
) -> HttpResponse:
    context = {
        "title": "Pinned engine builds",
        "form": form,
        "affected": affected,
        "pins": EnginePin.objects.all(),
    }
    return render(request, "requests_queue/pins.html", context)
