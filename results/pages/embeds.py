"""A table or a chart of one of the site's pages, to stand inside a note.

The page is asked again whenever the note is read, so what it shows follows corrections.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

from django import forms
from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import HttpRequest, QueryDict
from django.http.request import validate_host
from django.urls import Resolver404, resolve

from results.core.errors import RefusalError
from results.models import Hardware, LanguageModel
from results.models.embargo import hiding_embargoed
from results.pages.answers.history import history_of_run
from results.pages.answers.machine import about_a_machine
from results.pages.answers.matrix import matrix
from results.pages.answers.model import about_a_model
from results.pages.answers.parts import Answer, Chart, Control
from results.pages.answers.scope import Scope
from results.pages.listing import ROWS_PER_PAGE
from results.pages.query_string import TABLE_PARAMETERS, as_of_text
from results.pages.results_table import OPTIONAL_COLUMNS, results_table
from results.pages.tables import Cell, Paging, Table
from results.queries.parameters import checked
from results.queries.past import CatalogItem
from results.queries.table import TableFilter
from results.queries.table_rows import fetch_rows
from results.review.note_text import Embed

USUAL_ROWS = 10
MOST_ROWS = ROWS_PER_PAGE
# What pages take besides their filters and their controls.
OTHER_PARAMETERS = {*TABLE_PARAMETERS, "columns", "by", "shape", "figure", "a", "b"}
NOTHING = "Nothing matches its choices."


@dataclass
class Embedded:
    url: str  # of the page that has all of it
    table: Table | None = None
    chart: Chart | None = None
    page_title: str = "Results"
    choices: Sequence[str] = ()  # what the page's controls are set to
    problem: str = ""  # why it shows nothing, or not what its address asks


def embedded(embed: Embed, time: datetime | None = None) -> Embedded:
    """Return what a note's line shows now, or showed at that time."""
    try:
        page = _Page(embed, time)
    except RefusalError as refusal:
        return Embedded("", problem=str(refusal))
    try:
        with hiding_embargoed():  # also in an admin's preview
            return page.part()
    except (RefusalError, BadRequest) as refusal:
        return Embedded(page.url, problem=str(refusal))


def require_showable(embeds: Iterable[Embed]) -> None:
    """Refuse a line that would show nothing, or something other than it asks for."""
    for embed in embeds:
        if problem := embedded(embed).problem or _why_not_ours(embed):
            raise RefusalError(f"{embed} cannot be shown. {problem}")


def _why_not_ours(embed: Embed) -> str:
    """Only a new text is asked this, since a site may move to another address."""
    host = urlsplit(embed.address).hostname
    if host and not validate_host(host, map(str, settings.ALLOWED_HOSTS)):
        return "Its address is of another site."
    return ""


