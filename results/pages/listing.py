"""Sorts, filters and pages any table, as a page's address asks.

A page describes each table as a `Listing`. In its usual order only one page of it is
built. Any other order, a text to find and a download build all its rows, so they work
on just what the cells show, whether that was stored or computed.
"""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest

from results.core.batches import batched
from results.core.records import name_key
from results.pages.tables import Cell, Column, Paging, PhoneLayout, Table
from results.queries.ordering import FIGURE_ORDERINGS

ROWS_PER_PAGE = 50
LAST_PAGE = 10**6
LONGEST_TEXT = 200  # of `find` and of `ordering`
MAIN_NUMBER = "value"  # in `ordering`, any table's main column of numbers

Item = TypeVar("Item")
Row = list[Cell]


@dataclass
class Listing(Generic[Item]):
    """A table that is not built yet."""

    name: str
    title: str
    columns: list[Column]
    items: "Sequence[Item] | QuerySet[Any, Item]"  # in the usual order
    rows_of: Callable[[list[Item]], list[Row]]  # given up to 300 items at a time
    note: str | Callable[[list[Row]], str] = ""  # a function is given the page's rows
    order: str = ""  # the `ordering` term that the usual order amounts to
    size: int = ROWS_PER_PAGE
    is_folded: bool = False  # it is built only when it is asked for by name
    is_summary: bool = False  # a download that names no table passes it over
    on_phone: PhoneLayout = "cards"

    @property
    def is_empty(self) -> bool:
        if isinstance(self.items, QuerySet):
            return not self.items.exists()
        return not self.items

    def all_rows(self) -> list[Row]:
        rows = []
        for batch in batched(self.items):
            rows += self.rows_of(batch)
        return rows

    def column_for(self, term: str) -> Column | None:
        key = term.removeprefix("-")
        sortable = {column.key: column for column in self.columns if not column.actions}
        if key == MAIN_NUMBER and key not in sortable:
            usual = sortable.get(self.order.removeprefix("-"))
            numbers = [one for one in sortable.values() if one.unit is not None]
            return usual if usual in numbers else next(iter(numbers), None)
        return sortable.get(key)


def each(row_of: Callable[[Item], Row]) -> Callable[[list[Item]], list[Row]]:
    """Make a listing's `rows_of` from a function that needs only its own item."""
    return lambda items: [row_of(item) for item in items]


def of_rows(
    name: str, title: str, columns: list[Column], rows: list[Row], note: str = ""
) -> Listing[Row]:
    """Return the listing of a short table whose rows are built already."""
    return Listing(name, title, columns, rows, list, note)


