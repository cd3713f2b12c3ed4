"""Writes the lab's whole public record as one file."""

import json
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length
from filelock import BaseFileLock, FileLock, Timeout

from results.core import chain
from results.core.batches import grouped
from results.models import (
    AuditEntry,
    AuditSubject,
    Change,
    FigureVersion,
    NoteImage,
    Receipt,
    Run,
)
from results.models.runs import RECEIPT, WITHHELD
from results.publishing import versions
from results.publishing.audit import entry_record, snapshot
from results.queries.lab import this_lab
from results.verifying.archive import ARCHIVE_FORMAT, ARCHIVE_VERSION, Manifest

# A record within all three limits is archived while its reader waits.
SMALL_ENTRIES = 2000
SMALL_FIGURES = 3000
SMALL_BYTES = 4 * 2**20  # of audit entries, receipts and images together

STAND_IN_S = 600  # how long after it was built an outdated archive may be served


class Head(NamedTuple):
    """The last entry of the log, or of an archive."""

    number: int
    hash: str


def ready_archive() -> BinaryIO | None:
    """Open the current archive, or ask the scheduler to build it.

    Meanwhile open a recent one, if there is any: on a busy site the log moves on before
    a reader can ask again.
    """
    with suppress(FileNotFoundError):
        return _file_of(log_head()).open("rb")
    if _record_is_small():
        with suppress(Timeout), _build_lock(timeout=0):
            return _build_if_missing().open("rb")
    _wanted_mark().touch()
    for file in _folder().glob("benchsite-*-*.zip"):
        with suppress(FileNotFoundError):  # a build has just replaced it
            if _may_stand_in(file):
                return file.open("rb")
    return None


def _may_stand_in(file: Path) -> bool:
    """Return whether an archive is recent, of this log, and still all public."""
    if time.time() - file.stat().st_mtime > STAND_IN_S:
        return False
    head = archived_head(file)
    return file == _file_of(head) and not _hidden_since(head.number)


def _hidden_since(audit_number: int) -> bool:
    """Return whether a later entry may have hidden something that was public then."""
    withheld_later = AuditSubject.objects.withheld().filter(entry__gt=audit_number)
    holds = withheld_later.filter(entry__kind=AuditEntry.Kind.CORRECTION)
    withholdings = Change.everything.filter(
        field=RECEIPT, new=WITHHELD, correction__gt=audit_number
    )
    # A file that is imported again, for a held model, loses its receipt.
    in_archived_receipts = FigureVersion.everything.public(audit_number).filter(
        run__receipt__in=withheld_later.values("run__receipt")
    )
    return holds.exists() or withholdings.exists() or in_archived_receipts.exists()


def build_wanted_archive() -> None:
    """Build the archive if a reader has asked for it.

    The mark goes last, so that a build that is killed is made again.
    """
    if _wanted_mark().exists():
        open_archive().close()
        _wanted_mark().unlink(missing_ok=True)


def open_archive() -> BinaryIO:
    """Open the current archive, however long it takes to build it first."""
    with _build_lock():
        return _build_if_missing().open("rb")


def _folder() -> Path:
    folder: Path = settings.HOME / "archives"
    folder.mkdir(exist_ok=True)
    return folder


def _build_lock(timeout: float = -1) -> BaseFileLock:
    return FileLock(_folder() / ".lock", timeout=timeout)


def _wanted_mark() -> Path:
    return _folder() / "wanted"


def log_head() -> Head:
    return _newest(AuditEntry.everything.all())


def archived_head(file: Path) -> Head:
    """Return the entry of this log that a built archive is named after."""
    _, number, _ = file.name.split("-")
    return _newest(AuditEntry.everything.filter(number=int(number)))


def _newest(audit_entries: QuerySet[AuditEntry]) -> Head:
    newest = audit_entries.values_list("number", "hash").first()
    return Head(*newest) if newest else Head(0, chain.NO_PREVIOUS)


def _file_of(head: Head) -> Path:
    return _folder() / f"benchsite-{head.number}-{head.hash[:16]}.zip"


