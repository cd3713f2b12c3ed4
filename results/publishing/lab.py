"""Changes what the lab says of itself, and whether it shows the sample."""

from collections.abc import Mapping

from django.utils.text import get_text_list

from results.core.errors import RefusalError
from results.core.images import Picture
from results.core.records import name_key, sha256
from results.models import AuditEntry, LabProfile, Source
from results.publishing.audit import writing
from results.publishing.catalog import READERS_NAME, Catalog, catalog_state
from results.queries.lab import with_defaults

NO_LOGO = Picture(b"", "", 0, 0)


def change_profile(
    words: Mapping[str, str], *, logo: Picture | None = None, actor: str
) -> None:
    """Store new values of the profile's fields, and perhaps a logo or NO_LOGO.

    The log names what changed and not its words, since a contact may have to go.
    """
    with writing(actor) as log:
        profile = LabProfile.stored()
        old_name = with_defaults(profile).name
        changed = _set_words(profile, words)
        if logo and _set_logo(profile, logo):
            changed.append("logo")
        if not changed:
            return
        lab = with_defaults(profile)
        summary = f"The lab changed its {get_text_list([*changed], 'and')}."
        if lab.name != old_name:
            _require_own_name(lab.name)
            profile.former_names = sorted({*profile.former_names, old_name})
            summary += f" It is now {lab.name}."
        if "data licence" in changed:
            licence = lab.licence.name if lab.licence else "no stated licence"
            summary += f" Its data is under {licence}."
        profile.save()
        log.append(AuditEntry.Kind.SITE, summary)
        catalog = Catalog(log)
        if catalog.stored_lab():
            catalog.lab()  # which renames it


def _set_words(profile: LabProfile, words: Mapping[str, str]) -> list[str]:
    """Return the labels of the fields that this changes."""
    changed = []
    for field in LabProfile._meta.fields:
        if field.name in words and getattr(profile, field.name) != words[field.name]:
            setattr(profile, field.name, words[field.name])
            changed.append(str(field.verbose_name))
    return changed


def _set_logo(profile: LabProfile, logo: Picture) -> bool:
    """Return whether it is another than before."""
    digest = sha256(logo.content) if logo.content else ""
    if digest == profile.logo_digest:
        return False
    profile.logo = logo.content
    profile.logo_type = logo.content_type
    profile.logo_digest = digest
    return True


def _require_own_name(name: str) -> None:
    key = name_key(name)
    if not key:
        raise RefusalError(f"{name!r} cannot be a name.")
    if key == name_key(READERS_NAME) or Source.objects.filter(key=key).exists():
        raise RefusalError(
            f"{name} is already a source of figures here, "
            "and readers could not tell the two apart."
        )


def hide_sample(*, hidden: bool, actor: str) -> None:
    """Take the sample out of every list, or put it back. The record keeps it."""
    with writing(actor) as log:
        sources = list(Source.objects.filter(is_sample=True).exclude(hidden=hidden))
        if not sources:
            return
        for source in sources:
            source.hidden = hidden
            source.save()
        log.append(
            AuditEntry.Kind.SITE,
            "The lab hid the sample." if hidden else "The lab shows the sample again.",
            catalog=[catalog_state(source) for source in sources],
        )
