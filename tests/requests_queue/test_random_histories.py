"""After any series of actions, the pages and the API agree with the database."""

import random
from contextlib import suppress

import pytest

from requests_queue import decisions
from requests_queue.models import Job, Request
from results.core.errors import RefusalError
from tests.requests_queue.conftest import HostClient, received
from tests.support.builders import receipt
from tests.support.pages import html_of, table_rows, words
from workers.contract import Failure

pytestmark = pytest.mark.django_db

STEPS = 40
CANCELLING = "Called off."
ACTIONS = {
    "ask": 2,
    "approve": 3,
    "decline": 1,
    "merge": 1,
    "vote": 1,
    "cancel": 2,
    "retry": 3,
    "work": 8,
}


class Lab:
    """Takes actions on rows that it picks at random, whether they allow it or not."""

    def __init__(self, client, seed):
        self.client = client
        self.chance = random.Random(seed)
        self.held_jobs = {HostClient("one"): None, HostClient("two", "Card B"): None}
        self.ask()

    def act(self):
        [action] = self.chance.choices(list(ACTIONS), list(ACTIONS.values()))
        with suppress(RefusalError):
            getattr(self, action)()

    def some_request(self):
        return self.chance.choice(list(Request.objects.order_by("-pk")[:3])).pk

    def some_job(self):
        return self.chance.choice(list(Job.objects.order_by("-pk")[:4]) or [None])

    def ask(self):
        received(f"acme/M{Request.objects.count()}")

    def approve(self):
        decisions.approve(self.some_request(), actor="test")

    def decline(self):
        decisions.decline(self.some_request(), actor="test", reason="No.")

    def merge(self):
        decisions.merge(self.some_request(), self.some_request(), actor="test")

    def vote(self):
        path = f"/requests/{self.some_request()}/vote/"
        assert self.client.post(path, follow=True).status_code == 200

    def cancel(self):
        if job := self.some_job():
            job_id = self.chance.choice([job.pk, None])
            decisions.cancel(
                job.request_id, actor="test", reason=CANCELLING, job_id=job_id
            )

    def retry(self):
        if job := self.some_job():
            decisions.retry(job.pk, actor="test")

    def work(self):
        """Let a host claim a job, or end the one that it believes it holds."""
        host, job = self.chance.choice(list(self.held_jobs.items()))
        if job is None:
            self.held_jobs[host] = host.claim()
            return
        self.held_jobs[host] = None
        if self.chance.random() < 0.5:
            host.post(f"jobs/{job.id}/receipt/", receipt(job))
        else:
            permanent = self.chance.random() < 0.7
            failure = Failure(
                attempt=job.attempt, cause="Crashed.", permanent=permanent
            )
            host.post(f"jobs/{job.id}/failure/", failure)


def true_state(request):
    if request.merged_into_id:
        return "Merged"
    statuses = set(request.jobs.filter(retried=False).values_list("status", flat=True))
    if not statuses:
        return "Declined" if request.decision_reason else "Awaiting approval"
    if "running" in statuses:
        return "Running"
    if "queued" in statuses:
        return "Queued"
    if "done" in statuses:
        return "Done" if statuses == {"done"} else "Partly done"
    return "Failed" if "failed" in statuses else "Cancelled"


def check_its_page(client, request):
    state = true_state(request)
    page = html_of(client.get(request.get_absolute_url()))
    assert words(page.find(id="status")) == state
    shown = [words(status).lower() for status in page.select("h2 .status")]
    assert shown == [job.status for job in request.jobs.all()]

    is_open = state in ("Awaiting approval", "Queued", "Running")
    assert ("I want this too" in page.text) is is_open
    assert page.find(id="live").has_attr("data-changing") is is_open
    if state == "Done":
        assert CANCELLING not in page.text


def check_the_lists(client, requests):
    states = {request.get_absolute_url(): true_state(request) for request in requests}
    listed = {}
    for table in html_of(client.get("/requests/")).select("#live table"):
        for row in table_rows(table):
            listed[row["Request"].a["href"]] = words(row["Status"])
    assert listed == states

    answers = client.get("/api/v1/requests/").json()["results"]
    assert {answer["url"]: answer["status_words"] for answer in answers} == states


@pytest.mark.parametrize("seed", range(6))
def test_no_page_contradicts_the_database(client, seed):
    lab = Lab(client, seed)
    for _ in range(STEPS):
        lab.act()
        requests = list(Request.objects.order_by("-pk"))
        check_the_lists(client, requests)
        for request in requests[:4]:
            check_its_page(client, request)
