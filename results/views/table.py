"""The results table's share of the front page."""

from typing import Any

from django.http import HttpRequest, StreamingHttpResponse

from results.pages import front
from results.pages.listing import ROWS_PER_PAGE
from results.pages.query_string import chips, open_query, pairs_without
from results.pages.results_csv import csv_header, csv_rows
from results.pages.results_table import OPTIONAL_COLUMNS, menus, results_table
from results.pages.rows import render_headings
from results.queries.export import csv_response
from results.queries.facets import count_facets
from results.queries.ordering import FIGURE_ORDERINGS
from results.queries.parameters import checked
from results.queries.table import FASTEST_FIRST, TableFilter
from results.queries.table_rows import fetch_rows
from results.views.common import page_of


def table_context(request: HttpRequest) -> dict[str, Any]:
    """Return what the front page needs of the results."""
    filters = checked(TableFilter, request)
    optional = _optional_columns(request)
    facets = count_facets(filters)
    page = page_of(filters.row_ids(), request, facets.total)
    rows = fetch_rows(page.object_list, filters, with_kv="kv" in optional)
    leaders = rows
    if page.number > 1 or filters.order != FASTEST_FIRST:
        leaders = fetch_rows(filters.row_ids(FASTEST_FIRST)[:ROWS_PER_PAGE], filters)
    says, caveats = front.claims(leaders, facets.total, filters)
    words = " ".join(filters.chosen["q"])
    table = results_table(rows, optional, filters.order[0])
    return {
        "says": says,
        "caveats": caveats,
        "found": words and front.entries_found(words, filters, has_rows=bool(rows)),
        "page": page,
        "table": table,
        "headings": render_headings(table, open_query(request, "page", "ordering")),
        "facets": menus(request, facets),
        "kept": pairs_without(request, "q", "page", "as_of"),
        "open_query": open_query(request, "page"),
        "data_query": _data_query(request, filters.order),
        "chips": chips(filters.conditions, request),
        "as_of": filters.chosen["as_of"] or None,
        "mixes_sources": len({row.source for row in rows}) > 1,
        "withdrawn": filters.chosen["withdrawn"],
        "spill_only": filters.protocols == ["spill"],
        "spill_count": facets.count("protocol", "spill"),
    }


def table_csv(request: HttpRequest) -> StreamingHttpResponse:
    filters = checked(TableFilter, request)
    optional = _optional_columns(request)
    return csv_response("results", csv_header(optional), csv_rows(filters, optional))


def _optional_columns(request: HttpRequest) -> list[str]:
    return [name for name in OPTIONAL_COLUMNS if name in request.GET.getlist("columns")]


def _data_query(request: HttpRequest, order: list[str]) -> str:
    """Return the query for the API's list of figures, which knows fewer orderings."""
    dropped = ["page", "columns"]
    if any(term.removeprefix("-") not in FIGURE_ORDERINGS for term in order):
        dropped.append("ordering")
    return open_query(request, *dropped).rstrip("?&")
