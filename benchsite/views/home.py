"""The front page: the newest figures, the head of the queue, and the results table."""

from typing import NamedTuple

from django.core.cache import cache
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from benchsite.revision import cache_key
from requests_queue.models import Request
from results.pages.sharing import dataset, summary
from results.queries.lab import this_lab
from results.queries.latest import latest_lab_figures
from results.queries.past import audit_number_at
from results.views.table import table_context, table_csv


class WaitingRequest(NamedTuple):
    title: str
    url: str
    status: str
    status_words: str


def results(request: HttpRequest) -> HttpResponseBase:
    if request.GET.get("format") == "csv":
        return table_csv(request)
    lab = this_lab()
    context = table_context(request)
    as_of, says = context["as_of"], context["says"]
    is_filtered = bool(context["chips"])
    context["headline"] = str(says[0]) if says and is_filtered else lab.headline
    context["description"] = summary(says + context["caveats"], lab.introduction)
    if not is_filtered:  # a reader who filters wants the rows, and not the news
        name = f"{lab.name}: {lab.headline}"
        context["dataset"] = dataset(request, name, lab.introduction)
        if as_of:  # the queue has no history, so a view of the past leaves it out
            context["latest"] = latest_lab_figures(audit_number=audit_number_at(as_of))
        else:
            key = cache_key(request, "above the table")
            context |= cache.get_or_set(key, _above_the_table) or {}
    return render(request, "benchsite/results.html", context)


def _above_the_table() -> dict[str, object]:
    waiting = Request.objects.listed().open()
    first = waiting.prefetch_related("candidates").order_by("-rank", "pk")[:3]
    return {
        "latest": latest_lab_figures(),
        "queue": [_summary(request) for request in first],
        "queue_length": waiting.count(),
    }


def _summary(request: Request) -> WaitingRequest:
    url = request.get_absolute_url()
    return WaitingRequest(str(request), url, request.status, request.status_words)
