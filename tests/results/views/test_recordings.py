"""A run's page replays its answer, and shows how hot and busy its card was."""

import json

import pytest

from results.models import Run
from tests.support.builders import correct, figure, load, problems
from tests.support.pages import html_of, words
from tests.support.recorded import CHUNKS, answered, sustained

pytestmark = pytest.mark.django_db


def page_of(client, run=None, **query):
    run = run or Run.objects.get()
    return html_of(client.get(run.get_absolute_url(), query))


def test_the_answer_is_there_as_text_with_its_times(client):
    load(answered())
    page = page_of(client)
    assert json.loads(page.select_one(".recorded script").text) == [*map(list, CHUNKS)]
    assert (
        page.select_one(".passage").text == "Blue <b>light</b> scatters. Red does not"
    )
    assert "This is a recording." in words(page)
    assert "after 2.00 s, and the last of its 512 tokens after 9.00 s" in words(page)
    assert problems() == []


@pytest.mark.parametrize(("asked", "text"), [(2, "Two"), (3, "One"), ("x", "One")])
def test_another_answer_can_be_chosen(client, asked, text):
    load(answered([(1, "One")], [(1, "Two")]))
    assert page_of(client, replay=asked).select_one(".passage").text == text


def test_each_run_of_a_receipt_replays_its_own_answer(client):
    receipt = json.loads(answered([(1, "Baseline")]))
    [varied] = json.loads(answered([(1, "Variant")]))["passes"]
    receipt["passes"].append(varied | {"variant": {"kv_dtype": "q8_0"}})
    load(json.dumps(receipt).encode())
    pages = [page_of(client, run) for run in Run.objects.order_by("pk")]
    assert [page.select_one(".passage").text for page in pages] == [
        "Baseline",
        "Variant",
    ]


def test_an_old_receipt_says_that_it_has_no_times(client):
    load(answered(with_times=False))
    page = page_of(client)
    assert "has no token times" in words(page)
    assert not page.select("#player")


def test_a_withheld_receipt_is_not_replayed(client, admin_client):
    load(answered())
    correct("withhold", runs=[Run.objects.get().pk])
    assert not page_of(client).select(".recorded")
    assert "which is withheld" in words(page_of(client))
    assert page_of(admin_client).select(".recorded")


@pytest.mark.parametrize(
    ("readings", "is_flagged", "says"),
    [
        ({}, False, "The GPU reported no throttling."),
        ({"hot_from_s": 23}, False, "2 of 20 readings: heat. That is too few"),
        ({"hot_from_s": 22}, True, "3 of 20 readings: heat. So these figures set no"),
        ({"slowed_by": None}, False, "do not say whether the GPU throttled"),
    ],
)
def test_only_throttling_while_timed_is_flagged(client, readings, is_flagged, says):
    load(sustained("Tiny", 200, **readings))
    page = page_of(client)
    assert says in words(page)
    assert "96% busy. It began at 65 °C and was at most 84 °C." in words(page)
    lines = json.loads(page.select_one(".charts script").text)["data"]
    assert [line["y"][-1] for line in lines[:3]] == [96, 84, 200]
    for metric in ("decode_tps", "power_w"):
        assert figure(metric=metric).settled is not is_flagged


def test_a_throttled_figure_is_not_the_most_efficient(client):
    load(sustained("Hot", 100, hot_from_s=10), sustained("Cool", 200))
    page = words(html_of(client.get("/efficiency/")))
    assert "Cool" in page.partition("gives the most speed per watt")[0][-80:]
    assert "not settled" in page


def test_the_traces_of_an_experiment_have_all_its_rounds(client):
    receipt = json.loads(sustained("Tiny", 200))
    [later] = json.loads(sustained("Tiny", 200, hot_from_s=15))["passes"]
    for reading in later["card_readings"]:
        reading["time_s"] += 100
    for exchange in later["batches"][0]["exchanges"]:
        for name in ("sent_s", "first_token_s", "last_token_s", "ended_s"):
            exchange[name] += 100
    later["power"]["samples"] = [[100 + second, 200] for second in range(6, 25)]
    receipt["passes"] = [receipt["passes"][0] | {"round": 1}, later | {"round": 2}]
    load(json.dumps(receipt).encode())
    page = page_of(client)
    assert not figure(metric="decode_tps").settled
    assert "10 of 20 readings: heat. So these figures set no record." in words(page)
    degrees = json.loads(page.select_one(".charts script").text)["data"][1]["y"]
    assert degrees == [*range(60, 85), None, *range(60, 85)]
