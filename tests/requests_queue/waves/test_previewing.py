"""What a wave will run, skip and take, before it starts."""

from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from requests_queue.hosts import change_host
from requests_queue.models import Attempt, Job, RoadmapItem, Wave
from requests_queue.views import waves as views
from results.models import Hardware, LanguageModel, Run
from tests.requests_queue.conftest import HostClient, approved
from tests.requests_queue.waves.conftest import (
    FORM,
    lead_of,
    measure,
    newest_wave,
    page_of,
    rows_under,
    run_wave_command,
    started,
)
from tests.support.builders import correct, load, sheet
from tests.support.pages import html_of, table_rows, words
from tests.support.trials import solving, trial_set

pytestmark = pytest.mark.django_db


def preview(client, query="", **fields):
    return html_of(client.post(f"/waves/new/{query}", FORM | fields | {"preview": ""}))


def start(client, page, **fields):
    digest = page.find("input", {"name": "previewed"})["value"]
    return client.post("/waves/new/", FORM | fields | {"previewed": digest})


def totals(page):
    rows = table_rows(page.find(attrs={"aria-label": "Time on each machine"}))
    return [[words(cell) for cell in row.values()] for row in rows]


def took(minutes):
    Attempt.objects.update(started_at=F("ended_at") - timedelta(minutes=minutes))


def test_a_preview_writes_nothing_and_starting_does_what_it_showed(admin_client, host):
    approved("acme/Done")
    measure(host)
    took(minutes=10)
    queued = approved("acme/Queued")
    HostClient("two", "Card B")
    models = {"model": "acme/Done\nacme/Queued\nacme/Tiny\nacme/tiny"}

    with CaptureQueriesContext(connection) as queries:
        page = preview(admin_client, **models)
    assert {query["sql"].split()[0] for query in queries} <= {"SELECT", "DECLARE"}
    assert "will run 4 jobs and skip 4" in lead_of(page)
    assert totals(page) == [
        ["Card A", "1", "3", "About 10 min It already has 1 job queued or running."],
        ["Card B", "3", "1", "Not known"],
    ]
    skipped = rows_under(page, "skipped")
    assert [row["Why"] for row in skipped] == [
        f"Already measured, in run {Run.objects.get().pk}",
        f"Already queued, in request {queued.pk}",
        "It is listed twice",
        "It is listed twice",
    ]

    start(admin_client, page, **models)
    wave = newest_wave()
    shown = [
        (row["Job"].split()[0], row["Hardware"]) for row in rows_under(page, "jobs")
    ]
    assert shown == list(wave.jobs.values_list("candidate__model", "hardware__name"))
    assert rows_under(page_of(admin_client, wave), "skipped") == skipped


@pytest.mark.parametrize("change", ["queue", "form", "hosts"])
def test_an_outdated_preview_starts_nothing(admin_client, host, change):
    fields = {"model": "acme/Tiny\nacme/Other"}
    page = preview(admin_client, **fields)
    if change == "queue":
        approved("acme/Tiny")
    elif change == "hosts":
        HostClient("two", "Card B")
    else:
        fields["repetitions"] = 9
    page = html_of(start(admin_client, page, **fields))
    assert "Nothing was started" in page.text
    assert not Wave.objects.exists()
    assert start(admin_client, page, **fields).status_code == 302


def test_a_job_takes_as_long_as_it_did_before(admin_client, host):
    started()
    measure(host)
    took(minutes=90)
    page = preview(admin_client)
    assert "There is nothing to run" in page.text
    assert not page.find("button", string="Start the wave")
    [job] = rows_under(preview(admin_client, again="on"), "jobs")
    assert job["Takes"] == "About 1h 30m as this job took before"


