"""Asking for a measurement, by the form and by the API."""

import pytest

from requests_queue import decisions, intake
from requests_queue.models import Request
from tests.requests_queue.conftest import USUAL_FORM, ask_by_api, received
from tests.support.builders import load, sheet, table

pytestmark = pytest.mark.django_db


def test_a_reader_asks_by_form_and_gets_a_page(client, host):
    form = {
        "model": "https://huggingface.co/acme/Tiny-GGUF",
        "quant": "q8_0",
        "hardware": "Card A",
        "prompt_tokens": "64, 128",
    }
    page = client.post("/requests/new/", form, follow=True)
    assert "Awaiting approval" in page.text
    request = Request.objects.get()
    assert str(request) == "Tiny Q8_0"
    assert request.candidates.get().repository == "acme/Tiny-GGUF"
    assert request.options["prompt_tokens"] == [64, 128]


def test_a_form_with_a_mistake_keeps_what_was_typed(client):
    form = {"model": "no such", "quant": "Q8_0", "reason": "For my thesis."}
    page = client.post("/requests/new/", form)
    assert "neither in the catalog nor a Hugging Face repository" in page.text
    assert "For my thesis." in page.text


def test_a_catalog_name_brings_its_repository(api):
    load(table([{"name": "Tiny 8B", "repository": "acme/tiny", "aliases": "Small"}]))
    assert ask_by_api(api, model="small").json()["title"] == "Tiny 8B Q8_0"
    assert Request.objects.get().candidates.get().repository == "acme/tiny"


def test_a_catalog_model_with_no_repository_gets_an_estimated_size():
    load(table([{"name": "Tiny 8B", "params_b": 8}]))
    candidate = received("Tiny 8B").candidates.get()
    assert candidate.size_gib == pytest.approx(8, rel=0.1)
    assert candidate.lookup_note == "The size is an estimate from its parameters."


@pytest.mark.parametrize(
    "values",
    [
        {"model": "../../etc/passwd"},
        {"model": "--help/x"},
        {"quant": "Q8_0; rm -rf"},
        {"hardware": "Abacus"},
        {"protocol": "vibes"},
        {"options": {"thread_count": 4}},
        {"options": {"kv_dtype": "f16 --rpc evil"}},
        {"options": {"enforce_eager": True}},
        {"options": {"ctx": 4096}},
        {"options": {"prompt_tokens": [-1]}},
        {"options": {"repetitions": 10**6}},
    ],
)
def test_a_bad_request_names_its_field(api, values):
    response = ask_by_api(api, **values)
    assert response.status_code == 400
    assert list(response.json()) == list(values)
    assert not Request.objects.exists()


@pytest.mark.parametrize("blank", ["", [""], []])
def test_a_blank_quant_is_the_default_engines_usual_one(api, blank):
    answer = ask_by_api(api, quant=blank).json()
    assert answer["engine"] == "llama.cpp"
    assert answer["title"] == "Tiny Q4_K_M"


def test_a_head_to_head_makes_a_job_for_each_pair(client, host):
    form = {
        "model": "acme/A, acme/B",
        "quant": "Q4_0, Q8_0",
        "protocol": "depth",
        "depth": "0,4096",
    }
    client.post("/requests/new/", form)
    request = decisions.approve(Request.objects.get().pk, actor="test")
    assert request.jobs.count() == 4
    assert host.claim().options["depth"] == [0, 4096]


def test_a_ladder_takes_its_quants_as_one_candidates_steps():
    ask = intake.RequestInput(["acme/Tiny"], ["Q8_0", "Q4_0"], protocol="ladder")
    request = intake.submit(ask)
    assert str(request) == "Tiny Q8_0, Q4_0"
    assert request.options["quants"] == ["Q8_0", "Q4_0"]


def test_the_form_first_shows_what_already_answers_it(client, api):
    load(sheet({"model": "Tiny", "quant": "Q8_0", "value": "61.5"}))
    ask_by_api(api)
    assert "61.5" in client.post("/requests/new/", USUAL_FORM | {"quant": ""}).text
    page = client.post("/requests/new/", USUAL_FORM).text
    assert "61.5" in page
    assert "Vote for it" in page

    client.post("/requests/new/", USUAL_FORM | {"anyway": ""})
    assert Request.objects.get().votes.count() == 2


def test_one_reader_has_one_vote(api):
    assert ask_by_api(api, "10.0.0.1").json()["votes"] == 1
    assert ask_by_api(api, "10.0.0.1").json()["votes"] == 1
    assert ask_by_api(api, "10.0.0.2").json()["votes"] == 2


def test_the_vote_button_says_whether_it_counted(client):
    path = f"/requests/{received().pk}/vote/"
    assert "Your vote is counted." in client.post(path, follow=True).text
    assert "You have already voted" in client.post(path, follow=True).text


@pytest.mark.parametrize(
    ("proxies", "expected"), [(0, [201, 201, 429, 429]), (1, [201, 201, 429, 201])]
)
def test_the_rate_limit_believes_only_our_own_proxy(api, settings, proxies, expected):
    settings.SUBMISSIONS_PER_HOUR = 2
    settings.PROXY_COUNT = proxies
    statuses = []
    for chain in ["1.1.1.1, 9.9.9.9", "2.2.2.2, 9.9.9.9", "9.9.9.9", "8.8.8.8"]:
        headers = {"X-Forwarded-For": chain}
        response = api.post(
            "/api/v1/requests/", USUAL_FORM, format="json", headers=headers
        )
        statuses.append(response.status_code)
    assert statuses == expected


def test_the_form_says_when_the_rate_limit_is_reached(client, settings):
    settings.SUBMISSIONS_PER_HOUR = 1
    client.post("/requests/new/", {"model": "acme/A"})
    response = client.post("/requests/new/", {"model": "acme/B"})
    assert response.status_code == 429
    assert "too many submissions" in response.text


def test_the_honeypot_stops_a_program(client):
    form = USUAL_FORM | {"website": "http://spam.example"}
    assert "must stay empty" in client.post("/requests/new/", form).text
    assert not Request.objects.exists()
