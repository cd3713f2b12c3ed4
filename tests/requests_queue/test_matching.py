"""A host gets only the jobs that it can run, and a job that waits says why."""

import json
import subprocess
import sys
import zipfile
from datetime import timedelta

import pytest
from pydantic import create_model

from requests_queue import intake
from requests_queue.hosts import register_host
from requests_queue.leases import next_job_id
from requests_queue.matching import Matcher
from requests_queue.models import Attempt, Host, Job
from results.core.records import HardwareData
from tests.requests_queue.conftest import HostClient, approved
from tests.support.files import FIXTURES
from tests.support.machine import MACHINE
from tests.support.pages import html_of, words
from workers.contract import FIRST_RELEASE, PROTOCOL_OPTIONS, EngineBuild, Gpu

pytestmark = pytest.mark.django_db

FIRST_WORKER = """
import json, sys
from workers.contract import options
for job in json.load(sys.stdin):
    options.read_settings(job["engine"], job["protocol"], job["options"])
tables = options.PROTOCOL_OPTIONS | options.VARIANTS
print(json.dumps({name: sorted(one.model_fields) for name, one in tables.items()}))
"""
CONFIG = {
    "variants": {"no-mmap": {"engine": "llama.cpp", "arguments": ["--no-mmap"]}},
    "power_limit": {"min_w": 150, "max_w": 300},
}


def equipped_host(name="equipped"):
    return HostClient(
        name,
        cpu_only=False,
        config=CONFIG,
        machine=MACHINE.model_copy(update={"gpus": [Gpu(name="A")] * 2}),
        builds=[
            EngineBuild(name="llama.cpp", build="b9222", backend="CUDA"),
            EngineBuild(name="llama.cpp", build="b9300", backend="Vulkan"),
        ],
    )


def page_of(client, request):
    return words(html_of(client.get(request.get_absolute_url())))


def test_the_first_release_takes_all_that_it_is_sent(tmp_path):
    old = HostClient("old", abilities=None)
    sent = []
    for protocol in FIRST_RELEASE.protocols:
        approved(protocol=protocol)
        sent.append(old.fail_next_job().model_dump())
    with zipfile.ZipFile(FIXTURES / "worker-1.0.0.zip") as archive:
        archive.extractall(tmp_path)
    answer = subprocess.run(
        [sys.executable, "-c", FIRST_WORKER],
        input=json.dumps(sent),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert answer.returncode == 0, answer.stderr
    believed = FIRST_RELEASE.protocols | FIRST_RELEASE.engines
    assert json.loads(answer.stdout) == {
        name: sorted(believed[name]) for name in believed
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threads": 2}, "is too old for threads"),
        ({"repetitions": "auto"}, "is too old for repetitions=auto"),
        ({"kv_dtype": "q8_0,q4_0"}, "is too old for sweeps"),
    ],
)
def test_an_old_host_passes_over_what_is_new(client, options, cause):
    old = HostClient("old", abilities=None)
    new_kind, plain = approved(options=options), approved(options={"kv_dtype": "q8_0"})
    assert f"{cause}, so the job waits until the lab upgrades" in page_of(
        client, new_kind
    )
    assert "Number 1 for this machine" in page_of(client, plain)
    assert old.fail_next_job().id == plain.jobs.get().pk
    assert old.claim() is None
    assert HostClient("new").claim().id == new_kind.jobs.get().pk


def test_a_later_option_is_left_out_only_at_its_default(client, monkeypatch, host):
    later = create_model("Later", __base__=PROTOCOL_OPTIONS["live"], beats=(int, 3))
    monkeypatch.setitem(PROTOCOL_OPTIONS, "live", later)
    chosen, usual = approved(protocol="live"), approved(protocol="live")
    for request, beats in ((chosen, 4), (usual, 3)):
        request.jobs.update(options=request.options | {"beats": beats})
    assert host.fail_next_job().options == usual.options
    assert host.claim() is None
    assert "is too old for beats" in page_of(client, chosen)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"variant": "no-mmap", "power_limit": "150,300", "tensor_parallel": 2}, ""),
        ({"backend": "vulkan", "build": "b9300"}, ""),
        ({"build": "9a532ae", "backend": "CPU,CUDA"}, ""),
        ({"variant": "mlock"}, "does not offer variant=mlock, only no-mmap"),
        ({"power_limit": "200,301"}, "does not offer power_limit=301, only 150 to 300"),
        (
            {"tensor_parallel": 4},
            "only 1 to 2, so the job waits until it has more cards",
        ),
        ({"backend": "ROCm"}, "has no ROCm build of llama.cpp"),
        ({"backend": "CUDA", "build": "b9300"}, "has no CUDA build b9300 of llama.cpp"),
    ],
)
def test_a_hosts_config_cards_and_builds_decide(client, options, cause):
    host = equipped_host()
    request = approved(options=options)
    assert (cause or "It starts next.") in page_of(client, request)
    assert (host.claim() is None) is bool(cause)


