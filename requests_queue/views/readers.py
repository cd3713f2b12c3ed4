"""The pages that anyone can use."""

from collections.abc import Sequence

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from requests_queue import decisions, intake
from requests_queue.fleet import Fleet
from requests_queue.forecasting import attach_scores
from requests_queue.forms import AskForm, link_to_ask_again, prefill
from requests_queue.models import (
    WITH_JOBS,
    Candidate,
    Job,
    Request,
    RoadmapItem,
    Subscriber,
    Wave,
)
from requests_queue.ranking import attach_waits
from requests_queue.roadmap import changes
from requests_queue.roadmap.forms import items_that_take_work
from requests_queue.roadmap.placing import why_not_placed
from requests_queue.roadmap.progress import Progress, progress_of
from results.access import limits
from results.access.permissions import ADMINISTER, REVIEW
from results.core.errors import RefusalError, TooManyError
from results.models import FigureVersion, LanguageModel
from results.models.embargo import hiding_embargoed
from results.queries.findings import attach_findings
from results.views.common import (
    id_or_zero,
    page_of,
    posted,
    refusals_as_messages,
)

ENDED_PER_PAGE = 20
COUNTED = "Your vote is counted."
COUNTED_BEFORE = "You have already voted for this."
MAX_USES_SHOWN = 50


