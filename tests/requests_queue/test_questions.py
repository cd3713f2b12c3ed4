"""A reader asks in words, and staff turn that into jobs, an answer or an item."""

import pytest
from django.contrib.auth.models import Group, User
from django.core import mail

from requests_queue import decisions, intake, questions
from requests_queue.mail import send_due
from requests_queue.models import Job, Request, RoadmapItem, Subscriber
from requests_queue.roadmap import changes, placing
from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from results.models import AuditEntry
from tests.requests_queue.conftest import (
    ask_by_api,
    decide,
    filled_in_values,
    question,
    received,
)
from tests.support.builders import load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db

WORDS = "Does <b>undervolting</b> slow long prompts?"


def public_text(client, asked):
    paths = ["/", "/requests/", "/requests/?q=undervolt", "/roadmap/", "/audit/"]
    paths += ["/api/v1/requests/", f"/api/v1/requests/{asked.pk}/", "/api/v1/audit/"]
    paths += [asked.get_absolute_url()]
    return " ".join(client.get(path).text for path in paths)


def state_of(client, asked):
    return words(html_of(client.get(asked.get_absolute_url())).find(id="status"))


def to_roadmap(client, asked, **form):
    return client.post(f"/requests/{asked.pk}/roadmap/", form, follow=True)


def test_the_form_takes_a_question_with_no_model(client, admin_client):
    form = filled_in_values(client.get("/requests/new/"))
    form |= {"question": WORDS, "engine": "llama.cpp", "protocol": "bench"}
    page = client.post("/requests/new/", form, follow=True)
    asked = Request.objects.get()
    assert (asked.question, asked.is_question, asked.votes.count()) == (WORDS, True, 1)
    assert "The lab has your question" in page.text
    assert "undervolting" not in public_text(client, asked)
    assert client.get("/api/v1/requests/").json()["count"] == 0
    assert "No open request matches" in client.get("/requests/?q=undervolt").text
    for path in ("/desk/", "/requests/?q=undervolt", asked.get_absolute_url()):
        assert WORDS in html_of(admin_client.get(path)).get_text()


