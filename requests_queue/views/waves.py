"""What staff do to waves, and the page of pinned builds."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from requests_queue import hosts, intake, waves
from requests_queue.models import Job, Repeat, Wave
from requests_queue.views.staff import refusals_as_form_errors
from requests_queue.waves import repeating, steering
from requests_queue.waves.forms import ChoicesForm, PinForm, WaveForm
from requests_queue.waves.lines import Line
from requests_queue.waves.planning import cross
from requests_queue.waves.previewing import preview_of
from requests_queue.waves.starting import (
    Choices,
    OutdatedPreviewError,
    change_wave,
    queue_wave,
)
from requests_queue.waves.suggesting import start_suggested
from results.access.permissions import admins_only, reviewers_only
from results.models import EnginePin
from results.views.common import id_or_zero, posted, refusals_as_messages, refusals_on
from results.views.editing import keep_others_edits

PREVIEW_ROWS = 200  # on one page of each of its lists


@admins_only
def new_wave(request: HttpRequest) -> HttpResponse:
    """Show what a wave would do. A form sent without `preview` starts it."""
    initial = {"roadmap_item": id_or_zero(request.GET.get("roadmap_item", ""))}
    form = WaveForm(request.POST or None, initial=initial, for_staff=True)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        with refusals_as_form_errors(form):
            ask, protocols = form.ask(), form.cleaned_data["protocols"]
            intake.check_wave_size(ask, protocols)
            lines = cross(ask, protocols)
            if "preview" not in request.POST:
                if wave := _start_unless_outdated(request, form, lines):
                    return redirect(wave)
            context |= _preview(request, lines, form.choices())
    return render(request, "requests_queue/new_wave.html", context)


def _start_unless_outdated(
    request: HttpRequest, form: WaveForm, lines: list[Line]
) -> Wave | None:
    try:
        return queue_wave(
            form.cleaned_data["name"],
            lines,
            actor=request.user.get_username(),
            choices=form.choices(),
            previewed=posted(request, "previewed"),
        )
    except OutdatedPreviewError as outdated:
        messages.warning(request, str(outdated))
        return None


def _preview(
    request: HttpRequest, lines: list[Line], choices: Choices
) -> dict[str, object]:
    preview = preview_of(lines, choices)
    asked = request.GET.get
    return {
        "preview": preview,
        "repeat": Repeat(**choices.schedule._asdict()),
        "jobs": Paginator(preview.jobs, PREVIEW_ROWS).get_page(asked("jobs")),
        "skipped": Paginator(preview.skipped, PREVIEW_ROWS).get_page(asked("skipped")),
    }


@admins_only
def edit_wave(request: HttpRequest, wave_id: int) -> HttpResponse:
    wave = get_object_or_404(Wave, pk=wave_id)
    form = ChoicesForm(request.POST or None, initial=ChoicesForm.values_for(wave))
    keep_others_edits(form)
    if form.is_valid():
        with refusals_on(form):
            change_wave(wave, form.cleaned_data["name"], form.choices())
            return redirect(wave)
    lead = (
        "A change applies to all its rounds. A new schedule counts its days from now."
    )
    context = {
        "form": form,
        "title": f"Edit {wave.name}",
        "lead": lead,
        "action": "Save",
    }
    return render(request, "form.html", context)


@require_POST
@reviewers_only
def cancel_wave(request: HttpRequest, wave_id: int) -> HttpResponse:
    wave = get_object_or_404(Wave, pk=wave_id)
    actor, reason = request.user.get_username(), posted(request, "reason")
    with refusals_as_messages(request):
        count = steering.cancel_the_rest(wave, actor=actor, reason=reason)
        messages.success(request, f"Cancelled {count:,} job{pluralize(count)}.")
    return redirect(wave)


@require_POST
@reviewers_only
def retry_wave(request: HttpRequest, wave_id: int) -> HttpResponse:
    wave = get_object_or_404(Wave, pk=wave_id)
    actor, status = request.user.get_username(), posted(request, "status")
    with refusals_as_messages(request):
        count = steering.retry_jobs(wave, status, actor=actor)
        messages.success(request, f"Queued {count:,} job{pluralize(count)} again.")
    return redirect(wave)


@require_POST
@admins_only
def run_wave_again(request: HttpRequest, wave_id: int) -> HttpResponse:
    wave = get_object_or_404(Wave, pk=wave_id)
    with refusals_as_messages(request):
        wave = repeating.run_again(wave, actor=request.user.get_username())
    return redirect(wave)


@require_POST
@admins_only
def stop_repeating(request: HttpRequest, wave_id: int) -> HttpResponse:
    wave = get_object_or_404(Wave, pk=wave_id)
    with refusals_as_messages(request, "No further round will start."):
        repeating.set_schedule(wave, repeating.NEVER)
    return redirect(wave)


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
