"""A job's life, as a host drives it through the API."""

from datetime import timedelta

import pytest
from django.utils import timezone

from requests_queue.leases import MAX_ATTEMPTS
from requests_queue.models import Attempt, Job
from requests_queue.models.jobs import FREE_HAND_BACKS
from requests_queue.tasks import sweep
from results.formats.base import MAX_BYTES
from results.models import Run
from tests.requests_queue.conftest import HostClient, approved
from tests.support.builders import figure, receipt, sheet
from workers.contract import (
    MAX_RECEIPT_BYTES,
    WORKER_STOPPED,
    ClaimRequest,
    Failure,
    Progress,
)

pytestmark = pytest.mark.django_db


def status_of(request):
    request.refresh_from_db()
    return request.status


def let_leases_expire():
    sweep()
    Attempt.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    sweep()


def send_receipt(host, job):
    return host.post(f"jobs/{job.id}/receipt/", receipt(job))


def send_heartbeat(host, job):
    progress = Progress(attempt=job.attempt, stage="x")
    return host.post(f"jobs/{job.id}/heartbeat/", progress)


def send_failure(host, job, cause, permanent=False):
    failure = Failure(attempt=job.attempt, cause=cause, permanent=permanent)
    return host.post(f"jobs/{job.id}/failure/", failure)


def test_a_claim_starts_the_request(host, asked):
    job = host.claim()
    assert job.model == "Tiny"
    assert job.repository == "acme/Tiny-GGUF"
    assert status_of(asked) == "running"


def test_a_receipt_becomes_the_labs_measured_run(api, host, asked):
    job = host.claim()
    assert send_receipt(host, job).status_code == 204

    run = Run.objects.get()
    assert run.source.kind == "lab"
    assert run.evidence == "measured"
    assert run.key == f"job-{job.id}"
    assert run.hardware.name == "Card A"

    prefill = figure(metric="prefill_tps")
    assert prefill.printed == "59.836685"
    assert prefill.n == 5
    assert prefill.stddev == 8.009561
    assert prefill.prompt_tokens == 512

    answer = api.get(f"/api/v1/requests/{asked.pk}/").json()
    assert answer["status"] == "done"
    assert answer["runs"] == [run.pk]
    assert api.get(f"/api/v1/runs/{run.pk}/receipt/").content == receipt(job)


def test_a_refused_architecture_is_published(client, host, asked):
    host.finish_next_job(refusal="unknown model architecture: 'zorba'", commands=[])
    assert Run.objects.get().outcome == "refused"
    assert status_of(asked) == "done"
    assert "zorba" in client.get(asked.get_absolute_url()).text


def test_progress_reaches_the_request_page(client, host, asked):
    job = host.claim()
    progress = Progress(
        attempt=1, stage="Downloading tiny.gguf", done_bytes=2**20, total_bytes=2**30
    )
    host.post(f"jobs/{job.id}/heartbeat/", progress)
    page = client.get(asked.get_absolute_url()).text
    assert "Downloading tiny.gguf: 1.0\xa0MiB of 1.0\xa0GiB" in page


def test_a_permanent_failure_shows_its_cause_and_is_not_retried(client, host, asked):
    job = host.claim()
    failure = Failure(attempt=1, cause="No such\0 file.", permanent=True)
    host.post(f"jobs/{job.id}/failure/", failure)
    assert status_of(asked) == "failed"
    assert host.claim() is None
    assert "No such\ufffd file." in client.get(asked.get_absolute_url()).text


def test_attempts_are_bounded(host, asked):
    for number in range(1, MAX_ATTEMPTS + 1):
        assert host.claim().attempt == number
        let_leases_expire()
    assert status_of(asked) == "failed"
    assert host.claim() is None


def test_a_clean_restart_uses_up_no_attempt(api, host, asked):
    for _ in range(MAX_ATTEMPTS + 1):
        send_failure(host, host.claim(), WORKER_STOPPED)
    [job] = api.get(f"/api/v1/requests/{asked.pk}/").json()["jobs"]
    assert job["attempt_count"] == 0
    for _ in range(MAX_ATTEMPTS):
        assert status_of(asked) == "queued"
        send_failure(host, host.claim(), "It crashed.")
    assert status_of(asked) == "failed"


