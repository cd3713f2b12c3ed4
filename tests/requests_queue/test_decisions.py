"""What reviewers do with requests, at the desk and by the API."""

import pytest

from requests_queue import intake
from requests_queue.models import Job, Request
from results.models import AuditEntry
from tests.requests_queue.conftest import (
    HostClient,
    approved,
    ask_by_api,
    decide,
    filled_in_values,
    queued_models,
    received,
)
from workers.contract import Failure

pytestmark = pytest.mark.django_db


def test_no_hardware_means_every_class_with_a_host(api, admin_api, host):
    HostClient("two")
    HostClient("three", "Card B")
    made = ask_by_api(api).json()
    assert made["status"] == "received"
    assert made["runs"] == []

    approve_path = f"/api/v1/requests/{made['id']}/approve/"
    answer = admin_api.post(approve_path).json()
    assert answer["status"] == "queued"
    assert [job["hardware"] for job in answer["jobs"]] == ["Card A", "Card B"]
    assert admin_api.post(approve_path).status_code == 409
    assert Job.objects.count() == 2


def test_only_a_reviewer_decides(api, client, stranger, host):
    number = ask_by_api(api).json()["id"]
    assert api.post(f"/api/v1/requests/{number}/approve/").status_code == 401
    client.force_login(stranger)
    response = client.post(f"/requests/{number}/decide/", {"decision": "approve"})
    assert response.status_code == 403
    assert not Job.objects.exists()


def test_an_unknown_decision_is_answered_with_the_known_ones(admin_client):
    response = decide(admin_client, received(), "ponder")
    assert response.status_code == 400
    assert "approve, decline, cancel, merge, top, up, down" in response.text


def test_declining_needs_a_reason_that_the_reader_sees(api, admin_client, client):
    number = ask_by_api(api).json()["id"]
    request = Request.objects.get(pk=number)
    assert "needs a reason" in decide(admin_client, request, "decline").text
    decide(admin_client, request, "decline", reason="It does not fit.")
    assert "It does not fit." in client.get(f"/requests/{number}/").text
    assert api.get(f"/api/v1/requests/{number}/").json()["status"] == "declined"


def test_cancelling_one_job_leaves_the_others(admin_client, host):
    request = approved("acme/A", "acme/B")
    decide(admin_client, request, "cancel", job=host.claim().id, reason="Not needed.")
    statuses = request.jobs.values_list("status", flat=True)
    assert list(statuses) == ["cancelled", "queued"]
    assert Request.objects.get().status == "queued"


def test_editing_keeps_what_was_not_changed(admin_client):
    options = {"kv_dtype": "q8_0", "repetitions": 2}
    ask = intake.RequestInput(["acme/Tiny"], options=options, reason="Mine.")
    request = intake.submit(ask)
    path = f"/requests/{request.pk}/edit/"
    form = filled_in_values(admin_client.get(path))
    admin_client.post(path, form | {"quant": "Q6_K"})
    edited = Request.objects.get()
    assert str(edited) == "Tiny Q6_K"
    assert edited.options == request.options
    assert edited.variant == request.variant
    assert edited.reason == "Mine."


def test_a_refused_edit_says_why_on_the_form(admin_client, asked):
    page = admin_client.post(f"/requests/{asked.pk}/edit/", {"model": "acme/Other"})
    assert f"Request {asked.pk} is already queued." in page.text


def test_approving_in_bulk_and_reordering(admin_client, host):
    a, b, c = (received(f"acme/{name}") for name in "ABC")
    admin_client.post("/requests/approve/", {"request": [a.pk, b.pk, c.pk]})
    assert queued_models(decide(admin_client, c, "up")) == ["A", "C", "B"]
    assert queued_models(decide(admin_client, b, "top")) == ["B", "A", "C"]
    assert queued_models(decide(admin_client, b, "down")) == ["A", "B", "C"]
    decide(admin_client, c, "top")
    assert host.claim().model == "C"


def test_merging_moves_the_votes(admin_client):
    first = received("acme/A", voter="ann")
    second = received("acme/B", voter="bob")
    page = decide(admin_client, second, "merge", into=first.pk)
    assert f"now part of request {first.pk}" in page.text
    assert first.votes.count() == 2


def test_planned_work_is_public_at_once(admin_client, client):
    form = {"model": "acme/Next", "reason": "Due in March."}
    admin_client.post("/requests/plan/", form)
    page = client.get(Request.objects.get().get_absolute_url()).text
    assert "Planned" in page
    assert "Due in March." in page


def test_a_failed_job_is_on_the_desk_until_it_is_retried(admin_client, host, asked):
    job = host.claim()
    failure = Failure(attempt=1, cause="No driver.", permanent=True)
    host.post(f"jobs/{job.id}/failure/", failure)
    assert "No driver." in admin_client.get("/desk/").text

    admin_client.post(f"/jobs/{job.id}/retry/")
    admin_client.post(f"/jobs/{job.id}/retry/")  # a second click adds no job
    assert "No driver." not in admin_client.get("/desk/").text
    host.finish_next_job()
    assert Job.objects.count() == 2
    assert Request.objects.get().status == "done"


def test_a_readers_words_are_public_only_after_approval_and_never_in_the_chain(
    api, admin_api, client, host
):
    number = ask_by_api(api, reason="Buy <b>pills</b>").json()["id"]
    for path in (f"/requests/{number}/", f"/api/v1/requests/{number}/", "/requests/"):
        assert "pills" not in client.get(path).text
    admin_api.post(f"/api/v1/requests/{number}/approve/")
    assert "Buy &lt;b&gt;pills" in client.get(f"/requests/{number}/").text
    assert not AuditEntry.objects.filter(body__contains="pills").exists()


def test_a_readers_prompt_is_public_only_after_approval(api, admin_api, host):
    made = ask_by_api(api, protocol="prompt", options={"prompt": "Why?"}).json()
    assert "prompt" not in made["options"]
    answer = admin_api.post(f"/api/v1/requests/{made['id']}/approve/").json()
    assert answer["options"]["prompt"] == "Why?"


def test_an_admin_erases_a_readers_words(admin_client, client, host):
    request = approved(reason="Call me at home.")
    assert "Call me" in client.get(request.get_absolute_url()).text
    action = {"action": "erase_words", "_selected_action": request.pk}
    admin_client.post("/admin/requests_queue/request/", action)
    request.refresh_from_db()
    assert request.reason == ""
    assert request.status == "queued"
    assert "Call me" not in client.get(request.get_absolute_url()).text
    assert "Call me" not in client.get("/requests/").text
