"""Readers' reports: checking a number, sending it in, and moderating it."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import TypeVar

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from results.access.limits import ReaderForm, count_submission
from results.access.permissions import reviewers_only
from results.core.errors import RefusalError, TooManyError
from results.core.records import RunData
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion, Hardware, LanguageModel, Report, Run, Source
from results.pages.sentences import Sentence, count_of
from results.publishing.importing import ReadFile
from results.queries.catalog_index import catalog_index
from results.queries.findings import attach_findings
from results.queries.past import CatalogItem, listed_at
from results.queries.selection import FROM_READERS
from results.review import filing
from results.review.reports import (
    SPEEDS,
    Assessment,
    assess,
    moderate,
    read_report,
    store_report,
    typed_figure,
)
from results.views.common import page_of, posted, refusals_as_messages
from results.views.past import audit_number_asked

Runs = TypeVar("Runs", bound=Iterable[Run])

BY_OTHERS = FROM_READERS | (Q(protocol="reported") & ~Q(source__kind=Source.Kind.LAB))
MAX_SUGGESTIONS = 1000
SETUP_FIELDS = (
    "model",
    "hardware",
    "quant",
    "engine",
    "engine_build",
    "config",
    "prompt_tokens",
    "output_tokens",
    "depth",
)


class ReportForm(ReaderForm):
    output = forms.CharField(
        label="Paste a tool's output",
        required=False,
        max_length=200_000,
        widget=forms.Textarea({"rows": 5}),
        help_text=(
            "From llama-bench, Ollama, vLLM and others. "
            "Once accepted it is public, less any API key."
        ),
    )
    value = forms.CharField(
        label="Or type a figure, in tok/s", required=False, max_length=40
    )
    metric = forms.ChoiceField(
        label="It is",
        choices=[(name, METRICS[name].label) for name in SPEEDS],
        required=False,
    )
    model = forms.CharField(
        max_length=200, required=False, widget=forms.TextInput({"list": "models"})
    )
    hardware = forms.CharField(
        max_length=200, required=False, widget=forms.TextInput({"list": "machines"})
    )
    quant = forms.CharField(max_length=80, required=False)
    engine = forms.CharField(max_length=80, required=False)
    engine_build = forms.CharField(max_length=80, required=False)
    config = forms.CharField(
        max_length=200, required=False, help_text="Such as ctx=8192 flash_attention=on."
    )
    prompt_tokens = forms.IntegerField(min_value=1, required=False)
    output_tokens = forms.IntegerField(min_value=1, required=False)
    depth = forms.IntegerField(
        label="Tokens already in the context", min_value=0, required=False
    )
    link = forms.URLField(
        label="Link to its origin",
        max_length=500,
        required=False,
        assume_scheme="https",
        help_text="Needed for a typed figure. The lab shows it, and does not check it.",
    )

    def content(self) -> bytes:
        """Return the pasted output, or the typed figure as a results sheet."""
        output: str = self.cleaned_data["output"]
        value: str = self.cleaned_data["value"]
        if bool(output) == bool(value):
            raise RefusalError("Either paste a tool's output or type a figure.")
        if output:
            return output.encode()
        return typed_figure(self.cleaned_data["metric"] or SPEEDS[0], value)

    def settings(self) -> dict[str, str]:
        values = self.cleaned_data
        return {name: str(values[name]) for name in SETUP_FIELDS if values[name]}


def report_cards(runs: QuerySet[Run], audit_number: int | None = None) -> QuerySet[Run]:
    """Return the runs newest first, with all that their cards show.

    With an audit number, only those published by then, with their figures of then.
    """
    public = FigureVersion.objects.public(audit_number)
    if audit_number is not None:
        runs = runs.filter(Exists(public.filter(run=OuterRef("pk"))))
    return (
        runs.select_related("source", "model", "hardware")
        .prefetch_related(Prefetch("versions", public.order_by("figure_id")), "reports")
        .order_by("-pk")
    )


def with_findings(cards: Runs, audit_number: int | None = None) -> Runs:
    """Attach the findings to the figures on these cards, and return the cards.

    With an audit number, the cards get the findings, facts and names of that time.
    """
    runs = list(cards)
    if audit_number is not None:
        catalog_index(audit_number).rewind(runs)
    figures: list[FigureVersion] = []
    for run in runs:
        figures += run.versions.all()
    attach_findings(figures, audit_number)
    return cards


def reports(request: HttpRequest) -> HttpResponse:
    """List the published reports, and assess a reader's own or take it in."""
    audit_number = audit_number_asked(request)
    form = ReportForm(request.POST or None)
    assessments: list[Assessment] = []
    status = HTTPStatus.OK
    try:
        if form.is_bound:
            # Reading is the costly part, so it counts even if it ends in a refusal.
            count_submission(request)
        if form.is_valid():
            file = read_report(form.content(), form.settings())
            assessments = [assess(run, audit_number) for run in file.of(RunData)]
            if "send" in request.POST:
                return _send(request, form, file)
    except TooManyError as refusal:
        form.add_error(None, str(refusal))
        status = HTTPStatus.TOO_MANY_REQUESTS
    except RefusalError as refusal:
        form.add_error(None, str(refusal))
    cards = report_cards(_reported_by_others(audit_number), audit_number)
    page = with_findings(page_of(cards, request), audit_number)
    count = count_of(page.paginator.count, "run", "#reports")
    says = Sentence(
        "Others have reported {}. Check whether your speed is normal.", count
    )
    context = {
        "says": [says] if page else [],
        "headline": "Readers' reports",
        "form": form,
        "assessments": assessments,
        "page": page,
        "suggestions": suggested_names(audit_number),
    }
    return render(request, "results/reports.html", context, status=status)


