"""Gives each note that is already published its first version, and its subjects."""

import json
import re

from django.apps.registry import Apps
from django.db import migrations

BY_ID = re.compile(r"(?:figure|ratio):([\d/]+)")


def add_first_versions(apps: Apps, schema_editor: object) -> None:
    notes = apps.get_model("results", "Note")._default_manager
    entries = apps.get_model("results", "AuditEntry")._default_manager
    figures = apps.get_model("results", "Figure")._default_manager
    for entry in entries.filter(kind="note").order_by("number"):
        body = json.loads(entry.body)
        # `verify` reports a note that is gone; upgrading must not fail over it.
        for note in notes.filter(slug=body["note"]["slug"]):
            note.versions.create(
                since=entry.number,
                event="published",
                actor=body["actor"],
                time=entry.time,
                title=note.title,
                body=note.body,
                cited=note.cited,
            )
            cited = figures.filter(pk__in=_figure_ids(note.cited))
            for run_id in set(cited.values_list("run", flat=True)):
                note.subjects.create(since=entry.number, run_id=run_id)
            for model in note.about.all():
                note.subjects.create(since=entry.number, model=model)


def _figure_ids(references: dict[str, object]) -> list[str]:
    ids: list[str] = []
    for reference in references:
        if match := BY_ID.fullmatch(reference):
            ids += match[1].split("/")
    return ids


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0008_note_versions"),
    ]

    operations = [
        migrations.RunPython(add_first_versions, migrations.RunPython.noop),
    ]
