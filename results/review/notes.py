"""Dated notes whose numbers cannot go stale unseen, and whose changes are public."""

from results.core.errors import ConflictError, RefusalError
from results.core.records import sha256
from results.models import (
    AuditEntry,
    AuditSubject,
    LanguageModel,
    Note,
    NoteSubject,
    NoteVersion,
    SecondReading,
)
from results.models.notes import NoteFacts
from results.models.runs import embargoed_models
from results.publishing.audit import Log, writing
from results.publishing.catalog import free_slug
from results.publishing.shapes import State, without_blanks
from results.queries.catalog_index import CatalogIndex
from results.review.citations import Citation, as_written, resolve
from results.review.naming import ids_named_in
from results.review.note_images import require_images
from results.review.note_subjects import Subjects
from results.review.note_text import checked_contents, read_contents

MAX_PINS = 3  # in one place

Event = NoteVersion.Event


def note_state(note: Note, facts: NoteFacts | None = None) -> State:
    """Return a note, or one version of it, as the audit log records it."""
    facts = facts or note
    return {
        "slug": note.slug,
        "title": facts.title,
        "body": facts.body,
        "author": note.author,
        "cited": facts.cited,
        **without_blanks({"withdrawn": facts.withdrawn, "pinned_to": facts.pinned_to}),
    }


def draft_note(title: str, body: str) -> Note:
    """Return an unsaved note, with what it cites at present, or refuse its text."""
    contents = checked_contents(body)
    require_images(contents.image_keys)
    citations = resolve(contents.references)
    _require_citable(citations)
    cited = _states(citations)
    return Note(title=title, body=body, cited=cited, reviewed=cited)


def publish_note(title: str, body: str, *, actor: str) -> Note:
    with writing(actor) as log:
        note = draft_note(title, body)
        note.slug = free_slug(Note, title, ["new"])  # /notes/new/ is the form
        note.author = actor
        note.published_at = log.time
        note.save()
        _record_text(log, note, Event.PUBLISHED, f"Published the note “{title}”.")
    return note


def fingerprint(note: Note) -> str:
    """Return what a form keeps, to know later that nobody else changed the note."""
    return sha256(repr([note.title, note.body, note.withdrawn]))


def revise_note(
    note: Note, title: str, body: str, *, reason: str, actor: str, based_on: str = ""
) -> None:
    """Give a note a new text, which also reinstates it if it was withdrawn."""
    with writing(actor) as log:
        note.refresh_from_db()
        if based_on and based_on != fingerprint(note):
            raise ConflictError(
                "The note was revised or withdrawn while you wrote. Read it as it is "
                "now; publishing again replaces that with your text."
            )
        is_same = (title, body.splitlines()) == (note.title, note.body.splitlines())
        if is_same and not note.withdrawn:
            raise RefusalError("The title and the text are as they were.")
        draft = draft_note(title, body)
        event = Event.REINSTATED if note.withdrawn else Event.REVISED
        summary = f"{event.label} the note “{title}”."
        if title != note.title:
            summary += f" It was called “{note.title}”."
        note.title, note.body, note.withdrawn = title, body, False
        note.cited = note.reviewed = draft.cited
        note.save()
        SecondReading.objects.filter(note=note).delete()  # it was of the old text
        _record_text(log, note, event, summary, reason)


def withdraw_note(note: Note, *, reason: str, actor: str) -> None:
    with writing(actor) as log:
        note.refresh_from_db()
        if note.withdrawn:
            raise ConflictError("The note is withdrawn already.")
        note.withdrawn, note.pinned_to = True, ""
        note.save()
        _record(log, note, Event.WITHDRAWN, f"Withdrew the note “{note}”.", reason)


def pin_note(note: Note, place: str, place_name: str, *, actor: str) -> None:
    """Pin a note to a place, and no longer to any other."""
    with writing(actor) as log:
        note.refresh_from_db()
        if note.withdrawn:
            raise ConflictError("A withdrawn note cannot be pinned.")
        if note.pinned_to == place:
            return
        there = Note.everything.filter(pinned_to=place)
        if len(there) >= MAX_PINS:
            titles = ", ".join(f"“{other}”" for other in there)
            raise RefusalError(
                f"A place holds {MAX_PINS} notes. First unpin one of {titles}."
            )
        note.pinned_to = place
        note.save()
        _record(log, note, Event.PINNED, f"Pinned the note “{note}” to {place_name}.")


