"""Addresses that differ from the current page's in a parameter or two."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest

TABLE_PARAMETERS = ("table", "page", "ordering", "find")


class Chip(NamedTuple):
    """A filter in force, as the reader gave it."""

    name: str
    value: str
    url_without: str


def chips(names: Iterable[str], request: HttpRequest) -> list[Chip]:
    """Return the values that the filters of these names are given."""
    found = []
    for name in names:
        for value in request.GET.getlist(name):
            if value.strip():
                found.append(Chip(name, value, without_value(request, name, value)))
    return found


def without_value(request: HttpRequest, name: str, value: str) -> str:
    """Return the address of the first page, less one value of a parameter."""
    kept = [pair for pair in pairs_without(request, "page") if pair != (name, value)]
    return f"{request.path}?{urlencode(kept)}"


def open_query(request: HttpRequest, *dropped: str) -> str:
    """Return the query less some parameters, ending so that another can follow."""
    kept = urlencode(pairs_without(request, *dropped))
    return f"?{kept}&" if kept else "?"


class TableAddress:
    """The addresses that sort, filter, page and download one of a page's tables."""

    def __init__(self, request: HttpRequest, table: str) -> None:
        is_asked_for = request.GET.get("table", "") in ("", table)
        # What was asked of another table is not asked of this one.
        dropped = ["table", "page"] if is_asked_for else list(TABLE_PARAMETERS)
        self._pairs = [*pairs_without(request, *dropped), ("table", table)]

    def _without(self, *names: str) -> list[tuple[str, str]]:
        return [pair for pair in self._pairs if pair[0] not in names]

    @property
    def opening(self) -> str:
        return f"?{urlencode(self._pairs)}"

    @property
    def download(self) -> str:
        return f"{self.opening}&format=csv"

    @property
    def for_paging(self) -> str:
        return f"{self.opening}&"

    @property
    def for_sorting(self) -> str:
        return f"?{urlencode(self._without('ordering'))}&"

    @property
    def for_finding(self) -> list[tuple[str, str]]:
        """The hidden fields of the form that filters its rows."""
        return self._without("find", "as_of")


def as_of_text(time: datetime) -> str:
    """Return a time as `as_of` takes it, with no sign that an address must encode."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def as_of_query(time: datetime) -> str:
    return f"as_of={as_of_text(time)}"


def pairs_without(request: HttpRequest, *dropped: str) -> list[tuple[str, str]]:
    """Return the query's parameters, less these and the blanks that a form sends."""
    pairs = []
    for name, values in request.GET.lists():
        if name not in dropped:
            pairs += [(name, value) for value in values if value]
    return pairs
