"""Plans that admins keep for the next file of the same shape."""

from functools import cached_property

from django.db import models

from results.formats.plan import Plan


class SavedPlan(models.Model):
    """It is a draft for imports, and no part of the record: each run has its own."""

    name = models.CharField(max_length=80, unique=True)
    content = models.JSONField()
    saved_by = models.CharField(max_length=150)
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-saved_at", "-pk"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def plan(self) -> Plan:
        return Plan.model_validate(self.content)
