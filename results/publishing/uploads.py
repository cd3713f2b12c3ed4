"""Files that an admin has uploaded, kept between their preview and their import.

A browser cannot send a file again by itself, so it waits here under a token.
"""

import re
import secrets
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from results.core.errors import RefusalError
from results.core.records import Notice, canonical_json, sha256
from results.formats.base import MAX_BYTES
from results.publishing.edits import Edits
from results.publishing.importing import ImportReport, ReadFile, import_files
from results.publishing.proposals import Input, Proposed

TOKEN_PATTERN = r"^[0-9a-f]{32}$"
KEPT_SECONDS = 86_400
MAX_NAME_LENGTH = 50
PASTED = "The pasted text"


@dataclass
class KeptUpload:
    """The files under one token, and any pasted text."""

    token: str
    inputs: list[Input]
    files: list[ReadFile] = field(default_factory=list)
    fingerprint: str = ""  # differs for other files, settings or plans

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @property
    def run_count(self) -> int:
        return sum(file.run_count for file in self.files)

    def read(self, proposed: Proposed, *, as_new: bool) -> None:
        self.files = proposed.read()
        readings = [
            [sha256(file.provenance.content), file.provenance.options.stated()]
            for file in self.files
        ]
        self.fingerprint = sha256(canonical_json([readings, as_new]))

    def unknown_headings(self) -> list[str]:
        """Return those of the files that have no plan to say what they hold."""
        headings = []
        for file in self.files:
            if not file.provenance.options.plan:
                headings += [each.column for each in file.of(Notice) if each.column]
        return list(dict.fromkeys(headings))


def keep_upload(files: Iterable[UploadedFile]) -> str:
    """Keep files for a day, and return the token under which they wait."""
    token = secrets.token_hex(16)
    folder = _folder(token)
    folder.mkdir(parents=True)
    _remove_expired(folder.parent)
    try:
        for number, file in enumerate(files):
            name = Path(str(file.name)).name[:MAX_NAME_LENGTH]
            # The number keeps their order, and keeps files of one name apart.
            with (folder / f"{number:03}-{name}").open("wb") as kept:
                kept.writelines(file.chunks())
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)  # it would keep a full disk full
        raise
    return token


def kept_names(token: str) -> list[str]:
    return [_name_of(path) for path in _kept_paths(token)]


def find_upload(token: str, pasted: str) -> KeptUpload:
    inputs = [Input(_name_of(path), read_capped(path)) for path in _kept_paths(token)]
    if pasted.strip():
        # A browser sends every line's end as CR LF.
        inputs.append(Input(PASTED, pasted.replace("\r\n", "\n").encode()))
    if not inputs:
        raise RefusalError("Choose one or more files. Or paste a table.")
    return KeptUpload(token, inputs)


def read_capped(path: Path, most: int = MAX_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(most + 1)  # one byte too many is enough to refuse it


def import_upload(upload: KeptUpload, *, actor: str, edits: Edits) -> ImportReport:
    """Import the files that have been read, and remove them."""
    report = import_files(upload.files, actor=actor, edits=edits)
    if upload.token:
        shutil.rmtree(_folder(upload.token), ignore_errors=True)
    return report


def _kept_paths(token: str) -> list[Path]:
    return sorted(_folder(token).glob("*")) if re.match(TOKEN_PATTERN, token) else []


def _name_of(path: Path) -> str:
    return path.name.partition("-")[2]


def _folder(token: str) -> Path:
    return Path(settings.HOME, "uploads", token)


def _remove_expired(uploads: Path) -> None:
    for folder in uploads.iterdir():
        if folder.stat().st_mtime < time.time() - KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
