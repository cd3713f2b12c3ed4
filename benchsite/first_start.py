"""What a new site starts with: the sample, this machine, a request and an admin."""

import secrets
from typing import NamedTuple

from django.contrib.auth.models import User

from requests_queue import intake
from requests_queue.host_hardware import hardware_of
from requests_queue.hosts import register_host, renew_token
from requests_queue.models import Host
from requests_queue.models.hosts import LOCAL_HOST
from results.models import AuditEntry
from results.publishing.audit import write_lock
from results.publishing.importing import load_sample
from workers.contract import Machine

STARTER_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Credentials(NamedTuple):
    host_token: str | None  # this machine's, new at every start unless it is revoked
    admin_password: str | None  # only at the start that made the admin


def prepare(machine: Machine, *, empty: bool) -> Credentials:
    """Fill the site if it is new, and register this machine as one of its hosts."""
    with write_lock():
        is_new = not AuditEntry.everything.exists()
        if is_new and not empty:
            load_sample()
        host = Host.objects.filter(name=LOCAL_HOST).first()
        if host:
            token = None if host.revoked else renew_token(host)
        else:
            host, token = register_host(
                LOCAL_HOST, hardware_of(machine), actor="first start"
            )
        if is_new:
            _submit_starter_request(host)
        return Credentials(token, _create_admin())


def _submit_starter_request(host: Host) -> None:
    request = intake.RequestInput(
        models=[STARTER_MODEL],
        quants=["Q8_0"],
        hardware=[str(host.hardware)],
        options={"prompt_tokens": [512]},
        reason="A small model, to see the whole loop run on this machine.",
    )
    intake.submit(request)


def _create_admin() -> str | None:
    """Make the first admin and return the password, or None if there is no need."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    if User.objects.filter(username="admin").exists():
        return None
    password = secrets.token_hex(10)
    User.objects.create_superuser("admin", password=password)
    return password
