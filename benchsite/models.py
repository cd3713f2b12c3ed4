"""What the site remembers for a short while. Backups leave it out."""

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
