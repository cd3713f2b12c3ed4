"""A form that is sent twice acts once."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import RequestFactory
from django.utils import timezone

from benchsite import repeated_forms
from benchsite.models import SentForm
from requests_queue.models import Request, Wave
from tests.requests_queue.conftest import USUAL_FORM, HostClient, received
from tests.support.pages import html_of

pytestmark = pytest.mark.django_db

WAVE = {"name": "Night", "model": "acme/Tiny-GGUF", "protocols": "bench"}


def opened(client, path):
    """Open a form's page, and return the hidden field that a browser would send."""
    token = html_of(client.get(path)).find(attrs={"name": "csrfmiddlewaretoken"})
    return {"csrfmiddlewaretoken": token["value"]}


@pytest.mark.parametrize(
    ("path", "fields", "table"),
    [
        ("/waves/new/", WAVE, Wave),
        ("/requests/plan/", USUAL_FORM, Request),
    ],
)
def test_it_acts_once_and_again_from_a_new_page(admin_client, path, fields, table):
    HostClient("one")
    form = opened(admin_client, path) | fields
    first, second = admin_client.post(path, form), admin_client.post(path, form)
    assert second["Location"] == first["Location"]
    assert table.objects.count() == 1

    admin_client.post(path, opened(admin_client, path) | fields)
    assert table.objects.count() == 2


def test_a_changed_form_from_the_same_page_is_a_new_one(admin_client):
    HostClient("one")
    form = opened(admin_client, "/waves/new/") | WAVE
    admin_client.post("/waves/new/", form)
    admin_client.post("/waves/new/", form | {"name": "Day"})
    assert Wave.objects.count() == 2


def test_both_answers_have_the_first_ones_message(client):
    path = received().get_absolute_url()
    form = opened(client, path)
    for _ in range(2):
        page = client.post(f"{path}vote/", form, follow=True)
        assert page.text.count("Your vote is counted.") == 1


def test_a_refused_form_may_be_sent_again(admin_client):
    request = received()
    path = request.get_absolute_url()
    form = opened(admin_client, path) | {"decision": "approve"}
    assert "no host" in admin_client.post(f"{path}decide/", form, follow=True).text

    HostClient("one")
    admin_client.post(f"{path}decide/", form)
    assert request.jobs.count() == 1


def test_a_repeat_does_nothing_while_the_first_is_at_work(admin_client, monkeypatch):
    HostClient("one")
    monkeypatch.setattr(repeated_forms, "PATIENCE_S", 0)
    form = opened(admin_client, "/waves/new/") | WAVE
    admin_client.post("/waves/new/", form)
    SentForm.objects.update(location="")

    assert admin_client.post("/waves/new/", form).status_code == 409
    assert Wave.objects.count() == 1


def test_a_sender_past_the_limit_causes_no_write(
    client, settings, django_assert_max_num_queries
):
    settings.SUBMISSIONS_PER_HOUR = 0
    form = opened(client, "/requests/new/") | USUAL_FORM
    with django_assert_max_num_queries(20) as queries:
        assert client.post("/requests/new/", form).status_code == 429
    assert {query["sql"].split()[0] for query in queries} <= {"SELECT", "DECLARE"}


def test_files_of_one_name_and_size_are_told_apart(admin_user):
    keys = set()
    for content in (b"one", b"two"):
        upload = SimpleUploadedFile("sheet.csv", content)
        request = RequestFactory().post("/import/", {"files": upload})
        request.user = admin_user
        keys.add(repeated_forms._key_of(request))
        assert request.FILES["files"].read() == content
    assert len(keys) == 2


def test_an_old_tabs_form_says_that_it_did_nothing(admin_client):
    host = HostClient("one").host
    path = f"/hosts/{host.pk}/"
    drain = opened(admin_client, "/status/") | {"change": "drain"}
    admin_client.post(path, drain)
    admin_client.post(path, opened(admin_client, "/status/") | {"change": "resume"})
    SentForm.objects.update(sent_at=timezone.now() - timedelta(minutes=5))
    assert "already sent" in admin_client.post(path, drain, follow=True).text


def test_a_readers_post_to_any_other_page_is_not_remembered(client):
    form = opened(client, "/requests/new/") | {"name": "Mine"}
    assert client.post("/desk/site/", form).url.startswith("/login/")
    assert not SentForm.objects.exists()
