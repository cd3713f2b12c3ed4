"""What the site remembers for a short while. Backups leave it out."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that a browser sent, known only by a keyed hash, and its answer."""

    key = models.CharField(max_length=32, unique=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    location = models.TextField(blank=True, help_text="Blank until it is answered.")
    messages = models.JSONField(default=list, help_text="Pairs of level and text.")

    def __str__(self) -> str:
        return self.key


class Invitation(models.Model):
    """A link that makes one account. It is deleted when it is used."""

    token_hash = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=20, help_text="The name of a group.")
    invitee = models.CharField(max_length=80, help_text="A reminder for the admins.")
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.invitee
