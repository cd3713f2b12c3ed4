"""What every template is given."""

from functools import partial

from django.conf import settings
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from benchsite.navigation import navigation
from benchsite.past_mode import has_a_past, time_shown
from benchsite.pinned_notes import pinned_to_page
from results.queries.catalog_index import catalog_index
from results.queries.lab import this_lab


def site(request: HttpRequest) -> dict[str, object]:
    marks_used: set[str] = set()  # filled as figures are drawn, and read by the legend
    return {
        "lab": SimpleLazyObject(this_lab),
        "site_url": settings.SITE_URL,
        "navigation": navigation(request),
        "has_a_past": has_a_past(request.path),
        "as_of": time_shown(request),
        "has_sample": _has_sample,  # called only by a template that asks
        "pinned_notes": partial(pinned_to_page, request, marks_used),
        "marks_used": marks_used,
    }


def _has_sample() -> bool:
    sources = catalog_index().sources
    return any(source.is_sample and not source.hidden for source in sources)
