"""Putting requests and questions on the roadmap. Each step is in the audit log."""

from requests_queue.decisions import save_and_log
from requests_queue.models import Request, RoadmapItem, RoadmapVote
from requests_queue.questions import undecided_question
from requests_queue.roadmap import changes
from results.core.errors import ConflictError
from results.publishing.audit import Log, write_lock, writing


def make_item_of(request_id: int, title: str, text: str, *, actor: str) -> RoadmapItem:
    """Turn a question into a new item."""
    with write_lock():
        undecided_question(request_id)
        item = changes.add_item(title, text)
        place(request_id, item, actor=actor)
    return item


def place(request_id: int, item: RoadmapItem | None, *, actor: str) -> Request:
    """Say which item a request belongs to, if any."""
    with writing(actor) as log:
        request = Request.everything.get(pk=request_id)
        if request.roadmap_item == item:
            return request
        if obstacle := why_not_placed(request):
            raise ConflictError(obstacle)
        if item:
            changes.require_not_dropped(item.pk)
        if request.is_question:
            _move_question(log, request, item)
        request.roadmap_item = item
        verb = f"Added to roadmap item {item.pk}:" if item else "Took off the roadmap:"
        save_and_log(log, request, verb, is_news=request.is_question)
    return request


def why_not_placed(request: Request) -> str:
    """Say why a request's item cannot be chosen, or return "" if it can."""
    if request.wave_id:
        return f"Request {request.pk} is part of a wave, and goes where that goes."
    if request.roadmap_item_id or request.is_open or request.jobs.exists():
        return ""
    return f"Request {request.pk} is already {request.status_words.lower()}."


def _move_question(log: Log, question: Request, item: RoadmapItem | None) -> None:
    """End a question and give its votes to an item, or take both steps back."""
    RoadmapVote.objects.filter(question=question).delete()
    if old_item := question.roadmap_item:
        for other in old_item.requests.filter(protocol="").exclude(pk=question.pk):
            _carry_votes(other, old_item)  # a reader may have voted for both
    if item is None:
        question.status = Request.Status.RECEIVED
        question.approved_at = None
        return
    _carry_votes(question, item)
    question.status = Request.Status.CANCELLED  # as after a merge
    question.approved_at = question.approved_at or log.time


def _carry_votes(question: Request, item: RoadmapItem) -> None:
    voters = question.votes.values_list("voter", flat=True)
    votes = [RoadmapVote(item=item, voter=voter, question=question) for voter in voters]
    RoadmapVote.objects.bulk_create(votes, ignore_conflicts=True)
