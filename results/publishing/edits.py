"""What an import does about a file that changes what is published."""

from collections.abc import Sequence
from dataclasses import dataclass

from results.core.errors import ConflictError, RefusalError
from results.core.records import canonical_json, sha256
from results.models import Change
from results.publishing.catalog import Catalog
from results.publishing.differences import draft_of
from results.publishing.draft import change_state
from results.publishing.recognising import Recognised

MAX_LISTED = 10  # changes in a refusal


@dataclass(frozen=True)
class Edits:
    """The importer's answer.

    With none, a change to a named run is refused, and any other is a new measurement.
    """

    reason: str = ""  # publish the changes as one correction
    as_new: bool = False  # the setups were measured again
    fingerprint: str = ""  # of the changes that a preview showed
    can_ask: bool = False  # someone is there to be offered a correction
    is_preview: bool = False  # nothing is kept, so it needs no reason

    @property
    def corrects_unnamed(self) -> bool:
        """Whether what looks like an edit of a run without a name is taken for one."""
        return not self.as_new and (self.can_ask or bool(self.reason.strip()))


class EditedError(RefusalError):
    """The files change published runs, and nobody has said what to do about that."""

    def __init__(self, changes: list[Change]) -> None:
        self.changes = changes
        advice = "To publish it, add --correct REASON."
        super().__init__(_in_words(changes), advice=advice)


def correct_edited_runs(
    catalog: Catalog, recognised: Sequence[Recognised], edits: Edits
) -> list[Change]:
    """Publish all that the files change as one correction, and return its changes."""
    differences = []
    for found in recognised:
        differences += found.differences
    draft = draft_of(catalog, differences)
    if edits.fingerprint not in ("", fingerprint_of(draft.changes)):
        raise ConflictError(
            "Something that this touches has changed since the preview. "
            "Look at it again."
        )
    if not draft.changes:
        return []
    reason = "A preview." if edits.is_preview else edits.reason
    if not reason.strip():
        raise EditedError(draft.changes)
    draft.publish(catalog.log, reason)
    return draft.changes


def fingerprint_of(changes: Sequence[Change]) -> str:
    return sha256(canonical_json([change_state(change) for change in changes]))[:20]


def _in_words(changes: list[Change]) -> str:
    lines = []
    for change in changes[:MAX_LISTED]:
        lines.append(
            f"{change.subject} (run {change.run_id}): {change.field} "
            f"from {change.old or 'nothing'} to {change.new or 'nothing'}."
        )
    if len(changes) > MAX_LISTED:
        lines.append(f"And {len(changes) - MAX_LISTED:,} more.")
    run = changes[0].run
    assert run is not None  # an import changes nothing else
    return (
        f"{run.source} already has a run {run.key} with other content. "
        f"{' '.join(lines)} Nothing published is replaced, so that takes a correction."
    )
