"""What readers attach to a request or a plan: a vote, or an address to be told at."""

import secrets

from django.db import models
from django.utils import timezone

from requests_queue.models.requests import Request
from requests_queue.models.roadmap import RoadmapItem


class Vote(models.Model):
    request = models.ForeignKey(Request, models.CASCADE, related_name="votes")
    voter = models.CharField(
        max_length=32, help_text="A keyed hash of the reader's network address."
    )
    reason = models.TextField(blank=True, help_text="For reviewers only.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["request", "voter"], name="one_vote_each")
        ]

    def __str__(self) -> str:
        return f"Vote for request {self.request_id}"


class RoadmapVote(models.Model):
    item = models.ForeignKey(RoadmapItem, models.CASCADE, related_name="votes")
    voter = models.CharField(
        max_length=32, help_text="A keyed hash of the reader's network address."
    )
    question = models.ForeignKey(
        Request,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="The question that brought the vote, and with which it leaves again.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item", "voter"], name="one_roadmap_vote_each"
            )
        ]

    def __str__(self) -> str:
        return f"Vote for roadmap item {self.item_id}"


def new_token() -> str:
    return secrets.token_hex(20)


class Subscriber(models.Model):
    request = models.ForeignKey(Request, models.CASCADE, related_name="subscribers")
    address = models.EmailField(max_length=320)
    token = models.CharField(max_length=40, unique=True, default=new_token)
    created_at = models.DateTimeField(default=timezone.now)
    asked_to_confirm = models.BooleanField(default=False)
    confirmed = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Subscriber to request {self.request_id}"
