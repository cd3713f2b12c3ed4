"""The desk's pages that add a host and look after it."""

import shlex

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from requests_queue import host_hardware, hosts
from requests_queue.host_states import state_of
from requests_queue.matching import Matcher
from requests_queue.models import Host, Job
from requests_queue.models.hosts import LOCAL_HOST
from results.access import shown_once
from results.access.permissions import admins_only
from results.models import Hardware
from results.views.common import (
    is_loopback,
    posted,
    refusals_as_messages,
    refusals_on,
    site_address,
)

MAX_SUGGESTIONS = 1000


class LineField(forms.CharField):
    def to_python(self, value: object) -> str:
        return " ".join((super().to_python(value) or "").split())


class NewHostForm(forms.Form):
    name = LineField(
        max_length=80, help_text="Such as gpu1. Readers see it on the status page."
    )


class HardwareForm(forms.Form):
    hardware = LineField(
        label="Its class of machine",
        max_length=host_hardware.MAX_NAME,
        help_text="Its runs are filed under this. A new name is added to the catalog.",
        widget=forms.TextInput({"list": "machines"}),
    )
    cpu_only = forms.BooleanField(label="Measure on its CPU alone", required=False)


@admins_only
def new_host(request: HttpRequest) -> HttpResponse:
    form = NewHostForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            host, token = hosts.add_host(form.cleaned_data["name"])
            shown_once.keep(request, host.queue, token)
            return redirect(host)
    context = {
        "form": form,
        "title": "Add a host",
        "lead": (
            "A host is a machine that measures. You get one command to paste there, "
            "and the site learns its hardware from it."
        ),
        "action": "Make its token",
    }
    return render(request, "form.html", context)


@never_cache
@admins_only
def host_page(request: HttpRequest, host_id: int) -> HttpResponse:
    host = get_object_or_404(Host, pk=host_id)
    proposed = host_hardware.propose(host.machine) if host.machine else None
    form = HardwareForm(request.POST or None, initial=_filing_of(host, proposed))
    if form.is_valid():
        with refusals_on(form):
            hardware = host_hardware.file_under(
                host,
                form.cleaned_data["hardware"],
                cpu_only=form.cleaned_data["cpu_only"],
                actor=request.user.get_username(),
            )
            messages.success(request, f"{host} now takes the jobs of {hardware}.")
            return redirect(host)
    attempt = host.attempts.filter(ended_at=None).select_related("job").first()
    address = site_address(request)
    token = shown_once.take(request, host.queue)
    context = {
        "host": host,
        "state": state_of(host, is_busy=attempt is not None),
        "job": attempt.job if attempt else None,
        "command": _command(address, token) if token else "",
        "loopback_port": request.get_port() if is_loopback(address) else None,
        "is_local": host.name == LOCAL_HOST,
        "matcher": Matcher(host),
        "proposed": proposed,
        "other_hardware": host_hardware.other_hardware_reported(host),
        "form": form,
        "machines": Hardware.objects.public()[:MAX_SUGGESTIONS],
    }
    return render(request, "requests_queue/host.html", context)


def _filing_of(
    host: Host, proposed: host_hardware.Proposed | None
) -> dict[str, object]:
    if host.hardware:
        return {"hardware": host.hardware.name, "cpu_only": host.hardware.cpu_only}
    if proposed:
        return {"hardware": proposed.name, "cpu_only": proposed.reported.cpu_only}
    return {}


def _command(address: str, token: str) -> str:
    return (
        f"BENCHSITE_SITE={shlex.quote(address)} BENCHSITE_HOST_TOKEN={token} "
        "benchsite-worker start"
    )


@admins_only
def revoke(request: HttpRequest, host_id: int) -> HttpResponse:
    """Say what revoking would do. Its form goes to `change_host`."""
    host = get_object_or_404(Host, pk=host_id)
    if host.revoked:
        return redirect(host)
    others = Host.objects.serving().filter(hardware=host.hardware).exclude(pk=host.pk)
    open_jobs = Job.objects.filter(hardware=host.hardware_id, status__in=Job.OPEN)
    context = {
        "host": host,
        "is_busy": host.attempts.filter(ended_at=None).exists(),
        "stranded": 0 if others.exists() else open_jobs.count(),
    }
    return render(request, "requests_queue/revoke_host.html", context)


@admins_only
def new_token(request: HttpRequest, host_id: int) -> HttpResponse:
    host = get_object_or_404(Host, pk=host_id)
    if request.method == "POST":
        shown_once.keep(request, host.queue, hosts.renew_token(host))
        return redirect(host)
    context = {
        "title": f"Give {host} a new token?",
        "lead": (
            "Its worker is cut off until it is started with the new one, "
            "and a job that it is running goes back to the queue."
        ),
        "action": "Make a new token",
    }
    return render(request, "form.html", context)


@require_POST
@admins_only
def change_host(request: HttpRequest, host_id: int) -> HttpResponse:
    host = get_object_or_404(Host, pk=host_id)
    digest, change = posted(request, "adopt"), posted(request, "change")
    with refusals_as_messages(request):
        if digest:
            hosts.adopt_proposal(host, digest, actor=request.user.get_username())
            return redirect("desk")
        if change == "remove":
            hosts.remove_host(host)
        else:
            hosts.change_host(host, change)
    return redirect("status")
