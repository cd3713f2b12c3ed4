"""The roadmap's pages."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from requests_queue.job_counts import job_counts_by_wave
from requests_queue.models import WITH_JOBS, Request, RoadmapItem, Wave
from requests_queue.roadmap import changes
from requests_queue.roadmap.forms import DropForm, ItemForm, items_that_take_work
from requests_queue.roadmap.progress import by_state, progress_of
from requests_queue.views.readers import COUNTED, COUNTED_BEFORE
from requests_queue.views.staff import MOVES
from results.access import limits
from results.access.permissions import ADMINISTER, admins_only
from results.views.common import id_or_zero, posted, refusals_as_messages, refusals_on
from results.views.editing import keep_others_edits

PER_PAGE = 20
WAVES_OFFERED = 100
CHANGES = (*MOVES, "restore", "delete", "add-wave", "remove-wave")


def _visible_items(request: HttpRequest) -> QuerySet[RoadmapItem]:
    if request.user.has_perm(ADMINISTER):
        return RoadmapItem.everything.all()
    return RoadmapItem.objects.public()


def roadmap(request: HttpRequest) -> HttpResponse:
    sections = {}
    for state, items in by_state(_visible_items(request)).items():
        if items:
            page = Paginator(items, PER_PAGE).get_page(request.GET.get(state))
            sections[str(state)] = page
    return render(request, "requests_queue/roadmap.html", {"sections": sections})


def item_page(request: HttpRequest, item_id: int) -> HttpResponse:
    item = get_object_or_404(_visible_items(request), pk=item_id)
    waves = Wave.objects.public().filter(roadmap_item=item).order_by("-pk")
    wave_page = Paginator(waves, PER_PAGE).get_page(request.GET.get("waves"))
    counts = job_counts_by_wave([wave.pk for wave in wave_page])
    listed = Request.objects.listed().filter(roadmap_item=item).order_by("-pk")
    listed = listed.with_summary().prefetch_related(WITH_JOBS)
    requests = Paginator(listed.annotate(vote_count=Count("votes")), PER_PAGE)
    belonging = Wave.everything.filter(roadmap_item=item).count()
    belonging += Request.everything.filter(roadmap_item=item).count()
    context: dict[str, object] = {
        "item": item,
        "progress": progress_of(item),
        "wave_page": wave_page,
        "waves": [(wave, counts[wave.pk]) for wave in wave_page],
        "requests": requests.get_page(request.GET.get("requests")),
        "is_empty": not belonging,
        "has_hidden_work": belonging > wave_page.paginator.count + requests.count,
    }
    if request.user.has_perm(ADMINISTER):
        free_waves = Wave.everything.filter(roadmap_item=None, round=1).order_by("-pk")
        context["free_waves"] = free_waves[:WAVES_OFFERED]
        context["is_hidden"] = not RoadmapItem.objects.public().filter(pk=item.pk)
    return render(request, "requests_queue/roadmap_item.html", context)


@require_POST
def vote(request: HttpRequest, item_id: int) -> HttpResponse:
    item = get_object_or_404(RoadmapItem.objects.public(), pk=item_id)
    with refusals_as_messages(request):
        limits.count_submission(request)
        is_new = changes.vote(item.pk, limits.sender(request))
        messages.success(request, COUNTED if is_new else COUNTED_BEFORE)
    return redirect("roadmap" if "from_list" in request.POST else item)


@admins_only
def new_item(request: HttpRequest) -> HttpResponse:
    form = ItemForm(request.POST or None)
    if form.is_valid():
        words = {name: form.cleaned_data[name] for name in ("title", "text")}
        if same := items_that_take_work().filter(**words).first():  # as after Back
            messages.info(request, "The roadmap already has this item.")
            return redirect(same)
        return redirect(changes.add_item(**form.cleaned_data))
    context = {"form": form, "title": "Add to the roadmap", "action": "Add it"}
    return render(request, "form.html", context)


@admins_only
def edit_item(request: HttpRequest, item_id: int) -> HttpResponse:
    item = get_object_or_404(RoadmapItem, pk=item_id)
    initial = {"title": item.title, "text": item.text, "stage": item.stage}
    form = ItemForm(request.POST or None, initial=initial)
    keep_others_edits(form)
    if form.is_valid():
        with refusals_on(form):
            return redirect(changes.edit_item(item.pk, **form.cleaned_data))
    context = {"form": form, "title": "Edit a roadmap item", "action": "Save"}
    return render(request, "form.html", context)


@admins_only
def drop_item(request: HttpRequest, item_id: int) -> HttpResponse:
    item = get_object_or_404(RoadmapItem, pk=item_id)
    form = DropForm(request.POST or None, initial={"reason": item.drop_reason})
    if form.is_valid():
        with refusals_on(form):
            return redirect(changes.drop_item(item.pk, form.cleaned_data["reason"]))
    context = {
        "form": form,
        "title": f"Drop “{item}”",
        "lead": "It stays on the roadmap as dropped, and you can put it back.",
        "action": "Drop it",
    }
    return render(request, "form.html", context)


@require_POST
@admins_only
def change_item(request: HttpRequest, item_id: int) -> HttpResponse:
    item = get_object_or_404(RoadmapItem, pk=item_id)
    change = posted(request, "change")
    if change not in CHANGES:
        raise BadRequest(f"change: Choose one of {', '.join(CHANGES)}.")
    wave_id = id_or_zero(posted(request, "wave"))
    with refusals_as_messages(request):
        if change == "restore":
            changes.restore_item(item.pk)
        elif change == "add-wave":
            changes.add_wave(item.pk, wave_id)
        elif change == "remove-wave":
            changes.remove_wave(item.pk, wave_id)
        elif change == "delete":
            changes.delete_item(item.pk)
            messages.success(request, f"Deleted “{item}”.")
            return redirect("roadmap")
        else:
            changes.move_item(item.pk, change)
    return redirect("roadmap" if change in MOVES else item)
