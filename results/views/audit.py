"""The audit log's pages, its feed and its archive."""

from datetime import datetime
from http import HTTPStatus
from pathlib import Path

from django.contrib.syndication.views import Feed
from django.core.paginator import Page, Paginator
from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Left, Length
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.feedgenerator import Atom1Feed
from django.utils.http import content_disposition_header

from results.models import AuditEntry, Change
from results.pages.log_lines import DECIDED, Line, by_import, lines_of
from results.pages.query_string import chips, pairs_without
from results.pages.sentences import Sentence, count_of
from results.pages.tables import Cell
from results.queries.audit_filters import AuditFilter, LooseAuditFilter
from results.queries.audit_outlines import Outline, actor_of, outlines
from results.queries.lab import this_lab
from results.queries.parameters import checked
from results.verifying.write_archive import archived_head, log_head, ready_archive
from results.views.common import NOT_IN_XML, page_of
from results.views.past import time_asked

FEED_LENGTH = 50
LONGEST_BODY_SHOWN = 15_000  # characters; a longer one is only a download
CHANGES_BYTES = 100_000  # of one page of a correction's changes
CHANGE_MARKUP_BYTES = 400
ARCHIVE_RETRY_S = 10
SHOWN = {"decisions": "corrections and decisions", "everything": "everything"}


def audit_log(request: HttpRequest) -> HttpResponse:
    public = AuditEntry.objects.public().defer("body")
    filters = checked(LooseAuditFilter, request, public)
    given = [name for name, value in filters.form.cleaned_data.items() if value]
    narrowing = [name for name in given if name != "as_of"]
    # A reader who looks for something wants it whatever its kind.
    usual = "everything" if narrowing else "decisions"
    show = request.GET.get("show") if request.GET.get("show") in SHOWN else usual
    audit_entries = filters.qs
    if show == "decisions":
        audit_entries = audit_entries.filter(_of_kinds(*DECIDED))
    if {"first", "kind", "run_id"} & {*given}:
        page = page_of(audit_entries, request)
        lines = [Line(one, one.audit_entry.number) for one in outlines(page)]
    else:
        page = page_of(by_import(audit_entries), request)
        lines = lines_of(list(page))
    says = [_about_corrections(request)]
    chain = _until_time_asked(AuditEntry.everything.all(), request)
    context = {
        "says": says,
        "headline": "Audit log",
        "description": str(says[0]),
        "page": page,
        "lines": lines,
        "show": "" if show == usual else show,
        "only_decisions": show == "decisions" and not narrowing,
        "choices": [("" if name == usual else name, SHOWN[name]) for name in SHOWN],
        "kept": pairs_without(request, "q", "show", "page", "as_of"),
        "chips": chips([name for name in narrowing if name != "q"], request),
        "head": chain.values("number", "hash").first(),
    }
    return render(request, "results/audit.html", context)


def _of_kinds(*kinds: str) -> Q:
    """Match rare kinds by their index. SQLite would walk the whole log for them."""
    found = Q()
    for kind in kinds:
        found |= Q(
            pk__in=AuditEntry.everything.filter(kind=kind).order_by().values("pk")
        )
    return found


def _about_corrections(request: HttpRequest) -> Sentence:
    public = _until_time_asked(AuditEntry.objects.public(), request)
    corrections = public.filter(_of_kinds(AuditEntry.Kind.CORRECTION)).defer("body")
    newest = corrections.first()
    if newest is None:
        return Sentence("Nothing has needed a correction yet.")
    count = count_of(corrections.count(), "correction", "/audit/?kind=correction")
    day = Cell(newest.time.date().isoformat(), newest.get_absolute_url())
    return Sentence("The lab has published {}, the latest on {}.", count, day)


def _filters(request: HttpRequest) -> AuditFilter:
    return checked(AuditFilter, request, AuditEntry.objects.public().defer("body"))


def _until_time_asked(
    audit_entries: QuerySet[AuditEntry], request: HttpRequest
) -> QuerySet[AuditEntry]:
    time = time_asked(request)
    return audit_entries.filter(time__lte=time) if time else audit_entries


def audit_entry(request: HttpRequest, number: int) -> HttpResponse:
    public = _until_time_asked(AuditEntry.objects.public(), request)
    found = get_object_or_404(public.defer("body"), number=number)
    if request.GET.get("format") == "json":
        return _download(found)
    [outline] = outlines([found])
    context = {
        "audit_entry": found,
        "outline": outline,
        "actor": actor_of(found),
        "page": _page_of_changes(found, request),
        "body": _short_body(found),
    }
    return render(request, "results/audit_entry.html", context)


def _download(audit_entry: AuditEntry) -> HttpResponse:
    name = f"audit-entry-{audit_entry.number}.json"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(audit_entry.body, "application/json", headers=headers)


def _page_of_changes(audit_entry: AuditEntry, request: HttpRequest) -> Page[Change]:
    """Return a page of a correction's changes: the longer they are, the fewer."""
    changes = Change.everything.filter(correction=audit_entry.number)
    length = Length("subject") + Length("old") + Length("new")
    longest = changes.aggregate(longest=Max(length, default=0))["longest"]
    per_page = max(1, CHANGES_BYTES // (CHANGE_MARKUP_BYTES + longest))
    return Paginator(changes, per_page).get_page(request.GET.get("page"))


def _short_body(audit_entry: AuditEntry) -> str:
    """Return an entry's body, or nothing if it is too long for a page."""
    stored = AuditEntry.everything.filter(pk=audit_entry.pk)
    opening = stored.values_list(Left("body", LONGEST_BODY_SHOWN + 1), flat=True).get()
    return str(opening) if len(opening) <= LONGEST_BODY_SHOWN else ""


def archive(request: HttpRequest) -> HttpResponseBase:
    file = ready_archive()
    if file is not None:
        heads = {
            "Benchsite-Archive-Head": archived_head(Path(file.name)).hash,
            "Benchsite-Log-Head": log_head().hash,
        }
        return FileResponse(file, as_attachment=True, headers=heads)
    context = {"seconds": ARCHIVE_RETRY_S}
    status = HTTPStatus.SERVICE_UNAVAILABLE
    response = render(request, "results/audit_archive.html", context, status=status)
    response["Retry-After"] = ARCHIVE_RETRY_S
    return response


class AuditFeed(Feed):  # type: ignore[type-arg]
    """The newest audit entries, under the same filters as the log's page."""

    feed_type = Atom1Feed
    link = "/audit/"

    def title(self) -> str:
        return f"{this_lab().name}: audit log"

    def get_object(
        self, request: HttpRequest, *args: object, **kwargs: object
    ) -> AuditFilter:
        return _filters(request)

    def items(self, filters: AuditFilter) -> list[Outline]:
        return outlines(filters.qs[:FEED_LENGTH])

    def item_title(self, item: Outline) -> str:
        # Django marks a title as plain text, so it must not be escaped a second time.
        return NOT_IN_XML.sub("", item.summary)

    def item_description(self, item: Outline) -> str:
        html = render_to_string("results/_entry.html", {"outline": item})
        return NOT_IN_XML.sub("", f"{html}<p>Hash {item.audit_entry.hash}</p>")

    def item_author_name(self, item: Outline) -> str:
        return NOT_IN_XML.sub("", item.author)

    def item_updateddate(self, item: Outline) -> datetime:
        return item.audit_entry.time
