"""Writing a note: its preview, its syntax and its images."""

import zipfile
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from results.models import AuditEntry, Note, NoteImage
from results.review.note_images import store_image
from results.verifying.archive import verify_archive
from results.verifying.replay import Replay
from results.verifying.write_archive import write_archive
from tests.support.builders import correct, problems
from tests.support.images import encoded
from tests.support.notes import act, article_of, errors_in, refusal_of, write
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def upload(name="my_rig.png", content=None):
    return SimpleUploadedFile(name, content or encoded())


def preview(admin_client, **fields):
    return admin_client.post("/notes/new/", {"preview": "yes"} | fields)


def test_a_preview_is_what_is_published_and_publishes_nothing(admin_client, figure_id):
    head = AuditEntry.objects.head()
    body = f"It was ~~slow~~ {{{{figure:{figure_id}}}}}.\n\n{{{{table:/}}}}"
    page = html_of(preview(admin_client, body=body))
    assert (Note.objects.count(), AuditEntry.objects.head()) == (0, head)
    assert page.textarea.text.strip() == body
    assert not page.select(".errorlist")
    assert words(page.article.p) == "It was slow 50.0 tok/s."
    assert words(page.article.s) == "slow"
    assert article_of(admin_client, write(admin_client, body)) == page.article


@pytest.mark.parametrize(
    ("body", "quoted"),
    [
        ("It does {{figure 12}} now.", "{{figure 12}}"),
        ("It does {{figure:12} now.", "{{figure:12}"),
        ("It does {figure:12} now.", "{figure:12}"),
        ("It does figure:12}} now.", "figure:12}}"),
        ("It does {{12}}.", "{{12}}"),
        ("It does {{figure:\n12}}.", "{{figure:"),
        ("# {{ratio:1/*2*}}", "{{ratio:1/"),
        ("|a|\n|-|\n|{{}}|", "{{}}"),
    ],
)
def test_a_citation_that_does_not_parse_is_refused(admin_client, body, quoted):
    refusal = refusal_of(admin_client, body)
    assert quoted in refusal
    assert "is not a citation" in refusal


def test_braces_in_code_are_only_an_example(admin_client):
    body = "`{{figure 1}}` {a, b}\n\n```\n{{table:/x}}\n```\n\n    {{chart:/y}}"
    article = article_of(admin_client, write(admin_client, body))
    assert words(article) == "{{figure 1}} {a, b} {{table:/x}} {{chart:/y}}"


def test_a_table_is_aligned_without_a_style_attribute(admin_client):
    article = article_of(admin_client, write(admin_client, "|a|b|\n|:-|-:|\n|x|1|"))
    assert [words(cell) for cell in article.select(".scroll .number")] == ["b", "1"]
    assert not article.select("[style]")


def test_an_image_is_private_until_its_note_is_published(admin_client, client):
    page = html_of(preview(admin_client, body="Look.", images=upload()))
    image = page.article.img
    assert (image["alt"], image["width"], image["height"]) == ("my rig", "40", "30")
    assert client.get(image["src"]).status_code == 404
    assert "no-store" in admin_client.get(image["src"])["Cache-Control"]

    again = html_of(preview(admin_client, body=page.textarea.text, images=upload()))
    note = write(admin_client, again.textarea.text)
    assert article_of(client, note).select("img") == [image]
    served = client.get(image["src"])
    assert served.content.startswith(b"\x89PNG")
    assert served["Content-Type"] == "image/png"
    assert served["X-Content-Type-Options"] == "nosniff"
    assert served["Cache-Control"] == "public, max-age=31536000, immutable"


def test_a_refusal_loses_neither_the_text_nor_the_good_images(admin_client):
    files = [upload("logo.png", b"<svg></svg>"), upload()]
    form = {"title": "T", "body": "{{oops}}", "images": files}
    response = admin_client.post("/notes/new/", form)
    assert "logo.png: An SVG" in errors_in(response)
    text = html_of(response).textarea.text.strip()
    assert text == f"{{{{oops}}}}\n\n![my rig]({NoteImage.objects.get().url})"
    assert not Note.objects.exists()


def test_too_many_uploads_at_once_say_which_were_left_out(admin_client):
    files = [upload(f"{n}.png", encoded(size=(n, n))) for n in range(1, 8)]
    assert "from 6.png on" in refusal_of(admin_client, "Look.", images=files)
    assert NoteImage.objects.count() == 5


def test_an_image_that_was_never_uploaded_is_refused(admin_client):
    body = f"![x](/note-images/{'0' * 32}/)"
    assert "upload it again" in refusal_of(admin_client, body)


def test_an_image_on_another_site_is_a_link(admin_client, figure_id):
    body = f"![at {{{{figure:{figure_id}}}}}](https://example.org/a.png)"
    article = article_of(admin_client, write(admin_client, body))
    assert not article.img
    assert article.a["href"] == "https://example.org/a.png"
    assert words(article) == "at 50.0 tok/s"


def test_only_an_old_image_that_no_text_ever_showed_is_deleted(admin_client):
    note = write(admin_client, "Look.", images=upload())
    act(admin_client, note, "revise", body="No image.")
    shown = NoteImage.objects.get()
    store_image(encoded(colour="red"))
    NoteImage.objects.update(uploaded_at=timezone.now() - timedelta(days=31))
    newest = store_image(encoded(colour="blue"))
    assert set(NoteImage.objects.all()) == {shown, newest}


def archived_images(path):
    write_archive(path)
    replay = Replay()
    verify_archive(path, replay)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.startswith("images/")]
    return names, replay.problems


def test_an_image_is_archived_and_hidden_with_its_note(
    admin_client, client, figure_id, tmp_path
):
    write(admin_client, "Tiny 8B at work.", images=upload())
    image = NoteImage.objects.get()
    store_image(encoded(colour="red"))
    assert archived_images(tmp_path / "a.zip") == ([f"images/{image.key}"], [])
    correct("hold", model="Tiny 8B")
    assert archived_images(tmp_path / "b.zip") == ([], [])
    assert client.get(image.url).status_code == 404


def test_a_swapped_or_missing_image_is_found(admin_client, tmp_path):
    write(admin_client, "Look.", images=upload())
    key = NoteImage.objects.get().key
    assert problems() == []
    NoteImage.objects.update(content=encoded(colour="red"))
    altered = [f"The image {key} of a note was altered."]
    assert problems() == archived_images(tmp_path / "a.zip")[1] == altered
    NoteImage.objects.all().delete()
    missing = [f"The image {key} of a note is missing."]
    assert problems() == archived_images(tmp_path / "b.zip")[1] == missing
