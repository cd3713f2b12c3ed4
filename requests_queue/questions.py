"""What reviewers do with a question in words, apart from putting it on the roadmap."""

from requests_queue import decisions, intake
from requests_queue.models import Request
from results.core.errors import ConflictError
from results.publishing.audit import write_lock, writing


def turn_into_jobs(request_id: int, ask: intake.RequestInput, *, actor: str) -> Request:
    """Say what to measure for a question, and queue it. It keeps its number."""
    with write_lock():
        undecided_question(request_id)
        decisions.edit(request_id, ask, actor=actor)
        return decisions.approve(request_id, actor=actor)


def answer(request_id: int, *, actor: str, reason: str) -> Request:
    """End a question that needs no new measurement. It becomes public."""
    with writing(actor) as log:
        request = undecided_question(request_id)
        decisions.require_reason(reason, "Answering")
        request.status = Request.Status.DONE
        request.approved_at = log.time
        decisions.save_and_log(log, request, "Answered", reason)
    return request


def undecided_question(request_id: int) -> Request:
    request = decisions.undecided_request(request_id)
    if not request.is_question:
        raise ConflictError(
            f"Request {request_id} names a model, so approve or decline it."
        )
    return request
