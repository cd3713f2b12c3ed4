"""Prompt sets and requests in Django's admin."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import JSONField, QuerySet
from django.http import HttpRequest

from requests_queue import decisions
from requests_queue.models import PromptSet, Request
from results.admin import ReadOnlyAdmin


class ShallowDecoder(json.JSONDecoder):
    """Reports endless nesting as the kind of error that a form field expects."""

    def decode(self, s: str, *args: Any) -> Any:
        try:
            return super().decode(s, *args)
        except RecursionError:
            raise json.JSONDecodeError("Nested too deeply", s, 0) from None


@admin.register(PromptSet)
class PromptSetAdmin(ReadOnlyAdmin):
    formfield_overrides = {JSONField: {"decoder": ShallowDecoder}}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return self.has_module_permission(request)


@admin.register(Request)
class RequestAdmin(ReadOnlyAdmin):
    list_display = ["id", "question", "reason", "status", "created_at"]
    search_fields = ["question", "reason", "votes__reason"]
    actions = ["erase_words"]

    @admin.action(description="Erase the readers' words", permissions=["view"])
    def erase_words(self, request: HttpRequest, selected: QuerySet[Request]) -> None:
        for asked in selected:
            decisions.erase_words(asked.pk, actor=request.user.get_username())
        self.message_user(request, "Erased.")
