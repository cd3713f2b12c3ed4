"""The places to which a note can be pinned: the front page, a section or one tab."""

from typing import NamedTuple

from django.http import HttpRequest
from django.utils.safestring import SafeString
from django.utils.text import slugify

from benchsite.past_mode import time_shown
from benchsite.reader_pages import SECTIONS
from results.models import NoteVersion
from results.pages.notes import render_opening
from results.queries.notes import pinned_notes
from results.queries.past import audit_number_at

FRONT_PAGE = "results"


class Place(NamedTuple):
    key: str  # as a note stores it
    name: str  # to follow "pinned to"
    section: str
    routes: tuple[str, ...]  # of the pages that show its notes


class PinnedNote(NamedTuple):
    version: NoteVersion
    opening: SafeString


def _places() -> list[Place]:
    places = [Place(FRONT_PAGE, "the front page", "", (FRONT_PAGE,))]
    for section, pages in SECTIONS.items():
        tabs = [page for page in pages if page.tab]
        key, routes = f"section-{slugify(section)}", tuple(tab.name for tab in tabs)
        places.append(Place(key, f"the section “{section}”", section, routes))
        for tab in tabs:
            if tab.name != FRONT_PAGE:
                name = f"the page “{tab.tab}”"
                places.append(Place(tab.name, name, section, (tab.name,)))
    return places


PLACES = {place.key: place for place in _places()}


def pinned_to_page(request: HttpRequest, marks_used: set[str]) -> list[PinnedNote]:
    """Return the notes that a request's page shows, at the time that it shows."""
    route = request.resolver_match.view_name if request.resolver_match else ""
    keys = [place.key for place in PLACES.values() if route in place.routes]
    if not keys:
        return []
    audit_number = audit_number_at(time_shown(request))
    return [
        PinnedNote(version, render_opening(version, marks_used, audit_number))
        for version in pinned_notes(keys, audit_number)
    ]
