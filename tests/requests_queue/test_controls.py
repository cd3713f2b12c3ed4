"""The form offers what the engine, protocol and hosts support, and loses nothing."""

import pytest

from requests_queue import intake
from requests_queue.forms import AskForm, RequestForm
from requests_queue.models import Job, PromptSet, Request
from requests_queue.setting_controls import every_name
from requests_queue.waves.forms import WaveForm
from results.models import Submission
from tests.requests_queue.conftest import USUAL_FORM, HostClient, received
from tests.requests_queue.test_matching import equipped_host
from tests.support.pages import as_filled_in, html_of, words
from workers.contract import ENGINES, PROTOCOL_OPTIONS, VARIANTS, declared_in

pytestmark = pytest.mark.django_db

NEW = "/requests/new/"


def controls(response):
    """Return each control's name, with the values of its boxes."""
    found = {}
    for control in html_of(response).select("#settings :is(input, select, textarea)"):
        if control.get("type") != "hidden":
            found.setdefault(control["name"], []).append(control.get("value"))
    return found


def redrawn(client, path, page, **changes):
    return client.post(path, as_filled_in(page) | changes | {"redraw": "1"})


def test_every_option_and_setting_has_help_and_a_name_of_its_own():
    for settings in (*PROTOCOL_OPTIONS.values(), *VARIANTS.values()):
        assert [
            one.name for one in declared_in(settings).values() if not one.description
        ] == []
    assert not every_name() & {*AskForm.base_fields, *WaveForm.base_fields}


@pytest.mark.parametrize("protocol", PROTOCOL_OPTIONS)
def test_each_protocol_has_its_own_controls(client, protocol):
    shown = controls(client.get(NEW, {"protocol": protocol}))
    options = set(PROTOCOL_OPTIONS[protocol].model_fields) - {"quants"}
    assert shown.keys() - VARIANTS["llama.cpp"].model_fields.keys() == {
        *options,
        "more",
    }


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_has_its_own_settings(client, engine):
    shown = controls(client.get(NEW, {"engine": engine, "protocol": "live"}))
    settings = shown.keys() - PROTOCOL_OPTIONS["live"].model_fields.keys() - {"more"}
    assert settings == VARIANTS[engine].model_fields.keys()


def test_the_controls_follow_the_hosts_of_the_ticked_machines(client):
    equipped_host()
    HostClient("old", "Card B", abilities=None)
    page = client.get(NEW, {"hardware": "Card A"})
    assert controls(page)["variant"] == ["no-mmap"]
    assert controls(page)["backend"] == ["CUDA", "Vulkan", "CPU"]
    assert controls(page)["build"] == ["b9222", "b9300"]
    assert not controls(page).keys() & {"ctx", "rope_scale"}  # llama-bench has neither
    assert "The hosts take 150 to 300." in page.text
    assert "It may also be auto. Default: 5." in page.text

    page = client.get(NEW, {"hardware": "Card B"})
    assert "kv_dtype" in controls(page)
    assert "threads" not in controls(page)
    assert "may also be auto" not in page.text
    page = words(html_of(client.get(NEW, {"protocol": "swap"})))
    assert "On Card B: This machine's host is too old for the swap protocol" in page


def test_ticks_and_lists_are_sweeps_and_another_order_is_a_vote(client):
    form = USUAL_FORM | {"threads": "4, 2", "repetitions": "auto", "anyway": ""}
    client.post(NEW, form | {"kv_dtype": ["q8_0", "q4_0"]})
    client.post(NEW, form | {"more": "kv_dtype=q4_0,q8_0"}, REMOTE_ADDR="10.0.0.2")
    request = Request.objects.get()
    assert request.variant == {"threads": [2, 4], "kv_dtype": ["q8_0", "q4_0"]}
    assert request.options["repetitions"] == "auto"
    assert request.votes.count() == 2


