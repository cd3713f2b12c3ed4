"""What the lab plans, in its own words."""

from django.db import models


class RoadmapItem(models.Model):
    """One thing that the lab means to find out. Waves and requests carry it out."""

    title = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.title
