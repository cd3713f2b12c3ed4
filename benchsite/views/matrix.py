"""The matrix of models by hardware, whose gaps say what is queued."""

from functools import partial

from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from requests_queue.models import Job
from results.models import ModelAlias
from results.pages.answers.matrix import matrix
from results.queries.cells import Place
from results.views.answers import answer_page


def matrix_page(request: HttpRequest) -> HttpResponseBase:
    # The queue has no history, so a view of the past shows nothing as queued.
    queued = _nothing_queued if request.GET.get("as_of") else _queued
    return answer_page(request, partial(matrix, queued=queued))


def _queued(engine: str, protocol: str) -> dict[Place, str]:
    """Return the address of each open request, by its model and hardware."""
    jobs = Job.objects.filter(
        status__in=Job.OPEN, request__engine=engine, protocol=protocol
    )
    # A request keeps the name that it was made under, which stays one of the model's.
    aliases = ModelAlias.objects.filter(key__in=jobs.values("candidate__key"))
    model_ids = dict(aliases.values_list("key", "entry"))
    rows = jobs.values_list("candidate__key", "hardware", "request")
    urls: dict[Place, str] = {}
    for key, hardware_id, request_id in rows:
        if key in model_ids:
            urls[model_ids[key], hardware_id] = reverse("request", args=[request_id])
    return urls


def _nothing_queued(engine: str, protocol: str) -> dict[Place, str]:
    return {}
