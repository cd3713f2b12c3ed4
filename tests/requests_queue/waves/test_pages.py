"""A wave's page says what is so in every state, and steers its jobs."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from requests_queue.hosts import change_host
from requests_queue.models import Job, RoadmapItem, Wave
from results.models import LanguageModel, Run
from tests.requests_queue.waves.conftest import (
    lead_of,
    measure,
    page_of,
    rows_under,
    started,
)
from tests.support.builders import correct, load, problems, sheet
from tests.support.pages import html_of, table_rows, words

pytestmark = pytest.mark.django_db


def models(count):
    return [f"acme/M{number}" for number in range(count)]


def press(client, wave, action, **form):
    return html_of(client.post(f"/waves/{wave.pk}/{action}/", form, follow=True))


def states(page):
    return [(row["Status"], row["Progress"]) for row in rows_under(page, "jobs")]


def test_cancelling_the_rest_keeps_what_has_ended(admin_client, client, host):
    wave = started(models=models(4))
    measure(host)
    host.fail_next_job("No driver.")
    host.claim()
    page = page_of(client, wave)
    assert lead_of(page) == "Running 2 jobs still to run."
    assert page.select("#live[data-changing]")
    assert not page.select("main form[method=post]")

    assert "needs a reason" in press(admin_client, wave, "cancel", reason=" ").text
    page = press(admin_client, wave, "cancel", reason="<Too hot>")
    assert "Cancelled 2 jobs." in page.text
    assert lead_of(page) == "Partly done It has ended."
    assert not page.select("#live[data-changing]")
    assert states(page) == [
        ("Done", f"Run {Run.objects.get().pk}"),
        ("Failed", "No driver."),
        ("Cancelled", "<Too hot>"),
        ("Cancelled", "<Too hot>"),
    ]
    assert len(states(page_of(client, wave, status="cancelled"))) == 2
    assert "nothing to cancel" in press(admin_client, wave, "cancel", reason="x").text
    assert host.claim() is None
    assert problems() == []


def test_cancelled_and_failed_jobs_can_be_queued_again(admin_client, host):
    wave = started(models=models(2))
    host.fail_next_job()
    press(admin_client, wave, "cancel", reason="A slip.")
    page = press(admin_client, wave, "retry", status="cancelled")
    assert "1 queued, 1 failed" in page.text
    assert "A slip." not in page.text
    assert (
        "no cancelled job"
        in press(admin_client, wave, "retry", status="cancelled").text
    )
    press(admin_client, wave, "retry", status="failed")
    measure(host)
    measure(host)
    page = page_of(admin_client, wave)
    assert lead_of(page) == "Done It has ended."
    assert [status for status, _ in states(page)] == [
        "Failed",
        "Cancelled",
        "Done",
        "Done",
    ]


def test_a_wave_says_why_it_waits(client, host):
    wave = started(models=models(2))
    change_host(host.host, "revoke")
    facts = words(page_of(client, wave).select_one(".facts"))
    assert "2 for Card A. This machine has no host" in facts


def test_a_retracted_run_is_named_as_such(client, host):
    wave = started()
    measure(host)
    correct("withdraw", runs=(Run.objects.get().pk,))
    assert states(page_of(client, wave))[0][1].endswith("since withdrawn")


def test_a_wave_from_before_skips_were_listed_still_counts_them(admin_client):
    wave = Wave.objects.create(name="Old", skipped=3)
    page = page_of(admin_client, wave)
    assert lead_of(page) == "Nothing to run It has ended."
    assert "3, as already measured or queued" in page.text
    assert "nothing to repeat" in press(admin_client, wave, "again").text


@pytest.mark.parametrize("way", ["queued", "skipped"])
def test_an_embargo_hides_a_wave_from_readers_alone(admin_client, client, host, way):
    source = "" if way == "skipped" else "Acme"
    load(sheet({"source": source, "model": "Zyx", "quant": "Q8_0"}))
    wave = started("--name", "Zyx night", models=["Zyx", "acme/Tiny"])
    correct("hold", model="Zyx")
    assert client.get(wave.get_absolute_url()).status_code == 404
    assert "Zyx" not in client.get("/waves/").text
    page = page_of(admin_client, wave)
    assert "readers cannot see this wave" in page.text
    assert (
        rows_under(page, "skipped" if way == "skipped" else "jobs")[0]["Job"][:3]
        == "Zyx"
    )


def test_an_embargoed_roadmap_item_is_not_named(client, host):
    load(sheet({"model": "Zyx"}))
    item = RoadmapItem.objects.create(title="Rivals of Zyx")
    item.about.set(LanguageModel.objects.all())
    wave = started("--roadmap-item", str(item.pk))
    correct("hold", model="Zyx")
    assert "Zyx" not in page_of(client, wave).text


def test_a_pages_queries_do_not_grow_with_the_wave(client, host):
    counts = []
    for size in (2, 55):
        wave = started("--again", models=models(size))
        measure(host)
        Job.objects.filter(pk=wave.jobs.last().pk).update(status="cancelled")
        wave.jobs.filter(status="queued").update(status="failed")
        with CaptureQueriesContext(connection) as queries:
            page = page_of(client, wave)
        counts.append(len(queries))
    assert counts[1] <= counts[0] + 6  # the second has failures, and moves, to show
    assert len(states(page)) == 50
    assert len(states(page_of(client, wave, jobs=2))) == 5


def test_the_list_is_paged_and_starts_with_the_newest(client, host):
    assert "no wave yet" in client.get("/waves/").text
    Wave.objects.bulk_create(Wave(name=f"Old {number}") for number in range(50))
    started("--name", "Nightly", "--every-days", "1")
    page = html_of(client.get("/waves/"))
    first = [words(cell) for cell in table_rows(page.table)[0].values()]
    assert first[:3] == ["Nightly", "Queued", "1 queued"]
    assert "Nightly: every day." in words(page.find(id="repeating"))
    assert len(table_rows(html_of(client.get("/waves/?page=2")).table)) == 1
