"""Lets a note be revised, withdrawn and pinned, and have images."""

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0007_estimates"),
    ]

    operations = [
        migrations.AddField(
            model_name="note",
            name="pinned_to",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AddField(
            model_name="note",
            name="withdrawn",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="NoteImage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True,
                        primary_key=True,
                        serialize=False,
                        verbose_name="ID",
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("content", models.BinaryField()),
                ("content_type", models.CharField(max_length=20)),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
                (
                    "uploaded_at",
                    models.DateTimeField(default=django.utils.timezone.now),
                ),
                (
                    "notes",
                    models.ManyToManyField(
                        blank=True, related_name="images", to="results.note"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="NoteSubject",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True,
                        primary_key=True,
                        serialize=False,
                        verbose_name="ID",
                    ),
                ),
                (
                    "since",
                    models.PositiveIntegerField(
                        help_text="Blank while the run is not published.", null=True
                    ),
                ),
                ("until", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "hardware",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="results.hardware",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="results.languagemodel",
                    ),
                ),
                (
                    "note",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="subjects",
                        to="results.note",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="results.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="NoteVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True,
                        primary_key=True,
                        serialize=False,
                        verbose_name="ID",
                    ),
                ),
                (
                    "since",
                    models.PositiveIntegerField(
                        help_text="Blank while the run is not published.", null=True
                    ),
                ),
                ("until", models.PositiveIntegerField(blank=True, null=True)),
                ("title", models.CharField(max_length=200)),
                ("body", models.TextField()),
                (
                    "cited",
                    models.JSONField(
                        default=dict, help_text="What each reference said on the day."
                    ),
                ),
                ("withdrawn", models.BooleanField(default=False)),
                ("pinned_to", models.CharField(blank=True, max_length=60)),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("published", "Published"),
                            ("revised", "Revised"),
                            ("withdrawn", "Withdrawn"),
                            ("reinstated", "Reinstated"),
                            ("pinned", "Pinned"),
                            ("unpinned", "Unpinned"),
                        ],
                        max_length=10,
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                ("time", models.DateTimeField()),
                ("reason", models.TextField(blank=True)),
                (
                    "note",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="results.note",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
