"""A host that calls the site, and requests for it to run."""

import pytest
from rest_framework.test import APIClient

from requests_queue import decisions, intake
from requests_queue.hosts import register_host
from results.core.records import HardwareData
from tests.support.builders import receipt
from tests.support.machine import MACHINE
from tests.support.pages import html_of, table_rows, words
from workers.contract import ENGINES, Failure, HostReport, JobSpec
from workers.core.config import HostConfig
from workers.host.reporting import abilities_of

USUAL_FORM = {"model": "acme/Tiny-GGUF", "quant": "Q8_0"}


class HostClient:
    """Calls the hosts' API as a worker does."""

    def __init__(
        self,
        name,
        hardware="Card A",
        engines=("llama.cpp",),
        cpu_only=True,
        config=None,
        **report,
    ):
        hardware_data = HardwareData(name=hardware, cpu_only=cpu_only)
        self.host, token = register_host(name, hardware_data, actor="test")
        self.api = APIClient(headers={"Authorization": f"Bearer {token}"})
        config = HostConfig(**config or {})
        report.setdefault("machine", MACHINE)
        known = [engine for engine in engines if engine in ENGINES]
        report.setdefault("abilities", abilities_of(config, report["machine"], known))
        self.post(
            "report/",
            HostReport(engines=engines, free_disk_gib=100, **report),
        )

    def post(self, path, body=b""):
        content = body if isinstance(body, bytes) else body.model_dump_json()
        return self.api.post(
            f"/api/v1/host/{path}", content, content_type="application/json"
        )

    def claim(self):
        response = self.post("claim/")
        if response.status_code != 200:
            return None
        return JobSpec.model_validate_json(response.content)

    def finish_next_job(self, **receipt_fields):
        """Claim a job, send a receipt for it, and return the job."""
        job = self.claim()
        self.post(f"jobs/{job.id}/receipt/", receipt(job, **receipt_fields))
        return job

    def fail_next_job(self, cause="No driver."):
        job = self.claim()
        failure = Failure(attempt=job.attempt, cause=cause, permanent=True)
        self.post(f"jobs/{job.id}/failure/", failure)
        return job


@pytest.fixture
def host(db):
    return HostClient("one")


def approved(*models, **fields):
    """Submit a request and approve it."""
    fields.setdefault("quants", ["Q8_0"])
    ask = intake.RequestInput(list(models) or ["acme/Tiny-GGUF"], **fields)
    return decisions.approve(intake.submit(ask).pk, actor="test")


@pytest.fixture
def asked(host):
    return approved()


def received(model="acme/Tiny-GGUF", voter=""):
    """Submit a request and leave it undecided."""
    return intake.submit(intake.RequestInput([model], ["Q8_0"]), voter)


def question(text="Does a power limit slow long prompts?", voter="", **fields):
    """Submit a question in words and leave it undecided."""
    return intake.submit(intake.RequestInput([], question=text, **fields), voter)


def ask_by_api(api, address="10.0.0.1", **values):
    return api.post(
        "/api/v1/requests/", USUAL_FORM | values, format="json", REMOTE_ADDR=address
    )


def decide(client, request, decision, **more):
    """Press one of a reviewer's buttons, and return the page that follows."""
    form = {"decision": decision, **more}
    return client.post(f"/requests/{request.pk}/decide/", form, follow=True)


def queued_models(response):
    """Return the models of the open requests on the queue's page, in order."""
    table = html_of(response).find(attrs={"aria-label": "Open requests"})
    titles = [words(row["Request"].find("a")) for row in table_rows(table)]
    return [title.split()[0] for title in titles]


def filled_in_values(response):
    """Return what a browser would send for the request form as it stands."""
    form = html_of(response).select_one("form.stack")
    values = {}
    for field in form.select("input[value]:not([type=checkbox])"):
        values[field["name"]] = field["value"]
    for box in form.select("input[checked]"):
        values.setdefault(box["name"], []).append(box.get("value", "on"))
    for field in form.select("textarea"):
        values[field["name"]] = field.get_text().removeprefix("\n")
    for option in form.select("option[selected]"):
        values[option.parent["name"]] = option["value"]
    return values