def test_a_new_job_is_timed_from_its_estimated_speed(admin_client, host):
    load(sheet({"model": "Small"}, {"run": "r2", "model": "Huge"}))
    Hardware.objects.update(bandwidth_gbs=100, memory_gb=24)
    for name, params_b in (("Small", 8), ("Huge", 400)):
        LanguageModel.objects.filter(name=name).update(
            params_b=params_b, active_params_b=params_b
        )
    load(sheet({"run": "r3", "model": "Other"}))  # the facts follow the audit log
    small, huge = rows_under(preview(admin_client, model="Small\nHuge"), "jobs")
    assert "from its estimated speed It has no repository" in small["Takes"]
    assert "may not fit" in huge["Takes"]
    [longer] = rows_under(preview(admin_client, model="Small", repetitions=20), "jobs")
    assert longer["Takes"] != small["Takes"]
    every = ["depth", "recall", "coresidency", "swap"]
    fields = {"model": "Small", "protocols": every, "beside": "Small:Q4_0"}
    jobs = rows_under(preview(admin_client, **fields, repetitions="auto"), "jobs")
    assert all("from its estimated speed" in job["Takes"] for job in jobs)
    assert ["at most" in job["Takes"] for job in jobs] == [True, False, True, True]


def test_a_refusal_is_not_called_a_measurement(admin_client, host):
    started()
    host.finish_next_job(refusal="unknown model architecture: 'x'", commands=[])
    [row] = rows_under(preview(admin_client), "skipped")
    assert row["Why"].startswith("Already tried with no result")


def test_a_retracted_run_is_measured_again(admin_client, host):
    started()
    measure(host)
    correct("withdraw", runs=(Run.objects.get().pk,))
    assert "will run 1 job and skip 0" in lead_of(preview(admin_client))


def test_a_preview_warns_of_a_machine_that_cannot_run_it(admin_client, host):
    change_host(host.host, "drain")
    assert "paused the hosts" in totals(preview(admin_client))[0][3]
    page = preview(admin_client, engine="vLLM", quant="")
    assert "No host of this machine has vLLM" in totals(page)[0][3]


def test_a_long_preview_comes_in_pages(admin_client, host, monkeypatch):
    monkeypatch.setattr(views, "PREVIEW_ROWS", 2)
    fields = {"model": "acme/A, acme/B, acme/C"}
    page = preview(admin_client, **fields)
    address = page.find("button", string="Next")["formaction"]
    [last] = rows_under(preview(admin_client, address, **fields), "jobs")
    assert last["Job"].startswith("C Q8_0")


def test_a_bad_form_keeps_what_was_typed(admin_client, host):
    page = preview(admin_client, model="nobody knows", every_days="0")
    assert "greater than or equal to 1" in page.text
    assert "nobody knows" in page.find("textarea", {"name": "model"}).text


@pytest.mark.parametrize(("tried", "verb"), [(10, "Skip"), (4, "Run")])
def test_tasks_that_were_not_finished_are_measured_again(host, tried, verb):
    wave = ["--models", "acme/Tiny", "--quants", "Q8_0", "--protocols", "accuracy"]
    run_wave_command(*wave)
    cause = "The time ran out." if tried < 10 else ""
    trials = trial_set(solving(3, tried), count=10, out_of_time=cause)
    host.finish_next_job(commands=[], trial_sets=[trials])

    assert Run.objects.count() == 1
    assert run_wave_command(*wave, "--dry-run").startswith(verb)


def test_the_command_previews(host):
    load(sheet({"source": "", "model": "Old"}))
    assert run_wave_command("--models", "acme/Old", "acme/New", "--dry-run") == (
        "Run     New Q4_K_M on Card A, bench: not known\n"
        "Skip    Old Q4_K_M on Card A, bench: "
        f"Already measured, in run {Run.objects.get().pk}\n"
        "Total   Card A: 1 to run, 1 skipped; time: not known.\n"
        "It would queue 1 jobs and skip 1. Nothing was started.\n"
    )
    assert not Wave.objects.exists()
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [("--every-days", "every 1 to 365 days"), ("--roadmap-item", "no roadmap item")],
)
@pytest.mark.parametrize("number", ["0", "9" * 30])
def test_the_command_refuses_a_bad_number(host, option, message, number):
    with pytest.raises(CommandError, match=message):
        started(option, number)
    assert not Wave.objects.exists()


def test_a_wave_belongs_to_a_roadmap_item(admin_client, client, host):
    item = RoadmapItem.objects.create(title="Small models")
    page = html_of(admin_client.get("/waves/new/", {"roadmap_item": item.pk}))
    assert words(page.select_one("#id_roadmap_item [selected]")) == "Small models"
    admin_client.post("/waves/new/", FORM | {"roadmap_item": item.pk})
    assert page_of(client, newest_wave()).find("a", href=item.get_absolute_url())
    assert started("--roadmap-item", str(item.pk)).roadmap_item == item
