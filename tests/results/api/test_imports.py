"""Importing files through the API."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from results.models import Run
from tests.support.builders import figure, problems, sheet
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
