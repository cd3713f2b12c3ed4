"""The shapes of what the audit log holds. They need no Django.

A shape names only the keys that verification reads. It keeps all others, since digests
cover them.
"""

from typing import Annotated, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from results.formats.base import ImportOptions

# A row as an audit entry describes it: JSON values, by the names of their fields.
State = dict[str, object]

_BLANKS: tuple[object, ...] = (None, "", [], {})


def without_blanks(state: State) -> State:
    """Return only what is known, so that a field added later changes no digest."""
    # A zero is known. It equals False, hence the test of identity.
    return {
        name: value
        for name, value in state.items()
        if value not in _BLANKS and value is not False
    }


def _check_text(text: str) -> str:
    text.encode()  # JSON can spell half a character, which cannot be hashed or stored
    return text


def _check_options(options: State) -> State:
    ImportOptions.model_validate(options)
    return options


Text = Annotated[str, AfterValidator(_check_text)]
Id = Annotated[int, Field(ge=0, lt=2**63)]

_keep_other_keys = with_config(ConfigDict(extra="allow"))


class EntryRecord(TypedDict):
    """An audit entry as archives hold it. A withheld one has no kind, salt or body."""

    version: int
    number: Id
    time: Text
    previous_hash: Text
    body_digest: Text
    hash: Text
    kind: Text | None
    salt: Text | None
    body: Text | None


@_keep_other_keys
class LoggedRow(TypedDict):
    id: Id


@_keep_other_keys
class LoggedReceipt(TypedDict):
    """A receipt, and how it was read."""

    sha256: Text
    format: Text
    format_version: int
    options: Annotated[State, AfterValidator(_check_options)]


@_keep_other_keys
class LoggedRun(LoggedRow):
    key: Text
    digest: Text
    receipt: LoggedReceipt
    facts: State
    figures: list[LoggedRow]


@_keep_other_keys
class LoggedCatalogItem(TypedDict):
    table: Text
    slug: Text


@_keep_other_keys
class LoggedNote(TypedDict):
    slug: Text


class LoggedPin(TypedDict):
    engine: Text
    build: Text


class EntryBody(TypedDict):
    """The sections of an audit entry's body that say what the tables hold."""

    kind: Text
    actor: NotRequired[str]
    runs: NotRequired[list[LoggedRun]]
    catalog: NotRequired[list[LoggedCatalogItem]]
    correction: NotRequired[State]
    changes: NotRequired[list[State]]  # of the correction
    note: NotRequired[LoggedNote]
    event: NotRequired[str]  # what happened to the note
    images: NotRequired[list[Text]]  # the keys of those that the note shows
    dispute: NotRequired[Id]
    run: NotRequired[Id]  # of the dispute
    reason: NotRequired[str]  # the answer to the dispute, or why the note changed
    pin: NotRequired[LoggedPin]
    forecasts: NotRequired[list[State]]
    checks: NotRequired[Text]  # the CHECKS_VERSION of the release that wrote it
    rechecked: NotRequired[bool]  # whether those checks ran over every figure
