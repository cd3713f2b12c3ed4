"""Every route, as a reader, a host, another host, a reviewer and an admin."""

import pytest
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from requests_queue.models import RoadmapItem, Subscriber, Wave
from results.core.images import Picture
from results.models import Dispute, Report, SavedPlan
from results.publishing.lab import change_profile
from results.review.note_images import store_image
from results.review.notes import publish_note
from tests.requests_queue.conftest import HostClient, approved
from tests.support.builders import figure, load, sheet
from tests.support.images import encoded

pytestmark = pytest.mark.django_db

FOR_EVERYONE = """
    results matrix efficiency depth serving memory quality experiments compare choose
    accuracy recall agents
    model hardware method run dispute notes note audit audit-entry audit-feed archive
    queue new-request request vote confirm-email reports reproduce status wave robots
    login admin-login logout api-docs api-schema api-figures api-figures-csv api-compare
    api-run-list api-run-detail api-run-receipt api-model-list api-model-detail
    api-hardware-list api-hardware-detail api-audit-list api-audit-detail
    api-request-list api-request-detail estimate estimate-record api-estimate
    models machines history play badge sitemap sitemap-section note-image waves
    about logo join run-plan
    sharing swap
    roadmap roadmap-item roadmap-vote api-roadmap-list api-roadmap-detail
"""
FOR_REVIEWERS = """
    desk password decide-request edit-request approve-many plan-work retry-job
    moderate-report answer-dispute api-request-approve api-request-decline
    api-request-cancel turn-into-jobs cancel-wave retry-wave
"""
FOR_ADMINS = """
    desk-site desk-sample desk-people change-role withdraw-invitation new-model
    edit-model new-hardware edit-hardware new-host desk-host revoke-host host-token
    import api-imports correct decide-run score-run new-note note-reviewed new-wave
    note-revise note-withdraw note-pin
    edit-wave run-wave-again stop-repeating
    pins suggested-wave change-host api-corrections
    new-roadmap-item edit-roadmap-item drop-roadmap-item change-roadmap-item
    place-request saved-plan delete-plan
"""
FOR_HOSTS = "host-identity host-report host-claim"
FOR_THE_JOBS_HOST = "host-heartbeat host-failure host-receipt"


def allow(route_names, *roles):
    return dict.fromkeys(route_names.split(), frozenset(roles))


ALLOWED_ROLES = {
    **allow(FOR_EVERYONE, "reader", "host", "other host", "reviewer", "admin"),
    **allow(FOR_REVIEWERS, "reviewer", "admin"),
    **allow(FOR_ADMINS, "admin"),
    **allow(FOR_HOSTS, "host", "other host"),
    **allow(FOR_THE_JOBS_HOST, "host"),
}


def arguments_by_route(patterns):
    """Return the names of each route's arguments, leaving out Django's admin."""
    routes = {}
    for pattern in patterns:
        if not isinstance(pattern, URLResolver):
            routes[pattern.name] = list(pattern.pattern.regex.groupindex)
        elif pattern.namespace != "admin":
            routes.update(arguments_by_route(pattern.url_patterns))
    return routes


ROUTES = arguments_by_route(get_resolver().url_patterns)


def signed_in_client(username, group):
    user = User.objects.create_user(username)
    user.groups.add(Group.objects.get(name=group))
    client = Client()
    client.force_login(user)
    return client


def make_paths(host):
    """Store one of everything, lease a job to the host, and return a path by route."""
    load(sheet({"protocol": "suite"}))
    change_profile({}, logo=Picture(b"png", "image/png", 1, 1), actor="admin")
    version = figure()
    [planned] = load(b"Model,GPU,Prefill\nTiny 8B,Card A,900").new_runs
    asked = approved()
    subscriber = Subscriber.objects.create(request=asked, address="a@example.org")
    image = store_image(encoded())
    note = publish_note("N", f"![]({image.url})", actor="admin")
    item = RoadmapItem.objects.create(title="R")
    values = {
        "plan_id": SavedPlan.objects.create(name="P", content={"tables": []}).pk,
        "item_id": item.pk,
        "run_id": version.run_id,
        "figure_id": version.figure_id,
        "request_id": asked.pk,
        "job_id": host.claim().id,
        "number": 1,
        "key": image.key,
        "user_id": User.objects.get(username="reviewer").pk,
        "invitation_id": 1,
        "section": "models",
        "action": "value",
        "host_id": host.host.pk,
        "wave_id": Wave.objects.create(name="W").pk,
        "dispute_id": Dispute.objects.create(figure_id=version.figure_id).pk,
        "token": subscriber.token,
        "report_id": Report.objects.create().pk,
    }
    # What `slug` and `pk` name depends on the route's subject.
    slugs = {"model": "tiny-8b", "hardware": "card-a", "note": note.slug}
    keys = {"run": version.run_id, "request": asked.pk, "audit": 1, "roadmap": item.pk}

    paths = {}
    for name, arguments in ROUTES.items():
        subject = name.removeprefix("api-").removeprefix("edit-").partition("-")[0]
        known = values | {"slug": slugs.get(subject), "pk": keys.get(subject)}
        kwargs = {argument: known[argument] for argument in arguments}
        paths[name] = reverse(name, kwargs=kwargs)
    paths["run-plan"] = reverse("run-plan", args=[planned])
    return paths


def is_let_in(client, path):
    with transaction.atomic():
        response = client.get(path)
        if response.status_code == 405:
            response = client.post(path)
        transaction.set_rollback(True)
    assert response.status_code < 500
    if response.status_code in (401, 403, 404):
        return False
    return not response.get("Location", "").startswith("/login/")


def test_every_route_is_in_the_table():
    assert set(ROUTES) == set(ALLOWED_ROLES)


def test_each_route_lets_in_just_whom_it_should():
    host = HostClient("one")
    clients = {
        "reader": Client(),
        "host": host.api,
        "other host": HostClient("two").api,
        "reviewer": signed_in_client("reviewer", group="Reviewers"),
        "admin": signed_in_client("admin", group="Admins"),
    }
    paths = make_paths(host)
    paths["logout"] = paths.pop("logout")  # last, since it signs the clients out
    for name, path in paths.items():
        let_in = {role for role, client in clients.items() if is_let_in(client, path)}
        assert let_in == ALLOWED_ROLES[name], name
