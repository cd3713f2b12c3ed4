"""Carries a new secret across one redirect, to be shown once.

A message would not do: a repeated form's messages are stored for a day.
"""

from django.http import HttpRequest

PREFIX = "shown once: "


def keep(request: HttpRequest, name: str, secret: str) -> None:
    request.session[PREFIX + name] = secret


def take(request: HttpRequest, name: str) -> str:
    """Return the secret and forget it, or return "" if it has been shown."""
    secret: str = request.session.pop(PREFIX + name, "")
    return secret
