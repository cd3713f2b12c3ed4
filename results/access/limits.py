"""Keeps spam out of what readers can send, with no outside service."""

import ipaddress
from datetime import timedelta

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from results.access.permissions import REVIEW
from results.core.errors import TooManyError
from results.models import Submission

SUBMISSIONS_KEPT = timedelta(days=1)
HOUR = timedelta(hours=1)


def client_address(request: HttpRequest) -> str:
    """Return the address that the outermost of our proxies saw.

    Each of our proxies appends to X-Forwarded-For. Whatever stands before that, the
    client made up.
    """
    peer: str = request.META.get("REMOTE_ADDR", "")
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), peer]
    try:
        address = ipaddress.ip_address(hops[-1 - settings.PROXY_COUNT].strip())
    except (ValueError, IndexError):
        return peer
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    if address.ipv4_mapped:
        return str(address.ipv4_mapped)
    # One subscriber has a whole /64 to choose from.
    return str(ipaddress.ip_network((address, 64), strict=False).network_address)


def pseudonym(text: str) -> str:
    """Return a keyed hash that tells senders apart without saying who they are."""
    return salted_hmac("benchsite.limits", text, algorithm="sha256").hexdigest()[:32]


def sender(request: HttpRequest) -> str:
    return pseudonym(client_address(request))


def _recent(key: str, period: timedelta) -> QuerySet[Submission]:
    return Submission.objects.filter(key=key, time__gt=timezone.now() - period)


def spend(key: str, most: int, period: timedelta, what: str) -> None:
    """Count one more submission under a key, or refuse if it has had too many.

    A sender who is past the limit costs one read, and waits for no writer.
    """
    now = timezone.now()
    recent = _recent(key, period)
    refusal = TooManyError(f"That is too many {what}. Please try again later.")
    if recent.count() >= most:
        raise refusal
    submission = Submission.objects.create(key=key)
    if recent.filter(pk__lte=submission.pk).count() > most:  # others came meanwhile
        raise refusal
    Submission.objects.filter(time__lt=now - SUBMISSIONS_KEPT).delete()


def count_submission(request: HttpRequest) -> None:
    """Count a reader's submission against the hourly limit. Reviewers have none.

    Call it before any parsing and outside any transaction, so that a submission
    counts even if it is then refused.
    """
    if request.user.has_perm(REVIEW):
        return
    spend(
        sender(request),
        most=settings.SUBMISSIONS_PER_HOUR,
        period=HOUR,
        what="submissions in one hour",
    )


def is_past_limit(request: HttpRequest) -> bool:
    """Return whether `count_submission` would refuse, without counting one."""
    if request.user.has_perm(REVIEW):
        return False
    most: int = settings.SUBMISSIONS_PER_HOUR
    return _recent(sender(request), HOUR).count() >= most


class ReaderForm(forms.Form):
    """A form with a field that people never see, so whatever fills it is a program."""

    website = forms.CharField(
        required=False,
        label="Leave this empty",
        widget=forms.TextInput(
            {"class": "honeypot", "tabindex": "-1", "autocomplete": "off"}
        ),
    )

    def clean(self) -> None:
        if self.cleaned_data.pop("website", ""):
            raise forms.ValidationError(
                "A field that must stay empty was filled in, perhaps by your browser."
            )
