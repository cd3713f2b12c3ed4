"""A figure that stands for a run is its protocol's subject, and says what it is of."""

import pytest

from results.models import FigureVersion, Run, Source
from tests.results.pages.reading import said
from tests.results.pages.test_tasks import contest, recalling, scoring
from tests.support.builders import figure, load, sheet
from tests.support.pages import html_of, words
from tests.support.shared_receipts import as_bytes, shared_card, swap
from tests.support.trials import tried

pytestmark = pytest.mark.django_db


def badge_of(client, figure_id):
    return client.get(f"/figures/{figure_id}/badge.svg").text


@pytest.mark.parametrize(
    ("receipt", "number", "circumstances"),
    [
        (as_bytes(shared_card()), "26.1", "sharing a card, all generating"),
        (as_bytes(swap()), "8.00", "cold from disk"),
        (tried(scoring(61)), "61.0", "on reasoning tasks"),
        (
            tried(*recalling({1024: 20, 4096: 7}), protocol="recall"),
            "35.0",
            "depth 4,096, on retrieval tasks",
        ),
        (
            tried(*contest(30, 18, 10), protocol="agent"),
            "45.0",
            "on reasoning tasks in smolagents",
        ),
    ],
    ids=["coresidency", "swap", "accuracy", "recall", "agent"],
)
def test_every_page_leads_with_the_same_figure(client, receipt, number, circumstances):
    load(receipt)
    Source.objects.update(kind=Source.Kind.LAB)
    run = Run.objects.earliest("pk")

    front = html_of(client.get("/"))
    address = html_of(client.get(run.get_absolute_url())).select_one("img.badge")["src"]

    for text in (
        words(front.select_one(".news .card")),
        words(front.select_one("tbody")),
        client.get(address).text,
        said(client, f"/runs/{run.pk}/history/")[0],
    ):
        assert number in text
        assert circumstances in text


def test_a_set_that_does_not_fit_is_not_shown_by_a_figure_alone(client):
    load(as_bytes(shared_card(problem="No room.")))

    cells = html_of(client.get("/")).select("td.spanning")

    assert [cell.a.text for cell in cells] == ["skipped"] * 2
    assert all("sharing a card, all generating" in words(cell) for cell in cells)


def test_every_badge_of_a_shared_card_names_its_scenario(client):
    load(as_bytes(shared_card()))

    for version in FigureVersion.objects.all():
        assert "sharing a card" in badge_of(client, version.figure_id)
    total = figure(metric="total_output_tps", scenario="together")
    assert "total output, of 2 models sharing" in badge_of(client, total.figure_id)


def test_a_warm_wait_is_played_and_shown_as_one(client):
    point = {"protocol": "depth", "depth": 8192}
    cold = point | {"metric": "ttft_ms", "value": 9000}
    load(sheet(point, cold, point | {"metric": "warm_ttft_ms", "value": 120}))
    warm = figure(metric="warm_ttft_ms").figure_id

    played = words(html_of(client.get("/play/", {"figure": warm})))

    assert "wait of 0.12s, at depth 8,192, prefix cached" in played
    assert "depth 8,192, prefix cached" in badge_of(client, warm)


def test_only_a_run_that_timed_an_answer_offers_to_play_it(client):
    load(as_bytes(shared_card()), as_bytes(swap()))

    for run in Run.objects.all():
        is_offered = "Feel the speed" in client.get(run.get_absolute_url()).text
        assert is_offered == (run.protocol == "coresidency")
