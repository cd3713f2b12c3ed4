"""The images of notes. One is private until a published note shows it."""

from datetime import timedelta

from django.utils import timezone

from results.core.errors import RefusalError
from results.core.images import image_key, reencode
from results.models import NoteImage
from results.publishing.audit import write_lock

LONGEST_SIDE = 2000
UNUSED_KEPT_FOR = timedelta(days=30)


def store_image(upload: bytes) -> NoteImage:
    """Store an upload, re-encoded, and delete old ones that no note came to show."""
    picture = reencode(upload, LONGEST_SIDE)
    now = timezone.now()
    with write_lock():
        old = NoteImage.objects.filter(uploaded_at__lt=now - UNUSED_KEPT_FOR)
        old.filter(notes=None).only("pk").delete()
        image, _ = NoteImage.objects.update_or_create(
            key=image_key(picture.content),
            defaults={**picture._asdict(), "uploaded_at": now},
        )
    return image


def stored_images(keys: list[str]) -> dict[str, NoteImage]:
    """Return those of the images that exist, by key and without their bytes."""
    return NoteImage.objects.defer("content").in_bulk(keys, field_name="key")


def require_images(keys: list[str]) -> list[NoteImage]:
    images = stored_images(keys)
    for key in keys:
        if key not in images:
            raise RefusalError(
                f"There is no image at {NoteImage(key=key).url}. "
                "Remove its line, and upload it again."
            )
    return list(images.values())
