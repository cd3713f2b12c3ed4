"""Whatever is sent is bounded, counted, and looked up outside the write lock."""

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from requests_queue import hosts, intake
from requests_queue.models import Job, Request, Wave
from results.models import Submission
from tests.requests_queue.conftest import (
    USUAL_FORM,
    HostClient,
    ask_by_api,
    decide,
)
from tests.support.builders import receipt
from tests.support.machine import MACHINE
from workers.contract import FoundWeights, HostReport

pytestmark = pytest.mark.django_db

JSON = "application/json"
BRACKETS = "[" * 100_000
BAD_JSON = {
    "open brackets": BRACKETS,
    "deep options": '{"model": "a/b", "options": {"depth": %s}}'
    % ("[" * 900 + "]" * 900),
    "too large": '{"reason": "%s"}' % ("x" * 2**20),
    "long number": '{"options": {"depth": %s}}' % ("9" * 5000),
    "half a character": r'{"model": "a/b", "options": {"\ud800": 1}}',
}
TOO_MUCH = {
    "hardware": {"hardware": ["Card A"] * 4000},
    "models": {"model": ["acme/Tiny-GGUF"] * 4000},
    "quants": {"quant": ["Q8_0"] * 4000},
    "engine": {"engine": BRACKETS},
    "many options": {"options": {f"option{number}": 1 for number in range(4000)}},
    "long option": {"options": {"depth": BRACKETS}},
    "long option name": {"options": {BRACKETS: 1}},
    "prompt set": {"protocol": "suite", "options": {"prompt_set": BRACKETS}},
}


@pytest.mark.parametrize("body", BAD_JSON)
@pytest.mark.parametrize(
    "route",
    [
        "requests/",
        "requests/{}/approve/",
        "requests/{}/decline/",
        "requests/{}/cancel/",
        "corrections/",
    ],
)
def test_every_route_refuses_json_past_its_limits(admin_api, asked, route, body):
    path = f"/api/v1/{route.format(asked.pk)}"
    assert admin_api.post(path, BAD_JSON[body], content_type=JSON).status_code == 400


@pytest.mark.parametrize(
    "route", ["report/", "jobs/{}/heartbeat/", "jobs/{}/failure/", "jobs/{}/receipt/"]
)
@pytest.mark.parametrize("body", [BRACKETS, '{"a":' + BRACKETS], ids=len)
def test_every_host_route_refuses_endless_nesting(host, asked, route, body):
    assert host.post(route.format(host.claim().id), body.encode()).status_code == 400


@pytest.mark.parametrize("field", ["more", "prompt", "depth", "model", "hardware"])
def test_the_form_refuses_a_very_long_field(client, field):
    page = client.post("/requests/new/", USUAL_FORM | {field: BRACKETS})
    assert field in page.context["form"].errors


def test_a_prompt_set_cannot_nest_endlessly(admin_client):
    form = {"name": "deep", "prompts": BRACKETS}
    page = admin_client.post("/admin/requests_queue/promptset/add/", form)
    assert "prompts" in page.context["adminform"].form.errors


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_cheaply_and_counted(api, host, case):
    with CaptureQueriesContext(connection) as queries:
        response = ask_by_api(api, **TOO_MUCH[case])
    assert response.status_code == 400
    assert len(response.content) < 1000
    assert len(queries) < 10
    assert Submission.objects.count() == 1


@pytest.mark.parametrize(
    ("path", "mistake"),
    [
        ("/api/v1/requests/", {"data": {}}),
        ("/api/v1/requests/", {"data": {"model": "no such"}}),
        ("/api/v1/requests/", {"data": BRACKETS, "content_type": JSON}),
        ("/requests/new/", {"data": {}}),
        ("/requests/new/", {"data": {"model": "no such"}}),
    ],
)
def test_a_refused_request_counts_against_the_limit(client, settings, path, mistake):
    settings.SUBMISSIONS_PER_HOUR = 1
    client.post(path, **mistake)
    assert client.post(path, USUAL_FORM).status_code == 429


@pytest.mark.parametrize("path", ["/api/v1/requests/", "/requests/new/"])
def test_names_are_looked_up_outside_the_write_lock(client, monkeypatch, path):
    check = intake.check
    depths = set()

    def watched(ask):
        depths.add(len(connection.atomic_blocks))
        return check(ask)

    monkeypatch.setattr(intake, "check", watched)
    client.post(path, USUAL_FORM)
    assert Request.objects.exists()
    assert depths == {len(connection.atomic_blocks)}


def test_a_wave_has_a_limit_in_the_form_and_in_the_command(admin_client, host):
    models = [f"a/m{number}" for number in range(intake.MAX_WAVE_COMBINATIONS)]
    protocols = ["bench", "live"]
    form = {"name": "Large", "model": ",".join(models), "protocols": protocols}
    assert "at most 1,000 combinations" in admin_client.post("/waves/new/", form).text
    with pytest.raises(CommandError, match="at most 1,000 combinations"):
        call_command("wave", models=models, protocols=protocols)
    assert not Wave.everything.exists()


def test_a_host_with_too_many_weights_still_works():
    usual = FoundWeights(model="Tiny", quant="Q8_0", sha256="ab" * 32, size_bytes=1)
    odd = usual.model_copy(update={"model": "x" * 5000})
    host = HostClient("full", weights=[odd] + [usual] * 2 * hosts.MAX_WEIGHTS).host
    host.refresh_from_db()
    assert host.report["weights"] == [usual.model_dump()] * (hosts.MAX_WEIGHTS - 1)


def test_an_overlong_report_is_refused(host):
    report = HostReport(machine=MACHINE, engines=["vllm"] * 10_000, free_disk_gib=1)
    assert host.post("report/", report).status_code == 400


def test_a_receipt_may_be_larger_than_a_form(host, asked, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    job = host.claim()
    assert host.post(f"jobs/{job.id}/receipt/", receipt(job)).status_code == 204


@pytest.mark.parametrize("job", ["abc", "0", "-1", " ", "1.0", "9" * 30])
def test_a_job_that_is_no_number_cancels_nothing(admin_client, asked, job):
    decide(admin_client, asked, "cancel", job=job, reason="A slip.")
    assert asked.jobs.get().status == Job.Status.QUEUED
