"""Whatever stands in an address gets an answer or a refusal, on either database."""

import pytest

from results.queries.filters import FigureFilter
from tests.support.builders import load, sheet
from tests.support.reader_pages import QUESTIONS

pytestmark = pytest.mark.django_db

PATHS = [
    "/",
    "/matrix/",
    *QUESTIONS,
    "/models/tiny-8b/",
    "/audit/",
    "/audit/feed/",
    "/requests/new/",
    "/api/v1/figures/",
    "/api/v1/figures.csv",
    "/api/v1/runs/",
    "/api/v1/audit/",
    "/api/v1/compare/",
]
NAMES = [
    *FigureFilter.declared_filters,
    "page",
    "page_size",
    "kind",
    "a",
    "figure",
    "table",
    "format",
]
ODD = [
    "100%s",
    "\0",
    "9" * 30,
    "nan",
    "²",
    "'\"<{{\\",
    "0057-08-31T09:25:47-18:15",
    "\ud7ff " * 300,
]


def statuses(client, path, names):
    """Return the statuses that every odd value of these parameters gets."""
    found = set()
    for name in names:
        for value in ODD:
            found.add(client.get(path, {name: value}).status_code)
    return found


@pytest.mark.parametrize("path", ["/", "/api/v1/figures/", "/audit/"])
def test_no_filter_is_a_server_error(client, path):
    load(sheet())
    assert statuses(client, path, NAMES) <= {200, 400, 404}


@pytest.mark.parametrize("path", PATHS)
def test_no_page_is_a_server_error(client, path):
    load(sheet())
    names = ("model", "hardware", "source", "engine", "as_of", "page", "figure")
    assert statuses(client, path, names) <= {200, 400, 404}


def test_too_many_parameters_are_refused(client):
    assert client.get("/api/v1/figures/?" + "a&" * 1001).status_code == 400
