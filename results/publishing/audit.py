"""Writes the audit log. Every change to the public record happens inside `writing`."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.utils import timezone

from results.core import chain
from results.core.records import canonical_json
from results.models import AuditEntry, AuditSubject, Hardware, LanguageModel, Run, bulk
from results.models.embargo import hiding_embargoed
from results.publishing.shapes import EntryRecord

WRITE_LOCK = 0x62656E6368  # any number, as long as every writer uses it
BEGIN_SNAPSHOT = {
    "sqlite": "BEGIN DEFERRED",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}

Subject = Run | LanguageModel | Hardware


class Log:
    """The audit entries of one transaction.

    They share a time, so that `as_of` sees all of them or none.
    """

    def __init__(self, actor: str) -> None:
        head = AuditEntry.everything.only("hash", "time").first()
        self.actor = actor
        self.number = 0
        self.time = timezone.now()
        self._hash = chain.NO_PREVIOUS
        if head:
            self.number = head.number
            self.time = max(self.time, head.time)
            self._hash = head.hash
        self._entries: list[AuditEntry] = []
        self._subjects: list[AuditSubject] = []

    def append(
        self,
        kind: str,
        summary: str,
        about: Iterable[Subject | None] = (),
        **sections: object,
    ) -> int:
        """Add an audit entry with those sections in its body, and return its number."""
        body = {"kind": kind, "actor": self.actor, "summary": summary, **sections}
        self.number += 1
        audit_entry = self._chained_entry(kind, canonical_json(body))
        self._hash = audit_entry.hash
        self._entries.append(audit_entry)
        for subject in dict.fromkeys(about):
            if subject:
                self._subjects.append(_subject_row(self.number, subject))
        return self.number

    def flush(self) -> None:
        """Store the audit entries added so far."""
        bulk.insert(self._entries)
        bulk.insert(self._subjects)
        self._entries = []
        self._subjects = []

    def _chained_entry(self, kind: str, body: str) -> AuditEntry:
        salt = secrets.token_hex(16)
        body_digest = chain.body_digest(salt, body)
        entry_hash = chain.entry_hash(
            version=chain.ENTRY_VERSION,
            number=self.number,
            time=chain.timestamp(self.time),
            previous_hash=self._hash,
            digest=body_digest,
        )
        return bulk.build(
            AuditEntry,
            number=self.number,
            version=chain.ENTRY_VERSION,
            time=self.time,
            kind=kind,
            body=body,
            salt=salt,
            body_digest=body_digest,
            previous_hash=self._hash,
            hash=entry_hash,
        )


def _subject_row(audit_number: int, subject: Subject) -> AuditSubject:
    if isinstance(subject, Run):
        return bulk.build(
            AuditSubject,
            entry_id=audit_number,
            run_id=subject.pk,
            model_id=subject.model_id,
            hardware_id=subject.hardware_id,
        )
    if isinstance(subject, LanguageModel):
        return AuditSubject(entry_id=audit_number, model=subject)
    return AuditSubject(entry_id=audit_number, hardware=subject)


@contextmanager
def write_lock() -> Iterator[None]:
    """Open a transaction that no other writer runs beside.

    A writer sees the rows of embargoed models too, since it must keep them right.
    """
    # On SQLite, the transaction's BEGIN IMMEDIATE is the lock.
    with hiding_embargoed(False), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [WRITE_LOCK])
        yield


@contextmanager
def writing(actor: str) -> Iterator[Log]:
    """Take the write lock and yield a log, whose entries are stored at the end."""
    with write_lock():
        log = Log(actor)
        yield log
        log.flush()


@contextmanager
def snapshot() -> Iterator[None]:
    """Give a long read one consistent view, without keeping writers waiting."""
    if connection.in_atomic_block:
        yield
        return
    # Not atomic(): on SQLite that would take the write lock.
    connection.cursor().execute(BEGIN_SNAPSHOT[connection.vendor])
    try:
        yield
    finally:
        connection.cursor().execute("ROLLBACK")


def entry_record(entry: AuditEntry) -> EntryRecord:
    """Return an audit entry as archives hold it."""
    return {
        "version": entry.version,
        "number": entry.number,
        "time": chain.timestamp(entry.time),
        "previous_hash": entry.previous_hash,
        "body_digest": entry.body_digest,
        "hash": entry.hash,
        "kind": entry.kind,
        "salt": entry.salt,
        "body": entry.body,
    }
