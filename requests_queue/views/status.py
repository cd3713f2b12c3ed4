"""The public page of the lab's hosts and their jobs."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from requests_queue.host_states import state_of
from requests_queue.models import Attempt, Host, Job, Wave
from requests_queue.ranking import attach_waits
from results.access.permissions import ADMINISTER, REVIEW
from results.models.embargo import hiding_embargoed


def status(request: HttpRequest) -> HttpResponse:
    with hiding_embargoed(not request.user.has_perm(REVIEW)):
        return _status(request)


def _status(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.filter(status__in=Job.OPEN)
    running_first = (
        jobs.select_related("candidate", "hardware", "request")
        .prefetch_related("attempts")
        .order_by("-status", *Job.BY_URGENCY)
    )
    shown_jobs = list(running_first[:200])
    attach_waits(shown_jobs)
    busy = set(Attempt.objects.filter(ended_at=None).values_list("host", flat=True))
    listed = Host.objects.select_related("hardware").order_by("revoked", "name")
    if not request.user.has_perm(ADMINISTER):
        listed = listed.serving()
    context = {
        "hosts": [(one, state_of(one, is_busy=one.pk in busy)) for one in listed[:200]],
        "jobs": shown_jobs,
        "job_count": jobs.count(),
        "waves": Wave.objects.public().order_by("-pk")[:10],
    }
    return render(request, "requests_queue/status.html", context)
