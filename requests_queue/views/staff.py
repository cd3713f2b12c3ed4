"""What reviewers and admins do to requests."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from requests_queue import decisions, questions
from requests_queue.forms import AskForm, PlanForm, RequestForm
from requests_queue.models import Job, Request
from results.access.permissions import ADMINISTER, reviewers_only
from results.views.common import id_or_zero, posted, refusals_as_messages, refusals_on
from results.views.editing import keep_others_edits

MOVES = ("top", "up", "down")
DECISIONS = ("approve", "decline", "cancel", "merge", *MOVES, "answer")


@require_POST
@reviewers_only
def decide(request: HttpRequest, request_id: int) -> HttpResponse:
    asked = get_object_or_404(Request, pk=request_id)
    decision = posted(request, "decision")
    if decision not in DECISIONS:
        raise BadRequest(f"decision: Choose one of {', '.join(DECISIONS)}.")
    with refusals_as_messages(request):
        _apply_decision(request, asked, decision)
    if decision in MOVES:
        return redirect("queue")
    return redirect(asked)


def _typed_for(request: HttpRequest, asked: Request, name: str) -> str:
    """Read a field of a decision. The desk's one form has them for many requests."""
    return posted(request, f"{name}-{asked.pk}") or posted(request, name)


def _apply_decision(request: HttpRequest, asked: Request, decision: str) -> None:
    actor = request.user.get_username()
    reason = _typed_for(request, asked, "reason")
    if decision == "approve":
        spill = "spill" in request.POST or f"spill-{asked.pk}" in request.POST
        seen = _typed_for(request, asked, "seen")
        decisions.approve(asked.pk, actor=actor, reason=reason, spill=spill, seen=seen)
    elif decision == "answer":
        questions.answer(asked.pk, actor=actor, reason=reason)
    elif decision == "decline":
        decisions.decline(asked.pk, actor=actor, reason=reason)
    elif decision == "cancel":
        job = request.POST.get("job")
        job_id = id_or_zero(job.strip()) if job else None  # None cancels every job
        decisions.cancel(asked.pk, actor=actor, reason=reason, job_id=job_id)
    elif decision == "merge":
        into_id = id_or_zero(_typed_for(request, asked, "into"))
        decisions.merge(asked.pk, into_id, actor=actor)
    else:
        decisions.move(asked.pk, decision, actor=actor)


@require_POST
@reviewers_only
def approve_many(request: HttpRequest) -> HttpResponse:
    ticked_ids = [id_or_zero(text) for text in request.POST.getlist("request")]
    if not ticked_ids:
        messages.error(request, "Tick the requests to queue first.")
    for asked in Request.everything.filter(pk__in=ticked_ids):
        with refusals_as_messages(request, f"Approved {asked}."):
            _apply_decision(request, asked, "approve")
    return redirect("desk")


@require_POST
@reviewers_only
def retry_job(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    if "dismiss" in request.POST:
        Job.objects.filter(pk=job.pk).update(dismissed=True)
        return redirect("desk")
    build = posted(request, "engine_build")[:80]
    with refusals_as_messages(request):
        decisions.retry(job.pk, actor=request.user.get_username(), engine_build=build)
    return redirect(job.request)


@reviewers_only
def edit_request(request: HttpRequest, request_id: int) -> HttpResponse:
    asked = get_object_or_404(Request, pk=request_id)
    initial = RequestForm.values_of(asked)
    form_class = AskForm if asked.is_question or asked.question else RequestForm
    form = form_class(request.POST or None, initial=initial, for_staff=True)
    keep_others_edits(form)
    if form.is_valid():
        actor = request.user.get_username()
        with refusals_as_form_errors(form):
            decisions.edit(asked.pk, form.ask(), actor=actor)
            return redirect(asked)
    return form_page(request, form, title="Edit a request", action="Save")


@reviewers_only
def plan_work(request: HttpRequest) -> HttpResponse:
    form = PlanForm(
        request.POST or None,
        initial={"roadmap_item": request.GET.get("roadmap_item")},
        for_admin=request.user.has_perm(ADMINISTER),
    )
    if form.is_valid():
        actor, item = request.user.get_username(), form.cleaned_data.get("roadmap_item")
        with refusals_as_form_errors(form):
            return redirect(decisions.plan(form.ask(), actor=actor, roadmap_item=item))
    return form_page(request, form, title="Post planned work", action="Post it")


@contextmanager
def refusals_as_form_errors(form: RequestForm) -> Iterator[None]:
    try:
        with refusals_on(form):
            yield
    except ValidationError as error:
        form.refuse(error)


def form_page(
    request: HttpRequest, form: RequestForm, *, title: str, action: str
) -> HttpResponse:
    context = {"form": form, "title": title, "action": action}
    return render(request, "requests_queue/new.html", context)
