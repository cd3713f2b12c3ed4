"""The lab's notes: reading them, publishing one, and marking one as reviewed."""

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from results.access.permissions import admins_only
from results.core.errors import RefusalError
from results.models import Note
from results.pages.notes import render_note
from results.review.notes import publish_note, record_review
from results.views.common import page_of
from results.views.past import audit_number_asked, time_asked


class NoteForm(forms.Form):
    title = forms.CharField(max_length=200)
    body = forms.CharField(
        widget=forms.Textarea({"rows": 14}),
        max_length=50_000,
        help_text=(
            "Markdown. Cite with {{figure:12}}, {{ratio:12/34}} or "
            "{{record:source=lab&metric=decode_tps}}. "
            "A run's page gives each figure's id. A published note is never edited."
        ),
    )


def _published(request: HttpRequest) -> QuerySet[Note]:
    """Return the public notes of the time that the reader asks for."""
    time = time_asked(request)
    if time is None:
        return Note.objects.public()
    return Note.objects.public().filter(published_at__lte=time)


def notes(request: HttpRequest) -> HttpResponse:
    page = page_of(_published(request).only("slug", "title", "published_at"), request)
    return render(request, "results/notes.html", {"page": page, "headline": "Notes"})


def note_page(request: HttpRequest, slug: str) -> HttpResponse:
    public = _published(request).select_related("second_reading")
    note = get_object_or_404(public, slug=slug)
    marks_used: set[str] = set()
    context = {
        "note": note,
        "headline": note.title,
        "html": render_note(note, marks_used, audit_number_asked(request)),
        "marks_used": marks_used,
        "reader": settings.READER_MODEL,
    }
    return render(request, "results/note.html", context)


@admins_only
def new_note(request: HttpRequest) -> HttpResponse:
    form = NoteForm(request.POST or None)
    if form.is_valid():
        try:
            note = publish_note(**form.cleaned_data, actor=request.user.get_username())
        except RefusalError as refusal:
            form.add_error("body", str(refusal))
        else:
            return redirect(note)
    context = {"title": "Publish a note", "form": form, "action": "Publish"}
    return render(request, "form.html", context)


@require_POST
@admins_only
def mark_reviewed(request: HttpRequest, slug: str) -> HttpResponse:
    record_review(get_object_or_404(Note, slug=slug))
    return redirect("desk")
