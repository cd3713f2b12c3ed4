"""A run's page: its figures, its history and its evidence."""

from datetime import datetime
from operator import attrgetter

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Prefetch
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_list_or_404, get_object_or_404, render

from results.access.permissions import ADMINISTER
from results.core.vocabulary.protocols import evidence_in_words
from results.formats.plan import Plan
from results.models import (
    AuditEntry,
    Change,
    Correction,
    Dispute,
    FigureVersion,
    Receipt,
    Run,
    Source,
)
from results.models.embargo import hiding_embargoed
from results.pages.answers.scope import Scope
from results.pages.plan_words import plan_lines
from results.pages.playing import STREAM_METRICS
from results.pages.recordings import recordings_of
from results.pages.run_figures import about_the_run, figure_listing, headline_figures
from results.pages.run_sharing import about_its_sharing
from results.pages.run_tasks import about_its_tasks
from results.queries.findings import attach_findings
from results.queries.notes import notes_on_run
from results.review.quarantine import DECISIONS
from results.views.common import id_or_zero, page_within, rows_within, table_download
from results.views.plans import plan_download

# The bytes that each list may take of the page. A longer list is paged.
FIGURES_BYTES = 100_000
CHANGES_BYTES = 50_000
DISPUTES_BYTES = 25_000
DETAILS_BYTES = 25_000
ANSWERS_BYTES = 60_000
TRIALS_BYTES = 150_000


def run_page(request: HttpRequest, run_id: int) -> HttpResponseBase:
    with hiding_embargoed(not request.user.has_perm(ADMINISTER)):
        return _run_page(request, _visible_run(request, run_id))


def _run_page(request: HttpRequest, run: Run) -> HttpResponseBase:
    scope = Scope(request)
    filters = scope.filters
    figures = _figures(run, filters.audit_number)
    if filters.audit_number is not None:
        filters.names.rewind([run])
    changes = _changes(run, filters.audit_number)
    disputes = _disputes(run, filters.chosen["as_of"] or None)
    is_public = run.status == Run.Status.PUBLISHED and not run.model.held
    listing = figure_listing(
        figures,
        rows_within(FIGURES_BYTES, figures, _figure_text),
        is_public=is_public,
        may_correct=request.user.has_perm(ADMINISTER),
    )
    if scope.tables.is_csv:
        return table_download(scope.tables, [listing])
    says = (
        about_its_tasks(str(run), figures)
        or about_its_sharing(str(run), figures)
        or about_the_run(run, figures)
    )
    is_own = run.source.kind == Source.Kind.LAB
    evidence = evidence_in_words(run.evidence, is_own=is_own)
    asked = request.GET.get
    plan = _visible_plan(request, run)
    recordings = recordings_of(
        run,
        id_or_zero(asked("replay", "")),
        id_or_zero(asked("set", "")),
        for_admin=request.user.has_perm(ADMINISTER),
    )
    trials = recordings.trials.rows if recordings.trials else []
    context = {
        "run": run,
        "says": [says],
        "headline": str(says),
        "description": f"{says} From {run.source}. {evidence}",
        "tables": scope.tables.tables([listing]),
        "shared": headline_figures(figures)[:1] if is_public else [],
        "can_be_played": any(figure.metric in STREAM_METRICS for figure in figures),
        "changes": page_within(
            CHANGES_BYTES, changes, _change_text, asked("corrections")
        ),
        "disputes": page_within(
            DISPUTES_BYTES, disputes, _dispute_text, asked("disputes")
        ),
        "details": page_within(
            DETAILS_BYTES, run.other_details, "".join, asked("details")
        ),
        "answers": page_within(ANSWERS_BYTES, run.answers, "".join, asked("answers")),
        "recordings": recordings,
        "trials": page_within(
            TRIALS_BYTES, trials, attrgetter("text"), asked("trials")
        ),
        "plan_lines": plan_lines(plan) if plan else [],
        "notes": notes_on_run(run, filters.audit_number),
        "receipt_action": _receipt_action(request, run),
        "evidence": evidence,
        # The second reader skips reported runs, so their pass is never pending.
        "reader": "" if run.evidence == "reported" else settings.READER_MODEL,
        **_history(run, filters.audit_number),
    }
    return render(request, "results/run.html", context)


