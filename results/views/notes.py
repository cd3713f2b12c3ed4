"""Reading the lab's notes, as they are and as they were."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_safe

from results.access.permissions import ADMINISTER
from results.models import Note, NoteImage, NoteVersion
from results.pages.note_changes import changed_passages
from results.pages.notes import render_note
from results.views.common import id_or_zero, page_of
from results.views.past import audit_number_asked

A_YEAR_S = 365 * 24 * 3600


def notes(request: HttpRequest) -> HttpResponse:
    versions = NoteVersion.objects.public(audit_number_asked(request))
    page = page_of(versions.defer("body", "note__body"), request)
    return render(request, "results/notes.html", {"page": page, "headline": "Notes"})


def note_page(request: HttpRequest, slug: str) -> HttpResponse:
    audit_number = audit_number_asked(request)
    is_admin = request.user.has_perm(ADMINISTER)
    visible = Note.everything.all() if is_admin else Note.everything.public()
    note = get_object_or_404(visible.select_related("second_reading"), slug=slug)
    history = _history(note, audit_number)
    texts = [version for version in history if version.event in NoteVersion.NEW_TEXT]
    text = _text_asked(request, texts)
    marks_used: set[str] = set()
    html = render_note(text, marks_used, audit_number)
    context = {
        "note": note,
        "headline": text.title,
        "text": text,
        "html": html,
        "has_changed_values": "<del>" in html,
        "is_replaced": text != texts[0],
        "withdrawal": history[0] if history[0].withdrawn else None,
        "history": history,
        "is_hidden": is_admin and not Note.everything.public().contains(note),
        "marks_used": marks_used,
        "reader": settings.READER_MODEL,
    }
    if "version" in request.GET and text != texts[-1]:
        context["changes"] = changed_passages(texts[texts.index(text) + 1], text)
    return render(request, "results/note.html", context)


def _history(note: Note, audit_number: int | None) -> list[NoteVersion]:
    """Return a note's publication, revisions and withdrawals, the newest first."""
    events = [*NoteVersion.NEW_TEXT, NoteVersion.Event.WITHDRAWN]
    versions = NoteVersion.everything.filter(note=note, event__in=events)
    if audit_number is not None:
        versions = versions.filter(since__lte=audit_number)
    if history := list(versions.defer("body", "cited").order_by("-since")):
        return history
    raise Http404


def _text_asked(request: HttpRequest, texts: list[NoteVersion]) -> NoteVersion:
    if "version" not in request.GET:
        return texts[0]
    for text in texts:
        if text.since == id_or_zero(request.GET["version"]):
            return text
    raise Http404


@require_safe
def note_image(request: HttpRequest, key: str) -> HttpResponse:
    """Serve an image for good. Until a public note shows it, only an admin sees it."""
    is_public = NoteImage.objects.public().filter(key=key).exists()
    if not (is_public or request.user.has_perm(ADMINISTER)):
        raise Http404
    image = get_object_or_404(NoteImage, key=key)
    response = HttpResponse(bytes(image.content), content_type=image.content_type)
    if is_public:
        patch_cache_control(response, public=True, max_age=A_YEAR_S, immutable=True)
    else:
        patch_cache_control(response, private=True, no_store=True)
    return response
