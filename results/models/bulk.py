"""Builds, loads and stores many rows at once.

Django's constructor and `bulk_create` handle each value on its own, through several
calls. On tables as wide as ours, that is two thirds of the time that an import takes.
"""

import gc
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, models
from django.db.models.base import ModelState

IMPORT_CACHE_KIB = 32_000
IMPORT_OBJECTS_PER_COLLECTION = 50_000
_EMPTY: tuple[object, ...] = ([], {})

Row = TypeVar("Row", bound=models.Model)


def build(table: type[Row], **columns: object) -> Row:
    """Return what `table(**columns)` would. A relation is given by its id column."""
    row = table.__new__(table)
    constants, factories = _defaults(table)
    values = constants | columns
    for name, factory in factories.items():
        if name not in columns:
            values[name] = factory()
    if len(values) > len(constants):
        unknown = sorted(columns.keys() - constants.keys())
        raise TypeError(f"{table.__name__} has no columns {unknown}.")
    values["_state"] = ModelState()
    row.__dict__ = values
    return row


def only(rows: models.QuerySet[Row], columns: Sequence[str]) -> list[Row]:
    """Return what `rows.only(*columns)` would. Any other column is read when asked."""
    loaded = []
    names = ("id", *columns)
    for values in rows.values_list(*names):
        row = rows.model.__new__(rows.model)
        row.__dict__ = dict(zip(names, values, strict=True), _state=ModelState())
        row._state.adding = False
        loaded.append(row)
    return loaded


def attach(row: models.Model, **related: models.Model | None) -> None:
    """Set the row's relations to those stored rows."""
    for name, other in related.items():
        row.__dict__[f"{name}_id"] = other and other.id  # type: ignore[attr-defined]
    row._state.fields_cache.update(related)


def insert(rows: Sequence[models.Model]) -> None:
    """Store new rows of one table. They do not learn the ids that they are given."""
    if not rows:
        return
    table = rows[0]._meta
    quote = connection.ops.quote_name
    columns = {}
    for field in table.concrete_fields:
        values = _column(field, rows)
        # Passing a NULL is slow, and leaving the column out gives the same.
        if field != table.auto_field and values.count(None) < len(values):
            columns[quote(str(field.column))] = values
    names = ", ".join(columns)
    blanks = ", ".join(["%s"] * len(columns))
    statement = f"INSERT INTO {quote(table.db_table)} ({names}) VALUES ({blanks})"
    with connection.cursor() as cursor:
        cursor.executemany(statement, list(zip(*columns.values(), strict=True)))


def insert_with_ids(rows: Sequence[models.Model]) -> None:
    """Store new rows of one table, and give them their ids. It needs the write lock."""
    if not rows:
        return
    insert(rows)
    # Ids ascend, and no other writer runs, so the highest ones are these rows'.
    stored_ids = type(rows[0])._base_manager.values_list("pk", flat=True)
    newest_ids = stored_ids.order_by("-pk")[: len(rows)]
    for row, row_id in zip(reversed(rows), newest_ids, strict=True):
        row.pk = row_id
        row._state.adding = False
        row._state.db = connection.alias


@contextmanager
def tuned_for_many_rows() -> Iterator[None]:
    """Collect garbage less often, and let SQLite keep more of its indexes in memory.

    It affects the whole process, so it is for a command and not for a web request.
    """
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute(f"PRAGMA cache_size = -{IMPORT_CACHE_KIB}")
    usual_thresholds = gc.get_threshold()
    gc.set_threshold(IMPORT_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual_thresholds)


@cache
def _defaults(
    table: type[models.Model],
) -> tuple[dict[str, object], dict[str, Callable[[], object]]]:
    """Return each column's default, and the makers of those that rows cannot share."""
    fields = table._meta.concrete_fields
    constants = {field.attname: field.get_default() for field in fields}
    factories = {
        field.attname: field.default
        for field in fields
        if field.has_default() and callable(field.default)
    }
    return constants, factories


def _column(field: "models.Field[Any, Any]", rows: Sequence[models.Model]) -> list[Any]:
    """Return the rows' values of a field, in the form that the database takes."""
    values = list(map(attrgetter(field.attname), rows))
    if isinstance(field, models.JSONField):
        # Most are empty, and the encoder is slow to start.
        return [str(each) if each in _EMPTY else json.dumps(each) for each in values]
    if isinstance(field, models.DateTimeField):
        adapt = cache(connection.ops.adapt_datetimefield_value)
        return list(map(adapt, values))
    return values
