"""The filter that says whether the desk has requests to approve in bulk."""

from collections.abc import Iterable
from typing import Protocol

from django import template

from requests_queue.models import Request

register = template.Library()


class Card(Protocol):
    request: Request


@register.filter
def has_several_to_approve(cards: Iterable[Card]) -> bool:
    """A question cannot be approved as it stands."""
    return sum(not card.request.is_question for card in cards) > 1
