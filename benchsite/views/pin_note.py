"""Pinning a note to one of the site's places, and unpinning it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst

from benchsite.pinned_notes import FRONT_PAGE, PLACES
from results.access.permissions import admins_only
from results.core.batches import grouped
from results.core.errors import RefusalError
from results.models import Note
from results.review import notes


def _choices() -> dict[str, object]:
    by_section = grouped(PLACES.values(), lambda place: place.section)
    return {
        section: {place.key: capfirst(place.name) for place in places}
        for section, places in by_section.items()
    }


class PinForm(forms.Form):
    place = forms.ChoiceField(
        label="Pin it to",
        choices=_choices(),
        help_text="A note that is pinned to a section stands on each of its tabs.",
    )


@admins_only
def pin_note(request: HttpRequest, slug: str) -> HttpResponse:
    note = get_object_or_404(Note, slug=slug)
    actor = request.user.get_username()
    if "unpin" in request.POST:
        notes.unpin_note(note, actor=actor)
        messages.success(request, "The note is no longer pinned.")
        return redirect(note)
    form = PinForm(
        request.POST or None, initial={"place": note.pinned_to or FRONT_PAGE}
    )
    if form.is_valid():
        place = PLACES[form.cleaned_data["place"]]
        try:
            notes.pin_note(note, place.key, place.name, actor=actor)
        except RefusalError as refusal:
            form.add_error("place", str(refusal))
        else:
            messages.success(request, f"The note is pinned to {place.name}.")
            return redirect(note)
    context = {
        "title": f"Pin “{note}”",
        "note": note,
        "place": PLACES.get(note.pinned_to),
        "form": form,
    }
    return render(request, "benchsite/pin_note.html", context)
