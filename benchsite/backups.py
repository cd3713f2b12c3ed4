"""A whole site in one file, which any later release restores on either database.

A backup names the migrations that its rows belong to. Restoring builds those tables,
fills them, and migrates.
"""

import json
import zlib
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from results.core.batches import Advance, batched
from results.core.errors import RefusalError
from results.management.base import finish_applied_migrations
from results.publishing.audit import snapshot

BACKUP_FORMAT = "benchsite-backup"
# Version 1 is the first. Version 2 has the same layout, but its receipts may record
# their text encoding, which a release that knows only version 1 cannot verify.
BACKUP_VERSION = 2
# Who is signed in, who failed to, who is invited, and which forms were just sent.
NOT_KEPT = ("sessions", "axes", "benchsite")
# A database that was only migrated has rows in these, and the backup brings its own.
FILLED_BY_MIGRATE = (
    "auth_group_permissions",
    "auth_group",
    "auth_permission",
    "django_content_type",
)
SIGNS_OF_DAMAGE = (
    BadZipFile,
    zlib.error,
    ValueError,
    LookupError,
    TypeError,
    DatabaseError,
)
ROWS_PER_BATCH = 500

Table = type[models.Model]
MigrationKey = tuple[str, str]  # Django's own: the app's label, the migration's name


def write_backup(path: Path, advance: Advance) -> int:
    """Write the site as it is at one moment, and return the number of rows."""
    executor = MigrationExecutor(connection)
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)  # it holds password hashes and tokens
    try:
        with snapshot(), ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as backup:
            count = _write(executor, backup, advance)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _write(executor: MigrationExecutor, backup: ZipFile, advance: Advance) -> int:
    migrations = sorted(executor.loader.graph.leaf_nodes())
    counts = {}
    for table in _tables(executor, migrations):
        counts[table._meta.db_table] = _write_table(table, backup, advance)
    manifest = {
        "format": BACKUP_FORMAT,
        "version": BACKUP_VERSION,
        "migrations": migrations,
        "rows": counts,
    }
    backup.writestr("manifest.json", json.dumps(manifest, indent=1))
    return sum(counts.values())


def _write_table(table: Table, backup: ZipFile, advance: Advance) -> int:
    rows = table._base_manager.order_by("pk")
    binary = _binary_fields(table)
    fields = table._meta.fields
    columns = [field.attname for field in fields if field.name not in binary]
    count = 0
    with backup.open(_rows_file(table), "w", force_zip64=True) as lines:
        for row in rows.values(*columns).iterator(chunk_size=ROWS_PER_BATCH):
            lines.write(f"{json.dumps(row, default=datetime.isoformat)}\n".encode())
            count += 1
            advance(1)
    for name in binary:
        for pk, content in rows.values_list("pk", name).iterator(chunk_size=1):
            backup.writestr(_binary_file(table, name, pk), content)
    return count


def restore_backup(path: Path, advance: Advance) -> int:
    """Fill an unused database from a backup, and return the number of rows."""
    try:
        count = _restore_file(path, advance)
    except RefusalError:
        # Not `migrate`: past the backup's migrations, a second try would be refused.
        finish_applied_migrations()
        raise
    call_command("migrate", verbosity=0)
    return count


def _restore_file(path: Path, advance: Advance) -> int:
    try:
        with ZipFile(path) as backup:
            return _restore(backup, advance)
    except SIGNS_OF_DAMAGE as error:
        raise RefusalError(
            f"{path.name} is damaged, or is not a Benchsite backup: {error}"
        ) from error


def _restore(backup: ZipFile, advance: Advance) -> int:
    manifest = json.loads(backup.read("manifest.json"))
    if manifest["format"] != BACKUP_FORMAT:
        raise RefusalError(
            f"This is not a Benchsite backup: its format is {manifest['format']!r}."
        )
    executor = MigrationExecutor(connection)
    migrations = [tuple(key) for key in manifest["migrations"]]
    all_known = all(key in executor.loader.graph.nodes for key in migrations)
    if manifest["version"] > BACKUP_VERSION or not all_known:
        raise RefusalError(
            "This backup comes from a newer release. Upgrade before you restore it."
        )
    tables = _tables(executor, migrations)
    if _has_rows(tables) or _is_migrated_past(executor, migrations):
        raise RefusalError(
            "This database is already in use. "
            "Restore into a new one, or into a new BENCHSITE_HOME."
        )
    executor.migrate(migrations)
    counts: dict[str, int] = manifest["rows"]
    with transaction.atomic(), connection.cursor() as cursor:
        for name in FILLED_BY_MIGRATE:
            cursor.execute(f"DELETE FROM {name}")
        for table in tables:
            _fill(table, backup, advance)
            if table._base_manager.count() != counts[table._meta.db_table]:
                raise ValueError(f"{table._meta.db_table} is incomplete")
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
    return sum(counts.values())


def _has_rows(tables: list[Table]) -> bool:
    """Return whether the database has any row that migrating did not put there."""
    existing = connection.introspection.table_names()
    for table in tables:
        name = table._meta.db_table
        if name in existing and name not in FILLED_BY_MIGRATE:
            if table._base_manager.exists():
                return True
    return False


def _is_migrated_past(
    executor: MigrationExecutor, migrations: list[MigrationKey]
) -> bool:
    return any(backwards for _, backwards in executor.migration_plan(migrations))


def _fill(table: Table, backup: ZipFile, advance: Advance) -> None:
    fields = table._meta.fields
    times = [field for field in fields if isinstance(field, models.DateTimeField)]
    for field in times:
        field.auto_now = field.auto_now_add = False  # these are throwaway classes
    binary = _binary_fields(table)

    def read_row(line: bytes) -> models.Model:
        row = json.loads(line)
        for field in times:
            row[field.attname] = field.to_python(row[field.attname])
        for name in binary:
            pk = row[table._meta.pk.attname]
            row[name] = backup.read(_binary_file(table, name, pk))
        return table(**row)

    batch_size = 1 if binary else ROWS_PER_BATCH
    for lines in batched(backup.open(_rows_file(table)), batch_size):
        table._base_manager.bulk_create([read_row(line) for line in lines])
        advance(len(lines))


def _tables(executor: MigrationExecutor, migrations: list[MigrationKey]) -> list[Table]:
    """Return the models that a backup keeps, as those migrations define them."""
    apps = executor.loader.project_state(migrations).apps
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy and model._meta.app_label not in NOT_KEPT
    ]


def _binary_fields(table: Table) -> list[str]:
    """Return the fields whose values can be large, so that each gets a file."""
    fields = table._meta.fields
    return [field.name for field in fields if isinstance(field, models.BinaryField)]


def _rows_file(table: Table) -> str:
    return f"{table._meta.db_table}.jsonl"


def _binary_file(table: Table, field_name: str, pk: object) -> str:
    return f"{table._meta.db_table}/{field_name}/{pk}"
