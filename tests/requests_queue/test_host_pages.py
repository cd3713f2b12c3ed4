"""Adding a host on the desk, and what its page says in each state."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from benchsite import first_start
from requests_queue.hosts import change_host, host_with_token
from requests_queue.models import Host, Job
from results.models import Hardware
from tests.requests_queue.conftest import HostClient, approved
from tests.support.builders import load, problems, table
from tests.support.machine import MACHINE
from tests.support.pages import html_of, table_rows, words
from workers.contract import Gpu, HostReport

pytestmark = pytest.mark.django_db

RTX_4090 = Gpu(name="NVIDIA GeForce RTX 4090", vendor="NVIDIA", memory_gib=24)


class Worker(HostClient):
    """A worker that was started with the command on a page."""

    def __init__(self, page):
        command = page.select_one("#command pre").text
        self.token = re.search(r"TOKEN=(\S+) benchsite-worker start$", command)[1]
        self.api = APIClient(headers={"Authorization": f"Bearer {self.token}"})

    def report(self, *gpus, engines=("llama.cpp",)):
        machine = MACHINE.model_copy(update={"gpus": list(gpus)})
        report = HostReport(machine=machine, engines=engines, free_disk_gib=100)
        return self.post("report/", report)


@pytest.fixture
def worker(admin_client):
    added = admin_client.post("/desk/hosts/new/", {"name": "gpu1"}, follow=True)
    return Worker(html_of(added))


def host_page(client):
    return html_of(client.get(Host.objects.get().get_absolute_url()))


def state(client):
    """Return the word for the host's state, on which both of its pages agree."""
    word = words(host_page(client).select_one("#live .status"))
    [row] = table_rows(html_of(client.get("/status/")).table)
    assert words(row["State"].select_one(".status")) == word
    return word


def confirm(client, hardware, **more):
    url = Host.objects.get().get_absolute_url()
    return client.post(url, {"hardware": hardware, **more}, follow=True)


def test_the_token_is_shown_once_and_the_host_is_awaited(admin_client, client, worker):
    assert worker.token not in str(host_page(admin_client))
    assert state(admin_client) == "not connected"
    assert "gpu1" not in client.get("/status/").text
    assert "has not connected" in admin_client.get("/desk/").text


def test_the_command_has_the_public_address(admin_client, settings):
    settings.SITE_URL = "https://bench.example.org"
    added = admin_client.post("/desk/hosts/new/", {"name": "gpu1"}, follow=True)
    command = html_of(added).select_one("#command pre").text
    assert command.startswith("BENCHSITE_SITE=https://bench.example.org BENCHSITE_HOST")
    assert "no-store" in added["Cache-Control"]


def test_a_taken_name_leaves_that_hosts_token_alone(admin_client, worker):
    page = admin_client.post("/desk/hosts/new/", {"name": "GPU1"})
    assert "already a host called GPU1" in page.text
    assert worker.report().status_code == 200


def test_a_card_is_proposed_by_its_name_in_the_catalog(admin_client, worker):
    load(table([{"name": "RTX 4090", "memory_gb": 24}]))
    worker.report(Gpu(name="AMD Radeon Graphics", integrated=True), RTX_4090)
    assert state(admin_client) == "unconfirmed"
    assert worker.claim() is None
    assert host_page(admin_client).find(id="id_hardware")["value"] == "RTX 4090"

    confirm(admin_client, "RTX 4090")
    assert Hardware.objects.count() == 1
    approved()
    assert worker.claim().hardware == "RTX 4090"


def test_a_new_class_gets_what_the_host_reports(admin_client, worker):
    worker.report(Gpu(name="Odd Card", vendor="Odd", memory_gib=20, power_limit_w=150))
    confirm(admin_client, "The corner box")
    facts = Hardware.objects.values_list("name", "vendor", "memory_gb", "power_limit_w")
    assert facts.get() == ("The corner box", "Odd", 20, 150)
    assert problems() == []


def test_a_host_with_no_gpu_cannot_be_filed_as_one(admin_client, worker):
    load(table([{"name": "RTX 4090", "memory_gb": 24}]))
    worker.report()
    assert "reports none" in confirm(admin_client, "RTX 4090").text
    assert Host.objects.get().hardware is None


def test_a_changed_card_is_pointed_out(admin_client, worker):
    load(table([{"name": f"RTX {n}090", "memory_gb": 24} for n in (3, 4)]))
    worker.report(Gpu(name="NVIDIA GeForce RTX 3090", memory_gib=24))
    assert "but reports" not in confirm(admin_client, "RTX 3090").text
    worker.report(RTX_4090)
    warning = words(host_page(admin_client).select_one(".warning"))
    assert warning.startswith("It is filed as RTX 3090, but reports RTX 4090.")


def test_each_state_is_named(admin_client, worker):
    worker.report(engines=[])
    confirm(admin_client, "Box", cpu_only="on")
    assert state(admin_client) == "no engine"
    worker.report()
    assert state(admin_client) == "idle"
    approved()
    job = worker.claim()
    assert state(admin_client) == "measuring"
    assert "Drain it" in confirm(admin_client, "Other box", cpu_only="on").text
    change_host(Host.objects.get(), "drain")
    assert state(admin_client) == "draining"
    worker.post(f"jobs/{job.id}/receipt/", b"not a receipt")
    assert state(admin_client) == "drained"
    Host.objects.update(seen_at=timezone.now() - timedelta(hours=1))
    assert state(admin_client) == "offline"


def test_revoking_asks_first_frees_the_job_and_is_undone_by_a_token(admin_client, host):
    approved()
    host.claim()
    url = host.host.get_absolute_url()
    question = words(html_of(admin_client.get(f"{url}revoke/")).main)
    assert "that job goes back to the queue" in question
    assert "only host of Card A, so 1 job will wait" in question
    assert not Host.objects.get().revoked

    admin_client.post(f"/hosts/{host.host.pk}/", {"change": "revoke"})
    assert state(admin_client) == "revoked"
    job = Job.objects.get()
    assert (job.status, job.attempts_used) == ("queued", 0)

    worker = Worker(html_of(admin_client.post(f"{url}token/", follow=True)))
    assert state(admin_client) == "not connected"
    assert host.post("claim/").status_code == 401
    assert worker.claim().id == job.pk


def test_only_a_host_that_never_ran_a_job_is_removed(admin_client, worker, host):
    approved()
    host.claim()
    for one in Host.objects.all():
        admin_client.post(f"/hosts/{one.pk}/", {"change": "remove"})
    assert [one.name for one in Host.objects.all()] == ["one"]


def test_this_machine_stays_revoked_after_a_restart():
    first = first_start.prepare(MACHINE, empty=True).host_token
    second = first_start.prepare(MACHINE, empty=True).host_token
    assert host_with_token(first) is None
    change_host(host_with_token(second), "revoke")
    assert first_start.prepare(MACHINE, empty=True).host_token is None
    assert Host.objects.get().revoked
