"""A reader page's route, links and caching follow from its one declaration."""

import pytest
from django.urls import reverse

from benchsite.reader_pages import TABS, is_cached
from tests.support.pages import html_of

pytestmark = pytest.mark.django_db


def links(client, path, selector):
    return {a.text: a["href"] for a in html_of(client.get(path)).select(selector)}


def test_the_header_groups_the_pages_and_each_group_has_its_tabs(client):
    sections = links(client, "/", "header nav a")
    tabs = {name: list(links(client, url, ".tabs a")) for name, url in sections.items()}
    assert tabs == {
        "Results": ["Table", "Matrix", "Models", "Machines", "Compare"],
        "Choose": ["Short list", "Estimate", "Readers' reports"],
        "Trade-offs": [
            "Depth",
            "Memory",
            "Serving",
            "Sharing",
            "Swap",
            "Efficiency",
            "Quality",
            "Accuracy",
            "Recall",
            "Agents",
            "Settings",
        ],
        "Requests": ["Queue", "Ask", "Hosts and jobs"],
        "The lab": ["Notes", "Roadmap", "About", "Method", "Audit log"],
    }


@pytest.mark.parametrize("reader_page", TABS, ids=lambda page: page.name)
def test_a_link_leads_to_a_page_that_marks_it_as_current(client, reader_page):
    current = links(client, reverse(reader_page.name), ".tabs a[aria-current]")
    assert current == {reader_page.tab: reader_page.url}


def test_tabs_keep_the_filters_and_nothing_that_is_one_pages_own(client):
    path = "/matrix/?hardware=A&hardware=B&engine=&metric=decode_tps&page=2&ordering=a"
    found = links(client, path, "nav a")
    assert found["Table"] == "/?hardware=A&hardware=B"
    assert found["Trade-offs"] == "/depth/?hardware=A&hardware=B"
    assert found["The lab"] == "/notes/"


@pytest.mark.parametrize(
    "path", ["/", "/matrix/", "/choose/", "/models/a/", "/hardware/a/", "/runs/1/"]
)
def test_pages_of_the_audited_record_are_cached(path):
    assert is_cached(path)


@pytest.mark.parametrize(
    "path", ["/reports/", "/requests/", "/audit/", "/desk/", "/login/"]
)
def test_other_pages_are_not_cached(path):
    assert not is_cached(path)