def run_plan(request: HttpRequest, run_id: int) -> HttpResponse:
    """Answer with the plan by which a run was read from its receipt."""
    with hiding_embargoed(not request.user.has_perm(ADMINISTER)):
        plan = _visible_plan(request, _visible_run(request, run_id))
    if plan is None:
        raise Http404
    return plan_download(f"run-{run_id}", plan)


def _visible_plan(request: HttpRequest, run: Run) -> Plan | None:
    """Return a run's plan, unless its receipt is withheld: it quotes the headings."""
    if "plan" not in run.import_options:
        return None
    if not request.user.has_perm(ADMINISTER) and run.receipt.why_withheld:
        return None
    return Plan.model_validate(run.import_options["plan"])


def _visible_run(request: HttpRequest, run_id: int) -> Run:
    """Return a public run. An admin can open any other too, to decide on it."""
    runs = Run.everything.select_related(
        "source",
        "model",
        "hardware",
        "weights",
        "baseline",
        "receipt",
        "second_reading",
    )
    if not request.user.has_perm(ADMINISTER):
        runs = runs.public()
    return get_object_or_404(runs.defer("receipt__content"), pk=run_id)


def _receipt_action(request: HttpRequest, run: Run) -> str:
    """Return the correction that this reader can make to the run's receipt, if any."""
    if run.status != Run.Status.PUBLISHED or not request.user.has_perm(ADMINISTER):
        return ""
    is_withheld = Receipt.objects.withheld().contains(run.receipt)
    return "unwithhold" if is_withheld else "withhold"


def _figures(run: Run, audit_number: int | None) -> list[FigureVersion]:
    """Return a run's figures, with their findings, as they stand or as they stood."""
    if audit_number is None:
        figures = list(run.versions.latest_versions())
    else:
        public_then = run.versions.public(audit_number)
        figures = get_list_or_404(public_then.order_by("figure_id"))
    attach_findings(figures, audit_number)
    return figures


def _history(run: Run, audit_number: int | None) -> dict[str, object]:
    audit_entries = AuditEntry.objects.public().filter(subjects__run=run)
    if audit_number is not None:
        audit_entries = audit_entries.filter(number__lte=audit_number)
    publications = audit_entries.filter(kind=AuditEntry.Kind.PUBLICATION)
    return {
        "publication": publications.defer("body").first(),
        "override": audit_entries.filter(DECISIONS).first(),
    }


def _changes(run: Run, audit_number: int | None) -> list[Change]:
    """Return a run's own changes, the newest correction's first.

    They show even if their audit entry is withheld for the sake of another run.
    """
    changes = Change.objects.public().filter(run=run)
    if audit_number is not None:
        changes = changes.filter(correction__lte=audit_number)
    corrections = Correction.objects.annotate(
        time=F("entry__time"),
        is_public=Exists(AuditEntry.objects.public().filter(pk=OuterRef("pk"))),
    )
    return list(
        changes.prefetch_related(Prefetch("correction", corrections)).order_by(
            "-correction_id", "pk"
        )
    )


def _disputes(run: Run, time: datetime | None) -> list[Dispute]:
    disputes = Dispute.objects.filter(figure__run=run, answered_at__isnull=False)
    if time is not None:
        disputes = disputes.filter(answered_at__lte=time)
    return list(disputes.order_by("-pk"))


def _figure_text(figure: FigureVersion) -> str:
    messages = "".join(finding.message for finding in figure.findings)
    return 2 * (figure.note + messages)  # they are in its value's tooltips too


def _change_text(change: Change) -> str:
    return change.subject + change.old + change.new + change.correction.reason


def _dispute_text(dispute: Dispute) -> str:
    return dispute.text + dispute.answer