def _reported_by_others(audit_number: int | None) -> QuerySet[Run]:
    if audit_number is None:
        return Run.objects.listed().filter(BY_OTHERS)
    # A run's source can be corrected, and its figures keep the one of their time.
    figures = FigureVersion.objects.public(audit_number).filter(BY_OTHERS)
    return Run.objects.listed().filter(pk__in=figures.values("run"))


def suggested_names(audit_number: int | None) -> dict[str, list[str]]:
    """Return the names that the form offers, by the id of their list."""
    catalog = catalog_index(audit_number)
    models = listed_at(LanguageModel, audit_number, catalog.past_models)
    machines = listed_at(Hardware, audit_number, catalog.past_hardware)
    return {
        "models": _names(models, catalog.labels["model"]),
        "machines": _names(machines, catalog.labels["hardware"]),
    }


def _names(items: QuerySet[CatalogItem], labels: dict[int, str]) -> list[str]:
    ids = items.values_list("pk", flat=True)[:MAX_SUGGESTIONS]
    # An item that was added since the labels were read has none yet.
    return [labels[pk] for pk in ids if pk in labels]


def _send(request: HttpRequest, form: ReportForm, file: ReadFile) -> HttpResponse:
    link = form.cleaned_data["link"]
    if form.cleaned_data["value"] and not link:
        raise RefusalError("A typed figure needs a link to its origin.")
    store_report(file, form.settings(), link=link)
    messages.success(
        request,
        "Thank you. Your report will appear here once the lab has looked at it.",
    )
    return redirect("reports")


@require_POST
@reviewers_only
def moderate_report(request: HttpRequest, report_id: int) -> HttpResponse:
    report = get_object_or_404(Report, pk=report_id)
    accept = posted(request, "decision") == "accept"
    outcome = "published" if accept else "deleted"
    with refusals_as_messages(request, f"The report is {outcome}."):
        actor = request.user.get_username()
        moderate(report.pk, accept=accept, actor=actor, filed_as=_filed_as(request))
    return redirect("desk")


def _filed_as(request: HttpRequest) -> dict[str, str]:
    typed = [column for column in filing.COLUMNS if column in request.POST]
    return {column: posted(request, column) for column in typed}
