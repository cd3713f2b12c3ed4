"""What the site's management commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from rich.console import Console
from rich.progress import Progress

from results.core.batches import Advance
from results.core.errors import RefusalError
from results.core.full_disk import FULL_DISK, is_full_disk


class SiteCommand(BaseCommand):
    """A command whose refusals are one line and a non-zero exit."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except RefusalError as error:
            raise CommandError(error.with_advice) from error
        except DatabaseError as error:
            if not is_full_disk(error):
                raise
            raise CommandError(FULL_DISK) from error
        except OSError as error:
            if is_full_disk(error):
                raise CommandError(FULL_DISK) from error
            subject = error.filename or "The system says"
            raise CommandError(f"{subject}: {error.strerror or error}.") from error


def needs_migration() -> bool:
    try:
        executor = MigrationExecutor(connection)
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError as error:
        if is_full_disk(error):
            raise RefusalError(FULL_DISK) from error
        first_line = str(error).strip().splitlines()[0]
        raise RefusalError(f"Cannot reach the database: {first_line}") from error
    return bool(plan)


def set_up_database() -> None:
    """Migrate, even if no migration is pending.

    The triggers and the groups come after the last migration, so a start that was
    killed in between has left a database that only looks complete.
    """
    needs_migration()  # says so if the database cannot be reached
    call_command("migrate", verbosity=0)


def finish_applied_migrations() -> None:
    """Run the steps that follow a migration, without applying any further one."""
    loader = MigrationExecutor(connection).loader
    applied = [key for key in loader.applied_migrations if key in loader.graph.nodes]
    needed = loader.graph.leaf_nodes("auth") + loader.graph.root_nodes("results")
    if set(needed) <= set(applied):
        apps = loader.project_state(applied).apps
        emit_post_migrate_signal(0, False, connection.alias, apps=apps, plan=[])


def require_database() -> None:
    """Refuse to go on unless the database is reachable and fully migrated."""
    if needs_migration():
        raise RefusalError(
            "The database is not set up for this release. "
            "Run `benchsite up` or `benchsite migrate`."
        )


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Advance]:
    """Show a progress bar on a terminal, and yield the function that advances it."""
    console = Console(stderr=True)
    progress = Progress(
        console=console, transient=True, disable=not console.is_terminal
    )
    with progress:
        task = progress.add_task(label, total=total)
        yield lambda steps: progress.advance(task, steps)
