"""The pages that answer a bad request and a failure."""

import sys
from http import HTTPStatus

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views import defaults

from results.core.full_disk import FULL_DISK, is_full_disk


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Name the cause of one of the site's refusals.

    Django's refusals may come before any middleware has run, so they stay plain.
    """
    if isinstance(exception, BadRequest) and hasattr(request, "user"):
        context = {"cause": str(exception)}
        return render(request, "benchsite/bad_request.html", context, status=400)
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Name a full disk, which middleware may meet before any view does."""
    if not is_full_disk(sys.exception()):
        return defaults.server_error(request)
    page = render_to_string("500.html", {"cause": FULL_DISK})
    return HttpResponse(page, status=HTTPStatus.INSUFFICIENT_STORAGE)
