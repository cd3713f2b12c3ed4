"""What the site learns from Hugging Face about a request."""

import pytest
from django.utils import timezone

from requests_queue import decisions, intake
from requests_queue.lookups import REPEAT_AFTER, look_up_pending
from requests_queue.models import Job
from results.models import Hardware
from tests.requests_queue.conftest import HostClient, ask_by_api, decide, received

pytestmark = pytest.mark.django_db


def test_the_look_up_offers_a_spill_test_where_the_weights_do_not_fit(
    admin_client, host, hub
):
    hub.files = {"tiny-Q8_0.gguf": b"x" * 2**21}
    hub.card = {"license": "apache-2.0"}
    HostClient("two", "Card B")
    Hardware.objects.filter(name="Card A").update(memory_gb=0.001)
    request = received()
    missing = received("acme/Nothing")
    look_up_pending()

    desk = admin_client.get("/desk/").text
    assert "Licence apache-2.0" in desk
    assert "Card A: too large" in desk
    assert "Card B: fit unknown" in desk
    assert "answered 404" in desk
    assert "as a spill test where it does not fit" in desk

    decide(admin_client, request, "approve", spill="on")
    assert list(Job.objects.values_list("protocol", flat=True)) == ["spill", "bench"]
    assert missing.candidates.get().size_gib is None


@pytest.mark.parametrize(
    ("engine", "quant", "is_estimate"),
    [
        ("vLLM", "FP8", False),
        ("SGLang", "FP8", False),
        ("llama.cpp", "AUTO", False),
        ("llama.cpp", "Q8_0", True),
    ],
)
def test_only_safetensors_that_will_be_converted_have_an_estimated_size(
    hub, engine, quant, is_estimate
):
    hub.files = {"model.safetensors": b"x" * 2**21}
    ask = intake.RequestInput(["acme/Tiny-GGUF"], [quant], engine=engine)
    request = intake.submit(ask)
    look_up_pending()
    candidate = request.candidates.get()
    assert ("estimate" in candidate.lookup_note) is is_estimate
    assert (candidate.size_gib != 2**21 / 2**30) is is_estimate


def test_a_name_that_the_hub_does_not_know_stays_off_the_lists_and_can_be_erased(
    api, client, hub
):
    number = ask_by_api(api, model="buy/pills-now").json()["id"]
    look_up_pending()
    for path in ("/", "/requests/", "/api/v1/requests/"):
        assert "pills" not in client.get(path).text
    assert "pills" in client.get(f"/requests/{number}/").text

    decisions.decline(number, actor="test", reason="Spam.")
    decisions.erase_words(number, actor="test")
    assert "pills" not in client.get(f"/requests/{number}/").text


def test_a_failed_look_up_is_repeated_after_a_while(hub):
    hub.files = {"tiny-Q8_0.gguf": b"x" * 2**21}
    hub.is_away = True
    request = received()
    look_up_pending()
    hub.is_away = False
    look_up_pending()
    assert "answered 502). It will be repeated" in request.candidates.get().lookup_note

    request.candidates.update(looked_up_at=timezone.now() - REPEAT_AFTER)
    look_up_pending()
    candidate = request.candidates.get()
    assert (candidate.size_gib, candidate.lookup_note) == (2**21 / 2**30, "")


def test_a_mistyped_repository_is_explained_on_its_page(client, hub):
    request = received("acme/Tinny")
    look_up_pending()
    page = client.get(request.get_absolute_url()).text
    assert "no public repository of this name" in page
    assert "stays off the public lists" in page


def test_a_ladder_is_sized_by_its_largest_quant(host, hub):
    hub.files = {"tiny-Q4_0.gguf": b"x" * 2**20, "tiny-Q8_0.gguf": b"x" * 2**21}
    ask = intake.RequestInput(["acme/Tiny-GGUF"], ["Q4_0", "Q8_0"], protocol="ladder")
    request = intake.submit(ask)
    look_up_pending()
    assert request.candidates.get().size_gib == 2 / 1024


@pytest.mark.parametrize(
    "asked",
    [
        {"quants": ["q9_z"]},
        {"quants": ["Q8_0", "Q1_Z"], "protocol": "ladder"},
        {"protocol": "swap", "options": {"beside": "acme/Tiny-GGUF:q9_z"}},
    ],
)
def test_a_quant_that_no_worker_can_make_is_named(client, admin_client, hub, asked):
    hub.files = {"model.safetensors": b"x" * 2**21}
    request = intake.submit(intake.RequestInput(["acme/Tiny-GGUF"], **asked))
    look_up_pending()
    for page in (client.get(request.get_absolute_url()), admin_client.get("/desk/")):
        assert page.text.count("_Z file, and no worker can make one") == 1