class _Page:
    """The page that a line names, with the line's own choices taken off its query."""

    def __init__(self, embed: Embed, time: datetime | None) -> None:
        try:
            address = urlsplit(embed.address)
            path = address.path.removesuffix("/") + "/"
            self.route = resolve(path)
            query = QueryDict(address.query, mutable=True)
        except (Resolver404, SuspiciousOperation, ValueError):
            raise RefusalError("This site has no page at its address.") from None
        self.wants_chart = embed.kind == "chart"
        self.rows = _take_number(query, "rows", USUAL_ROWS, MOST_ROWS)
        self.chart_number = _take_number(query, "nth", 1, 20)
        self.table_name = query.get("table") or address.fragment
        self.url = f"{path}?{query.urlencode()}" if query else path
        if time and not query.get("as_of"):
            query["as_of"] = as_of_text(time)
        self.request = HttpRequest()
        self.request.path = path
        self.request.GET = query

    def part(self) -> Embedded:
        if self.route.url_name == "results":
            return self._of_the_results()
        scope = Scope(self.request)
        answer = self._answer(scope)
        # The withdrawn figures are a list of their own, and no part of an answer.
        known = {*scope.filters.declared_filters} - {"withdrawn"}
        self._require_known(known | {control.name for control in scope.controls})
        if self.wants_chart:
            found = Embedded(self.url, chart=self._chart(answer))
        else:
            found = self._with_table(self._table(scope, answer))
        found.page_title = answer.title
        found.choices = _choices_in_words(scope.controls)
        found.problem = " ".join(scope.notices)
        return found

    def _answer(self, scope: Scope) -> Answer:
        arguments = self.route.kwargs
        match self.route.url_name:
            case "matrix":  # the queue has no place in a note
                return matrix(scope, queued=lambda engine, protocol: {})
            case "model":
                return about_a_model(scope, _entry(scope, LanguageModel, arguments))
            case "hardware":
                return about_a_machine(scope, _entry(scope, Hardware, arguments))
            case "history":
                if answer := history_of_run(scope, arguments["run_id"]):
                    return answer
                raise RefusalError("There is no such run.")
        if "ask" not in arguments:
            raise RefusalError("That page has no table or chart that a note can show.")
        ask: Callable[[Scope], Answer] = arguments["ask"]
        return ask(scope)

    def _require_known(self, parameters: set[str]) -> None:
        """A page passes over a mistyped filter, and would show rows it should not."""
        for name, value in self.request.GET.items():
            if value and name not in parameters | OTHER_PARAMETERS:
                raise RefusalError(f"That page has no choice called “{name}”.")

    def _chart(self, answer: Answer) -> Chart:
        charts = [chart for chart in answer.charts if chart and chart.figure["data"]]
        if not charts:
            raise RefusalError("With these choices, that page has no chart.")
        if self.chart_number > len(charts):
            raise RefusalError(f"That page's charts go up to nth={len(charts)}.")
        return charts[self.chart_number - 1]

    def _table(self, scope: Scope, answer: Answer) -> Table:
        listings = [listing for listing in answer.tables if not listing.is_empty]
        by_name = {listing.name: listing for listing in listings}
        if not listings:
            raise RefusalError(NOTHING)
        if self.request.GET.get("table") and self.table_name not in by_name:
            raise RefusalError(f"That page's tables are {', '.join(by_name)}.")
        main = min(listings, key=lambda listing: listing.is_summary)
        listing = by_name.get(self.table_name, main)
        if problem := scope.tables.problem([listing]):
            raise RefusalError(problem)
        [table] = scope.tables.tables([listing])
        return table

    def _of_the_results(self) -> Embedded:
        if self.wants_chart:
            raise RefusalError("The results table has no chart.")
        filters = checked(TableFilter, self.request)
        self._require_known({*filters.declared_filters})
        asked = self.request.GET.getlist("columns")
        optional = [name for name in OPTIONAL_COLUMNS if name in asked]
        first_ids = filters.row_ids()[: self.rows + 1]
        rows = fetch_rows(first_ids, filters, with_kv="kv" in optional)
        table = results_table(rows, optional, filters.order[0])
        if len({row.source for row in rows[: self.rows]}) > 1:
            table.note = "These rows are from several sources, whose methods differ."
        return self._with_table(table)

    def _with_table(self, table: Table) -> Embedded:
        if not table.rows:
            raise RefusalError(NOTHING)
        rows = [[self._moved(cell) for cell in row] for row in table.rows[: self.rows]]
        has_more = table.paging.has_next or len(table.rows) > self.rows
        shown = replace(table, rows=rows, paging=Paging(has_next=has_more))
        return Embedded(f"{self.url}#{table.name}", table=shown)

    def _moved(self, cell: Cell) -> Cell:
        """Return a cell that works away from its page."""
        url = cell.url and urljoin(self.url, cell.url)
        below_url = cell.below_url and urljoin(self.url, cell.below_url)
        return replace(cell, url=url, below_url=below_url, tick=False, anchor="")


def _choices_in_words(controls: list[Control]) -> list[str]:
    """Say what the menus and boxes would, since a table leaves that to them."""
    choices = []
    for control in controls:
        values = control.value if isinstance(control.value, list) else [control.value]
        chosen = [label for value, label in control.options if value in values]
        if control.kind == "number":
            chosen = [str(control.value or control.placeholder)]
        if (words := ", ".join(chosen)) not in ("", "any"):
            choices.append(f"{control.label}: {words}")
    return choices


def _take_number(query: QueryDict, name: str, usual: int, most: int) -> int:
    given = query.pop(name, [""])[-1]
    try:
        return int(
            forms.IntegerField(min_value=1, max_value=most).clean(given or usual)
        )
    except forms.ValidationError:
        raise RefusalError(f"“{name}” takes a number from 1 to {most}.") from None


def _entry(
    scope: Scope, table: type[CatalogItem], arguments: dict[str, Any]
) -> CatalogItem:
    """Return the model or machine of a page, or the one that it is merged into."""
    item = table.objects.filter(slug=arguments["slug"]).first()
    if item is None:
        raise RefusalError(f"The catalog has no “{arguments['slug']}”.")
    item = scope.catalog.as_it_stood(item)
    if item.merged_into_id:
        return scope.catalog.item(table, item.merged_into_id)
    return item
