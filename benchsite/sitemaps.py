"""The sitemap: every page that has an address of its own."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.db.models import QuerySet
from django.urls import reverse

from benchsite.reader_pages import TABS, ReaderPage
from requests_queue.models import RoadmapItem
from results.models import Hardware, LanguageModel, Note, Run
from results.queries.past import listed_now


class Section(Sitemap):  # type: ignore[type-arg]
    limit = 5000  # addresses in one file

    def get_protocol(self, protocol: str | None = None) -> str:
        return urlsplit(settings.SITE_URL).scheme


class Pages(Section):
    def items(self) -> list[ReaderPage]:
        return TABS

    def location(self, page: ReaderPage) -> str:
        return page.url


class Models(Section):
    def items(self) -> QuerySet[LanguageModel]:
        return listed_now(LanguageModel).order_by("pk")


class Machines(Section):
    def items(self) -> QuerySet[Hardware]:
        return listed_now(Hardware).order_by("pk")


class Notes(Section):
    def items(self) -> QuerySet[Note]:
        return Note.objects.public().order_by("pk")


class Roadmap(Section):
    def items(self) -> QuerySet[RoadmapItem]:
        return RoadmapItem.objects.public().order_by("pk")


class Runs(Section):
    def items(self) -> QuerySet[Run, int]:
        return Run.objects.listed().order_by("pk").values_list("pk", flat=True)

    def location(self, run_id: int) -> str:
        return reverse("run", args=[run_id])


SITEMAPS: dict[str, Any] = {
    "pages": Pages,
    "models": Models,
    "hardware": Machines,
    "notes": Notes,
    "roadmap": Roadmap,
    "runs": Runs,
}
