"""An embargo hides the lab's words about a model, whenever they came to name it."""

import pytest
from django.utils import timezone

from requests_queue import questions
from requests_queue.models import Repeat, Wave
from requests_queue.roadmap.changes import add_item
from requests_queue.waves import repeating, steering
from results.corrections.entries import edit_entry
from results.models import LanguageModel
from tests.requests_queue.conftest import HostClient, approved, question
from tests.support.builders import correct, load, problems, table
from tests.support.notes import act, write
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def add_model():
    load(table([{"name": "Tiny 8B", "repository": "acme/Tiny-GGUF"}]))


def hold():
    correct("hold", model="Tiny 8B")


def log_has(client, text):
    return any(text in client.get(path).text for path in ("/audit/", "/api/v1/audit/"))


@pytest.mark.parametrize(
    ("facts", "more_names"), [({"name": "Falconet"}, []), ({}, ["Falconet"])]
)
def test_a_name_that_a_held_model_gains(admin_client, client, facts, more_names):
    add_model()
    pages = [write(admin_client, "Falconet is fast."), add_item("Measure Falconet")]
    hold()
    model = LanguageModel.everything.get()
    edit_entry(model, facts, more_names=more_names, reason="Renamed.", actor="test")
    assert [client.get(one.get_absolute_url()).status_code for one in pages] == [
        404
    ] * 2
    assert not log_has(client, "Falconet")
    assert problems() == []


@pytest.mark.parametrize(
    "order", ["add withdraw hold", "withdraw add hold", "add hold withdraw"]
)
def test_the_reason_for_a_notes_withdrawal(admin_client, client, order):
    note = write(admin_client, "Drivers are new.")

    def withdraw():
        act(admin_client, note, "withdraw", reason="Tiny 8B reached 91 tok/s.")

    for step in order.split():
        {"add": add_model, "withdraw": withdraw, "hold": hold}[step]()
    assert client.get(note.get_absolute_url()).status_code == 404
    assert not log_has(client, "Tiny 8B")
    correct("release", model="Tiny 8B")
    assert "reached 91" in client.get(note.get_absolute_url()).text


def test_an_answer_that_is_older_than_the_models_entry(client):
    asked = question("Is it fast?")
    questions.answer(asked.pk, actor="test", reason="Tiny 8B does 91 tok/s.")
    assert log_has(client, "Tiny 8B")
    add_model()
    hold()
    assert client.get(asked.get_absolute_url()).status_code == 404
    assert not log_has(client, "Tiny 8B")


def test_a_hold_pauses_a_waves_repeat(admin_client):
    add_model()
    HostClient("one")
    form = {"name": "N", "model": "Tiny 8B", "protocols": "bench", "every_days": 1}
    url = admin_client.post("/waves/new/", form).url
    steering.cancel_the_rest(Wave.everything.get(), actor="test", reason="Later.")
    hold()
    Repeat.objects.update(due_at=timezone.now())
    repeating.start_due_rounds()
    assert Wave.everything.count() == 1
    says = words(html_of(admin_client.get(url)).find(id="repeats"))
    assert says.endswith("one of its models is held for licence review.")

    correct("release", model="Tiny 8B")
    repeating.start_due_rounds()
    assert Wave.everything.count() == 2


def test_staff_still_reach_a_held_models_job(admin_client, client):
    add_model()
    HostClient("one")
    url = approved("Tiny 8B").get_absolute_url()
    hold()
    assert "held for licence review" in admin_client.get(url).text
    assert "Cancel this job" in admin_client.get(url).text
    assert "Tiny 8B" in admin_client.get("/status/").text
    assert client.get(url).status_code == 404
    assert "Tiny 8B" not in client.get("/status/").text