def queue(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("q", "").replace("\0", "").strip()[:200]
    is_reviewer = request.user.has_perm(REVIEW)
    # A reviewer moves requests past those that readers do not see yet.
    listed = Request.objects.public() if is_reviewer else Request.objects.listed()
    listed = listed.with_summary().prefetch_related(WITH_JOBS)
    if search:
        listed = listed.filter(_matching(search, with_private_words=is_reviewer))
    counted = listed.annotate(vote_count=Count("votes"))
    page = page_of(counted.open().order_by("-rank", "pk"), request)
    jobs: list[Job] = []
    for asked in page:
        jobs.extend(asked.jobs.all())
    attach_waits(jobs)
    ended = counted.exclude(status__in=Request.OPEN).order_by("-changed_at", "-pk")
    context = {
        "page": page,
        "ended": Paginator(ended, ENDED_PER_PAGE).get_page(request.GET.get("ended")),
        "search": search,
    }
    return render(request, "requests_queue/queue.html", context)


def _matching(search: str, *, with_private_words: bool) -> Q:
    named = Q(model__icontains=search) | Q(repository__icontains=search)
    in_words = Q(question__icontains=search)
    if not with_private_words:
        in_words &= Q(approved_at__isnull=False)
    return Q(pk__in=Candidate.objects.filter(named).values("request")) | in_words


def new_request(request: HttpRequest) -> HttpResponse:
    """Take a request, but first show any results and open requests that answer it."""
    if request.method != "POST":
        values, notices = prefill(request.GET)
        return _form_page(request, AskForm(initial=values), notices=notices)
    form = AskForm(request.POST)
    if form.is_redrawn:
        return _form_page(request, form)
    try:
        limits.count_submission(request)
        if not form.is_valid():
            return _form_page(request, form)
        ask = form.ask()
        if "vote_for" in request.POST:
            return redirect(_vote_instead(request, ask))
        if "anyway" not in request.POST:
            matches = intake.find_matches(ask)
            if matches.figures or matches.requests:
                return _form_page(request, form, matches)
        return redirect(_submit(request, ask))
    except ValidationError as error:
        form.refuse(error)
        return _form_page(request, form)
    except RefusalError as error:
        form.add_error(None, str(error))
        status = 429 if isinstance(error, TooManyError) else 200
        return _form_page(request, form, status=status)


def _submit(request: HttpRequest, ask: intake.RequestInput) -> Request:
    """Store a request, and queue it at once if it is a reviewer's own."""
    sent_at = timezone.now()
    asked = intake.submit(ask, limits.sender(request))
    # An older one is another reader's, whose words an approval would publish unread.
    is_own = asked.created_at >= sent_at
    if request.user.has_perm(REVIEW) and is_own and not asked.is_question:
        with refusals_as_messages(request):
            decisions.approve(asked.pk, actor=request.user.get_username())
    return asked


def _vote_instead(request: HttpRequest, ask: intake.RequestInput) -> Request:
    """Give the form's words and email to the open request that the reader chose."""
    asked = _request_to_vote_for(id_or_zero(posted(request, "vote_for")))
    voter = limits.sender(request)
    words = f"{ask.question}\n\n{ask.reason}".strip()
    is_new = intake.support(asked, voter, reason=words, email=ask.email)
    messages.success(request, COUNTED if is_new else COUNTED_BEFORE)
    return asked


def _request_to_vote_for(request_id: int) -> Request:
    public = Request.objects.public()
    named = get_object_or_404(public, pk=request_id)
    return get_object_or_404(public, pk=named.after_merges().pk)


def _form_page(
    request: HttpRequest,
    form: AskForm,
    matches: intake.Matches | None = None,
    *,
    notices: Sequence[str] = (),
    status: int = 200,
) -> HttpResponse:
    known_models = LanguageModel.objects.public().values_list("name", flat=True)[:1000]
    context = {
        "form": form,
        "known_models": known_models,
        "matches": matches,
        "notices": notices,
    }
    return render(request, "requests_queue/new.html", context, status=status)


def request_page(request: HttpRequest, request_id: int) -> HttpResponse:
    with hiding_embargoed(not request.user.has_perm(REVIEW)):
        return _request_page(request, request_id)


def _request_page(request: HttpRequest, request_id: int) -> HttpResponse:
    visible = Request.objects.with_summary().annotate(vote_count=Count("votes"))
    asked = get_object_or_404(visible.prefetch_related("jobs"), pk=request_id)
    jobs = _jobs_with_figures(asked)
    attach_waits(jobs)
    attach_scores(jobs)
    context: dict[str, object] = {
        "asked": asked,
        "jobs": jobs,
        "roadmap": _progress_of_its_item(asked),
        "may_place": request.user.has_perm(ADMINISTER) and _may_be_placed(asked),
        "wave": Wave.objects.public().filter(requests=asked).first(),
        "ask_again": link_to_ask_again(asked),
        "came_to_nothing": _came_to_nothing(asked),
        **_obstacles_before_approval(asked),
    }
    if request.user.has_perm(REVIEW):
        context["is_embargoed"] = not Request.objects.public().contains(asked)
        context["votes_with_a_use"] = asked.votes.exclude(reason="")[:MAX_USES_SHOWN]
        served = decisions.served_hardware()
        context["too_large"] = decisions.is_too_large(asked, served)
    return render(request, "requests_queue/request.html", context)


def _obstacles_before_approval(asked: Request) -> dict[str, object]:
    if asked.is_question or asked.status != Request.Status.RECEIVED:
        return {}
    served = decisions.served_hardware()
    return {
        "would_wait": decisions.why_it_would_wait(asked, served, Fleet()),
        "has_no_machine": not served and not asked.hardware.all(),
    }


def _may_be_placed(asked: Request) -> bool:
    has_a_choice = bool(asked.roadmap_item_id) or items_that_take_work().exists()
    return has_a_choice and not why_not_placed(asked)


def _came_to_nothing(asked: Request) -> bool:
    """Return whether a request for a model, not since erased, ended with no result."""
    if asked.is_open or asked.status == Request.Status.DONE or asked.merged_into_id:
        return False
    return any(candidate.key for candidate in asked.candidates.all())


def _progress_of_its_item(asked: Request) -> Progress | None:
    item_id = asked.item_id
    item = RoadmapItem.objects.public().filter(pk=item_id).first() if item_id else None
    return progress_of(item) if item else None


def _jobs_with_figures(asked: Request) -> list[Job]:
    public_figures = FigureVersion.objects.public().order_by("figure_id")
    jobs = asked.jobs.select_related("candidate", "hardware").prefetch_related(
        "attempts",
        "runs__baseline",
        "runs__source",
        Prefetch("runs__versions", public_figures),
    )
    figures: list[FigureVersion] = []
    for job in jobs:
        for run in job.runs.all():
            figures.extend(run.versions.all())
    attach_findings(figures)
    return list(jobs)


@require_POST
def vote(request: HttpRequest, request_id: int) -> HttpResponse:
    asked = _request_to_vote_for(request_id)
    with refusals_as_messages(request):
        if asked.is_question and asked.roadmap_item_id:
            limits.count_submission(request)
            is_new = changes.vote(asked.roadmap_item_id, limits.sender(request))
        else:
            is_new = intake.vote_as_reader(asked, request)
        messages.success(request, COUNTED if is_new else COUNTED_BEFORE)
    return redirect(asked)


def confirm_email(request: HttpRequest, token: str) -> HttpResponse:
    """Confirm an address with a click on the page, since mail scanners follow links."""
    subscriber = get_object_or_404(Subscriber, token=token)
    if request.method == "POST":
        Subscriber.objects.filter(pk=subscriber.pk).update(confirmed=True)
        messages.success(request, "You will get one email when this request ends.")
        return redirect(subscriber.request)
    title = f"Email me when request {subscriber.request_id} ends"
    return render(request, "form.html", {"title": title, "action": "Confirm"})
