"""The pages on which staff turn a question into jobs, or put it on the roadmap."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from requests_queue import questions
from requests_queue.forms import JobsForm
from requests_queue.models import Request
from requests_queue.roadmap import placing
from requests_queue.roadmap.forms import PlacementForm, QuestionForm
from requests_queue.views.staff import (
    form_page,
    refusals_as_form_errors,
)
from results.access.permissions import admins_only, reviewers_only
from results.views.common import refusals_as_messages, refusals_on


@reviewers_only
def turn_into_jobs(request: HttpRequest, request_id: int) -> HttpResponse:
    asked = get_object_or_404(Request, pk=request_id)
    if request.method != "POST":
        with refusals_as_messages(request):
            questions.undecided_question(asked.pk)
        if not (asked.is_question and asked.is_open):
            return redirect(asked)
    initial = JobsForm.values_of(asked)
    form = JobsForm(request.POST or None, initial=initial, for_staff=True)
    if form.is_valid():
        actor = request.user.get_username()
        with refusals_as_form_errors(form):
            questions.turn_into_jobs(asked.pk, form.ask(), actor=actor)
            return redirect(asked)
    title = f"Turn question {asked.pk} into jobs"
    return form_page(request, form, title=title, action="Queue the jobs")


@admins_only
def place_request(request: HttpRequest, request_id: int) -> HttpResponse:
    asked = get_object_or_404(Request, pk=request_id)
    if request.method != "POST" and (obstacle := placing.why_not_placed(asked)):
        messages.error(request, obstacle)
        return redirect(asked)
    # A form that was filled in before someone else decided must keep its words.
    if (asked.is_question and asked.is_open) or "title" in request.POST:
        return _place_question(request, asked)
    initial = {"roadmap_item": asked.roadmap_item_id}
    form = PlacementForm(request.POST or None, initial=initial)
    if form.is_valid():
        item = form.cleaned_data["roadmap_item"]
        with refusals_on(form):
            placing.place(asked.pk, item, actor=request.user.get_username())
            return redirect(asked)
    return _placing_page(request, asked, form, "Save")


def _place_question(request: HttpRequest, asked: Request) -> HttpResponse:
    form = QuestionForm(request.POST or None)
    if form.is_valid():
        values, actor = form.cleaned_data, request.user.get_username()
        with refusals_on(form):
            if item := values["roadmap_item"]:
                placing.place(asked.pk, item, actor=actor)
            else:
                title, text = values["title"], values["text"]
                item = placing.make_item_of(asked.pk, title, text, actor=actor)
            return redirect(item)
    return _placing_page(request, asked, form, "Put it on the roadmap")


def _placing_page(
    request: HttpRequest, asked: Request, form: object, action: str
) -> HttpResponse:
    title = f"Request {asked.pk} on the roadmap"
    context = {"asked": asked, "form": form, "title": title, "action": action}
    return render(request, "requests_queue/place.html", context)
