"""Importing files through the API."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from results.models import Run
from tests.support.builders import correct, figure, problems, sheet
from tests.support.files import FIXTURES

pytestmark = pytest.mark.django_db


def test_the_api_asks_for_what_a_file_does_not_say(admin_api):
    def post(**more):
        with (FIXTURES / "llama-bench_Q8_0.md").open("rb") as file:
            return admin_api.post("/api/v1/imports/", {"file": file, **more}).json()

    assert len(post(dry_run=True)["figures"]) == 2
    assert "--set model=NAME --set hardware=NAME" in post()["detail"]
    names = ["model=Smol", "hardware=Laptop"]
    assert len(post(set=names)["new_runs"]) == 1
    assert len(post(set=names)["known_runs"]) == 1
    assert Run.objects.get().evidence == "raw"
    assert problems() == []


def test_the_api_offers_and_publishes_a_correction(admin_api):
    def post(value, **more):
        file = SimpleUploadedFile("a.csv", sheet({"value": value}))
        return admin_api.post("/api/v1/imports/", {"file": file, **more})

    post("50.0")
    offer = post("51.0")
    assert offer.status_code == 400
    assert "send correct=REASON" in offer.json()["detail"]
    [change] = offer.json()["changes"]
    assert (change["old"], change["new"]) == ("50.0", "51.0")
    assert post("51.0", correct="A typo.").json()["changes"] == [change]
    assert figure().printed == "51.0"


def test_the_api_proposes_a_plan_and_takes_one(admin_api):
    def post(**more):
        file = SimpleUploadedFile("a.csv", b"Model,RTX 4090,RTX 3090\nTiny,120.5,101.2")
        return admin_api.post("/api/v1/imports/", {"file": file, **more})

    assert post().status_code == 400
    proposal = post(propose=True).json()
    assert "'RTX 4090' is guessed" in proposal["warnings"][0]
    plan = SimpleUploadedFile("plan.json", json.dumps(proposal["plan"]).encode())
    assert post(plan=plan).status_code == 201
    assert figure(printed="101.2").hardware.name == "RTX 3090"


def send(api, text, plan=None, **more):
    if plan:
        more["plan"] = SimpleUploadedFile("plan.json", json.dumps(plan).encode())
    file = SimpleUploadedFile("a.csv", text.encode())
    return api.post("/api/v1/imports/", {"file": file, **more}).json()


def proposed_plan(api, text):
    return send(api, text, propose=True)["plan"]


def test_the_api_adds_tonights_measurement(admin_api):
    for value in (122.1, 123.7):
        answer = send(admin_api, f"Model,GPU,Decode\nTiny,A,{value}")
        assert len(answer["new_runs"]) == 1
    assert "123.7 in place of 122.1" in " ".join(answer["warnings"])


@pytest.mark.parametrize("heading", ["Secretron 9B Q4_K_M", "Secretron Q4_K_M 9B"])
def test_a_recorded_plan_names_no_embargoed_model(admin_api, client, heading):
    send(admin_api, "Model,GPU,Decode t/s\nSecretron 9B,RTX 4090,77")
    correct("hold", model="Secretron 9B")
    text = (
        f"GPU,Qwen3 8B Q4_K_M,{heading},Secretron 9B per watt\n"
        "RTX 3090,100.5,90.5,0.3\nRTX 4080,110.5,95.5,0.31\n"
    )
    assert send(admin_api, text, proposed_plan(admin_api, text))["new_runs"]
    log = client.get("/api/v1/audit/").text
    assert "heading[0:8]" in log
    assert "secretron" not in log.lower()
    assert "per watt" not in log
    assert problems() == []


def test_a_plans_credential_is_not_published(admin_api, client):
    secret, text = "hf_" + "a1B2" * 9, "Model,GPU,Decode\nTiny,A,50"
    plan = proposed_plan(admin_api, text)
    plan["tables"][0]["gives"] = {"note": f"HF_TOKEN={secret}"}
    plan["tables"][0]["columns"][2]["gives"] = {"scenario": secret}
    [run] = send(admin_api, text, plan)["new_runs"]
    for address in ("/api/v1/audit/", f"/runs/{run}/", f"/runs/{run}/plan.json"):
        shown = client.get(address).text
        assert "HF_TOKEN=[secret]" in shown
        assert secret not in shown
    assert problems() == []


def test_a_plan_is_refused_under_another_title_unless_it_reads_that(admin_api):
    text = "## RTX 4090\n### Decode tok/s\n|Model|Q4_0|Q8_0|\n|-|-|-|\n|Tiny|90.5|70.5|"
    plan = proposed_plan(admin_api, text)
    other = text.replace("Decode", "Prefill")
    read = send(admin_api, other, plan, dry_run=True)["figures"]
    assert {each["metric"] for each in read} == {"prefill_tps"}

    for column in plan["tables"][0]["columns"][1:]:
        column["holds"] = "decode_tps"
    assert send(admin_api, text.replace("4090", "3090"), plan)["new_runs"]
    assert "is under 'Prefill tok/s'" in send(admin_api, other, plan)["detail"]
    assert send(admin_api, other, plan, set="guesses=accept")["new_runs"]


def test_a_recorded_plan_does_not_grow_with_what_it_leaves_out(admin_api):
    header = "".join(f",Some other column {number}" for number in range(40))
    send(admin_api, f"Model,GPU,Decode{header}\nTiny,A,50{',x' * 40}")
    assert len(json.dumps(Run.objects.get().import_options)) < 400


def test_a_recorded_plan_is_not_followed_for_other_rows(admin_api):
    header, decode, prefill = "Metric,RTX 3090,RTX 4090", "Decode,5,6", "Prefill,90,91"
    text = "\n".join([header, decode, prefill])
    send(admin_api, text, set=["guesses=accept", "model=Tiny"])
    recorded = Run.objects.first().import_options["plan"]
    text = "\n".join([header, prefill, decode])
    answer = send(admin_api, text, recorded, set="model=Tiny")
    assert "that is a guess" in answer["detail"]