def test_a_task_set_and_the_harnesses_are_a_hosts_own(client, tmp_path):
    listed = {
        "cache": tmp_path,
        "task_sets": [{"name": "gsm8k", "path": "gsm8k.jsonl"}],
    }
    plain = HostClient("one")
    request = approved(protocol="accuracy", options={"task_set": "gsm8k"})
    assert plain.claim() is None
    assert "not offer task_set=gsm8k, only reasoning" in page_of(client, request)
    assert (
        HostClient("one", config=listed | {"install_harnesses": False}).claim() is None
    )
    assert "has install_harnesses off" in page_of(client, request)
    assert HostClient("one", config=listed).claim().options["task_set"] == "gsm8k"


def test_a_sweep_ahead_counts_once_for_each_variant(client, host):
    approved()
    host.finish_next_job()
    attempt = Attempt.objects.get()
    Attempt.objects.update(started_at=attempt.ended_at - timedelta(seconds=60))
    approved(options={"threads": "1,2,4"})
    assert "Estimated wait: 4m 0s" in page_of(client, approved("acme/Next"))


def test_the_host_that_comes_nearest_is_described(client):
    HostClient("old", cpu_only=False, abilities=None)
    equipped_host()
    page = page_of(client, approved(options={"power_limit": 100}))
    assert "The one that comes nearest does not offer power_limit=100" in page


def test_a_host_that_never_connected_is_not_said_to_lack_the_engine(client):
    register_host("silent", HardwareData(name="Card A"), actor="test")
    assert "has never connected" in page_of(client, approved())


def test_a_reviewer_is_told_before_approving(admin_client, host):
    ask = intake.RequestInput(["acme/Tiny-GGUF"], options={"power_limit": 200})
    request = intake.submit(ask)
    for path in (request.get_absolute_url(), "/desk/"):
        assert "waits until it has a GPU" in words(html_of(admin_client.get(path)))


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"options": {"variant": "fast"}}, "does not offer variant=fast, only no-mmap"),
        ({"options": {"power_limit": 100}}, "does not offer power_limit=100"),
        ({"options": {"backend": "ROCm"}}, "has no ROCm build of llama.cpp"),
        ({"protocol": "accuracy", "options": {"task_set": "gsm8k"}}, "task_set=gsm8k"),
        ({"engine": "vLLM"}, "No host of this machine has vLLM"),
    ],
)
def test_a_reader_is_told_at_once_what_no_host_has(client, asked, cause):
    equipped_host()
    request = intake.submit(intake.RequestInput(["acme/Tiny-GGUF"], **asked))
    notice = html_of(client.get(request.get_absolute_url())).find(id="would-wait")
    assert cause in words(notice)
    assert client.get(notice.a["href"]).status_code == 200


def test_a_reader_is_told_of_no_host_and_of_one_that_is_too_old(client):
    request = intake.submit(intake.RequestInput(["acme/Tiny-GGUF"], protocol="swap"))
    assert "The lab has no host yet" in page_of(client, request)
    HostClient("old", abilities=None)
    assert "is too old for the swap protocol" in page_of(client, request)
    HostClient("new")
    assert "would-wait" not in client.get(request.get_absolute_url()).text


def test_a_wave_says_which_of_its_jobs_would_wait(admin_client):
    old = HostClient("old", abilities=None)
    report = Host.objects.get().report | {"abilities": FIRST_RELEASE.model_dump()}
    del report["abilities"]["protocols"]["live"]
    Host.objects.update(report=report)
    form = {"name": "W", "model": "acme/Tiny-GGUF", "protocols": ["live", "bench"]}
    cause = "This machine's host is too old for the live protocol"
    preview = admin_client.post("/waves/new/", form | {"preview": ""})
    assert f"For 1 of its jobs: {cause}" in words(html_of(preview))
    assert words(html_of(preview)).count("No host can run it yet") == 1
    assert cause in words(html_of(admin_client.post("/waves/new/", form, follow=True)))
    assert old.claim().protocol == "bench"


def test_a_hosts_page_says_what_it_offers(admin_client):
    def page(host):
        return words(html_of(admin_client.get(host.host.get_absolute_url())))

    equipped = page(equipped_host())
    assert "power_limit150 to 300" in equipped
    assert "older than the site" not in equipped
    assert "older than the site" in page(HostClient("old", abilities=None))


def test_thousands_of_like_jobs_are_read_and_judged_once(
    django_assert_num_queries, monkeypatch
):
    HostClient("old", abilities=None)
    blocked = approved(options={"threads": 2}).jobs.values().get()
    Job.objects.bulk_create([Job(**blocked | {"id": None}) for _ in range(2000)])
    last = approved().jobs.get()
    matcher = Matcher(Host.objects.select_related("hardware").get())
    judged, find_lacks = [], matcher._find_lacks
    monkeypatch.setattr(
        matcher, "_find_lacks", lambda needs: judged.append(needs) or find_lacks(needs)
    )
    with django_assert_num_queries(1):
        assert next_job_id(matcher) == last.pk
    assert len(judged) == 2
