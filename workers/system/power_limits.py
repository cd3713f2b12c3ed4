"""Changes cards' power limits for a while, and sees that they are put back.

The worker puts them back itself. If it is killed, a process that waits for its end
does. If that is killed too, a note on disk tells the next start, job or `doctor`.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pynvml
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from workers.core.config import HostConfig
from workers.core.errors import JobError, TransientError
from workers.system import power
from workers.system.power.hwmon import AmdCard
from workers.system.power.nvml import NvidiaCard

RESTORER = [sys.executable, "-P", "-m", "workers.system.power_limits"]
TOLERANCE_W = 1  # a driver may round
SECONDS_FOR_THE_LOCK = 5  # a dying worker lets go of it a moment after its pipes
CARD_ERRORS = (OSError, ValueError, pynvml.NVMLError)


class Note(BaseModel):
    """It is on disk from before a card's limit changes until it is back."""

    address: str
    usual_w: float
    # What the card was left at, as read back, since a driver may clamp what it is
    # asked for. Until that is known, any limit may be the worker's doing.
    set_w: float | None = None

    @property
    def left_at(self) -> str:
        return "another limit" if self.set_w is None else f"{self.set_w:g} W"


class Outcome(NamedTuple):
    sentence: str = ""
    is_settled: bool = True


@contextmanager
def limited(config: HostConfig, addresses: Sequence[str], watts: int) -> Iterator[None]:
    """Hold the cards at a power limit for the length of the block."""
    if not addresses:
        raise JobError("power_limit needs a GPU, and this run uses none.")
    with _restorer(config), power.survey(config) as found, ExitStack() as stack:
        for address in addresses:
            card = found.card_at(address)
            if card is None:
                raise JobError("A card of this run has no power limit that can be set.")
            stack.enter_context(_held_at(card, watts, config))
        yield


def restore_left_over(config: HostConfig, wait_s: float = 0) -> list[str]:
    """Put back the limits that a dead worker left, and return a sentence for each."""
    return [each.sentence for each in _honour_all(config, wait_s) if each.sentence]


def require_usual_limits(config: HostConfig) -> None:
    """Put back the limits that a dead worker left, or raise TransientError."""
    for outcome in _honour_all(config, wait_s=0):
        if not outcome.is_settled:
            raise TransientError(outcome.sentence)


def _honour_all(config: HostConfig, wait_s: float) -> list[Outcome]:
    outcomes = []
    for file in sorted(_folder(config).glob("*.json")):
        # The lock is held for as long as a job needs the limit.
        with suppress(Timeout), _lock(file, wait_s), power.survey(config) as found:
            outcomes.append(_honour(file, found))
    return outcomes


def _folder(config: HostConfig) -> Path:
    return config.home / "power-limits"


def _lock(note_file: Path, wait_s: float) -> FileLock:
    return FileLock(note_file.with_suffix(".lock"), timeout=wait_s)


@contextmanager
def _held_at(card: power.Card, watts: int, config: HostConfig) -> Iterator[None]:
    file = _folder(config) / f"{card.address}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    name = card.describe().name
    found = power.Survey(present=[card])
    try:
        held = _lock(file, SECONDS_FOR_THE_LOCK).acquire()
    except Timeout:
        raise TransientError(f"Another job holds the power limit of {name}.") from None
    with held:
        _honour(file, found)
        try:
            try:
                note = Note(address=card.address, usual_w=_limit_of(card))
                _write_durably(file, note)
                _set_limit(card, watts)
                note.set_w = _limit_of(card)
                _write_durably(file, note)
            except CARD_ERRORS as error:
                raise JobError(
                    f"Cannot set the power limit of {name} to {watts} W: {error}."
                ) from error
            yield
        finally:
            _honour(file, found)


def _write_durably(file: Path, note: Note) -> None:
    draft = file.with_suffix(".new")
    with draft.open("w") as stream:
        stream.write(note.model_dump_json())
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)


def _honour(file: Path, found: power.Survey) -> Outcome:
    """Put a note's limit back, unless a restart or the owner has changed it since."""
    try:
        note = Note.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return Outcome()
    except ValidationError as error:
        raise TransientError(
            f"{file} is damaged. Check that card's power limit, and delete it."
        ) from error
    card = found.card_at(note.address)
    if card is None:
        sentence = (
            f"The card at {note.address} is missing, and may be left at "
            f"{note.left_at}, not {note.usual_w:g} W. If it is gone, delete {file}."
        )
        return Outcome(sentence, is_settled=False)
    name = card.describe().name
    sentence = ""
    try:
        if _is_the_workers(_limit_of(card), note):
            _put_back(card, note, file)
            sentence = f"The power limit of {name} is back at {note.usual_w:g} W."
    except CARD_ERRORS as error:
        raise TransientError(
            f"The power limit of {name} was left at {note.left_at}, and cannot be "
            f"put back to {note.usual_w:g} W: {error}."
        ) from error
    file.unlink()
    return Outcome(sentence)


def _is_the_workers(limit_w: float, note: Note) -> bool:
    if note.set_w is None:
        return limit_w != note.usual_w
    return abs(limit_w - note.set_w) <= TOLERANCE_W


def _put_back(card: power.Card, note: Note, file: Path) -> None:
    try:
        _set_limit(card, note.usual_w)
    except CARD_ERRORS:
        # It may have moved part of the way, which is no change of the owner's.
        with suppress(*CARD_ERRORS):
            note.set_w = _limit_of(card)
            _write_durably(file, note)
        raise


def _limit_of(card: power.Card) -> float:
    if isinstance(card, NvidiaCard):
        return float(pynvml.nvmlDeviceGetPowerManagementLimit(card.handle)) / 1000
    return int(_cap_file(card).read_text()) / 1e6


def _set_limit(card: power.Card, watts: float) -> None:
    if not isinstance(card, NvidiaCard):
        _cap_file(card).write_text(f"{round(watts * 1e6)}\n")
    elif card.mig_slice:
        raise ValueError("it would bind the card's other MIG slices too")
    else:
        pynvml.nvmlDeviceSetPowerManagementLimit(card.handle, round(watts * 1000))
    if abs((taken_w := _limit_of(card)) - watts) > TOLERANCE_W:
        raise ValueError(f"the card is at {taken_w:g} W")


def _cap_file(card: power.Card) -> Path:
    if isinstance(card, AmdCard):
        for file in card.device.glob("hwmon/hwmon*/power1_cap"):
            return file
    raise ValueError("it has none")


@contextmanager
def _restorer(config: HostConfig) -> Iterator[None]:
    """Keep a process that honours the notes when this one dies."""
    with subprocess.Popen(
        [*RESTORER, config.home, config.drm_folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # out of reach of what is sent to the worker's group
    ) as restorer:
        try:
            if not (restorer.stdout and restorer.stdout.readline()):
                raise TransientError("Nothing could be started to restore the limit.")
            yield
        finally:
            restorer.kill()


def _restore_when_stdin_closes(home: str, drm_folder: str) -> None:
    config = HostConfig(home=Path(home), drm_folder=Path(drm_folder))
    # A service manager sends these to every process of the worker at once.
    for ignored in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    print("ready", flush=True)
    sys.stdin.read()
    restore_left_over(config, SECONDS_FOR_THE_LOCK)


if __name__ == "__main__":
    _restore_when_stdin_closes(*sys.argv[1:])
