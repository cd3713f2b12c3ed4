"""Moves files into and out of the system's page cache, and tells how much is in it."""

import ctypes
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from workers.core.progress import Tracker
from workers.system import linux

WINDOW_BYTES = 2**28  # mapped at a time
READ_BYTES = 2**24


def resident_share(paths: Sequence[Path]) -> float | None:
    """Return the share of the files' pages that is in memory, or None if unknown.

    Linux reports every page of a file that the user neither owns nor may write.
    """
    resident = total = 0
    try:
        for path in paths:
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, WINDOW_BYTES):
                    pages = _page_states(file, offset, min(WINDOW_BYTES, size - offset))
                    resident += sum(state & 1 for state in pages)
                    total += len(pages)
    except OSError:
        return None
    return round(resident / total, 6) if total else None


def _page_states(file: BinaryIO, offset: int, length: int) -> bytes:
    """Return mincore's byte for each page, without reading any."""
    states = ctypes.create_string_buffer(-(-length // mmap.PAGESIZE))
    libc = ctypes.CDLL(None, use_errno=True)
    # ctypes gives the address only of a mapping that can be written.
    with mmap.mmap(
        file.fileno(), length, access=mmap.ACCESS_COPY, offset=offset
    ) as window:
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(window)))
        if libc.mincore(start, ctypes.c_size_t(length), states):
            raise OSError(ctypes.get_errno(), "mincore failed")
    return states.raw


def evict(paths: Sequence[Path]) -> float | None:
    """Try to drop the files' pages, and return the share that stayed in memory."""
    linux.drop_from_page_cache(paths)
    return resident_share(paths)


def fill(paths: Sequence[Path], tracker: Tracker) -> float | None:
    """Read the files unless they are in memory, and return the share that then is."""
    if resident_share(paths) != 1:
        for path in paths:
            with path.open("rb") as file:
                while file.read(READ_BYTES):
                    tracker.check()
    return resident_share(paths)
