"""Revising and withdrawing a note, and where it is listed."""

from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

from results import migrations
from results.models import AuditEntry, NoteSubject, NoteVersion, Run, SecondReading
from results.review.notes import stale_notes
from tests.support.builders import correct, figure, load, problems, sheet
from tests.support.notes import act, article_of, errors_in, now, write
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def test_a_revision_shows_its_reason_its_changes_and_the_old_text(admin_client, client):
    note = write(admin_client, "Same.\n\nThe fan is <loud>.", title="Fans")
    SecondReading.objects.create(note=note, reader="R", concern="Too loud.")
    before = now()
    body = "Same.\n\nThe fan is quiet."
    act(admin_client, note, "revise", title="A fan", body=body, reason="Oiled.")

    page = html_of(client.get("/notes/fans/"))
    assert (words(page.h1), words(page.article)) == ("A fan", "Same. The fan is quiet.")
    assert "Too loud" not in words(page)
    revision, first = page.select(".log li")
    assert "Oiled." in words(revision)
    changes = html_of(client.get(revision.a["href"])).find(id="changes")
    assert [words(one) for one in changes.select("del")] == ["Fans", "<loud>."]
    assert [words(one) for one in changes.select("ins")] == ["A fan", "quiet."]
    old = html_of(client.get(first.a["href"]))
    assert words(old.article) == "Same. The fan is <loud>."
    assert "This is an earlier text" in words(old)

    then = html_of(client.get("/notes/fans/", before))
    assert then.article == old.article
    assert "Oiled" not in words(then)
    assert "A fan" not in client.get("/notes/", before).text
    assert (
        client.get(f"{revision.a['href']}&as_of={before['as_of']}").status_code == 404
    )
    log = words(html_of(client.get("/audit/")))
    assert "Revised the note “A fan”. It was called “Fans”." in log
    assert "Oiled." in log
    assert problems() == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"body": "One.\r\nTwo."}, "as they were"),
        ({"reason": " "}, "required"),
        ({"body": "{{figure}}"}, "not a citation"),
    ],
)
def test_a_revision_needs_a_change_a_reason_and_a_sound_text(
    admin_client, fields, cause
):
    write(admin_client, "One.\nTwo.")
    form = {"title": "T", "body": "New.", "reason": "Why."} | fields
    assert cause in errors_in(admin_client.post("/notes/t/revise/", form))
    assert NoteVersion.objects.count() == 1


def test_a_revision_does_not_overwrite_another_unseen(admin_client):
    note = write(admin_client, "First.")
    opened = html_of(admin_client.get("/notes/t/revise/"))
    act(admin_client, note, "revise", body="Theirs.")
    form = {"title": "T", "body": "Mine.", "reason": "Why."}
    stale = form | {"based_on": opened.find(id="id_based_on")["value"]}
    refused = admin_client.post("/notes/t/revise/", stale)
    assert "while you wrote" in errors_in(refused)
    page = html_of(refused)
    assert page.textarea.text.strip() == "Mine."
    act(
        admin_client,
        note,
        "revise",
        **form,
        based_on=page.find(id="id_based_on")["value"],
    )
    assert note.body == "Mine."


def test_a_withdrawal_keeps_the_text_and_can_be_undone(admin_client, client, figure_id):
    note = write(admin_client, f"It does {{{{figure:{figure_id}}}}}.")
    correct("value", figure=figure_id, new_value="51.0")
    assert "required" in errors_in(admin_client.post("/notes/t/withdraw/"))
    before = now()
    act(admin_client, note, "withdraw", reason="Wrong card.")
    act(admin_client, note, "withdraw", reason="Again.")
    during = now()
    assert "Withdrawn" in client.get("/notes/").text
    assert stale_notes() == []
    assert words(article_of(client, note)) == "It does 50.0 tok/s 51.0 tok/s."

    act(admin_client, note, "revise", reason="Right after all.")
    notices = [
        html_of(client.get("/notes/t/", time)).find(id="withdrawn")
        for time in (before, during, None)
    ]
    assert [bool(notice) for notice in notices] == [False, True, False]
    assert words(notices[1]).endswith("Wrong card.")
    events = list(note.versions.order_by("since").values_list("event", flat=True))
    assert events == ["published", "withdrawn", "reinstated"]
    assert problems() == []


