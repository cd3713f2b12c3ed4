"""Walks the audit log once, checks its chain, and notes what the tables should hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from results.core import chain
from results.core.images import image_key
from results.core.records import canonical_json, sha256
from results.publishing.shapes import (
    EntryBody,
    EntryRecord,
    LoggedCatalogItem,
    LoggedRun,
)
from results.verifying.ledger import Ledger, Statement
from results.verifying.parsing import ShapeError, parse

MAX_PROBLEMS = 50

_BODY = TypeAdapter(EntryBody)


def parse_body(text: str) -> EntryBody:
    """Return the sections of an audit entry's body, or raise ShapeError."""
    body = parse(_BODY, text)
    if "correction" in body and "changes" not in body:
        raise ShapeError("the correction's changes are missing")
    if "dispute" in body and not ("run" in body and "reason" in body):
        raise ShapeError("the dispute's run or answer is missing")
    return body


def digest(state: object) -> str:
    return sha256(canonical_json(state))[:24]


def figures_digest(figures: Iterable[Mapping[str, object]]) -> str:
    """Return a digest of the figures without their ids, which no receipt knows."""
    without_ids = [dict(figure) for figure in figures]
    for figure in without_ids:
        figure.pop("id", None)
    return digest(without_ids)


@dataclass
class Replay:
    """What the audit entries so far have said, and the problems found."""

    problems: list[str] = field(default_factory=list)
    count: int = 0
    head: str = chain.NO_PREVIOUS
    withheld: set[int] = field(default_factory=set)  # the entries without a body
    ledger: Ledger = field(default_factory=Ledger)
    # The newest state of each catalog item, by its table and slug.
    catalog: dict[tuple[str, str], LoggedCatalogItem] = field(default_factory=dict)
    corrections: dict[int, str] = field(default_factory=dict)  # digests by audit number
    notes: dict[str, str] = field(default_factory=dict)  # digests by slug
    # Each note's versions: their `since`, a digest, and their `until`.
    note_histories: dict[str, list[list[object]]] = field(default_factory=dict)
    images: set[str] = field(default_factory=set)  # the keys of those in notes
    answers: dict[int, str] = field(default_factory=dict)  # digests by dispute
    forecasts: dict[int, str] = field(default_factory=dict)  # digests by audit number
    pins: dict[str, str] = field(default_factory=dict)  # builds by engine
    # The versions of the checks that the standing findings come from.
    checks_versions: set[str] = field(default_factory=set)
    withheld_receipts: int = 0
    withheld_runs: int = 0  # stated in the log, but left out of an archive
    earlier_head: str = ""  # a hash that the log must contain
    earlier_head_at: int | None = None

    def problem(self, text: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(text)

    def add(self, entry: EntryRecord) -> None:
        """Check the next audit entry, and note what its body says."""
        self._check_link(entry)
        self.count = entry["number"]
        self.head = entry["hash"]
        if self.head == self.earlier_head:
            self.earlier_head_at = self.count
        body = self._checked_body(entry)
        if body:
            self._note_body(entry["number"], body)
        if body and "note" in body:
            self._add_note_version(entry, body)

    def check_image(self, key: str, content: bytes | None) -> None:
        if content is None:
            self.problem(f"The image {key} of a note is missing.")
        elif image_key(content) != key:
            self.problem(f"The image {key} of a note was altered.")

    def finish(self) -> None:
        """Make the checks that need the whole log."""
        if self.earlier_head and self.earlier_head_at is None:
            self.problem(
                f"No entry has the hash {self.earlier_head}, "
                "so this log does not extend that head."
            )

    def _check_link(self, entry: EntryRecord) -> None:
        number = entry["number"]
        if entry["version"] > chain.ENTRY_VERSION:
            self.problem(
                f"Entry {number} is of version {entry['version']}, "
                "which only a newer release can check."
            )
        if number != self.count + 1:
            self.problem(f"Entry {self.count + 1} is missing.")
        elif entry["previous_hash"] != self.head:
            self.problem(f"Entry {number} does not follow from entry {self.count}.")
        true_hash = chain.entry_hash(
            version=entry["version"],
            number=number,
            time=entry["time"],
            previous_hash=entry["previous_hash"],
            digest=entry["body_digest"],
        )
        if entry["hash"] != true_hash:
            self.problem(f"Entry {number} does not match its hash.")

    def _checked_body(self, entry: EntryRecord) -> EntryBody | None:
        """Return the entry's body, unless it is withheld, altered or malformed."""
        number = entry["number"]
        text = entry["body"]
        if text is None:
            self.withheld.add(number)
            return None
        if chain.body_digest(entry["salt"] or "", text) != entry["body_digest"]:
            self.problem(f"The body of entry {number} was altered.")
            return None
        try:
            body = parse_body(text)
        except ShapeError as error:
            self.problem(f"The body of entry {number} cannot be read: {error}.")
            return None
        if body["kind"] != entry["kind"]:
            self.problem(
                f"Entry {number} is listed as {entry['kind']}, "
                f"but its body says {body['kind']}."
            )
        return body

    def _note_body(self, number: int, body: EntryBody) -> None:
        for run in body.get("runs", []):
            self._note_statement(number, run)
            if body["kind"] == "publication":
                self._note_publication(run)
        for item in body.get("catalog", []):
            self.catalog[item["table"], item["slug"]] = item
        if "correction" in body:
            self.corrections[number] = digest([body["correction"], body["changes"]])
        if "dispute" in body:
            self.answers[body["dispute"]] = digest([body["run"], body["reason"]])
        if "pin" in body:
            self.pins[body["pin"]["engine"]] = body["pin"]["build"]
        if "forecasts" in body:
            self.forecasts[number] = digest(body["forecasts"])
        if "checks" in body:
            self._note_checks(body["checks"], rechecked=body.get("rechecked", False))

    def _add_note_version(self, entry: EntryRecord, body: EntryBody) -> None:
        note = body["note"]
        self.notes[note["slug"]] = digest(note)
        self.images.update(body.get("images", []))
        event = body.get("event", "published")  # release 1.0.0 knew no other
        how = [event, body.get("actor"), entry["time"], body.get("reason", "")]
        history = self.note_histories.setdefault(note["slug"], [])
        if history:
            history[-1][-1] = entry["number"]
        history.append([entry["number"], digest([note, *how]), None])

    def _note_statement(self, number: int, run: LoggedRun) -> None:
        statement = Statement(
            audit_number=number,
            figures=digest([run["facts"], run["figures"]]),
            whole=digest(run),
        )
        self.ledger.add_statement(run["id"], statement)

    def _note_publication(self, run: LoggedRun) -> None:
        self.ledger.add_publication(
            reading=canonical_json(run["receipt"]),
            key=run["key"],
            content=run["digest"],
            figures=figures_digest(run["figures"]),
            run_id=run["id"],
        )

    def _note_checks(self, version: str, *, rechecked: bool) -> None:
        if rechecked:
            self.checks_versions.clear()
        self.checks_versions.add(version)
