"""A full disk gives one message, wherever it is met."""

import errno
import sqlite3

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import OperationalError
from psycopg.errors import DiskFull

from benchsite.models import SentForm
from results.core.full_disk import FULL_DISK, is_full_disk
from results.models import Run, bulk
from tests.support.builders import sheet

pytestmark = pytest.mark.django_db


def fill_sqlite(*args, **options):
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA max_page_count = 1")
    try:
        database.execute("CREATE TABLE more (text)")
    except sqlite3.Error as error:
        raise OperationalError from error
    finally:
        database.close()


def fill_postgresql(*args, **options):
    raise OperationalError from DiskFull()


def fill_folder(*args, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(params=[fill_sqlite, fill_postgresql, fill_folder])
def full_disk(request, monkeypatch):
    monkeypatch.setattr(bulk, "insert", request.param)


def test_the_command_says_so(full_disk, tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(sheet())
    with pytest.raises(CommandError) as raised:
        call_command("import_results", str(path))
    assert str(raised.value) == FULL_DISK
    assert not Run.objects.exists()


def test_the_api_says_so(admin_api, full_disk):
    file = SimpleUploadedFile("a.csv", sheet())
    answer = admin_api.post("/api/v1/imports/", {"file": file})
    assert (answer.status_code, answer.json()) == (507, {"detail": FULL_DISK})


def test_a_page_says_so_even_before_its_view(admin_client, monkeypatch):
    monkeypatch.setattr(SentForm.objects, "get_or_create", fill_sqlite)
    admin_client.raise_request_exception = False
    answer = admin_client.post("/notes/new/", {"csrfmiddlewaretoken": "x"})
    assert answer.status_code == 507
    assert FULL_DISK in answer.text


def test_other_failures_are_not_taken_for_it():
    assert not is_full_disk(OperationalError("database is locked"))
    assert not is_full_disk(OSError(errno.EACCES, "Permission denied"))
