import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="SentForm",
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
                (
                    "sent_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now
                    ),
                ),
                (
                    "location",
                    models.TextField(
                        blank=True, help_text="Blank until it is answered."
                    ),
                ),
                (
                    "messages",
                    models.JSONField(
                        default=list, help_text="Pairs of level and text."
                    ),
                ),
            ],
        ),
    ]
