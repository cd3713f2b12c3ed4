"""A small process that is one program's parent, and leaves nothing of it behind.

A process group is not enough, since a child can leave it with `setsid`. The keeper
reads its order from stdin, and answers with the program's id and later its exit code.
When the program ends, or stdin closes because the worker has died, it kills the rest.
"""

import json
import os
import resource
import select
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import psutil

from workers.shared.process_group import ProcessGroup
from workers.system import linux_orphans

MARK = "BENCHSITE_KEEPER"
SECONDS_BETWEEN_LOOKS = 0.5


class Family:
    """All that a program has started, directly or not.

    Where orphans cannot be adopted, they are known by having been seen earlier, or by a
    mark in their environment.
    """

    def __init__(self) -> None:
        self.mark = os.urandom(8).hex()
        self._adopts = linux_orphans.adopt_orphans()
        self._seen: set[psutil.Process] = set()

    def look(self) -> None:
        if not self._adopts:
            self._seen = self._descendants()

    def kill(self) -> None:
        """Kill every member, and then those that they started meanwhile."""
        while _reap() or not self._adopts:
            killed = [_kill(member) for member in self._descendants() | self._marked()]
            if not any(killed):
                break
            time.sleep(0.01)

    def _descendants(self) -> set[psutil.Process]:
        found = {process for process in self._seen if process.is_running()}
        below: set[psutil.Process] = set()
        for process in [psutil.Process(), *found]:
            if process not in below:
                with suppress(psutil.Error):
                    below.update(process.children(recursive=True))
        return found | below

    def _marked(self) -> set[psutil.Process]:
        if self._adopts:
            return set()
        marked = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == self.mark:
                    marked.add(process)
        return marked


def _kill(process: psutil.Process) -> bool:
    """Return whether the process was alive, and ours to kill."""
    with suppress(psutil.Error):
        was_alive = process.status() != psutil.STATUS_ZOMBIE
        process.kill()
        return was_alive
    return False


def _reap() -> bool:
    """Collect the children that have ended, and return whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _exit_code_of(pid: int) -> int:
    """Wait for one child, and meanwhile collect the orphans that end."""
    while True:
        ended, status = os.wait()
        if ended == pid:
            return os.waitstatus_to_exitcode(status)


def _kill_when_stdin_closes(program: psutil.Process, family: Family) -> None:
    while not select.select([sys.stdin], [], [], SECONDS_BETWEEN_LOOKS)[0]:
        family.look()
    family.look()
    _kill(program)


def _answer(**fields: object) -> None:
    with suppress(BrokenPipeError):  # the worker has died
        os.write(sys.stdout.fileno(), json.dumps(fields).encode() + b"\n")


def _keep(order: dict[str, Any], family: Family) -> int:
    # The group's watchdog is there for when the keeper itself is killed.
    with ProcessGroup() as group:
        popen = group.start(
            order["argv"],
            order["environment"] | {MARK: family.mark},
            stdout=order["stdout"],
            stderr=order["stderr"],
        )
        program = psutil.Process(popen.pid)

        def ask_to_stop(*_: object) -> None:
            family.look()
            group.terminate()
            with suppress(psutil.Error, OSError):
                if os.getpgid(program.pid) == program.pid:  # it has left the group
                    os.killpg(program.pid, signal.SIGTERM)

        signal.signal(signal.SIGTERM, ask_to_stop)
        threading.Thread(
            target=_kill_when_stdin_closes, args=[program, family], daemon=True
        ).start()
        _answer(pid=program.pid)
        return _exit_code_of(program.pid)


def main() -> None:
    line = sys.stdin.readline()
    if not line.endswith("\n"):
        return  # the worker has died already
    # An engine's core dump holds its weights and the host's secrets, and fills a disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    family = Family()
    try:
        ending: dict[str, Any] = {"exit_code": _keep(json.loads(line), family)}
    except OSError as error:
        ending = {"errno": error.errno}
    finally:
        family.kill()
    _answer(**ending)


if __name__ == "__main__":
    main()
