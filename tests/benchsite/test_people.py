"""Inviting people, and changing their roles."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from rest_framework.authtoken.models import Token

from benchsite.models import Invitation
from tests.support.pages import html_of

pytestmark = pytest.mark.django_db

PASSWORD = "a long and odd phrase"


def invite(client, role="Reviewers"):
    form = {"invitee": "The night shift", "role": role}
    page = html_of(client.post("/desk/people/", form, follow=True))
    return page.select_one("#link pre").text


def join(link, username="second", password=PASSWORD):
    client = Client()
    form = {"username": username, "password1": password, "password2": password}
    response = client.post(link, form)
    client.post("/login/", {"username": username, "password": password})
    return client, response


@pytest.mark.parametrize(("role", "status"), [("Reviewers", 403), ("Admins", 200)])
def test_a_link_makes_one_account_with_its_role(admin_client, role, status):
    link = invite(admin_client, role)
    assert link not in admin_client.get("/desk/people/").text
    assert link.split("/")[-2] not in str(Invitation.objects.values().get())

    client, joined = join(link)
    assert joined.url == "/login/"
    assert client.get("/desk/").status_code == 200
    assert client.get("/desk/site/").status_code == status
    assert join(link, "third")[1].status_code == 410
    assert User.objects.count() == 2


def test_a_refused_form_does_not_use_the_link_up(admin_client):
    link = invite(admin_client)
    assert "too short" in join(link, password="short")[1].text
    assert "already exists" in join(link, "Admin")[1].text
    assert "has that name for the site" in join(link, "Scheduler")[1].text
    assert join(link)[1].status_code == 302


def test_an_old_or_withdrawn_link_says_so(admin_client, client):
    old, withdrawn = invite(admin_client), invite(admin_client)
    first, second = Invitation.objects.order_by("pk")
    first.expires_at = timezone.now() - timedelta(seconds=1)
    first.save()
    admin_client.post(f"/desk/invitations/{second.pk}/withdraw/")
    for link in (old, withdrawn):
        assert "ask an admin for a new link" in client.get(link).text
        assert join(link)[1].status_code == 410


def test_losing_access_ends_the_session_the_token_and_the_links(admin_client):
    client, _ = join(invite(admin_client, "Admins"))
    account = User.objects.get(username="second")
    own_link = invite(client, "Admins")
    token = {"Authorization": f"Token {Token.objects.create(user=account).key}"}

    admin_client.post(f"/desk/people/{account.pk}/role/", {"role": ""})
    assert client.get("/desk/").url.startswith("/login/")
    assert Client().post("/api/v1/corrections/", headers=token).status_code == 401
    assert join(own_link, "third")[1].status_code == 410

    admin_client.post(f"/desk/people/{account.pk}/role/", {"role": "Reviewers"})
    account = User.objects.get(pk=account.pk)
    assert account.get_all_permissions() == {"results.review"}


def test_an_admin_cannot_lock_out_themselves_or_a_superuser(admin_client):
    client, _ = join(invite(admin_client, "Admins"))
    for account in User.objects.all():
        page = client.post(
            f"/desk/people/{account.pk}/role/", {"role": ""}, follow=True
        )
        assert "is changed here" in page.text
    assert User.objects.filter(is_active=True).count() == 2