class TableQuery:
    """What an address asks of a page's tables.

    `table=NAME` gives `ordering`, `find` and `page` to that table alone, and opens it
    if it is folded. Without it, they apply to every table.
    """

    def __init__(self, request: HttpRequest) -> None:
        self.table = request.GET.get("table", "")
        self.is_csv = request.GET.get("format") == "csv"
        self.find = _short_text(request, "find")  # as it was typed, spaces and all
        terms = _short_text(request, "ordering").lower().split(",")
        self.terms = [term.strip() for term in terms if term.strip()]
        try:
            field = forms.IntegerField(min_value=1, max_value=LAST_PAGE)
            self.page: int = field.clean(request.GET.get("page"))
        except forms.ValidationError:
            self.page = 1

    def tables(self, listings: Sequence[Listing[Any]]) -> list[Table]:
        """Return the asked-for page of each listing that has anything to list."""
        tables: list[Table] = []
        for listing in listings:
            # A page never opens on nothing but folded tables.
            if listing.is_folded and listing.name != self.table and tables:
                if not listing.is_empty:
                    folded = Table(listing.name, listing.title, [], [], is_folded=True)
                    tables.append(folded)
                continue
            table = self._page_of(listing)
            if table.rows or not listing.is_empty:
                tables.append(table)
        return tables

    def download(self, listings: Sequence[Listing[Any]]) -> Table | None:
        """Return all the rows of the table that is named, or of the page's main one."""
        named = [one for one in listings if self._applies_to(one)]
        for listing in sorted(named, key=lambda listing: listing.is_summary):
            if not listing.is_empty:
                if problem := self.problem([listing], known=FIGURE_ORDERINGS.keys()):
                    raise BadRequest(problem)
                rows = self._arranged(listing)
                return Table(listing.name, listing.title, listing.columns, rows)
        return None

    def problem(
        self, listings: Sequence[Listing[Any]], known: Container[str] = ()
    ) -> str:
        """Name a term of `ordering` that no table has a column for, if there is one."""
        asked = [listing for listing in listings if self._applies_to(listing)]
        for term in self.terms:
            key = term.removeprefix("-")
            if asked and key not in known:
                if not any(listing.column_for(term) for listing in asked):
                    keys = [one.key for one in asked[0].columns if not one.actions]
                    return f"ordering: “{key}” is not one of {', '.join(keys)}."
        return ""

    def _applies_to(self, listing: Listing[Any]) -> bool:
        return self.table in ("", listing.name)

    def _page_of(self, listing: Listing[Any]) -> Table:
        number, find, order = 1, "", []
        if self._applies_to(listing):
            number, find, order = self.page, self.find, self._order(listing)
        start, stop = (number - 1) * listing.size, number * listing.size
        if find or order:
            arranged = self._arranged(listing)
            rows, has_next = arranged[start:stop], len(arranged) > stop
        else:
            # One more item shows whether there is a next page, without counting all.
            items = list(listing.items[start : stop + 1])
            rows = listing.rows_of(items[: listing.size]) if items else []
            has_next = len(items) > listing.size
        return Table(
            listing.name,
            listing.title,
            listing.columns,
            rows,
            note=listing.note if isinstance(listing.note, str) else listing.note(rows),
            paging=Paging(number, has_next),
            order=order[0] if order else listing.order,
            find=find,
            on_phone=listing.on_phone,
        )

    def _order(self, listing: Listing[Any]) -> list[str]:
        """Return the terms that this table can follow, unless they are its usual."""
        order = []
        for term in self.terms:
            if column := listing.column_for(term):
                order.append(f"-{column.key}" if term.startswith("-") else column.key)
        return [] if order == [listing.order] else order

    def _arranged(self, listing: Listing[Any]) -> list[Row]:
        rows = listing.all_rows()
        if self.find:
            parts = [_plain(word) for word in self.find.split()]
            rows = [row for row in rows if _has_all(row, parts)]
        keys = [column.key for column in listing.columns]
        for term in reversed(self._order(listing)):
            index = keys.index(term.removeprefix("-"))
            is_number = listing.columns[index].unit is not None
            rows = _sorted(rows, index, is_number, descending=term.startswith("-"))
        return rows


def _short_text(request: HttpRequest, name: str) -> str:
    field = forms.CharField(required=False, max_length=LONGEST_TEXT, strip=False)
    try:
        return str(field.clean(request.GET.get(name)))
    except forms.ValidationError as error:
        raise BadRequest(f"{name}: {error.messages[0]}") from error


def _plain(text: str) -> str:
    return name_key(text).replace(",", "")


def _has_all(row: Row, parts: list[str]) -> bool:
    text = _plain("|".join(f"{cell.words}|{cell.below}" for cell in row))
    return all(part in text for part in parts)


def _sorted(
    rows: list[Row], index: int, is_number: bool, *, descending: bool
) -> list[Row]:
    """Sort by one column. Blanks and gaps come last, whichever the direction."""
    keyed: list[tuple[Any, Row]] = []
    blanks = []
    for row in rows:
        cell = row[index]
        key = cell.amount if is_number else natural_key(f"{cell.words} {cell.below}")
        if key is None or key == [""]:
            blanks.append(row)
        else:
            keyed.append((key, row))
    keyed.sort(key=lambda pair: pair[0], reverse=descending)
    return [row for _, row in keyed] + blanks


def natural_key(text: str) -> list[str | int]:
    """Return a key by which "Card 9" comes before "card 10"."""
    parts = re.split(r"([0-9]{1,18})", text.strip().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
