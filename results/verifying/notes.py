"""Compares the stored notes, their history and their images with the audit log."""

from results.core import chain
from results.models import Note, NoteImage, NoteVersion
from results.review.notes import note_state
from results.verifying.replay import Replay, digest


def stored_notes() -> dict[str, str]:
    """Return a digest of each note as it is now, by its slug."""
    return {note.slug: digest(note_state(note)) for note in Note.everything.iterator()}


def stored_histories() -> dict[str, list[list[object]]]:
    """Return each note's versions as a replay lists them, by its slug."""
    histories: dict[str, list[list[object]]] = {}
    versions = NoteVersion.everything.select_related("note").order_by("since")
    for version in versions.iterator(chunk_size=100):
        state = note_state(version.note, version)
        how = [version.event, version.actor, chain.timestamp(version.time)]
        said = digest([state, *how, version.reason])
        history = histories.setdefault(version.note.slug, [])
        history.append([version.since, said, version.until])
    return histories


def check_images(replay: Replay) -> None:
    for key in sorted(replay.images):
        stored = NoteImage.objects.filter(key=key).values_list("content", flat=True)
        content = stored.first()
        if isinstance(content, str):  # raw SQL can put text into SQLite's bytes
            content = content.encode()
        replay.check_image(key, None if content is None else bytes(content))
