"""How a running job tells what it is doing, and learns that it should stop."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

from workers.core.errors import OutOfTimeError, TransientError


@dataclass(frozen=True)
class Stage:
    text: str
    done_bytes: int | None = None
    total_bytes: int | None = None


@dataclass(frozen=True, order=True)
class Deadline:
    at: float = math.inf  # on the monotonic clock
    set_by: str = ""

    @classmethod
    def after(cls, seconds: float, set_by: str) -> "Deadline":
        return cls(monotonic() + seconds, set_by)

    @property
    def seconds_left(self) -> float:
        return self.at - monotonic()

    def share(self, fraction: float) -> "Deadline":
        """Return when that fraction of the time that is left will have passed."""
        return Deadline.after(fraction * self.seconds_left, self.set_by)

    def check(self) -> None:
        if monotonic() > self.at:
            raise OutOfTimeError(f"The time that {self.set_by} allows ran out.")


class Tracker:
    def __init__(self, listener: Callable[[Stage], None] | None = None) -> None:
        self.stage = Stage("Starting")
        self._listener = listener
        self._stopped = threading.Event()
        self._stop_reason = ""
        self._heading = ""
        self.job_limit = Deadline()  # at which the job will be stopped
        self._overdue_reason = ""
        self._deadline = Deadline()

    def limit_job(self, seconds: float) -> None:
        """Count the job as stopped once it has taken that long."""
        self.job_limit = Deadline.after(seconds, "the host's limit on a job")
        self._overdue_reason = (
            f"The job did not end within this host's limit of {seconds:g} s."
        )

    @contextmanager
    def until(self, deadline: Deadline) -> Iterator[None]:
        """End the block with OutOfTimeError, at the first check past the deadline."""
        self._deadline = deadline
        try:
            yield
        finally:
            self._deadline = Deadline()

    @contextmanager
    def within(self, heading: str) -> Iterator[None]:
        """Put a heading before each stage that is reported in the block."""
        self._heading = f"{heading}: " if heading else ""
        try:
            yield
        finally:
            self._heading = ""

    def report(
        self, text: str, done_bytes: int | None = None, total_bytes: int | None = None
    ) -> None:
        self.check()
        self.stage = Stage((self._heading + text)[:200], done_bytes, total_bytes)
        if self._listener:
            self._listener(self.stage)

    def stop(self, reason: str) -> None:
        """Ask the job to end at its next check. Safe from any thread."""
        self._stop_reason = reason
        self._stopped.set()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.is_set() or self.is_overdue

    @property
    def is_overdue(self) -> bool:
        """Whether its limit alone has stopped the job, so its work is still wanted."""
        return self.job_limit.seconds_left <= 0 and not self._stopped.is_set()

    def check(self) -> None:
        """Raise TransientError if the job has been asked to stop, or is overdue."""
        if self.is_overdue:
            raise TransientError(self._overdue_reason)
        if self.is_stopped:
            raise TransientError(self._stop_reason)
        self._deadline.check()

    def sleep(self, seconds: float) -> None:
        self._stopped.wait(min(seconds, self.job_limit.seconds_left))
        self.check()
