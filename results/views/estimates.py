"""The page that estimates a model on a machine."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers

from results.access.limits import count_submission
from results.core import display
from results.core.errors import TooManyError
from results.estimates.answering import Estimate, answer
from results.estimates.facts import current_facts
from results.estimates.form import QuestionForm
from results.pages.answers.record import record
from results.pages.answers.scope import Scope
from results.queries.findings import attach_findings
from results.views.answers import respond
from workers.contract import ENGINES

MOST_SUGGESTIONS = 1000
USUAL_QUANTS = ("Q3_K_M", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0", "MXFP4", "FP8", "BF16")


def estimate_page(request: HttpRequest) -> HttpResponse:
    # A link may name just a model or a machine, for the reader to add the other.
    is_asked = QuestionForm.is_complete(request.GET) or "engine" in request.GET
    form = QuestionForm(request.GET if is_asked else None, initial=request.GET.dict())
    context: dict[str, Any] = {"form": form, "suggestions": _suggestions()}
    context["headline"] = "Estimate a model on a machine"
    status = 400 if form.errors else 200
    if form.is_valid():
        try:
            estimate = answer(form.question(), partial(count_submission, request))
        except TooManyError as refusal:
            form.add_error(None, forms.ValidationError(str(refusal)))
            status = 429
        else:
            attach_findings(
                filter(
                    None,
                    [*estimate.basis, estimate.measured, estimate.measured_prefill],
                )
            )
            context |= {"estimate": estimate, "request_url": _request_url(estimate)}
            context["headline"] = _in_a_line(estimate) or context["headline"]
    response = render(request, "results/estimate.html", context, status=status)
    if form.is_valid() and form.question().repository:
        add_never_cache_headers(response)  # a look-up writes no audit entry
    return response


def record_page(request: HttpRequest) -> HttpResponseBase:
    scope = Scope(request)
    return respond(scope, record(scope), "results/answer.html")


def _in_a_line(estimate: Estimate) -> str:
    if figure := estimate.measured:
        setup = f"{figure.model} {figure.quant} on {figure.hardware}"
        return f"{setup}: {display.value_text(figure)} tok/s, measured"
    if estimate.pairing and estimate.decode:
        pairing = estimate.pairing
        setup = f"{pairing.model.name} {pairing.quant} on {pairing.machine.name}"
        return f"{setup}: an estimated {display.rough(estimate.decode.value)} tok/s"
    return ""


def _suggestions() -> dict[str, list[str]]:
    """Return the names that the form offers, by the id of their list."""
    facts = current_facts()
    return {
        "models": sorted(map(str, facts.models.values()))[:MOST_SUGGESTIONS],
        "machines": sorted(map(str, facts.hardware.values()))[:MOST_SUGGESTIONS],
        "quants": list(USUAL_QUANTS),
        "engines": [engine for engine in ENGINES if engine != "openai"],
    }


def _request_url(estimate: Estimate) -> str:
    """Return the address of a request for the real thing, if the lab could run it."""
    pairing = estimate.pairing
    if pairing is None or not (pairing.model.id or pairing.model.repository):
        return ""
    asked = {
        "model": estimate.question.repository or pairing.model.name,
        "quant": pairing.quant,
        "hardware": pairing.machine.name if pairing.machine.id else "",
        "engine": pairing.engine,
        "depth": pairing.depth,
    }
    return (
        f"/requests/new/?{urlencode({key: asked[key] for key in asked if asked[key]})}"
    )
