"""Any figure can be played: with what its run measured, or with the reason why not."""

import pytest

from tests.support.builders import correct, figure, load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db

PREFILL = {"metric": "prefill_tps", "value": 250, "prompt_tokens": 1000}
LOADED = {"protocol": "concurrency", "concurrency": 10}


def track(client, **query):
    return html_of(client.get("/play/", query)).select_one(".track")


@pytest.mark.parametrize(
    ("rows", "metric", "tps", "wait"),
    [
        ([{}], "decode_tps", 50, 0),
        ([{}, PREFILL], "decode_tps", 50, 2),
        ([{}, PREFILL], "prefill_tps", 50, 4),
        ([{}, {"metric": "ttft_ms", "value": 1500}], "ttft_ms", 50, 1.5),
        ([{"metric": "live_tps", "value": 40}, PREFILL], "live_tps", 40, 0),
        ([{"metric": "tpot_ms", "value": 25}], "tpot_ms", 40, 0),
        (
            [LOADED | {"metric": "total_output_tps", "value": 300}],
            "total_output_tps",
            30,
            0,
        ),
    ],
)
def test_the_pace_and_the_wait_come_from_the_run(client, rows, metric, tps, wait):
    load(sheet(*rows))
    played = track(client, figure=figure(metric=metric).figure_id)
    assert float(played["data-pace"]) == 0.75 * tps
    assert float(played["data-wait"]) == wait


def test_a_figure_that_cannot_be_played_says_why(client):
    load(
        sheet({}, {"run": "kv", "protocol": "footprint", "metric": "kv_kib_per_token"})
    )
    correct("withdraw", figure=figure(metric="decode_tps").figure_id)
    for metric, why in {
        "decode_tps": "is withdrawn",
        "kv_kib_per_token": "did not time",
    }.items():
        played = track(client, figure=figure(metric=metric).figure_id)
        assert why in words(played)
        assert not played.get("data-pace")


def test_the_page_says_that_it_is_a_simulation_and_takes_two_at_most(client):
    assert "This is a simulation." in client.get("/play/").text
    assert "at most 2" in client.get("/play/", {"figure": [1, 2, 3]}).text
