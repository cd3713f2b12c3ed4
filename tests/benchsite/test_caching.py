"""Pages are cached without ever being stale, and their queries do not grow."""

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchsite.middleware import LARGEST_KEPT_PLAIN
from requests_queue import intake
from results.review.notes import publish_note
from tests.requests_queue.conftest import HostClient, approved
from tests.support.builders import figure, load, sheet, table
from tests.support.reader_pages import QUESTIONS

pytestmark = pytest.mark.django_db

PAGES = [
    "/",
    "/matrix/",
    *QUESTIONS,
    "/models/tiny-8b/",
    "/hardware/card-a/",
    "/reports/",
    "/audit/",
    "/requests/",
    "/status/",
    "/api/v1/figures/",
    "/api/v1/runs/",
    "/api/v1/models/",
    "/api/v1/requests/",
]
# Between them, these give every page something to show.
KINDS_OF_RUN = [
    {},
    {"metric": "power_w", "protocol": "sustained"},
    {"depth": 4096, "protocol": "depth"},
    {"metric": "total_output_tps", "protocol": "concurrency"},
    {"protocol": "reported", "n": 1},
    {"metric": "kv_kib_per_token", "protocol": "footprint"},
    {"flags": "experiment", "config": "a=b"},
]


@pytest.fixture
def real_cache(settings):
    backend = "django.core.cache.backends.locmem.LocMemCache"
    settings.CACHES = {"default": {"BACKEND": backend}}
    cache.clear()


@pytest.fixture
def cached(real_cache):
    load(sheet())


def queries(client, path):
    with CaptureQueriesContext(connection) as made:
        assert client.get(path).status_code == 200
    return len(made)


def add_setups_and_requests(numbers):
    rows = []
    for number in numbers:
        setup = {
            "model": f"M{number}" if number % 2 else "Tiny 8B",
            "hardware": "Card A" if number % 4 < 2 else "Card B",
            "quant": f"Q{number}",
        }
        for index, kind in enumerate(KINDS_OF_RUN):
            rows.append(setup | kind | {"run": f"Q{number}-{index}"})
    load(sheet(*rows))
    for number in numbers:
        approved(f"acme/Asked{number}")


def queries_by_page(client):
    return {path: max(queries(client, path), queries(client, path)) for path in PAGES}


def test_a_correction_or_a_request_shows_on_the_very_next_page(
    cached, client, admin_api
):
    assert queries(client, "/") > 1
    assert queries(client, "/") == 1
    admin_api.post(
        "/api/v1/corrections/",
        {"figure": figure().figure_id, "new_value": "48.5", "reason": "Typo."},
    )
    assert "48.5" in client.get("/").text
    intake.submit(intake.RequestInput(["acme/Newcomer"]))
    assert "Newcomer" in client.get("/").text


def test_a_request_shows_at_once_while_the_log_is_empty(real_cache, client):
    assert "Newcomer" not in client.get("/").text
    intake.submit(intake.RequestInput(["acme/Newcomer"]))
    assert "Newcomer" in client.get("/").text


def test_an_admins_page_is_neither_cached_nor_served_from_the_cache(
    cached, client, admin_client
):
    path = figure().get_absolute_url()
    assert "Correct</a>" in admin_client.get(path).text
    assert "Correct</a>" not in client.get(path).text
    assert "Correct</a>" in admin_client.get(path).text


def test_no_public_page_makes_more_queries_for_more_rows(client):
    HostClient("one")
    add_setups_and_requests(range(8))
    for_a_few = queries_by_page(client)
    add_setups_and_requests(range(8, 24))
    assert queries_by_page(client) == for_a_few


def test_a_page_of_over_a_thousand_models_is_drawn_and_cached(cached, client):
    rows = [
        {"run": f"m{number}", "model": f"M{number}", "hardware": f"Card {number % 12}"}
        for number in range(1100)
    ]
    load(sheet(*rows))
    assert 'rel="next"' in client.get("/matrix/").text
    assert queries(client, "/matrix/") == 1

    large = "/api/v1/figures/?page_size=1000"
    page = client.get(large)
    assert len(page.content) > LARGEST_KEPT_PLAIN
    assert queries(client, large) == 1
    assert client.get(large).content == page.content


def test_twins_cost_the_models_api_no_query(client):
    load(table([{"name": "Tiny 8B", "params_b": 8}]))
    alone = queries(client, "/api/v1/models/")
    twins = [
        {"name": f"Twin {number}", "params_b": 8, "same_weights_as": "Tiny 8B"}
        for number in range(3)
    ]
    load(table(twins))
    assert queries(client, "/api/v1/models/") == alone


def test_a_vote_empties_only_the_pages_that_show_the_queue(cached, client):
    asked = intake.submit(intake.RequestInput(["acme/Asked"]))
    paths = ["/", "/matrix/", "/choose/", "/models/tiny-8b/", "/api/v1/figures/"]
    for path in paths:
        client.get(path)
    intake.vote(asked, "a reader")
    assert [path for path in paths if queries(client, path) > 1] == ["/", "/matrix/"]


@pytest.mark.parametrize("path", ["/", "/choose/", "/matrix/", "/models/tiny-8b/"])
def test_a_csv_is_built_once_until_the_record_changes(client, cached, path):
    url = f"{path}?format=csv"
    first = client.get(url)
    content = first.getvalue()
    with CaptureQueriesContext(connection) as made:
        again = client.get(url)
        assert again.getvalue() == content
    assert len(made) == 1
    for header in ("Content-Type", "Content-Disposition"):
        assert again[header] == first[header]
    load(sheet({"run": "r2", "value": "61.5"}))
    assert b"61.5" in client.get(url).getvalue()


def test_a_csv_that_is_too_large_to_keep_is_sent_whole(client, cached, monkeypatch):
    monkeypatch.setattr("benchsite.middleware.LARGEST_DOWNLOAD_KEPT", 0)
    for _ in range(2):
        assert b"50.0" in client.get("/choose/?format=csv").getvalue()
    assert queries(client, "/choose/?format=csv") > 1


@pytest.mark.usefixtures("real_cache")
def test_a_notes_live_table_is_computed_once(client, django_assert_num_queries):
    load(sheet())
    url = publish_note("N", "{{table:/}}", actor="test").get_absolute_url()
    assert "Tiny 8B" in client.get(url).text
    with django_assert_num_queries(1):
        assert "Tiny 8B" in client.get(url).text
