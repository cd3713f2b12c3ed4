"""The steps that take a new site to its first measurement."""

from typing import NamedTuple

from django.contrib.auth.models import User
from django.urls import reverse

from requests_queue.models import Host, Job, Request
from results.models import Run
from results.queries.lab import this_lab


class Step(NamedTuple):
    label: str
    url: str
    is_done: bool
    advice: str = ""  # while it is not done


def first_steps() -> list[Step]:
    """Return every step, or none once the lab has a name and a measurement."""
    name, measurement = _name(), _measurement()
    if name.is_done and measurement.is_done:
        return []
    return [name, _host(), _colleague(), measurement]


def _name() -> Step:
    advice = "and give it a headline, a logo and a licence"
    return Step("Name the lab", reverse("desk-site"), this_lab().is_named, advice)


def _host() -> Step:
    label = "Connect a host"
    is_done = Host.objects.serving().exclude(seen_at=None).exists()
    unconfirmed = Host.objects.filter(revoked=False, hardware=None).first()
    if unconfirmed and not is_done:
        return Step(
            label, unconfirmed.get_absolute_url(), False, f"finish {unconfirmed}"
        )
    return Step(label, reverse("new-host"), is_done, "one command on the machine")


def _colleague() -> Step:
    is_done = User.objects.count() > 1
    return Step("Invite a colleague", reverse("desk-people"), is_done, "if you like")


def _measurement() -> Step:
    label = "Make a first measurement"
    if Run.everything.filter(evidence="measured", status=Run.Status.PUBLISHED).exists():
        return Step(label, "/?source=lab", True)
    job = Job.objects.filter(status__in=Job.OPEN).order_by(*Job.BY_URGENCY).first()
    if job:
        advice = f"a job is {job.status}"
        return Step(label, job.request.get_absolute_url(), False, advice)
    undecided = Request.objects.filter(status=Request.Status.RECEIVED)
    if asked := undecided.order_by("pk").first():
        return Step(label, asked.get_absolute_url(), False, "approve a request")
    return Step(label, reverse("new-wave"), False, "start a wave with a model or two")
