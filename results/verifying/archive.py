"""Checks a downloaded archive. No Django."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NotRequired, TypeVar

from pydantic import TypeAdapter
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from results.core.errors import RefusalError
from results.publishing.shapes import EntryRecord, LoggedRow
from results.verifying.parsing import ShapeError, parse
from results.verifying.receipts import Drift, rederive
from results.verifying.replay import Replay, digest

ARCHIVE_FORMAT = "benchsite-archive"
# Version 1: the manifest, the audit entries, the runs and their receipts.
# Version 2: the same, but a receipt's options may name its text encoding, and it has
# the images of notes.
ARCHIVE_VERSION = 2

# What zipfile raises for a damaged file. OSError is for an offset outside the file, and
# RuntimeError for an encrypted member or an unknown method of compression.
ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OSError,
    RuntimeError,
    ValueError,
)

Shape = TypeVar("Shape")


class ManifestHeader(TypedDict):
    """What the manifest of every version has, and that of a backup too."""

    format: str
    version: int


class Manifest(ManifestHeader):
    lab: str
    entries: int
    head: str
    withheld_receipts: list[str]
    withheld_runs: NotRequired[list[int]]  # release 1.0.0 did not list them


class _ArchiveFile:
    """Reads an archive's members, and refuses the archive if one is damaged.

    Errors are caught only around the reading, so that a bug elsewhere still raises.
    """

    def __init__(self, name: str, file: BinaryIO) -> None:
        self._name = name
        with self._reading():
            self._zip = zipfile.ZipFile(file)
        self.members = set(self._zip.namelist())

    def read(self, member: str) -> bytes:
        self._require(member)
        with self._reading():
            return self._zip.read(member)

    def read_json(self, member: str, shape: type[Shape]) -> Shape:
        return self._parse(TypeAdapter(shape), self.read(member), member)

    def read_json_lines(self, member: str, shape: type[Shape]) -> Iterator[Shape]:
        adapter = TypeAdapter(shape)
        for number, line in enumerate(self._lines(member), start=1):
            yield self._parse(adapter, line, f"line {number} of {member}")

    def _lines(self, member: str) -> Iterator[bytes]:
        self._require(member)
        with self._reading(), self._zip.open(member) as lines:
            yield from lines

    def _parse(self, shape: TypeAdapter[Shape], text: bytes, place: str) -> Shape:
        try:
            return parse(shape, text)
        except ShapeError as error:
            raise self._damaged(f"in {place}, {error}.") from error

    def _require(self, member: str) -> None:
        if member not in self.members:
            raise self._damaged(f"it has no {member}.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except EOFError as error:
            raise self._damaged("it is cut off.") from error
        except ZIP_ERRORS as error:
            raise self._damaged(str(error)) from error

    def _damaged(self, cause: str) -> RefusalError:
        return RefusalError(
            f"{self._name} is damaged, or is not a Benchsite archive: {cause}"
        )


def verify_archive(path: Path, replay: Replay) -> list[Drift]:
    """Note an archive's problems in the replay, and return the parsers' drift."""
    with path.open("rb") as file:
        archive = _ArchiveFile(path.name, file)
        manifest = _read_manifest(archive)
        _check_log(archive, manifest, replay)
        _check_runs(archive, manifest, replay)
        _check_images(archive, replay)
        return _check_receipts(archive, manifest, replay)


def _read_manifest(archive: _ArchiveFile) -> Manifest:
    header = archive.read_json("manifest.json", ManifestHeader)
    if header["format"] != ARCHIVE_FORMAT:
        raise RefusalError(
            f"This is a {header['format']}, not an archive. "
            "A backup is verified once it is restored."
        )
    if header["version"] > ARCHIVE_VERSION:
        raise RefusalError(
            f"This release reads archives up to version {ARCHIVE_VERSION}; "
            "upgrade to check this one."
        )
    return archive.read_json("manifest.json", Manifest)


def _check_log(archive: _ArchiveFile, manifest: Manifest, replay: Replay) -> None:
    for audit_entry in archive.read_json_lines("entries.jsonl", EntryRecord):
        replay.add(audit_entry)
    replay.finish()
    if replay.earlier_head and replay.earlier_head_at is None:
        replay.problem(
            f"This archive ends at entry {replay.count}. If /audit/ gave you that head "
            "for a later entry, download the archive again once it is rebuilt."
        )
    if manifest["entries"] != replay.count or manifest["head"] != replay.head:
        replay.problem(
            f"The manifest names entry {manifest['entries']} as the head, "
            "but the log ends otherwise."
        )


def _check_runs(archive: _ArchiveFile, manifest: Manifest, replay: Replay) -> None:
    unlisted = replay.ledger.runs()
    for run in archive.read_json_lines("runs.jsonl", LoggedRow):
        unlisted.discard(run["id"])
        statements = replay.ledger.statements(run["id"])
        if not statements or statements[-1].whole != digest(run):
            replay.problem(f"Run {run['id']} in runs.jsonl is not what the log says.")
    # A run whose newest entry is withheld is left out with it.
    last_withheld = max(replay.withheld, default=0)
    declared = set(manifest.get("withheld_runs", unlisted))
    for run_id in sorted(unlisted):
        last_stated = replay.ledger.statements(run_id)[-1].audit_number
        if run_id in declared and last_withheld > last_stated:
            replay.withheld_runs += 1
        else:
            replay.problem(f"Run {run_id} is in the log, but not in runs.jsonl.")


def _check_images(archive: _ArchiveFile, replay: Replay) -> None:
    for key in sorted(replay.images):
        member = f"images/{key}"
        content = archive.read(member) if member in archive.members else None
        replay.check_image(key, content)


def _check_receipts(
    archive: _ArchiveFile, manifest: Manifest, replay: Replay
) -> list[Drift]:
    def load(sha256: str) -> bytes | None:
        member = f"receipts/{sha256}"
        if member in archive.members:
            return archive.read(member)
        if sha256 not in manifest["withheld_receipts"]:
            replay.problem(f"The receipt {sha256[:12]} is missing.")
        return None

    drifts, replay.withheld_receipts = rederive(replay, load)
    return drifts
