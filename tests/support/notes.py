"""Writes and reads notes through their pages."""

from django.utils import timezone

from results.models import Note
from results.pages.query_string import as_of_text
from tests.support.pages import html_of, words


def now():
    return {"as_of": as_of_text(timezone.now())}


def write(admin_client, body, title="T", **fields):
    response = admin_client.post("/notes/new/", {"title": title, "body": body} | fields)
    assert response.status_code == 302, errors_in(response)
    return Note.objects.get(slug=response.url.split("/")[2])


def act(admin_client, note, action, **fields):
    """Revise, withdraw or pin a note, which must succeed."""
    if action == "revise":
        fields = {"title": note.title, "body": note.body} | fields
    form = {"reason": "Checked."} | fields
    response = admin_client.post(f"/notes/{note.slug}/{action}/", form)
    assert response.status_code == 302, errors_in(response)
    note.refresh_from_db()


def errors_in(response):
    return " ".join(words(item) for item in html_of(response).select(".errorlist li"))


def refusal_of(admin_client, body, **fields):
    """Return why a text is not published. It must still be in the form."""
    response = admin_client.post("/notes/new/", {"title": "T", "body": body} | fields)
    assert html_of(response).textarea.text.strip().startswith(body.strip())
    assert not Note.objects.filter(title="T")
    return errors_in(response)


def article_of(client, note, query=None):
    return html_of(client.get(note.get_absolute_url(), query)).article
