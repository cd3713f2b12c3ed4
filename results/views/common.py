"""What many views share: paging, downloads, reading a small form, and refusals."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import Http404, HttpRequest, StreamingHttpResponse

from results.core.errors import RefusalError
from results.models import Source
from results.pages.listing import ROWS_PER_PAGE, Listing, TableQuery
from results.queries.export import csv_response

ROW_MARKUP_BYTES = 700  # about the most that a row takes besides its free text
MAX_POSTED_LENGTH = 4000
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Row = TypeVar("Row")


def page_of(
    rows: QuerySet[Any, Row] | Sequence[Row],
    request: HttpRequest,
    known_count: int | None = None,
) -> Page[Row]:
    """Return the page that the request asks for. A known count saves a query."""
    paginator = Paginator(rows, ROWS_PER_PAGE)
    if known_count is not None:
        paginator.count = known_count
    return paginator.get_page(request.GET.get("page"))


def page_within(
    most_bytes: int,
    rows: Sequence[Row],
    text_of: Callable[[Row], str],
    number: str | None,
) -> Page[Row]:
    """Return a page of rows that hold free text: all that fit in so many bytes."""
    return Paginator(rows, rows_within(most_bytes, rows, text_of)).get_page(number)


def rows_within(
    most_bytes: int, rows: Sequence[Row], text_of: Callable[[Row], str]
) -> int:
    sizes = [ROW_MARKUP_BYTES + len(escape(text_of(row)).encode()) for row in rows]
    return max(1, len(rows) if sum(sizes) <= most_bytes else most_bytes // max(sizes))


def table_download(
    query: TableQuery, listings: Sequence[Listing[Any]], source: Source | None = None
) -> StreamingHttpResponse:
    """Return one of a page's tables as CSV. Each row names the page's source."""
    table = query.download(listings)
    if table is None:
        if query.table:
            raise Http404
        return csv_response("empty", ["Source"], [])
    header, rows = table.as_csv()
    if source:
        header.append("Source")
        for row in rows:
            row.append(source.name)
    return csv_response(table.name, header, rows)


def posted(request: HttpRequest, name: str) -> str:
    """Return a line from one of the desk's small forms."""
    return request.POST.get(name, "").replace("\0", "").strip()[:MAX_POSTED_LENGTH]


def id_or_zero(text: str) -> int:
    """Read a row's id from a form. Anything else becomes 0, which no row has."""
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return 0


@contextmanager
def refusals_as_messages(request: HttpRequest, success: str = "") -> Iterator[None]:
    """Show the block's refusal on the next page, or else the `success` message."""
    try:
        yield
    except RefusalError as refusal:
        messages.error(request, str(refusal))
    else:
        if success:
            messages.success(request, success)


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Show the block's refusal above the form, which keeps what was typed."""
    try:
        yield
    except RefusalError as refusal:
        form.add_error(None, str(refusal))


def site_address(request: HttpRequest) -> str:
    """Return the site's public address, or the one in use if it has none."""
    if is_loopback(settings.SITE_URL):
        return request.build_absolute_uri("/").rstrip("/")
    return settings.SITE_URL


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