def test_a_request_from_before_a_new_option_is_still_a_duplicate():
    first = received(voter="one")
    del first.options["depth"]
    first.fingerprint = "of its release"
    first.save()
    assert received(voter="two") == first


def test_a_bad_value_is_named_beside_its_control(client):
    page = html_of(client.post(NEW, USUAL_FORM | {"threads": "2,many"}))
    assert "valid integer" in words(page.select_one("#id_threads_error"))
    assert page.select_one("#experiment[open] #id_threads")["value"] == "2,many"


def test_what_another_protocol_does_not_take_is_kept_and_not_sent(client):
    typed = {"depth": "0,64", "kv_dtype": ["q8_0", "q4_0"], "reason": "Mine."}
    page = redrawn(client, NEW, client.get(NEW, USUAL_FORM), protocol="swap", **typed)
    assert "depth=0,64 kv_dtype=q8_0,q4_0" in words(html_of(page).select_one("#kept"))
    assert not html_of(page).select(".errorlist")

    back = as_filled_in(redrawn(client, NEW, page, protocol="depth"))
    assert (back["depth"], back["kv_dtype"]) == (["0,64"], ["q8_0", "q4_0"])
    assert back["reason"] == "Mine."
    assert not Submission.objects.exists()

    client.post(NEW, as_filled_in(page))
    request = Request.objects.get()
    assert (request.protocol, request.variant) == ("swap", {})


def test_a_value_is_never_dropped_without_a_word(client):
    page = client.post(NEW, USUAL_FORM | {"protocol": "live", "depth": "64"})
    assert "live on llama.cpp takes" in words(html_of(page).select_one(".errorlist"))
    assert "depth=64" in words(html_of(page).select_one("#kept"))
    assert not Request.objects.exists()


@pytest.mark.parametrize(
    "kept", ["[" * 5000, '{"depth": 1}', '{"email": "x"}', "null"], ids=len
)
def test_junk_in_place_of_the_kept_values_is_ignored(client, kept):
    assert client.post(NEW, USUAL_FORM | {"kept": kept}).status_code == 302


def test_an_edit_can_change_the_protocol(client, admin_client):
    client.post(NEW, USUAL_FORM | {"depth": "64", "kv_dtype": ["q8_0", "q4_0"]})
    path = f"/requests/{Request.objects.get().pk}/edit/"
    page = redrawn(admin_client, path, admin_client.get(path), protocol="live")
    assert Request.objects.get().protocol == "bench"
    assert admin_client.post(path, as_filled_in(page)).status_code == 302
    request = Request.objects.get()
    assert (request.protocol, request.variant) == (
        "live",
        {"kv_dtype": ["q8_0", "q4_0"]},
    )


def test_a_wave_offers_the_options_of_all_its_protocols(admin_client, host):
    prompts = [{"scenario": "chat", "text": "Hello"}]
    PromptSet.objects.create(name="ours", prompts=prompts)
    path = "/waves/new/"
    form = {"name": "W", "model": "acme/Tiny-GGUF", "protocols": ["live", "suite"]}
    page = redrawn(admin_client, path, admin_client.get(path), **form)
    assert "Default: 256 in live; 1024 in suite." in page.text
    assert not Job.objects.exists()

    admin_client.post(path, as_filled_in(page) | {"pause_s": "0", "prompt_set": "ours"})
    live, suite = Request.objects.order_by("pk")
    assert (live.options["pause_s"], suite.prompt_set.name) == (0, "ours")


@pytest.mark.parametrize(("given", "shown"), [({}, None), ({"repetitions": 1}, "1")])
def test_editing_an_experiment_keeps_only_the_repetitions_that_were_typed(given, shown):
    ask = intake.RequestInput(
        ["acme/Tiny-GGUF"], ["Q8_0"], protocol="prompt", options={"threads": 2, **given}
    )
    request = intake.submit(ask, "")

    assert RequestForm.values_of(request).get("repetitions") == shown
