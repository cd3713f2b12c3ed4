"""The lab's name and words: those from the desk, or else the environment's."""

from dataclasses import dataclass

from django.conf import settings
from django.urls import reverse

from results.models.lab import LICENCES, LabProfile, Licence
from results.queries.catalog_index import catalog_index


@dataclass(frozen=True)
class Lab:
    name: str
    headline: str
    introduction: str
    contact: str
    about: str  # Markdown
    licence: Licence | None
    logo_url: str

    @property
    def is_named(self) -> bool:
        return self.name != settings.UNNAMED_LAB


def this_lab() -> Lab:
    return with_defaults(catalog_index().lab_profile)


def with_defaults(profile: LabProfile) -> Lab:
    digest = profile.logo_digest
    return Lab(
        name=profile.name or settings.LAB_NAME,
        headline=profile.headline or settings.LAB_HEADLINE,
        introduction=profile.introduction or settings.LAB_INTRODUCTION,
        contact=profile.contact or settings.LAB_CONTACT,
        about=profile.about,
        licence=LICENCES.get(profile.licence),
        logo_url=f"{reverse('logo')}?v={digest[:12]}" if digest else "",
    )
