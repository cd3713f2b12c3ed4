"""The pages of the lab's hosts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from requests_queue import hosts
from requests_queue.models import Attempt, Host, Job, Request, Wave
from requests_queue.ranking import attach_waits
from results.access.permissions import admins_only
from results.views.common import posted, refusals_as_messages


def status(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.filter(status__in=Job.OPEN, request__in=Request.objects.public())
    running_first = (
        jobs.select_related("candidate", "hardware", "request")
        .prefetch_related("attempts")
        .order_by("-status", *Job.BY_URGENCY)
    )
    shown_jobs = list(running_first[:200])
    attach_waits(shown_jobs)
    live_attempts = Attempt.objects.filter(ended_at=None)
    context = {
        "hosts": Host.objects.filter(revoked=False).select_related("hardware")[:200],
        "busy": set(live_attempts.values_list("host", flat=True)),
        "jobs": shown_jobs,
        "job_count": jobs.count(),
        "waves": Wave.objects.public().order_by("-pk")[:10],
    }
    return render(request, "requests_queue/status.html", context)


@require_POST
@admins_only
def change_host(request: HttpRequest, host_id: int) -> HttpResponse:
    host = get_object_or_404(Host, pk=host_id)
    digest = posted(request, "adopt")
    with refusals_as_messages(request):
        if digest:
            hosts.adopt_proposal(host, digest, actor=request.user.get_username())
            return redirect("desk")
        hosts.change_host(host, posted(request, "change"))
    return redirect("status")