def unpin_note(note: Note, *, actor: str) -> None:
    with writing(actor) as log:
        note.refresh_from_db()
        if note.pinned_to:
            note.pinned_to = ""
            note.save()
            _record(log, note, Event.UNPINNED, f"Unpinned the note “{note}”.")


def _record(
    log: Log, note: Note, event: str, summary: str, reason: str = "", **sections: object
) -> int:
    """Write the audit entry and the version of a note that has just changed."""
    if reason:
        note.about.add(*ids_named_in(reason, CatalogIndex(None).models))
    for model in embargoed_models().filter(notes=note):
        _tie_entries(note, model)
    number = log.append(
        AuditEntry.Kind.NOTE,
        summary,
        note.about.all(),
        note=note_state(note),
        event=event,
        **without_blanks({"reason": reason, **sections}),
    )
    note.versions.filter(until=None).update(until=number)
    facts = {field.name: getattr(note, field.name) for field in NoteFacts._meta.fields}
    note.versions.create(
        since=number,
        time=log.time,
        actor=log.actor,
        event=event,
        reason=reason,
        **facts,
    )
    return number


def _record_text(
    log: Log, note: Note, event: str, summary: str, reason: str = ""
) -> None:
    """Record a new text, with its images and what it is about."""
    subjects = _subjects_of(note, CatalogIndex(None))
    note.about.add(*subjects.revealed_models)
    image_keys = read_contents(note.body).image_keys
    note.images.add(*require_images(image_keys))
    number = _record(log, note, event, summary, reason, images=image_keys)

    rows = [NoteSubject(run=run) for run in subjects.runs]
    rows += [NoteSubject(model=model) for model in subjects.named_models]
    rows += [NoteSubject(hardware=machine) for machine in subjects.named_machines]
    for row in rows:
        row.note, row.since = note, number
    note.subjects.filter(until=None).update(until=number)
    NoteSubject.objects.bulk_create(rows)


def _subjects_of(text: NoteFacts, catalog: CatalogIndex) -> Subjects:
    return Subjects(text, resolve(text.cited).values(), catalog)


def _require_citable(citations: dict[str, Citation]) -> None:
    for reference, citation in citations.items():
        if citation.why_not:
            raise RefusalError(
                f"{as_written(reference)} cannot be cited. {citation.why_not}"
            )


def _states(citations: dict[str, Citation]) -> dict[str, dict[str, str]]:
    return {reference: citation.state() for reference, citation in citations.items()}


def tie_to(model: LanguageModel, **_: object) -> None:
    """Mark the notes that are about a model and no others, for its embargo to hide.

    Since a note was published, it may have come to name or to cite the model, or the
    catalog may have learnt the longer name that it really means. Its old texts and the
    reasons for its changes count, since they stay public.
    """
    catalog = CatalogIndex(None)
    with_merged = [model, *model.merged.all()]
    for note in Note.everything.all():
        texts = note.versions.filter(event__in=NoteVersion.NEW_TEXT)
        reasons = ". ".join(note.versions.values_list("reason", flat=True))
        revealed = ids_named_in(reasons, catalog.models)
        for text in texts:
            revealed |= {one.pk for one in _subjects_of(text, catalog).revealed_models}
        if model.pk in revealed:
            note.about.add(model)
            _tie_entries(note, model)
        else:
            note.about.remove(*with_merged)


def _tie_entries(note: Note, model: LanguageModel) -> None:
    for number in note.versions.values_list("since", flat=True):
        AuditSubject.objects.get_or_create(entry_id=number, model=model)


def current_values(note: Note) -> dict[str, dict[str, str]]:
    """Return what each of a note's references says at present."""
    return _states(resolve(note.cited))


def record_review(note: Note) -> None:
    """Record that an admin has read a note with its citations as they stand."""
    Note.everything.filter(pk=note.pk).update(reviewed=current_values(note))


def stale_notes() -> list[Note]:
    """Return the notes whose citations have changed since an admin last read them."""
    notes = list(Note.everything.filter(withdrawn=False))
    references = set()
    for note in notes:
        references.update(note.cited)
    citations = resolve(references)
    return [note for note in notes if _is_stale(note, citations)]


def _is_stale(note: Note, citations: dict[str, Citation]) -> bool:
    for reference in note.cited:
        if citations[reference].state() != note.reviewed.get(reference):
            return True
    return False
