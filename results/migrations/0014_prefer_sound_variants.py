"""Has every figure rated again: a variant's doubtful repeat no longer leads."""

from django.apps.registry import Apps
from django.db import migrations


def clear_preference(apps: Apps, schema_editor: object) -> None:
    """Leave the figures for `results.publishing.upgrading` to rate."""
    apps.get_model("results", "FigureVersion")._default_manager.update(preference=None)


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0013_run_neighbours"),
    ]

    operations = [migrations.RunPython(clear_preference, migrations.RunPython.noop)]
