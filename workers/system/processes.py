"""Runs an engine's programs, which cannot outlive the worker even if it is killed."""

import os
import signal
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from time import perf_counter

from workers.contract.receipt import Command
from workers.core.errors import CrashError, JobError, TransientError
from workers.core.progress import Tracker
from workers.system.disks import speaks_of_a_full_disk
from workers.system.kept_program import KeptProgram
from workers.system.output_pipe import OutputPipe

WITHHELD_VARIABLES = (
    # Engines have no use for these, and some print their environment.
    "BENCHSITE_",
    "DATABASE_URL",
    "REDIS_URL",
    # These would lock the worker out of a server that it starts.
    "LLAMA_API_KEY",
    "LLAMA_ARG_API_",
    "LLAMA_ARG_SSL_",
    "VLLM_API_KEY",
)
SECONDS_TO_STOP = 5
SECONDS_TO_ANSWER = 60

Argv = Sequence[str | Path]


@dataclass
class Process:
    argv: list[str]
    popen: KeptProgram
    stdout: OutputPipe
    stderr: OutputPipe
    launched_s: float = field(default_factory=perf_counter)  # on the requests' clock

    def record(self) -> Command:
        """Return what the program has printed, with exit code 0 while it still runs."""
        return Command(
            argv=self.argv,
            exit_code=self.popen.poll() or 0,
            stdout=self.stdout.text(),
            stderr=self.stderr.text(),
        )


@contextmanager
def started(
    argv: Argv, environment: Mapping[str, str] | None = None
) -> Iterator[Process]:
    """Start a program, and end it and all that it starts when the `with` block ends."""
    arguments = [str(argument) for argument in argv]
    variables = inherited_variables() | dict(environment or {})
    with OutputPipe() as stdout, OutputPipe() as stderr:
        try:
            popen = KeptProgram(
                arguments, variables, stdout=stdout.write_end, stderr=stderr.write_end
            )
        except OSError as error:
            program = Path(arguments[0]).name
            raise JobError(f"Cannot start {program}: {error.strerror}.") from error
        with closing(popen):
            try:
                yield Process(arguments, popen, stdout, stderr)
            finally:
                popen.stop(SECONDS_TO_STOP)


def inherited_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(WITHHELD_VARIABLES)
    }


def run(
    argv: Argv, tracker: Tracker, environment: Mapping[str, str] | None = None
) -> Command:
    """Run a program to its end, unless the job is stopped first."""
    with started(argv, environment) as process:
        while process.popen.poll() is None:
            tracker.sleep(0.05)
        return process.record()


def output_of(*argv: str | Path, **environment: str) -> str:
    """Return what a program says about itself. It is asked again once it is rebuilt."""
    changed_at = None
    with suppress(OSError):
        changed_at = Path(argv[0]).stat().st_ctime_ns
    return _output_of(changed_at, *argv, **environment)


@lru_cache
def _output_of(changed_at: int | None, *argv: str | Path, **environment: str) -> str:
    tracker = Tracker()
    reason = f"{Path(argv[0]).name} does not answer."
    timer = threading.Timer(SECONDS_TO_ANSWER, tracker.stop, [reason])
    timer.start()
    try:
        command = run(argv, tracker, environment)
    finally:
        timer.cancel()
    return command.stdout + command.stderr


def failure_of(command: Command) -> JobError:
    """Return why a program ended. Only a crash is worth another attempt."""
    program = Path(command.argv[0]).name
    words = _last_words(command.stdout + command.stderr)
    if command.exit_code >= 0:
        return JobError(f"{program} ended with exit code {command.exit_code}: {words}")
    ended_by = signal.Signals(-command.exit_code)
    cause = f"{program} was ended by {ended_by.name}"
    if ended_by == signal.SIGKILL:
        cause += ", which usually means that memory ran out"
    kind = CrashError if has_crashed(command) else TransientError
    return kind(f"{cause}. {words}".strip())


def has_crashed(command: Command) -> bool:
    """Return whether a program ended badly without having been asked to end."""
    return -command.exit_code not in (0, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def _last_words(output: str) -> str:
    """Return the last lines that speak of an error, or else just the last lines."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    full_disk = [line for line in lines[-50:] if speaks_of_a_full_disk(line)]
    last_lines = (full_disk or errors or lines)[-3:]
    return " / ".join(last_lines)[-1000:]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