def test_the_api_takes_one_and_the_same_again_is_a_vote(api):
    first = api.post("/api/v1/requests/", {"question": WORDS}, format="json")
    assert first.status_code == 201
    expected = {"status": "received", "is_question": True, "question": "", "jobs": []}
    assert expected.items() <= first.json().items()
    again = ask_by_api(api, "10.0.0.2", model="", quant="", question=WORDS.upper())
    assert (again.json()["id"], again.json()["votes"]) == (first.json()["id"], 2)
    other = ask_by_api(api, model=[], quant=[], question="Another?")
    assert other.json()["id"] != first.json()["id"]


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({}, "model", "Name a model, or ask a question"),
        ({"question": "  "}, "model", "Name a model, or ask a question"),
        ({"question": "x" * 2001}, "question", "2000"),
        ({"question": "a\0"}, "question", "Null"),
        ({"question": "Why?", "quant": "Q8_0"}, "model", "a quant"),
        ({"question": "Why?", "protocol": "depth"}, "model", "the protocol depth"),
        ({"question": "Why?", "hardware": "Toaster"}, "hardware", "Toaster"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(api, body, field, cause):
    response = api.post("/api/v1/requests/", body, format="json")
    assert response.status_code == 400
    assert cause in response.json()[field][0]
    assert not Request.objects.exists()


def test_questions_count_against_the_hourly_limit(client, settings):
    settings.SUBMISSIONS_PER_HOUR = 1
    client.post("/requests/new/", {"question": "One?"})
    refused = client.post("/requests/new/", {"question": "Two?"})
    assert (refused.status_code, Request.objects.count()) == (429, 1)
    assert "Two?" in refused.text


def test_a_question_beside_a_model_is_public_after_approval(api, client, host):
    plain = received()
    asked = Request.objects.get(pk=ask_by_api(api, question=WORDS).json()["id"])
    assert asked != plain
    assert "undervolting" not in public_text(client, asked)
    decisions.approve(asked.pk, actor="test")
    assert WORDS in html_of(client.get(asked.get_absolute_url())).get_text()
    assert api.get(f"/api/v1/requests/{asked.pk}/").json()["question"] == WORDS


def test_voting_for_a_match_keeps_the_question_for_reviewers(client):
    other = received()
    form = {"model": "acme/Tiny-GGUF", "question": WORDS, "vote_for": other.pk}
    client.post("/requests/new/", form)
    assert other.votes.get().reason == WORDS


def test_no_approval_queues_a_question(admin_client, admin_api, host):
    asked, other = question(), received()
    desk = html_of(admin_client.get("/desk/"))
    assert not desk.select("input[name=request]")
    ticked = {"request": [asked.pk, other.pk]}
    page = admin_client.post("/requests/approve/", ticked, follow=True)
    assert "is a question that names no model" in page.text
    refused = admin_api.post(f"/api/v1/requests/{asked.pk}/approve/")
    assert refused.status_code == 400
    assert [job.request for job in Job.objects.all()] == [other]


def test_an_admins_own_question_waits_without_an_error(admin_client, host):
    page = html_of(admin_client.post("/requests/new/", {"question": "?"}, follow=True))
    assert not page.select(".notice.error")
    assert "Turn it into jobs" in page.text


def test_it_turns_into_jobs_with_its_number_votes_and_machines(admin_client, host):
    asked = question(WORDS, "a", hardware=["Card A"])
    path = f"/requests/{asked.pk}/jobs/"
    form_page = admin_client.get(path)
    assert html_of(form_page).select_one("[name=hardware][checked]")
    form = filled_in_values(form_page) | {"model": "acme/Tiny-GGUF", "quant": "Q8_0"}
    assert WORDS in html_of(admin_client.post(path, form, follow=True)).get_text()
    host.finish_next_job()
    asked.refresh_from_db()
    assert (str(asked), asked.status, asked.votes.count()) == ("Tiny Q8_0", "done", 1)
    assert "is already done" in admin_client.get(path, follow=True).text


def test_with_no_host_it_stays_a_question(admin_client):
    asked = question()
    form = {"model": "acme/Tiny-GGUF", "question": "Typed."}
    page = admin_client.post(f"/requests/{asked.pk}/jobs/", form)
    assert "no host is registered" in page.text
    assert "Typed." in page.text
    assert Request.objects.get().is_question


def test_an_answer_ends_it_in_public(client, admin_client):
    asked = question(WORDS)
    assert "Answering needs a reason" in decide(admin_client, asked, "answer").text
    decide(admin_client, asked, "answer", reason="By 3%: see the notes.")
    assert state_of(client, asked) == "Answered"
    assert WORDS in html_of(client.get("/requests/?q=undervolt")).get_text()
    refused = decide(admin_client, received(), "answer", reason="No.")
    assert "names a model" in refused.text


def test_declined_and_merged_words_stay_private(client):
    declined, merged, target = question(WORDS), question(f"{WORDS}?", "b"), received()
    decisions.decline(declined.pk, actor="test", reason="No.")
    decisions.merge(merged.pk, target.pk, actor="test")
    assert target.votes.get().voter == "b"
    for asked in (declined, merged):
        assert "undervolting" not in public_text(client, asked)


def test_its_votes_carry_over_to_a_new_item(client, admin_client, api):
    asked = question(WORDS, "a")
    intake.vote(asked, "b")
    page = html_of(to_roadmap(admin_client, asked, title="Power limits"))
    item = RoadmapItem.objects.get()
    assert (words(page.h1), words(page.find(id="votes"))) == ("Power limits", "2")
    assert WORDS in html_of(client.get(item.get_absolute_url())).get_text()
    assert state_of(client, asked) == "Moved to the roadmap"
    answer = api.get(f"/api/v1/requests/{asked.pk}/").json()
    assert (answer["status"], answer["roadmap_item"]) == ("cancelled", item.pk)
    client.post(f"/requests/{asked.pk}/vote/")  # from a page that was left open
    assert item.votes.count() == 3
    assert not AuditEntry.objects.filter(body__contains="undervolting")


def test_a_second_try_makes_no_second_item(admin_client):
    asked = question()
    to_roadmap(admin_client, asked, title="One")
    page = to_roadmap(admin_client, asked, title="Two")
    assert "already moved to the roadmap" in page.text
    assert RoadmapItem.objects.count() == 1


def test_it_leaves_an_item_with_just_the_votes_that_it_brought(client, admin_client):
    item = changes.add_item("Power")
    changes.vote(item.pk, "own")
    leaving, staying = question(WORDS, "own"), question("Other?", "both")
    for voter in ("both", "leaves"):
        intake.vote(leaving, voter)
    for asked in (leaving, staying):
        to_roadmap(admin_client, asked, roadmap_item=item.pk)
    assert item.votes.count() == 3
    to_roadmap(admin_client, leaving, roadmap_item="")
    assert {vote.voter for vote in item.votes.all()} == {"own", "both"}
    assert state_of(client, leaving) == "Awaiting approval"
    assert "undervolting" not in public_text(client, leaving)


def test_a_reviewer_is_offered_only_what_a_reviewer_may_do(client):
    reviewer = User.objects.create_user("reviewer")
    reviewer.groups.add(Group.objects.get(name="Reviewers"))
    client.force_login(reviewer)
    question()
    desk = client.get("/desk/").text
    assert "Turn it into jobs" in desk
    assert "Put it on the roadmap" not in desk


def test_an_edit_changes_its_words(admin_client):
    asked = question()
    path = f"/requests/{asked.pk}/edit/"
    form = filled_in_values(admin_client.get(path)) | {"question": "Shorter?"}
    admin_client.post(path, form)
    asked.refresh_from_db()
    assert (asked.question, asked.is_question) == ("Shorter?", True)


def test_erasing_reaches_it_on_the_roadmap(client):
    asked = question(WORDS, "a")
    item = placing.make_item_of(asked.pk, "Power", "", actor="test")
    decisions.erase_words(asked.pk, actor="test")
    asked.refresh_from_db()
    assert (asked.question, asked.fingerprint, item.votes.count()) == ("", "", 1)
    assert "Its words were erased" in client.get(asked.get_absolute_url()).text
    assert "undervolting" not in client.get(item.get_absolute_url()).text


def subscribed_question():
    asked = question(WORDS)
    Subscriber.objects.create(request=asked, address="a@example.org", confirmed=True)
    return asked


def test_the_mail_waits_until_its_item_ends():
    item = placing.make_item_of(subscribed_question().pk, "Power", "", actor="test")
    send_due()
    assert mail.outbox == []
    changes.drop_item(item.pk, "The card is sold.")
    send_due()
    [sent] = mail.outbox
    assert sent.subject.endswith("is dropped")
    assert "The card is sold." in sent.body
    assert item.get_absolute_url() in sent.body


def test_the_mail_has_the_answer():
    questions.answer(subscribed_question().pk, actor="test", reason="By 3%.")
    send_due()
    [sent] = mail.outbox
    assert sent.subject.endswith("is answered")
    assert "The lab says: By 3%." in sent.body


@pytest.mark.parametrize("is_held_first", [True, False])
def test_an_embargo_hides_a_question_that_names_the_model(
    client, admin_client, is_held_first
):
    load(sheet({}))
    hold = CorrectionRequest("hold", "Its licence.", model="Tiny 8B")
    asked = question("Does undervolting slow tiny-8b?")
    if is_held_first:
        apply_correction(hold, actor="admin")
    assert decide(admin_client, asked, "answer", reason="No.").status_code == 200
    if not is_held_first:
        apply_correction(hold, actor="admin")
    assert "undervolting" not in public_text(client, asked)
    apply_correction(CorrectionRequest("release", "Ok.", model="Tiny 8B"), actor="a")
    assert "undervolting" in public_text(client, asked)
