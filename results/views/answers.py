"""The pages that answer a reader's question, each with its CSV twin."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from results.models import Hardware, LanguageModel, Run
from results.models.figures import valid_at
from results.pages.answers.claims import NOTHING_TO_CLAIM, according_to
from results.pages.answers.history import history_of_run
from results.pages.answers.machine import about_a_machine
from results.pages.answers.model import about_a_model
from results.pages.answers.parts import Answer
from results.pages.answers.scope import Scope
from results.pages.answers.withdrawn import withdrawn_figures
from results.pages.query_string import chips, pairs_without
from results.pages.sharing import dataset, summary
from results.queries.notes import notes_on_entry
from results.queries.past import CatalogItem
from results.queries.selection import FROM_READERS
from results.views.common import table_download
from results.views.reports import report_cards, with_findings

MAX_REPORT_CARDS = 30


def answer_page(
    request: HttpRequest, ask: Callable[[Scope], Answer]
) -> HttpResponseBase:
    scope = Scope(request)
    if scope.filters.chosen["withdrawn"]:
        answer = withdrawn_figures(scope, scope.filters.figures())
    else:
        answer = ask(scope)
    return respond(scope, answer, "results/answer.html")


def model_page(request: HttpRequest, slug: str) -> HttpResponseBase:
    model = get_object_or_404(LanguageModel, slug=slug)
    return _catalog_page(request, model, "model", about_a_model)


def hardware_page(request: HttpRequest, slug: str) -> HttpResponseBase:
    hardware = get_object_or_404(Hardware, slug=slug)
    return _catalog_page(request, hardware, "hardware", about_a_machine)


def history_page(request: HttpRequest, run_id: int) -> HttpResponseBase:
    scope = Scope(request)
    answer = history_of_run(scope, run_id)
    if answer is None:
        raise Http404
    return respond(scope, answer, "results/answer.html")


def _catalog_page(
    request: HttpRequest,
    item: CatalogItem,
    kind: str,
    ask: Callable[[Scope, CatalogItem], Answer],
) -> HttpResponseBase:
    scope = Scope(request)
    item = scope.catalog.as_it_stood(item)
    if item.merged_into_id:  # not for good, since a merge can be undone
        return redirect(get_object_or_404(type(item), pk=item.merged_into_id))
    if scope.filters.chosen["withdrawn"]:
        figures = scope.filters.figures().filter(**{kind: item})
        answer = withdrawn_figures(scope, figures, title=item.name)
    else:
        answer = ask(scope, item)
    audit_number = scope.filters.audit_number
    of_readers = item.figureversion_set.filter(FROM_READERS, valid_at(audit_number))
    reported = Run.objects.listed().filter(pk__in=of_readers.values("run"))
    cards = report_cards(reported, audit_number)[:MAX_REPORT_CARDS]
    title = f"Language model speeds: {item}"
    description = summary(answer.says + answer.caveats, otherwise=title)
    return respond(
        scope,
        answer,
        f"results/{kind}.html",
        catalog_item=item,
        notes=notes_on_entry(item, audit_number),
        cards=with_findings(cards, audit_number),
        dataset=dataset(request, title, description, f"?{kind}={item.slug}"),
    )


def respond(
    scope: Scope, answer: Answer, template: str, **context: Any
) -> HttpResponseBase:
    request = scope.request
    if scope.tables.is_csv:
        return table_download(scope.tables, answer.tables, scope.source)
    tables = scope.tables.tables(answer.tables)
    if not (tables or answer.says or request.GET or context.get("cards")):
        scope.controls.clear()  # an empty site has nothing to choose among
    if problem := scope.tables.problem(answer.tables):
        scope.notices.append(problem)
    if tables and not answer.says:
        answer.says = [NOTHING_TO_CLAIM]
    if scope.source and answer.says and tables:
        answer.caveats = [according_to(scope.source), *scope.caveats, *answer.caveats]
    controlled = {control.name for control in scope.controls}
    minor = [control for control in scope.controls if control.is_minor]
    context |= {
        "answer": answer,
        "headline": str(answer.says[0]) if _has_a_claim(answer) else answer.title,
        "description": summary(answer.says + answer.caveats, otherwise=answer.lead),
        "charts": [chart for chart in answer.charts if chart and chart.figure["data"]],
        "tables": tables,
        "source": scope.source,
        "controls": [control for control in scope.controls if not control.is_minor],
        "minor_controls": minor,
        "minor_is_set": any(control.value for control in minor),
        "kept": pairs_without(request, "page", "as_of", *controlled),
        "chips": chips(
            [one for one in scope.filters.conditions if one not in controlled], request
        ),
        "notices": scope.notices,
        "withdrawn": scope.filters.chosen["withdrawn"],
    }
    return render(request, template, context)


def _has_a_claim(answer: Answer) -> bool:
    """A sentence with no name or number in it would make a poor title."""
    return bool(answer.says and answer.says[0].parts)
