"""A page that forgets about embargoes still shows none, and staff still see all."""

import pytest
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import include, path

from requests_queue import intake
from requests_queue.models import Candidate, Job, Request, Wave
from requests_queue.waves import start_wave
from results.access.permissions import admins_only, reviewers_only
from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from results.models import (
    AuditEntry,
    Dispute,
    FigureVersion,
    Finding,
    Hardware,
    LanguageModel,
    Note,
    Run,
    SetupRow,
)
from results.publishing.audit import write_lock
from results.queries.export import csv_response
from results.review.notes import publish_note
from tests.support.builders import load, sheet

pytestmark = [pytest.mark.django_db, pytest.mark.urls(__name__)]

TABLES = [LanguageModel, Run, FigureVersion, SetupRow, Note, AuditEntry]
TABLES += [Finding, Dispute, Request, Wave, Candidate, Job]
BUILT_AT_IMPORT = {table.__name__: table.objects.all() for table in TABLES}


def forgetful_page(request, table):
    return JsonResponse({"rows": BUILT_AT_IMPORT[table].all().count()})


def by_shortcut(request):
    return HttpResponse(str(get_object_or_404(Run, key=request.GET["run"])))


def by_relation(request):
    return HttpResponse(map(str, Hardware.objects.get().run_set.all()))


def by_prefetch(request):
    hardware = Hardware.objects.prefetch_related("request_set", "jobs").get()
    return HttpResponse(map(str, [*hardware.request_set.all(), *hardware.jobs.all()]))


def by_stream(request):
    def rows():
        yield from [["Enough rows to fill the first chunks"]] * 5000
        yield from ([run] for run in Run.objects.iterator())

    return csv_response("runs", ["run"], rows())


def by_writer(request):
    with write_lock():
        return by_relation(request)


def after_writing(request):
    by_writer(request)
    return by_relation(request)


FORGETFUL = [by_shortcut, by_relation, by_prefetch, by_stream, after_writing]

urlpatterns = [
    path("count/<table>/", forgetful_page),
    *[path(f"{view.__name__}/", view) for view in [*FORGETFUL, by_writer]],
    path("for-admins/", admins_only(by_relation)),
    path("for-reviewers/", reviewers_only(by_prefetch)),
    path("", include("benchsite.urls")),
]


@pytest.fixture(autouse=True)
def one_of_two_models_is_embargoed():
    load(sheet({}, {"run": "r2", "model": "Other 9B"}))
    for name in ("Tiny 8B", "Other 9B"):
        publish_note(f"On {name}", "Words.", actor="admin")
        asked = intake.RequestInput([name], hardware=["Card A"])
        start_wave("A wave", asked, ["sustained"], actor="admin")
    for version in FigureVersion.objects.all():
        figure = version.figure
        Dispute.objects.create(figure=figure, text=f"Too fast for {version.model}.")
        Finding.objects.create(run=version.run, figure=figure, check_version=1)
    embargo = CorrectionRequest("hold", "Its licence.", model="Tiny 8B")
    apply_correction(embargo, actor="admin")


@pytest.mark.parametrize("table", TABLES)
def test_a_page_gets_only_the_public_rows(client, table):
    public = table.everything.all().without_embargoed().count()
    assert 0 < public < table.everything.count()
    assert client.get(f"/count/{table.__name__}/").json() == {"rows": public}


@pytest.mark.parametrize("table", TABLES)
def test_a_script_gets_every_row(table):
    assert table._default_manager is table.objects
    assert table.objects.count() == table.everything.count()


@pytest.mark.parametrize("view", FORGETFUL)
def test_no_way_to_the_rows_names_the_embargoed_model(client, view):
    address = f"/{view.__name__}/"
    assert b"Tiny 8B" not in client.get(address, {"run": "r1"}).getvalue()
    assert b"Other 9B" in client.get(address, {"run": "r2"}).getvalue()


def test_a_writer_sees_every_row(client):
    assert b"Tiny 8B" in client.get("/by_writer/").content


@pytest.mark.parametrize(
    "address",
    [
        "/for-admins/",
        "/for-reviewers/",
        "/desk/",
        "/admin/results/run/",
        "/admin/results/languagemodel/",
        "/admin/results/dispute/",
    ],
)
def test_staff_pages_show_every_row(client, admin_client, address):
    assert client.get(address).status_code == 302
    assert b"Tiny 8B" in admin_client.get(address).content


def test_an_admin_sees_the_figures_of_an_embargoed_run(admin_client):
    run = Run.everything.get(key="r1")
    assert admin_client.get(run.get_absolute_url()).context["tables"][0].rows