def _record_is_small() -> bool:
    if AuditEntry.everything.all()[SMALL_ENTRIES:].exists():
        return False
    if FigureVersion.everything.all()[SMALL_FIGURES:].exists():
        return False
    entries = AuditEntry.everything.aggregate(size=Sum(Length("body"), default=0))
    receipts = Receipt.objects.aggregate(size=Sum(Length("content"), default=0))
    images = NoteImage.objects.aggregate(size=Sum(Length("content"), default=0))
    size: int = entries["size"] + receipts["size"] + images["size"]
    return size <= SMALL_BYTES


def _build_if_missing() -> Path:
    with snapshot():
        file = _file_of(log_head())
        if not file.exists():
            outdated_files = list(_folder().glob("*.zip"))  # served until this is built
            partial = _folder() / "partial"
            write_archive(partial)
            partial.replace(file)
            for outdated in outdated_files:
                outdated.unlink()
    return file


def write_archive(path: Path) -> None:
    withheld = set(AuditSubject.objects.withheld().values_list("entry", flat=True))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        head = _write_entries(archive, withheld)
        withheld_runs = _write_runs(archive, withheld)
        for receipt in Receipt.objects.public().iterator(chunk_size=1):
            archive.writestr(f"receipts/{receipt.sha256}", bytes(receipt.content))
        _write_images(archive, withheld)
        manifest = _manifest(head, withheld_runs)
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))


def _write_entries(archive: zipfile.ZipFile, withheld: set[int]) -> AuditEntry | None:
    """Write the audit log, and return its last entry."""
    audit_entry = None
    oldest_first = AuditEntry.everything.order_by("number")
    with archive.open("entries.jsonl", "w", force_zip64=True) as lines:
        for audit_entry in oldest_first.iterator(chunk_size=500):
            record = entry_record(audit_entry)
            if audit_entry.number in withheld:
                record.update({"kind": None, "salt": None, "body": None})
            lines.write(_json_line(record))
    return audit_entry


def _write_runs(archive: zipfile.ZipFile, withheld: set[int]) -> list[int]:
    """Write the public runs, and return the ids of those that had to be left out.

    Only a hold that release 1.0.0 made leaves any, since it did not restate them.
    """
    left_out = []
    with archive.open("runs.jsonl", "w", force_zip64=True) as lines:
        for runs in versions.runs_in_batches(Run.objects.public()):
            figures = FigureVersion.everything.filter(run__in=runs).latest_versions()
            figures_by_run = grouped(figures, lambda figure: figure.run_id)
            for run in runs:
                of_run = figures_by_run[run.pk]
                if of_run[0].since in withheld:
                    left_out.append(run.pk)
                else:
                    lines.write(_json_line(versions.run_state(run, of_run)))
    return left_out


def _write_images(archive: zipfile.ZipFile, withheld: set[int]) -> None:
    """Write the images that the notes in the archived entries show."""
    keys = set()
    of_notes = AuditEntry.everything.filter(kind=AuditEntry.Kind.NOTE)
    for audit_entry in of_notes.iterator(chunk_size=100):
        if audit_entry.number not in withheld:
            keys.update(audit_entry.content.get("images", []))
    for image in NoteImage.objects.filter(key__in=keys).iterator(chunk_size=1):
        archive.writestr(f"images/{image.key}", bytes(image.content))


def _json_line(value: object) -> bytes:
    return f"{json.dumps(value)}\n".encode()


def _manifest(head: AuditEntry | None, withheld_runs: list[int]) -> Manifest:
    of_published_runs = Receipt.objects.filter(runs__status=Run.Status.PUBLISHED)
    withheld = of_published_runs.exclude(pk__in=Receipt.objects.public())
    return {
        "format": ARCHIVE_FORMAT,
        "version": ARCHIVE_VERSION,
        "lab": this_lab().name,
        "entries": head.number if head else 0,
        "head": head.hash if head else chain.NO_PREVIOUS,
        "withheld_receipts": list(withheld.values_list("sha256", flat=True).distinct()),
        "withheld_runs": withheld_runs,
    }
