"""The models of `beside` are treated like the main one."""

import pytest

from requests_queue import decisions, intake, lookups
from requests_queue.models import Request, Wave
from requests_queue.reproducing import request_to_reproduce
from requests_queue.waves import start_wave
from results.models import Hardware, LanguageModel, Run
from tests.requests_queue.conftest import approved, ask_by_api
from tests.support.builders import correct, load, receipt, sheet
from tests.support.pages import html_of, words
from workers.contract import NamedModel

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def a_model_in_the_catalog(host):
    load(sheet({"model": "Secret 8B"}))
    LanguageModel.everything.update(repository="acme/other-GGUF")


def sharing(beside):
    return {"protocol": "coresidency", "options": {"beside": beside}}


def wave_of(beside):
    ask = intake.RequestInput(["acme/Tiny-GGUF"], options={"beside": beside})
    return start_wave("A wave", ask, ["coresidency"], actor="test")


def test_the_worker_gets_repositories_and_the_catalogs_names(host):
    request = approved(**sharing("secret 8b:q8_0, https://huggingface.co/x/Small:Q4_0"))
    assert str(request) == "Tiny Q8_0 beside secret 8b Q8_0, Small Q4_0"
    job = host.claim()
    assert job.options["beside"] == ["acme/other-GGUF:Q8_0", "x/Small:Q4_0"]
    assert [one.model for one in job.beside] == ["Secret 8B", "Small"]


@pytest.mark.parametrize(
    ("beside", "cause"),
    [
        ("Nothing:Q8_0", "neither in the catalog"),
        ("x/Small:4-bit", "is a kind of quant"),
        ("x/Small", "is not MODEL:QUANT"),
        ([["x"]], "is not MODEL:QUANT"),
        ("", "at least 1 item"),
        (["x/Small:Q8_0"] * 5, "at most 4 items"),
    ],
)
def test_a_bad_name_is_refused(api, beside, cause):
    response = ask_by_api(api, **sharing(beside))
    assert response.status_code == 400
    assert cause in response.text


def test_another_spelling_or_order_is_a_vote(api):
    first = ask_by_api(api, **sharing("Secret 8B:Q8_0,x/Small:Q4_0")).json()
    again = ask_by_api(api, "10.0.0.2", **sharing("x/Small:q4_0,secret-8b:Q8_0")).json()
    other = ask_by_api(api, **sharing("x/Small:Q4_0")).json()
    assert first["id"] == again["id"] != other["id"]


def test_they_are_looked_up_for_the_reviewer(api, client, admin_client, monkeypatch):
    facts = {
        "x/Huge": {"size_gib": 80, "licence": "mit"},
        "x/Rude": {"not_found": True},
    }
    monkeypatch.setattr(lookups, "_ask_hub", lambda one: facts.get(one.repository, {}))
    Hardware.objects.update(memory_gb=24)
    ask_by_api(api, **sharing("x/Huge:Q8_0,x/Rude:Q8_0"))
    lookups.look_up_pending()
    desk = words(html_of(admin_client.get("/desk/")))
    assert "x/Huge. 80.00 GiB. Licence mit. Card A: too large" in desk
    assert "Rude" not in client.get("/requests/").text

    request = Request.objects.get()
    decisions.decline(request.pk, actor="test", reason="No.")
    decisions.erase_words(request.pk, actor="test")
    assert "Rude" not in admin_client.get(request.get_absolute_url()).text


def test_an_embargoed_one_is_refused_and_hides_what_was_asked(api, client, host):
    wave = wave_of("Secret 8B:Q8_0")
    request = wave.requests.get()
    correct("hold", model="Secret 8B")
    assert ask_by_api(api, **sharing("x/Secret-8B-GGUF:Q8_0")).status_code == 400
    for hidden in (wave, request):
        assert client.get(hidden.get_absolute_url()).status_code == 404
    for path in ("/requests/", "/status/", "/waves/", "/api/v1/requests/", "/"):
        assert "Secret" not in client.get(path).text


def test_a_wave_skips_only_the_same_set():
    for beside in ("x/A:Q8_0,x/B:Q8_0", "x/B:Q8_0,x/A:Q8_0", "x/A:Q8_0"):
        wave_of(beside)
    assert [wave.skipped for wave in Wave.objects.order_by("pk")] == [0, 1, 0]


def test_a_receipt_may_not_bring_a_model_that_was_not_asked_for(host):
    approved(**sharing("x/Small:Q8_0"))
    job = host.claim()
    content = receipt(job, model=NamedModel(model="Secret 8B", quant="Q8_0"))
    assert "did not ask for" in host.post(f"jobs/{job.id}/receipt/", content).text


def test_reproducing_a_run_asks_for_the_same_set(host):
    approved(**sharing("Secret 8B:Q8_0"))
    host.finish_next_job(beside=["Secret 8B:Q8_0"])
    ask = request_to_reproduce(Run.objects.get(protocol="coresidency"))
    assert intake.check(ask).request.options["beside"] == ["Secret 8B:Q8_0"]
