"""Starting a wave, and reading its summary."""

import pytest
from django.core.management import CommandError

from requests_queue.models import Job, Wave
from results.models import Run
from tests.requests_queue.conftest import HostClient, approved
from tests.requests_queue.waves.conftest import run_wave_command
from tests.support.builders import load, receipt, sheet
from tests.support.pages import html_of, words
from workers.contract import EngineBuild
from workers.contract.receipt import WeightsFile, WeightsUsed

pytestmark = pytest.mark.django_db


def items_under(page, heading):
    """Return a section's list items, less the one that says that there are none."""
    section = page.find("h2", string=heading).parent
    return section.select("li:not(.muted)")


def test_a_nights_wave_skips_what_is_measured_and_keeps_each_models_jobs_together(host):
    HostClient("two", "Card B")
    HostClient("three", "Card C")
    load(sheet({"source": "", "model": "M0"}))
    models = [f"M{number}" for number in range(20)]
    repositories = [f"acme/{model}" for model in models]
    protocols = ["bench", "live", "depth", "sustained"]
    arguments = ["--models", *repositories, "--protocols", *protocols]
    arguments += ["--set", "depth=0"]
    assert "Queued 239 jobs and skipped 1." in run_wave_command(*arguments)
    assert "Queued 0 jobs and skipped 240." in run_wave_command(*arguments)

    expected = ["M0"] * 3  # its bench run is the one that was skipped
    for model in models[1:]:
        expected += [model] * 4
    jobs = Job.objects.filter(hardware=host.host.hardware).order_by(*Job.BY_URGENCY)
    assert list(jobs.values_list("candidate__model", flat=True)) == expected


def test_an_experiment_does_not_count_as_measured(host):
    load(sheet({"source": "", "model": "Tiny", "flags": "one_shot experiment"}))
    assert "Queued 1 jobs and skipped 0." in run_wave_command("--models", "acme/Tiny")


def test_an_option_that_no_protocol_takes_is_refused(host):
    with pytest.raises(CommandError, match="None of these protocols takes pause_s"):
        run_wave_command("--models", "acme/Tiny", "--set", "pause_s=1")


def test_the_command_waits_for_the_end_and_prints_a_summary(host, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: host.finish_next_job())
    output = run_wave_command("--models", "acme/Tiny", "--quants", "Q8_0", "--wait")
    assert "New     Tiny Q8_0 on Card A: bench prefill_tps 59.8\n" in output
    assert "Record  Tiny Q8_0 on Card A: bench prefill_tps 59.8\n" in output
    assert output.endswith("The wave has ended, with 0 failed and 0 held for review.\n")


def test_a_wave_uses_one_hash_everywhere_and_ends_in_a_summary(admin_client, host):
    early_host = HostClient("two", "Card B")
    late_host = HostClient("three", "Card C")
    form = {
        "name": "Night",
        "model": "acme/Tiny\n",
        "quant": "Q8_0",
        "protocols": ["bench"],
    }
    admin_client.post("/waves/new/", form)
    early_job = early_host.claim()
    host.finish_next_job()

    file = WeightsFile(name="x", size_bytes=1, sha256="cd" * 32)
    other_weights = WeightsUsed(quant="Q8_0", sha256=file.sha256, files=[file])
    other_receipt = receipt(early_job, weights=other_weights)
    early_host.post(f"jobs/{early_job.id}/receipt/", other_receipt)
    refusal = "unknown model architecture: 'x'"
    late_job = late_host.finish_next_job(refusal=refusal, commands=[])
    assert late_job.sha256 == "ab" * 32

    page = html_of(admin_client.get(Wave.objects.get().get_absolute_url()))
    assert len(items_under(page, "New rows")) == 2
    assert len(items_under(page, "Records")) == 2
    assert len(items_under(page, "Refusals")) == 1
    assert len(items_under(page, "Failures")) == 1
    assert "It has ended." in words(page.select_one(".lead"))
    assert Run.objects.count() == 2


def test_a_new_pin_offers_to_rerun_and_then_shows_the_shift(admin_client):
    host = HostClient("one", builds=[EngineBuild(name="llama.cpp", build="new")])
    approved()
    host.finish_next_job(build="old")
    form = {"engine": "llama.cpp", "build": "new"}
    assert "1 measurement on other builds" in admin_client.post("/pins/", form).text
    wave_url = admin_client.post("/pins/", form | {"choice": "rerun"}).url
    host.finish_next_job(build="new")
    assert "+0.0%" in admin_client.get(wave_url).text


def test_a_large_waves_lists_come_in_pages(client, host):
    run_wave_command("--models", "acme/Tiny")
    ties = [{"source": "", "run": f"r{n}", "model": f"M{n}"} for n in range(100)]
    refusal = {"metric": "", "value": "", "outcome": "refused", "note": "No. " * 900}
    refusals = [row | refusal | {"run": f"no-{row['run']}"} for row in ties]
    load(sheet(*ties, *refusals))
    Job.objects.get().runs.set(Run.objects.all())

    url = Wave.objects.get().get_absolute_url()
    assert len(client.get(url).content) < 300_000
    for heading in ("Records", "Refusals", "New rows"):
        items, query = [], ""
        while query is not None:
            page = html_of(client.get(url + query))
            items += items_under(page, heading)
            link = page.find("h2", string=heading).parent.find(rel="next")
            query = link and link["href"]
        assert len({words(item) for item in items}) == 100
        assert len(items_under(page, heading)) < 100