@pytest.mark.parametrize(
    "change",
    [
        {"body": "X"},
        {"reason": "X"},
        {"actor": "X"},
        {"until": None},
        {"withdrawn": True},
    ],
)
def test_a_rewritten_history_is_found(admin_client, change):
    act(admin_client, write(admin_client, "Old."), "revise", body="New.")
    NoteVersion.objects.filter(body="Old.").update(**change)
    assert problems() == ["The history of the note t is not what the log says."]


def public_note_entries():
    return AuditEntry.objects.public().filter(kind="note").count()


def test_a_hold_hides_a_note_whose_old_text_names_it(admin_client, client, figure_id):
    note = write(admin_client, "Tiny 8B is coming.")
    act(admin_client, note, "revise", body="Something is coming.")
    act(admin_client, note, "pin", place="results")
    correct("hold", model="Tiny 8B")
    assert client.get("/notes/t/").status_code == 404
    assert "/notes/t/" not in client.get("/").text + client.get("/notes/").text
    assert "Readers do not see this note" in admin_client.get("/notes/t/").text
    assert public_note_entries() == 0
    correct("release", model="Tiny 8B")
    assert public_note_entries() == 3
    assert problems() == []


def test_a_revision_that_names_a_held_model_is_hidden(admin_client, client, figure_id):
    note = write(admin_client, "Something is coming.")
    correct("hold", model="Tiny 8B")
    act(admin_client, note, "revise", body="Tiny 8B is coming.")
    assert client.get("/notes/t/").status_code == 404
    assert public_note_entries() == 0


@pytest.fixture
def pages():
    """The pages of a run, its model and its machine, then those of another."""
    load(sheet({}, {"run": "r2", "model": "Big 9B", "hardware": "Card B", "value": 9}))
    return [
        thing.get_absolute_url()
        for run in Run.objects.order_by("key")
        for thing in (run, run.model, run.hardware)
    ]


def listing_a_note(client, pages, time=None):
    return [page for page in pages if html_of(client.get(page, time)).find(id="notes")]


def test_a_note_stands_beside_what_it_cites_at_the_time(admin_client, client, pages):
    note = write(admin_client, f"{{{{figure:{figure(value=50).figure_id}}}}}")
    first = now()
    act(
        admin_client,
        note,
        "revise",
        body="Big 9B, {{record:source=acme&metric=decode_tps}}",
    )
    second = now()
    act(admin_client, note, "revise", body="{{table:/?hardware=Card+B}}")
    assert listing_a_note(client, pages) == pages[5:]
    act(admin_client, note, "withdraw")
    assert listing_a_note(client, pages) == []
    assert listing_a_note(client, pages, first) == pages[:3]
    assert listing_a_note(client, pages, second) == [*pages[:3], pages[4]]


def test_a_note_follows_its_figure_to_another_machine_or_run(
    admin_client, client, pages
):
    cited = figure(value=50)
    write(admin_client, f"{{{{figure:{cited.figure_id}}}}}")
    correct("facts", runs=[cited.run_id], field="hardware", to="Card B")
    assert listing_a_note(client, pages) == [*pages[:2], pages[5]]
    load(sheet({"run": "r3", "hardware": "Card B", "value": "52.0"}))
    newer = Run.objects.get(key="r3")
    correct("replace", runs=[cited.run_id], replacement=newer.pk)
    assert listing_a_note(client, [newer.get_absolute_url()])


def test_upgrading_gives_a_note_its_history_and_subjects(admin_client, client, pages):
    write(admin_client, f"{{{{figure:{figure(value=50).figure_id}}}}}")
    NoteVersion.objects.all().delete()
    NoteSubject.objects.all().delete()
    [file] = Path(migrations.__file__).parent.glob("*_first_note_versions.py")
    import_module(f"results.migrations.{file.stem}").add_first_versions(apps, None)
    assert listing_a_note(client, pages) == pages[:3]
    assert problems() == []
