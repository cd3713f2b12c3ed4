"""Email to readers.

The rows say what is due, so nothing is lost while the mail server is away.
"""

import logging
from datetime import timedelta
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from requests_queue.models import Request, RoadmapItem, Subscriber
from requests_queue.roadmap.progress import progress_of, progress_of_each
from results.models import Run
from results.queries.lab import this_lab

logger = logging.getLogger(__name__)

UNCONFIRMED_FOR = timedelta(days=14)
AT_A_TIME = 100


def send_due() -> None:
    """Ask new subscribers to confirm, and tell confirmed ones how a request ended."""
    _forget_unconfirmed()
    for subscriber in _due_subscribers()[:AT_A_TIME]:
        try:
            _send(subscriber)
        except (SMTPRecipientsRefused, SMTPDataError, ValueError) as refusal:
            if _is_final(refusal):
                logger.warning(
                    "Mail about request %s was refused for good.", subscriber.request_id
                )
                subscriber.delete()
        except OSError as error:
            logger.warning("Mail will be tried again: %s", error)
            return
        else:
            _mark_as_sent(subscriber)


def _forget_unconfirmed() -> None:
    cutoff = timezone.now() - UNCONFIRMED_FOR
    Subscriber.objects.filter(confirmed=False, created_at__lt=cutoff).delete()


def _due_subscribers() -> QuerySet[Subscriber]:
    has_quarantined_run = Q(jobs__runs__status=Run.Status.HELD)
    waits_for_its_item = Q(protocol="", roadmap_item__in=_items_with_no_news())
    undecided = Request.everything.filter(
        Q(status__in=Request.OPEN) | has_quarantined_run | waits_for_its_item
    )
    confirmation_due = Q(confirmed=False, asked_to_confirm=False)
    result_due = Q(confirmed=True) & ~Q(request__in=undecided)
    subscribers = Subscriber.objects.filter(confirmation_due | result_due)
    return subscribers.select_related("request")


def _items_with_no_news() -> list[int]:
    """Return the ids of the awaited roadmap items that are still open, or hidden."""
    awaited = RoadmapItem.everything.filter(requests__subscribers__confirmed=True)
    public_ids = set(awaited.public().values_list("pk", flat=True))
    return [
        progress.item.pk
        for progress in progress_of_each(awaited.distinct())
        if progress.is_open or progress.item.pk not in public_ids
    ]


def _send(subscriber: Subscriber) -> None:
    # Nothing that a reader wrote goes into a header, or to an unconfirmed address.
    request = subscriber.request
    progress = None
    if subscriber.confirmed and request.is_question and request.roadmap_item:
        progress = progress_of(request.roadmap_item)
        state = progress.state_words.lower()
        subject = f"The roadmap item for request {request.pk} is {state}"
        template = "requests_queue/item_ended.txt"
    elif subscriber.confirmed:
        subject = f"Request {request.pk} is {request.status_words.lower()}"
        template = "requests_queue/ended.txt"
    else:
        subject = f"Confirm updates on request {request.pk}"
        template = "requests_queue/confirm.txt"
    context = {
        "subscriber": subscriber,
        "asked": request,
        "progress": progress,
        "site": settings.SITE_URL,
        "lab": this_lab().name,
    }
    body = render_to_string(template, context)
    send_mail(subject, body, from_email=None, recipient_list=[subscriber.address])


def _mark_as_sent(subscriber: Subscriber) -> None:
    row = Subscriber.objects.filter(pk=subscriber.pk)
    if subscriber.confirmed:
        row.delete()  # an address is kept only until it has served its purpose
    else:
        row.update(asked_to_confirm=True)


def _is_final(refusal: Exception) -> bool:
    # SMTP's codes below 500, as in greylisting, ask for another try.
    if isinstance(refusal, SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in refusal.recipients.values())
    if isinstance(refusal, SMTPDataError):
        return refusal.smtp_code >= 500
    return True
