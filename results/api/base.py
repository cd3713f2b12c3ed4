"""What every route of the API shares.

`rest_framework.generics` imports this module, through the settings, while it is itself
loading. No view can therefore be defined here.
"""

from collections.abc import Iterable
from typing import Any, TypeVar

import pydantic_core
from django.db.models import Model
from rest_framework import pagination, renderers, status, views
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from results.core.errors import ConflictError, RefusalError, TooManyError
from results.core.full_disk import FULL_DISK, is_full_disk

Row = TypeVar("Row", bound=Model)

ID_PATTERN = "[0-9]{1,10}"


class PlainRowsRenderer(renderers.JSONRenderer):
    """Writes plain values with pydantic, which is several times as fast as `json`."""

    def render(
        self,
        data: object,
        accepted_media_type: str | None = None,
        renderer_context: object = None,
    ) -> bytes:
        return pydantic_core.to_json(data)


class AnyAccept(DefaultContentNegotiation):
    """Lets a route answer with a file, whatever the client says that it accepts."""

    def select_renderer(
        self,
        request: Request,
        renderers: Iterable[renderers.BaseRenderer],
        format_suffix: str | None = None,
    ) -> tuple[renderers.BaseRenderer, str]:
        first, *_ = renderers
        return first, first.media_type


class Pagination(pagination.PageNumberPagination):
    """Numbered pages, with no link to the previous one."""

    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 1000

    def get_paginated_response(self, data: object) -> Response:
        response = super().get_paginated_response(data)
        del response.data["previous"]
        return response

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        described = super().get_paginated_response_schema(schema)
        del described["properties"]["previous"]
        return described


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    """Answer a refusal with its message, and leave other errors to the framework."""
    if isinstance(error, RefusalError):
        return Response({"detail": str(error)}, _status_of(error))
    if is_full_disk(error):
        return Response({"detail": FULL_DISK}, status.HTTP_507_INSUFFICIENT_STORAGE)
    return views.exception_handler(error, context)


def _status_of(refusal: RefusalError) -> int:
    if isinstance(refusal, ConflictError):
        return status.HTTP_409_CONFLICT
    if isinstance(refusal, TooManyError):
        return status.HTTP_429_TOO_MANY_REQUESTS
    return status.HTTP_400_BAD_REQUEST
