"""Notes that are pinned to the front page, a section or a tab."""

import pytest

from benchsite.pinned_notes import PLACES
from benchsite.reader_pages import SECTIONS, TABS
from results.models import AuditEntry
from tests.support.builders import correct, figure, load, problems, sheet
from tests.support.notes import act, errors_in, now, write
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def pinned_on(client, path, query=None):
    cards = html_of(client.get(path, query)).select(".pinned")
    return [words(card.a) for card in cards]


def test_a_pinned_note_opens_with_live_values_until_it_is_unpinned(
    admin_client, client
):
    load(sheet())
    figure_id = figure().figure_id
    body = f"# News\n\n{{{{table:/}}}}\n\nAt {{{{figure:{figure_id}}}}}.\n\nMore."
    note = write(admin_client, body)
    before = now()
    act(admin_client, note, "pin", place="results")
    correct("value", figure=figure_id, new_value="51.0")
    during = now()
    card = html_of(client.get("/")).select_one(".pinned")
    assert words(card.select("p")[1]) == "At 50.0 tok/s 51.0 tok/s."
    assert pinned_on(client, "/matrix/") == []

    act(admin_client, note, "pin", unpin="yes")
    shown = [pinned_on(client, "/", time) for time in (before, during, None)]
    assert shown == [[], ["T"], []]
    log = client.get("/audit/").text
    assert "Pinned the note “T” to the front page." in log
    assert "Unpinned the note “T”." in log
    assert problems() == []


def test_a_sections_note_stands_once_on_each_of_its_tabs(admin_client, client):
    for place in PLACES.values():
        if place.key.startswith("section-"):
            note = write(admin_client, "Words.", title=place.section)
            act(admin_client, note, "pin", place=place.key)
    for section, pages in SECTIONS.items():
        for page in pages:
            if page in TABS:
                assert pinned_on(client, page.url) == [section], page.url


def test_a_pin_moves_and_ends_with_a_withdrawal(admin_client, client):
    note = write(admin_client, "Words.")
    act(admin_client, note, "pin", place="memory")
    act(admin_client, note, "pin", place="depth")
    head = AuditEntry.objects.head()
    act(admin_client, note, "pin", place="depth")
    assert AuditEntry.objects.head() == head
    act(admin_client, note, "revise", title="New")
    assert (pinned_on(client, "/memory/"), pinned_on(client, "/depth/")) == (
        [],
        ["New"],
    )
    act(admin_client, note, "withdraw")
    assert pinned_on(client, "/depth/") == []
    refused = admin_client.post("/notes/t/pin/", {"place": "depth"})
    assert "withdrawn note cannot be pinned" in errors_in(refused)


def test_a_full_place_says_what_to_unpin(admin_client):
    for title in "ABC":
        act(admin_client, write(admin_client, "Words.", title), "pin", place="results")
    write(admin_client, "Words.")
    refused = admin_client.post("/notes/t/pin/", {"place": "results"})
    assert "First unpin one of “C”, “B”, “A”." in errors_in(refused)
