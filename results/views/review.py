"""A reader's dispute, its answer, and the decision on a quarantined run."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from results.access.limits import ReaderForm, count_submission
from results.access.permissions import admins_only, reviewers_only
from results.models import Change, Dispute, FigureVersion, Run
from results.review import quarantine
from results.review.disputes import answer_dispute, delete_spam
from results.views.common import posted, refusals_as_messages
from results.views.past import audit_number_asked


class DisputeForm(ReaderForm):
    text = forms.CharField(
        label="What is wrong, and how do you know?",
        widget=forms.Textarea({"rows": 5}),
        max_length=4000,
        help_text="The lab answers in public, on the run's page, and may quote you.",
    )


def dispute(request: HttpRequest, figure_id: int) -> HttpResponse:
    figure = get_object_or_404(FigureVersion.objects.public(), figure=figure_id)
    audit_number = audit_number_asked(request)
    form = DisputeForm(request.POST or None)
    with refusals_as_messages(request):
        if form.is_bound:
            count_submission(request)
        if form.is_valid():
            sent = {"figure_id": figure_id, "text": form.cleaned_data["text"]}
            if not Dispute.objects.filter(**sent, answered_at=None).exists():
                Dispute.objects.create(**sent)
            messages.success(
                request,
                "The lab has your dispute. Its answer will appear on this page"
                + ("." if audit_number is None else ", as it is now."),
            )
            return redirect(figure.run)
    context = {
        "title": "Dispute a figure",
        "lead": _disputed(figure, audit_number),
        "form": form,
        "action": "Send",
    }
    return render(request, "form.html", context)


def _disputed(figure: FigureVersion, audit_number: int | None) -> str:
    """Name a figure as it stands, and warn a reader who saw it before a correction."""
    named = f"{figure} of {figure.run}."
    if audit_number is None:
        return named
    public_then = FigureVersion.objects.public(audit_number)
    then = get_object_or_404(public_then, figure=figure.figure_id)
    # Not `then == figure`: a restatement makes a new version too.
    later = Change.everything.filter(run=then.run_id, correction__gt=audit_number)
    if not later.exists():
        return named
    return f"It read {then} then, and its run was corrected since. It is now {named}"


@require_POST
@reviewers_only
def answer(request: HttpRequest, dispute_id: int) -> HttpResponse:
    found = get_object_or_404(Dispute, pk=dispute_id)
    if "spam" in request.POST:
        delete_spam(found.pk)
        return redirect("desk")
    with refusals_as_messages(request, "The answer is published."):
        answer_dispute(
            found.pk,
            posted(request, "answer"),
            quote="quote" in request.POST,
            actor=request.user.get_username(),
        )
    return redirect("desk")


@require_POST
@admins_only
def decide_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    publish = posted(request, "decision") == "publish"
    outcome = "published" if publish else "rejected"
    with refusals_as_messages(request, f"Run {run.pk} is {outcome}."):
        quarantine.decide(
            run.pk,
            publish=publish,
            reason=posted(request, "reason"),
            actor=request.user.get_username(),
        )
    return redirect("desk")
