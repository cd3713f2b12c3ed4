"""A wave's later rounds, as the scheduler's sweep starts them."""

import pytest

from requests_queue.hosts import change_host
from requests_queue.models import Job, RoadmapItem, Wave
from requests_queue.tasks import sweep
from tests.requests_queue.conftest import HostClient
from tests.requests_queue.waves.conftest import (
    FORM,
    measure,
    newest_wave,
    page_of,
    pass_days,
    report_builds,
    rows_under,
    started,
)
from tests.support.builders import correct, load, problems, sheet
from tests.support.pages import words

pytestmark = pytest.mark.django_db


def rounds_after_sweeps():
    sweep()
    sweep()
    return Wave.everything.count()


def repeats(client, wave):
    return words(page_of(client, wave).find(id="repeats"))


def open_builds():
    jobs = Job.objects.filter(status__in=Job.OPEN)
    return list(jobs.values_list("hardware__name", "engine_build"))


def test_a_round_measures_the_same_again_once_it_is_due(admin_client, host):
    item = RoadmapItem.objects.create(title="Drift")
    more = {"every_days": 7, "repetitions": 3, "roadmap_item": item.pk}
    admin_client.post("/waves/new/", FORM | more)
    first = measure(host)
    pass_days(6)
    assert rounds_after_sweeps() == 1
    pass_days(1)
    assert rounds_after_sweeps() == 2
    second = host.claim()
    assert (second.options, second.sha256) == (first.options, "ab" * 32)
    assert (str(newest_wave()), newest_wave().roadmap_item) == ("Night, round 2", item)
    assert problems() == []


def test_missed_rounds_do_not_pile_up(client, host):
    wave = started("--every-days", "1")
    pass_days(30)
    assert rounds_after_sweeps() == 1  # its host has not taken the first
    assert "overdue. None starts until this one has ended" in repeats(client, wave)
    measure(host)
    assert rounds_after_sweeps() == 2
    measure(host)
    assert rounds_after_sweeps() == 2


def test_a_repeat_stops_and_starts_again(admin_client, host):
    wave = started("--every-days", "1", "--on-new-build")
    measure(host)
    admin_client.post(f"/waves/{wave.pk}/stop/")
    report_builds(host, "b2")
    pass_days(5)
    assert rounds_after_sweeps() == 1
    assert "no further round" in repeats(admin_client, wave)

    form = {"name": "Weekly", "every_days": 7, "on_new_build": "on"}
    admin_client.post(f"/waves/{wave.pk}/edit/", form)
    assert rounds_after_sweeps() == 1
    pass_days(7)
    assert rounds_after_sweeps() == 2
    assert str(newest_wave()) == "Weekly, round 2"


def test_a_repeat_runs_what_its_first_round_skipped(admin_client, host):
    load(sheet({"source": "", "model": "Old", "quant": "Q8_0"}))
    wave = started(models=["acme/Old", "acme/Tiny", "acme/tiny"])
    refused = admin_client.post(f"/waves/{wave.pk}/again/", follow=True)
    assert "A round is still open" in refused.text
    measure(host)
    admin_client.post(f"/waves/{wave.pk}/again/")
    jobs = newest_wave().jobs
    assert sorted(jobs.values_list("candidate__model", flat=True)) == ["Old", "Tiny"]


def test_a_wave_that_repeats_measures_its_own_baseline(host):
    load(sheet({"source": "", "model": "Tiny", "quant": "Q8_0"}))
    assert started("--every-days", "1").jobs.count() == 1


def test_an_old_round_is_not_retried_beside_a_new_one(admin_client, host):
    wave = started("--every-days", "1")
    host.fail_next_job()
    pass_days(1)
    sweep()
    form = {"status": "failed"}
    page = admin_client.post(f"/waves/{wave.pk}/retry/", form, follow=True)
    assert "A later round has taken" in page.text
    assert len(open_builds()) == 1


def test_a_machine_that_lost_its_host_holds_no_round_up(client, host):
    other = HostClient("two", "Card B")
    wave = started("--every-days", "1")
    measure(host)
    measure(other)
    change_host(other.host, "revoke")
    pass_days(1)
    sweep()
    [row] = rows_under(page_of(client, newest_wave()), "skipped")
    assert (row["Hardware"], row["Why"]) == (
        "Card B",
        "The machine had no host with this engine",
    )

    measure(host)
    change_host(host.host, "revoke")
    pass_days(1)
    assert rounds_after_sweeps() == 2
    assert "no round can start" in repeats(client, wave)


@pytest.mark.parametrize("report", [{"engines": ["vLLM"]}, {"abilities": None}])
def test_a_machine_that_cannot_run_it_holds_up_only_the_first_round(
    admin_client, host, report
):
    HostClient("two", "Card B", **report)
    wave = started("--every-days", "1", "--set", "repetitions=auto")
    measure(host)
    admin_client.post(f"/waves/{wave.pk}/cancel/", {"reason": "It cannot run it."})
    pass_days(1)
    sweep()
    assert open_builds() == [("Card A", "")]


def test_a_round_follows_a_merge_of_machines(admin_client, host):
    load(sheet({"source": "", "model": "Tiny", "quant": "Q8_0"}))
    wave = started()
    load(sheet({"run": "r2", "hardware": "Card B"}))
    correct("merge", hardware="Card A", to="Card B")
    admin_client.post(f"/waves/{wave.pk}/again/")
    assert open_builds() == [("Card B", "")]


def test_a_new_build_starts_one_round_on_its_machine(client, host):
    other = HostClient("two", "Card B")
    report_builds(host, "b1")
    started("--on-new-build")
    measure(host, build="b1")
    measure(other, build="b1")
    assert rounds_after_sweeps() == 1

    report_builds(host, "b2", "b1")
    assert rounds_after_sweeps() == 2
    assert open_builds() == [("Card A", "b2")]
    assert "Host one got build b2." in page_of(client, newest_wave()).text
    assert measure(host, build="b2").engine_build == "b2"
    for builds in (["b1"], ["b2"]):
        report_builds(host, *builds)
        assert rounds_after_sweeps() == 2


def test_these_builds_are_not_new(admin_client, host):
    wave = started("--on-new-build")
    measure(host, build="b1")
    report_builds(host, "b1")  # it fetched the engine for that job
    report_builds(HostClient("twin"), "b1")
    report_builds(HostClient("elsewhere", "Card B"), "b2")
    report_builds(HostClient("other engine"), "1.0", engine="vLLM")
    assert rounds_after_sweeps() == 1
    admin_client.post(f"/waves/{wave.pk}/again/")
    admin_client.post(f"/waves/{newest_wave().pk}/cancel/", {"reason": "A slip."})
    assert rounds_after_sweeps() == 2


def test_a_build_that_arrives_during_a_round_waits_for_its_end(host):
    started("--on-new-build", "--every-days", "1")
    report_builds(host, "b2", "b1")
    pass_days(2)
    assert rounds_after_sweeps() == 1
    measure(host, build="b1")
    assert rounds_after_sweeps() == 2
    measure(host, build="b2")
    assert rounds_after_sweeps() == 2  # one round served both


def test_a_round_gives_way_when_its_build_is_replaced(client, host):
    started("--on-new-build")
    measure(host, build="b1")
    report_builds(host, "b2")
    sweep()
    stranded = newest_wave()
    report_builds(host, "b3")
    assert rounds_after_sweeps() == 3
    assert open_builds() == [("Card A", "b3")]
    assert "Build b3 replaced b2 before this ran." in page_of(client, stranded).text
