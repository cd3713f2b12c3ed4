"""After any series of actions, the pages and the API agree with the database."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from requests_queue import decisions, intake, questions
from requests_queue.models import Job, Request, RoadmapItem
from requests_queue.roadmap import changes, placing
from results.core.errors import RefusalError
from tests.requests_queue.conftest import HostClient, question, received
from tests.support.builders import receipt
from tests.support.pages import html_of, table_rows, words
from workers.contract import Failure

pytestmark = pytest.mark.django_db

STEPS = 30
CANCELLING = "Called off."
DROPPING = "Given up."
ANSWER = "Yes."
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
ROADMAP_ACTIONS = ACTIONS | {
    "ask_in_words": 3,
    "turn_into_jobs": 3,
    "answer": 2,
    "make_item": 3,
    "place": 3,
    "set_stage": 2,
    "drop": 1,
    "vote_for_item": 1,
    "erase": 1,
}
PRIVATE = "Whispered"


class Lab:
    """Takes actions on rows that it picks at random, whether they allow it or not."""

    def __init__(self, client, seed, actions):
        self.client = client
        self.actions = actions
        self.chance = random.Random(seed)
        self.held_jobs = {HostClient("one"): None, HostClient("two", "Card B"): None}
        self.ask()

    def act(self):
        """Try actions until one is not refused."""
        while True:
            [action] = self.chance.choices([*self.actions], [*self.actions.values()])
            with suppress(RefusalError):
                return getattr(self, action)()

    def some_request(self):
        return self.chance.choice(list(Request.objects.order_by("-pk")[:3])).pk

    def some_job(self):
        return self.chance.choice(list(Job.objects.order_by("-pk")[:4]) or [None])

    def ask(self):
        asked = received(f"acme/M{Request.objects.count()}")
        if "place" in self.actions:
            placing.place(asked.pk, self.some_item(), actor="test")

    def some_item(self):
        items = list(RoadmapItem.objects.all()) or [changes.add_item("First")]
        return self.chance.choice(items)

    def ask_in_words(self):
        number = Request.objects.count()
        question(f"{PRIVATE} {number}?", voter=f"reader {number % 3}")

    def turn_into_jobs(self):
        asked = Request.objects.get(pk=self.some_request())
        ask = intake.RequestInput([f"acme/Q{asked.pk}"], question=asked.question)
        questions.turn_into_jobs(asked.pk, ask, actor="test")

    def answer(self):
        questions.answer(self.some_request(), actor="test", reason=ANSWER)

    def make_item(self):
        placing.make_item_of(self.some_request(), "An item", "", actor="test")

    def place(self):
        item = self.some_item() if self.chance.random() < 0.8 else None
        placing.place(self.some_request(), item, actor="test")

    def set_stage(self):
        stage = self.chance.choice(["planned", "running", "done"])
        changes.edit_item(self.some_item().pk, "An item", "", stage)

    def drop(self):
        changes.drop_item(self.some_item().pk, DROPPING)

    def vote_for_item(self):
        path = f"{self.some_item().get_absolute_url()}vote/"
        assert self.client.post(path, follow=True).status_code == 200

    def erase(self):
        decisions.erase_words(self.some_request(), actor="test")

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
    if request.roadmap_item_id and not request.candidates.exists():
        return "Moved to the roadmap"
    if request.decision_reason == ANSWER:
        return "Answered"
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


def is_taken_up(request):
    return true_state(request) not in ("Awaiting approval", "Declined", "Merged")


def check_its_page(client, request):
    state = true_state(request)
    page = html_of(client.get(request.get_absolute_url()))
    assert words(page.find(id="status")) == state
    shown = [words(status).lower() for status in page.select("h2 .status")]
    assert shown == [job.status for job in request.jobs.all()]

    is_open = state in ("Awaiting approval", "Queued", "Running")
    assert ("I want this too" in page.text) is is_open
    assert page.find(id="live").has_attr("data-changing") is is_open
    assert (PRIVATE in page.text) is (bool(request.question) and is_taken_up(request))
    if state == "Done":
        assert CANCELLING not in page.text


def check_the_lists(client, requests):
    states = {
        request.get_absolute_url(): true_state(request)
        for request in requests
        if request.candidates.exists() or is_taken_up(request)
    }
    listed = {}
    for table in html_of(client.get("/requests/")).select("#live table"):
        for row in table_rows(table):
            listed[row["Request"].a["href"]] = words(row["Status"])
    assert listed == states

    answers = client.get("/api/v1/requests/").json()["results"]
    assert {answer["url"]: answer["status_words"] for answer in answers} == states


def check_an_item(client, item, heading, answer):
    page = html_of(client.get(item.get_absolute_url()))
    state = words(page.find(id="status"))
    assert state == answer["state_words"]
    assert heading == ("Done" if state == "Partly done" else state)
    jobs = Job.objects.filter(request__roadmap_item=item, retried=False)
    statuses = Counter(jobs.values_list("status", flat=True))
    assert answer["job_counts"] == statuses
    if statuses:
        done = f"{statuses['done']} of {statuses.total()} job"
        assert words(page.find(id="progress")).startswith(done)

    states = {
        asked.get_absolute_url(): true_state(asked) for asked in item.requests.all()
    }
    rows = table_rows(page.table) if page.table else []
    assert {row["Request"].a["href"]: words(row["Status"]) for row in rows} == states
    if statuses["queued"] or statuses["running"]:
        assert state == "Running"
    if "Awaiting approval" in states.values():
        assert heading != "Done"
    if state == "Planned":
        assert not statuses["done"]
    if state == "Done":
        assert statuses["done"] in (0, statuses.total())
        assert statuses["done"] or item.stage == "done"
    assert (DROPPING in page.text) is (state == "Dropped")
    assert ("I want this too" in page.text) is (state in ("Planned", "Running"))

    voters = set(item.votes.filter(question=None).values_list("voter", flat=True))
    for moved in item.requests.filter(candidates=None):
        voters.update(moved.votes.values_list("voter", flat=True))
    assert words(page.find(id="votes")) == str(len(voters)) == str(answer["votes"])


def check_the_roadmap(client):
    headings = {}
    for section in html_of(client.get("/roadmap/")).select("#live section"):
        headings |= {link["href"]: words(section.h2) for link in section.select("h3 a")}
    answers = client.get("/api/v1/roadmap/").json()["results"]
    for item, answer in zip(RoadmapItem.objects.all(), answers, strict=True):
        check_an_item(client, item, headings[item.get_absolute_url()], answer)


@pytest.mark.parametrize("seed", range(6))
def test_no_page_contradicts_the_database(client, seed):
    has_roadmap = seed % 2
    lab = Lab(client, seed, ROADMAP_ACTIONS if has_roadmap else ACTIONS)
    for _ in range(STEPS):
        lab.act()
        requests = list(Request.objects.order_by("-pk"))
        check_the_lists(client, requests)
        for request in requests[:3]:
            check_its_page(client, request)
        if has_roadmap:
            check_the_roadmap(client)
