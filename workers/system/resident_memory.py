"""How much system memory some programs take between them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import psutil


def bytes_held(pids: Iterable[int]) -> int:
    """Return what those programs and their children hold in memory.

    A mapped file counts once and in full. PSS would share it out with every other
    program that maps it, such as a server that has the same weights loaded.
    """
    own = 0
    of_files: dict[str, int] = {}
    for process in _with_children(pids):
        with suppress(psutil.Error):
            if not psutil.LINUX:  # only Linux says what each mapping holds
                own += process.memory_info().rss
                continue
            for mapped in process.memory_maps():
                own += mapped.anonymous
                of_file = mapped.rss - mapped.anonymous
                of_files[mapped.path] = max(of_file, of_files.get(mapped.path, 0))
    return own + sum(of_files.values())


def _with_children(pids: Iterable[int]) -> Iterator[psutil.Process]:
    for pid in pids:
        with suppress(psutil.Error):
            program = psutil.Process(pid)
            yield from [program, *program.children(recursive=True)]
