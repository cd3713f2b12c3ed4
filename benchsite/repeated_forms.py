"""Gives a form that is sent again its first answer, so a double click acts once.

Django masks the CSRF token anew for each page that it draws. Two submissions with the
same token and the same fields are therefore one page's form, sent twice.
"""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta

from django.contrib import messages
from django.contrib.messages.storage.base import BaseStorage
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from benchsite.models import SentForm
from requests_queue.forms import REDRAW
from results.access import limits

REMEMBERED_FOR = timedelta(days=1)
PATIENCE_S = 20
PAUSE_S = 0.1
# These answer with a new session's cookie, which a repeated answer would lack.
SESSION_ROUTES = ("login", "admin-login", "logout", "password", "password_change")
# All that a reader can send. Any other form of theirs must cost no write.
READERS_ROUTES = (
    *("new-request", "vote", "roadmap-vote", "reports", "dispute", "reproduce"),
    "join",
)
DOUBLE_CLICK = timedelta(seconds=PATIENCE_S)
SENT_BEFORE = "That form was already sent, so nothing was done this time."
OWN_ROW = "benchsite.sent_form"  # in request.META


class RepeatedForms(MiddlewareMixin):
    """It must come after the CSRF check and the messages, in MIDDLEWARE."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., object], *_: object
    ) -> HttpResponseBase | None:
        if not _is_a_pages_form(request, view):
            return None
        key = _key_of(request)
        if limits.is_past_limit(request) and not SentForm.objects.filter(key=key):
            return None  # the view refuses it, and a flood must cost no write
        deadline = time.monotonic() + PATIENCE_S
        while True:
            sent, is_first = SentForm.objects.get_or_create(key=key)
            if is_first:
                request.META[OWN_ROW] = sent
                return None
            if sent.location:
                return _answer_again(request, sent)
            if time.monotonic() >= deadline:
                return render(request, "benchsite/still_working.html", status=409)
            time.sleep(PAUSE_S)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if sent := request.META.pop(OWN_ROW, None):
            _remember_or_forget(request, sent, response)
        return response


def _is_a_pages_form(request: HttpRequest, view: Callable[..., object]) -> bool:
    is_api = getattr(view, "csrf_exempt", False)  # its body is not ours to read
    if request.method != "POST" or is_api or request.resolver_match is None:
        return False
    if REDRAW in request.POST:  # it changes nothing, and is not counted
        return False
    route = request.resolver_match.url_name
    if route in SESSION_ROUTES:
        return False
    if route not in READERS_ROUTES and not request.user.is_authenticated:
        return False
    return "csrfmiddlewaretoken" in request.POST


def _key_of(request: HttpRequest) -> str:
    digests = []
    for name in request.FILES:
        for upload in request.FILES.getlist(name):
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            digests.append(digest.hexdigest())
    fields = list(request.POST.lists())
    form = [request.get_full_path(), request.user.pk, fields, digests]
    return limits.pseudonym(json.dumps(form))


def _remember_or_forget(
    request: HttpRequest, sent: SentForm, response: HttpResponseBase
) -> None:
    """Keep an answer that did something. A preview or a refusal may be asked again."""
    said = _pending_messages(request)
    is_refusal = any(level >= messages.ERROR for level, _ in said)
    if is_refusal or not isinstance(response, HttpResponseRedirect):
        sent.delete()
        return
    sent.location = response.url
    sent.messages = said
    sent.sent_at = timezone.now()  # a slow answer's repeat is still a double click
    sent.save()
    SentForm.objects.filter(sent_at__lt=timezone.now() - REMEMBERED_FOR).delete()


def _pending_messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage = messages.get_messages(request)
    if not isinstance(storage, BaseStorage) or storage.used:
        return []
    said = [(message.level, str(message)) for message in storage]
    storage.used = False  # the next page must still show them
    return said


def _answer_again(request: HttpRequest, sent: SentForm) -> HttpResponseRedirect:
    if timezone.now() - sent.sent_at > DOUBLE_CLICK:  # such as from an old tab
        messages.warning(request, SENT_BEFORE)
    else:  # a browser drops the first answer of a double click, with its messages
        for level, text in sent.messages:
            messages.add_message(request, level, text)
    return HttpResponseRedirect(sent.location)
