"""The two rights that an account can have, and the guards that ask for them."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import Group, Permission
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.template.response import SimpleTemplateResponse
from django.urls import reverse
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from results.models.embargo import hiding_embargoed

REVIEW = "results.review"
ADMINISTER = "results.administer"
RIGHTS_BY_GROUP = {"Reviewers": ["review"], "Admins": ["review", "administer"]}

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def reviewers_only(view: View) -> View:
    return _only_with(REVIEW, view)


def admins_only(view: View) -> View:
    return _only_with(ADMINISTER, view)


def _only_with(right: str, view: View) -> View:
    """Ask a reader to sign in, and refuse an account that lacks the right."""
    guarded = permission_required(right, raise_exception=True)(showing_embargoed(view))

    @wraps(view)
    def respond(request: HttpRequest, **kwargs: object) -> HttpResponseBase:
        if request.user.is_authenticated:
            return guarded(request, **kwargs)
        if request.method != "POST":
            return redirect_to_login(request.get_full_path())
        # Signing in ends with a GET, which only the form's own page can answer.
        messages.warning(request, "You were signed out, so nothing was changed.")
        return redirect_to_login(request.headers.get("Referer") or reverse("desk"))

    return cast("View", respond)


def showing_embargoed(view: View) -> View:
    """Let a view for staff see the rows of embargoed models too."""

    @wraps(view)
    def respond(*args: object, **kwargs: object) -> HttpResponseBase:
        with hiding_embargoed(False):
            response = view(*args, **kwargs)
            if isinstance(response, SimpleTemplateResponse):
                response.render()  # its queries would otherwise run later
        return response

    return cast("View", respond)


class IsReviewer(BasePermission):
    needed = REVIEW

    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.user.has_perm(self.needed)


class IsAdmin(IsReviewer):
    needed = ADMINISTER


def create_groups(using: str = "default", **_: object) -> None:
    """Create the groups and give them their rights, after every migration."""
    ours = Permission.objects.using(using).filter(content_type__app_label="results")
    for name, rights in RIGHTS_BY_GROUP.items():
        group, _created = Group.objects.using(using).get_or_create(name=name)
        group.permissions.add(*ours.filter(codename__in=rights))
