"""The desk lists everything that waits for a reviewer or an admin."""

from typing import NamedTuple

from django.core.cache import cache
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from benchsite.checklist import first_steps
from benchsite.revision import cache_key
from requests_queue.decisions import is_too_large, served_hardware, why_it_would_wait
from requests_queue.fleet import Fleet
from requests_queue.hosts import proposals
from requests_queue.models import Host, Job, NamedWeights, Request
from requests_queue.waves.suggesting import Suggestion, suggestions
from results.access.permissions import ADMINISTER, reviewers_only
from results.models import Dispute, Hardware, LanguageModel, Report, Run
from results.review.filing import Filing, filings
from results.review.notes import stale_notes
from results.review.quarantine import errors_of, undecided_runs
from results.review.reports import Assessment, assess_stored
from results.views.reports import suggested_names

MAX_PER_SECTION = 100
MAX_REPORTS = 30  # each is read and judged


class Fit(NamedTuple):
    hardware: Hardware
    fits: bool | None  # None where a size is unknown


class Sizing(NamedTuple):
    """A sizing says whether a candidate fits each machine that would run it."""

    candidate: NamedWeights
    fits: list[Fit]


class RequestCard(NamedTuple):
    request: Request
    sizings: list[Sizing]
    too_large: bool  # some candidate does not fit some machine
    would_wait: dict[Hardware, str]


class RunCard(NamedTuple):
    run: Run
    errors: list[str]


class ReportCard(NamedTuple):
    report: Report
    assessments: list[Assessment]

    @property
    def filings(self) -> list[Filing]:
        return filings([assessment.run for assessment in self.assessments])


@reviewers_only
def desk(request: HttpRequest) -> HttpResponse:
    reports = Report.objects.filter(accepted=False).order_by("pk")
    context = {
        "received": _received_requests(),
        "failed": _failed_jobs(),
        "proposals": proposals()[:MAX_PER_SECTION],
        "quarantined": _quarantined_runs(),
        "disputes": _open_disputes(),
        "reports": [
            ReportCard(one, assess_stored(one)) for one in reports[:MAX_REPORTS]
        ],
        "names": suggested_names(None) if reports else {},
        "steps": first_steps() if request.user.has_perm(ADMINISTER) else [],
        "unconfirmed_hosts": Host.objects.filter(revoked=False, hardware=None),
        "suggestions": _suggestions(request),
        "stale_notes": stale_notes(),
        "embargoed_models": LanguageModel.everything.filter(held=True),
    }
    return render(request, "benchsite/desk.html", context)


def _suggestions(request: HttpRequest) -> list[Suggestion] | None:
    if not request.user.has_perm(ADMINISTER):
        return None
    hosts = Host.objects.serving().values_list("hardware", "report__weights")
    key = cache_key(request, f"suggestions {list(hosts)}")
    return cache.get_or_set(key, suggestions)


def _received_requests() -> list[RequestCard]:
    served = served_hardware()
    received = Request.everything.filter(status=Request.Status.RECEIVED).order_by(
        "-rank"
    )
    shown = received.with_summary().prefetch_related("votes")[:MAX_PER_SECTION]
    fleet = Fleet()
    return [_request_card(asked, served, fleet) for asked in shown]


def _request_card(asked: Request, served: list[Hardware], fleet: Fleet) -> RequestCard:
    machines = list(asked.hardware.all()) or served
    sizings = []
    for candidate in asked.named_weights:
        fits = [Fit(hardware, candidate.fits(hardware)) for hardware in machines]
        sizings.append(Sizing(candidate, fits))
    would_wait = why_it_would_wait(asked, served, fleet)
    return RequestCard(asked, sizings, is_too_large(asked, served), would_wait)


def _failed_jobs() -> QuerySet[Job]:
    jobs = Job.objects.filter(status=Job.Status.FAILED, retried=False, dismissed=False)
    jobs = jobs.select_related("candidate", "hardware", "request")
    return jobs.prefetch_related("attempts")[:MAX_PER_SECTION]


def _quarantined_runs() -> list[RunCard]:
    """Return quarantined runs, and published ones in which an error came to light."""
    runs = undecided_runs().select_related("model", "hardware").order_by("pk")
    shown = runs.prefetch_related("findings")[:MAX_PER_SECTION]
    return [RunCard(run, errors_of(run)) for run in shown]


def _open_disputes() -> QuerySet[Dispute]:
    disputes = Dispute.objects.filter(answered_at=None)
    disputes = disputes.select_related("figure__run__model", "figure__run__hardware")
    return disputes[:MAX_PER_SECTION]
