"""Writing, revising and withdrawing a note, and marking one as reviewed."""

import re
from pathlib import PurePath
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from results.access.permissions import admins_only
from results.core import images
from results.core.errors import ConflictError, RefusalError
from results.models import Note
from results.pages import embeds
from results.pages.notes import render_note
from results.review import note_text, notes
from results.review.note_images import store_image
from results.views.common import MAX_POSTED_LENGTH, refusals_on

MAX_UPLOADS = 5  # at a time, since each takes a moment to re-encode
LIMITS = {
    "references": note_text.MAX_REFERENCES,
    "embeds": note_text.MAX_EMBEDS,
    "images": note_text.MAX_IMAGES,
    "usual_rows": embeds.USUAL_ROWS,
    "most_rows": embeds.MOST_ROWS,
}


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class NoteForm(forms.Form):
    """Valid if its note can be shown. A preview needs no more than the text."""

    title = forms.CharField(max_length=200)
    body = forms.CharField(widget=forms.Textarea({"rows": 18}), max_length=50_000)
    images = forms.Field(
        required=False,
        widget=SeveralFiles({"accept": images.ACCEPT}),
        help_text=f"{images.LIMITS} Preview adds a line for each to the text.",
    )

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        data = request.POST.copy() if request.method == "POST" else None
        super().__init__(data, **options)
        self.is_preview = "preview" in request.POST
        self.draft: Note | None = None
        self._refused_images: list[str] = []
        if data is not None:
            uploads = request.FILES.getlist("images")
            data["body"] = self._with_images(str(data.get("body", "")), uploads)
        if self.is_preview:
            for name in self.fields.keys() - {"body"}:
                self.fields[name].required = False

    def _with_images(self, body: str, uploads: list[UploadedFile]) -> str:
        """Store the uploads and name them in the text.

        That comes before any check, since a browser forgets a form's files.
        """
        for upload in uploads[:MAX_UPLOADS]:
            try:
                image = store_image(upload.read(images.MAX_BYTES + 1))
            except RefusalError as refusal:
                self._refused_images.append(f"{upload.name}: {refusal}")
                continue
            if image.url not in body:
                name = re.sub(r"[\W_]+", " ", PurePath(upload.name or "").stem).strip()
                body = f"{body.rstrip()}\n\n![{name}]({image.url})".lstrip("\n")
        if left_over := uploads[MAX_UPLOADS:]:
            self._refused_images.append(
                f"Add {MAX_UPLOADS} images at a time. "
                f"Those from {left_over[0].name} on were not added."
            )
        return body

    def clean_images(self) -> None:
        if self._refused_images:
            raise forms.ValidationError(self._refused_images)

    def clean_body(self) -> str:
        body: str = self.cleaned_data["body"]
        try:
            draft = notes.draft_note(self.cleaned_data.get("title", ""), body)
            embeds.require_showable(note_text.read_contents(body).embeds)
        except RefusalError as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        self.draft = draft
        return body

    def is_to_publish(self) -> bool:
        return self.is_valid() and not self.is_preview


class RevisionForm(NoteForm):
    reason = forms.CharField(
        max_length=MAX_POSTED_LENGTH,
        help_text="Readers see it, with what changed and the old text.",
    )
    based_on = forms.CharField(required=False, widget=forms.HiddenInput)


class WithdrawalForm(forms.Form):
    reason = forms.CharField(
        max_length=MAX_POSTED_LENGTH, widget=forms.Textarea({"rows": 3})
    )


@admins_only
def new_note(request: HttpRequest) -> HttpResponse:
    form = NoteForm(request)
    if form.is_to_publish():
        title, body = form.cleaned_data["title"], form.cleaned_data["body"]
        if same := Note.objects.filter(title=title, body=body, withdrawn=False).first():
            messages.info(request, "This note is already published.")  # as after Back
            return redirect(same)
        try:
            note = notes.publish_note(title, body, actor=request.user.get_username())
        except RefusalError as refusal:
            form.add_error("body", str(refusal))
        else:
            return redirect(note)
    return _writing_page(request, form, "Write a note", "Publish")


@admins_only
def revise(request: HttpRequest, slug: str) -> HttpResponse:
    note = get_object_or_404(Note, slug=slug)
    initial = {"title": note.title, "body": note.body}
    form = RevisionForm(
        request, initial=initial | {"based_on": notes.fingerprint(note)}
    )
    if form.is_to_publish():
        given = form.cleaned_data
        try:
            notes.revise_note(
                note,
                given["title"],
                given["body"],
                reason=given["reason"],
                based_on=given["based_on"],
                actor=request.user.get_username(),
            )
        except RefusalError as refusal:
            form.add_error(None, str(refusal))
            if isinstance(refusal, ConflictError):  # it is said once
                form.data = {**given, "based_on": notes.fingerprint(note)}
        else:
            return redirect(note)
    action = "Reinstate it" if note.withdrawn else "Publish the revision"
    return _writing_page(request, form, "Revise a note", action, note=note)


def _writing_page(
    request: HttpRequest, form: NoteForm, title: str, action: str, **context: object
) -> HttpResponse:
    marks_used: set[str] = set()
    context |= {"title": title, "form": form, "action": action, "limits": LIMITS}
    if form.is_preview and form.draft:
        context |= {
            "html": render_note(form.draft, marks_used),
            "marks_used": marks_used,
        }
    return render(request, "results/write_note.html", context)


@admins_only
def withdraw(request: HttpRequest, slug: str) -> HttpResponse:
    note = get_object_or_404(Note, slug=slug)
    if note.withdrawn:
        messages.info(request, "The note is withdrawn already.")
        return redirect(note)
    form = WithdrawalForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        reason = form.cleaned_data["reason"]
        with refusals_on(form):
            notes.withdraw_note(note, reason=reason, actor=request.user.get_username())
            return redirect(note)
    context = {
        "title": f"Withdraw “{note}”",
        "lead": (
            "Its page stays, with your reason above its text. It is unpinned, and "
            "leaves the pages of what it cites. Revising it later reinstates it."
        ),
        "form": form,
        "action": "Withdraw it",
    }
    return render(request, "form.html", context)


@require_POST
@admins_only
def mark_reviewed(request: HttpRequest, slug: str) -> HttpResponse:
    notes.record_review(get_object_or_404(Note, slug=slug))
    return redirect("desk")
