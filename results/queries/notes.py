"""The notes that a page shows beside its own content."""

from collections.abc import Iterable

from django.db.models import Q

from results.models import (
    FigureVersion,
    Hardware,
    LanguageModel,
    NoteSubject,
    NoteVersion,
    Run,
)
from results.models.figures import valid_at

MAX_BESIDE = 20


def pinned_notes(places: Iterable[str], audit_number: int | None) -> list[NoteVersion]:
    """Return the notes that are pinned to any of the places."""
    pinned = NoteVersion.everything.filter(valid_at(audit_number), pinned_to__in=places)
    if not pinned.exists():  # most pages have none, and are spared the slower query
        return []
    return list(pinned.public(audit_number).defer("note__body"))


def notes_on_run(run: Run, audit_number: int | None) -> list[NoteVersion]:
    """Return the notes that cite a run, or an older one that it has replaced."""
    run_ids = newest = {run.pk}
    while newest:
        older = Run.everything.filter(replaced_by__in=newest)
        newest = set(older.values_list("pk", flat=True)) - run_ids
        run_ids = run_ids | newest
    return _notes_with(Q(run__in=run_ids), audit_number)


def notes_on_entry(
    item: LanguageModel | Hardware, audit_number: int | None
) -> list[NoteVersion]:
    """Return the notes that name a model or a machine, or cite a figure of it."""
    kind = "model" if isinstance(item, LanguageModel) else "hardware"
    cited_runs = NoteSubject.objects.values("run")
    its_figures = FigureVersion.everything.filter(
        valid_at(audit_number), run__in=cited_runs, **{kind: item}
    )
    named = Q(**{kind: item}) | Q(**{f"{kind}__merged_into": item})
    return _notes_with(named | Q(run__in=its_figures.values("run")), audit_number)


def _notes_with(subject: Q, audit_number: int | None) -> list[NoteVersion]:
    subjects = NoteSubject.objects.filter(subject, valid_at(audit_number))
    note_ids = set(subjects.values_list("note", flat=True))
    if not note_ids:
        return []
    standing = NoteVersion.everything.public(audit_number).filter(withdrawn=False)
    notes = standing.filter(note__in=note_ids)
    return list(notes.defer("body", "note__body")[:MAX_BESIDE])
