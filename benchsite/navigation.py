"""The header's links and the tabs below them, for one request."""

from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest

from benchsite.reader_pages import READER_PAGES, SECTIONS, ReaderPage
from results.pages.query_string import pairs_without
from results.queries.table import ROW_FILTERS


class NavigationLink(NamedTuple):
    label: str
    url: str
    is_current: bool


class Navigation(NamedTuple):
    sections: list[NavigationLink]
    tabs: list[NavigationLink]


def navigation(request: HttpRequest) -> Navigation:
    covering = [page for page in READER_PAGES if page.covers(request.path)]
    with_tab = [page for page in covering if page.tab]
    current = max(with_tab or covering, key=lambda page: len(page.url), default=None)
    # These say which setups a reader cares about, so they mean the same on every page.
    filters = [pair for pair in pairs_without(request) if pair[0] in ROW_FILTERS]
    keeps_filters = bool(filters and current and current.takes_filters)
    query = f"?{urlencode(filters)}" if keeps_filters else ""

    def link(label: str, page: ReaderPage, is_current: bool) -> NavigationLink:
        url = page.url + query if page.takes_filters else page.url
        return NavigationLink(label, url, is_current)

    found = Navigation([], [])
    for label, pages in SECTIONS.items():
        is_here = any(page is current for page in pages)
        found.sections.append(link(label, pages[0], is_here))
        if is_here:
            tabs = [page for page in pages if page.tab]
            found.tabs.extend(link(page.tab, page, page is current) for page in tabs)
    return found
