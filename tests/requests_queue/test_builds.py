"""Engine builds, variants and suites, from the job to the page."""

import pytest

from requests_queue import waves
from requests_queue.hosts import any_host_has_build
from requests_queue.models import PromptSet
from results import formats
from results.formats.tools import worker_receipt
from results.models import Run
from tests.requests_queue.conftest import HostClient, approved
from tests.support.builders import figure, load, receipt, sheet
from tests.support.files import FIXTURES
from tests.support.pages import html_of, table_rows, words
from workers.contract import EngineBuild

pytestmark = pytest.mark.django_db


def rows_of(response, name):
    heading = html_of(response).find(id=name)
    return table_rows(heading.find_next("table"))


def test_the_first_build_is_pinned_and_another_is_flagged(host):
    approved()
    approved()
    host.finish_next_job(build="first")
    job = host.finish_next_job(build="second")
    assert job.engine_build == "first"
    assert figure(engine_build="first", metric="decode_tps").flags == ""
    assert figure(engine_build="second", metric="decode_tps").flags == "transient_build"


@pytest.mark.parametrize("pinned", ["3c585b3", "b9222"])
@pytest.mark.parametrize("reported", ["3c585b3", "b9222", "9a532ae4b"])
def test_a_pin_matches_its_build_by_any_name(pinned, reported):
    host = HostClient("one", builds=[EngineBuild(name="llama.cpp", build=reported)])
    waves.change_pin("llama.cpp", pinned, rerun=False, actor="test")
    approved()

    job = host.finish_next_job(build=reported)

    assert job.engine_build == reported  # an old worker looks for exactly that
    assert figure(metric="decode_tps").flags == ""
    assert any_host_has_build("llama.cpp", pinned)
    assert waves.jobs_off_build("llama.cpp", pinned) == []


@pytest.mark.parametrize("pinned", ["abc1234", "abc1234de", "b9300"])
def test_a_later_build_matches_by_its_release_or_any_length_of_commit(pinned):
    build = EngineBuild(name="llama.cpp", build="abc1234", other_names=["b9300"])
    host = HostClient("one", builds=[build])
    waves.change_pin("llama.cpp", pinned, rerun=False, actor="test")
    approved()

    host.finish_next_job(engine=build)

    assert figure(metric="decode_tps").flags == ""
    assert any_host_has_build("llama.cpp", pinned)
    assert waves.jobs_off_build("llama.cpp", pinned) == []


def test_a_receipt_stored_by_earlier_rules_is_not_imported_again(monkeypatch):
    content = (FIXTURES / "version-1" / "receipt.json").read_bytes()
    with monkeypatch.context() as earlier:
        earlier.setattr(formats, "recognise", lambda _: worker_receipt.VERSION_1)
        load(content)

    assert load(content).new_runs == []
    assert Run.objects.get().engine_build == "3c585b3"


def test_the_site_refuses_a_gpu_run_for_a_class_with_no_gpu(host, asked):
    job = host.claim()
    response = host.post(f"jobs/{job.id}/receipt/", receipt(job, backend="Vulkan"))
    assert response.status_code == 400
    assert "which has no GPU, but it ran on Vulkan" in response.text


def test_a_refused_run_is_retried_on_a_host_that_has_the_named_build(
    admin_client, host, asked
):
    refusal = "unknown model architecture: 'zorba'"
    job = host.finish_next_job(refusal=refusal, commands=[])
    admin_client.post(f"/jobs/{job.id}/retry/", {"engine_build": "newer"})
    assert host.claim() is None

    newer = HostClient("two", builds=[EngineBuild(name="llama.cpp", build="newer")])
    assert newer.finish_next_job(build="newer").engine_build == "newer"
    outcomes = Run.objects.order_by("pk").values_list("outcome", flat=True)
    assert list(outcomes) == ["refused", "ok"]


@pytest.mark.parametrize("cpu_only", [True, False])
def test_an_engine_with_no_gpu_build_gets_only_a_cpu_classs_jobs(cpu_only):
    host = HostClient(
        "radeon",
        engines=["llama.cpp", "Ollama"],
        cpu_only=cpu_only,
        cpu_only_engines=["Ollama"],
    )
    approved(engine="Ollama")

    assert (host.claim() is not None) == cpu_only


def test_a_cpu_build_is_not_offered_for_a_gpu_class():
    builds = [
        EngineBuild(name="llama.cpp", build="one", backend="CPU"),
        EngineBuild(name="llama.cpp", build="two", backend="ROCm"),
    ]
    host = HostClient("radeon", cpu_only=False, builds=builds).host
    host.refresh_from_db()

    assert {ability.build for ability in host.abilities} == {"", "two"}


def test_the_site_too_refuses_a_cpu_run_for_a_gpu_class():
    host = HostClient("gpu", "Card G", cpu_only=False)
    approved()
    job = host.claim()
    response = host.post(f"jobs/{job.id}/receipt/", receipt(job, backend="CPU"))
    assert job.needs_gpu is True
    assert response.status_code == 400
    assert Run.objects.count() == 0


def test_a_variant_is_shown_on_the_experiments_page(client, host):
    approved(options={"kv_dtype": "q8_0"})
    host.finish_next_job()
    rows = rows_of(client.get("/experiments/"), "experiments")
    assert [words(row["Change"]) for row in rows] == ["+0.0%", "+0.0%"]


def test_a_suite_job_carries_the_admins_prompts(host):
    prompt = {"scenario": "lease", "text": "What is a break clause?"}
    PromptSet.objects.create(name="legal", prompts=[prompt])
    approved(protocol="suite", options={"prompt_set": "legal"})
    assert [prompt.scenario for prompt in host.claim().prompts] == ["lease"]


def test_an_admins_score_is_labelled_as_such(admin_client):
    load(sheet({"source": "", "protocol": "suite", "metric": "live_tps"}))
    admin_client.post(f"/runs/{Run.objects.get().pk}/score/", {"score": "3.5"})
    [row] = rows_of(admin_client.get("/quality/"), "quality")
    assert words(row["Quality"].find("a")) == "3.5"
    assert words(row["Quality"].find("small")) == "Entered by an admin."
