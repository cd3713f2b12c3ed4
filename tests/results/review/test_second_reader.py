"""The language model that reads runs and notes, played by a scripted server."""

import json

import pytest

from results.models import AuditEntry, Finding, SecondReading
from results.review import second_reader
from results.review.notes import publish_note, revise_note, withdraw_note
from results.review.second_reader import read_pending
from tests.support.builders import figure, publish_raw
from tests.support.parts import free_port
from tests.support.scripted_server import Script

pytestmark = pytest.mark.django_db


def test_the_second_reader_only_raises_a_labelled_finding(client, settings):
    [run] = publish_raw().new_runs
    note = publish_note("A claim", "It is the fastest ever.", actor="admin")
    settings.READER_MODEL = "wise-7b"
    settings.READER_URL = f"http://127.0.0.1:{free_port()}/v1"
    read_pending()
    assert "pass is pending" in client.get(f"/runs/{run}/").text

    with Script(reply=json.dumps({"concern": "Withdraw <it> now."})) as reader:
        settings.READER_URL = reader.url
        read_pending()
        read_pending()
    assert len(reader.prompts) == 2
    finding = Finding.objects.standing().get()
    assert finding.message == "The model wise-7b says: Withdraw <it> now."
    assert "Withdraw &lt;it&gt; now." in client.get(note.get_absolute_url()).text
    assert figure().withdrawn is False
    assert AuditEntry.objects.first().content["actor"] == "the model wise-7b"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (
            'I think {"a": 1}.\n```json\n{"concern": "The {n} is off."}\n```',
            "says: The {n} is off.",
        ),
        ("No idea.", "could not read this: its reply was not the JSON"),
    ],
)
def test_a_run_is_asked_about_once_whatever_the_reply(client, settings, reply, said):
    [run] = publish_raw().new_runs
    with Script(reply=reply) as reader:
        settings.READER_MODEL = "wise-7b"
        settings.READER_URL = reader.url
        read_pending()
        read_pending()
    assert len(reader.prompts) == 1
    assert said in client.get(f"/runs/{run}/").text


def test_a_note_is_read_in_its_standing_text(settings, monkeypatch):
    settings.READER_MODEL = "wise-7b"
    withdraw_note(publish_note("Gone", "Wrong.", actor="a"), reason="No.", actor="a")
    note = publish_note("T", "Old.", actor="a")

    def answer_during_a_revision(material):
        if note.body == "Old.":
            revise_note(note, "T", "New.", reason="Typo.", actor="a")
        return material["published"]["text"]

    monkeypatch.setattr(second_reader, "_ask", answer_during_a_revision)
    read_pending()
    assert not SecondReading.objects.exists()
    read_pending()
    assert SecondReading.objects.get().concern == "New."