def test_a_job_that_always_gets_its_worker_stopped_fails_in_the_end(host, asked):
    for _ in range(FREE_HAND_BACKS + MAX_ATTEMPTS):
        assert status_of(asked) == "queued"
        send_failure(host, host.claim(), WORKER_STOPPED)
    assert status_of(asked) == "failed"


def test_a_last_attempt_that_is_handed_back_late_does_not_count(host, asked):
    for _ in range(MAX_ATTEMPTS):
        job = host.claim()
        let_leases_expire()
    assert send_failure(host, job, WORKER_STOPPED).status_code == 204
    assert status_of(asked) == "queued"
    assert send_failure(host, job, WORKER_STOPPED).status_code == 409


def test_a_late_failure_gives_its_cause_but_disturbs_no_later_attempt(host, asked):
    first = host.claim()
    let_leases_expire()
    HostClient("two").claim()
    send_failure(host, first, "No such file.", permanent=True)
    assert Attempt.objects.get(number=1).cause == "No such file."
    assert status_of(asked) == "running"


def test_a_receipt_that_is_too_large_says_so_even_after_its_lease(host, asked):
    assert MAX_RECEIPT_BYTES == MAX_BYTES
    job = host.claim()
    let_leases_expire()
    assert host.post(f"jobs/{job.id}/receipt/", b" " * 70_000_000).status_code == 400
    assert status_of(asked) == "failed"
    assert "larger than the limit of 64 MiB" in Attempt.objects.get().cause


def test_a_host_that_was_only_cut_off_gets_its_lease_back(host, asked):
    job = host.claim()
    let_leases_expire()
    assert status_of(asked) == "queued"
    assert send_heartbeat(host, job).status_code == 204
    assert status_of(asked) == "running"


def test_a_job_has_one_lease_and_so_has_a_host(host, asked):
    assert host.claim()
    assert HostClient("two").claim() is None
    approved("acme/Other")
    assert host.claim() is None


def test_a_claim_whose_answer_was_lost_is_answered_again(host, asked):
    again = ClaimRequest(repeated=True)
    job = host.claim()
    assert host.post("claim/", again).json() == job.model_dump(mode="json")
    send_heartbeat(host, job)
    assert host.post("claim/", again).status_code == 204


def test_a_host_gets_only_what_it_can_run(asked):
    assert HostClient("other class", "Card B").claim() is None
    assert HostClient("no engine", engines=()).claim() is None


def test_the_first_receipt_from_any_attempt_completes_the_job_once(host, asked):
    first = host.claim()
    let_leases_expire()
    other_host = HostClient("two")
    second = other_host.claim()
    assert second.attempt == 2
    assert send_receipt(host, first).status_code == 204
    assert send_receipt(host, first).status_code == 204
    assert send_receipt(other_host, second).status_code == 204
    assert Run.objects.count() == 1
    assert Job.objects.get().status == "done"
    assert send_heartbeat(other_host, second).status_code == 409


def test_a_host_cannot_touch_anothers_job(host, asked):
    job = host.claim()
    assert send_receipt(HostClient("two"), job).status_code == 404


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer guess"}])
def test_a_claim_needs_a_hosts_token(api, asked, headers):
    assert api.post("/api/v1/host/claim/", headers=headers).status_code == 401


@pytest.mark.parametrize(
    "content",
    [
        lambda job: b"\xff junk",
        lambda job: sheet(),
        lambda job: receipt(job, commands=[]),
        lambda job: receipt(job.model_copy(update={"model": "Another"})),
    ],
    ids=["junk", "a sheet", "no measurement", "another model"],
)
def test_a_wrong_receipt_fails_the_job_in_plain_view(client, host, asked, content):
    job = host.claim()
    assert host.post(f"jobs/{job.id}/receipt/", content(job)).status_code == 400
    assert Run.objects.count() == 0
    assert status_of(asked) == "failed"
    assert "The site refused the result" in client.get(asked.get_absolute_url()).text
