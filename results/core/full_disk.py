"""Tells a full disk from other failures, whichever layer met it."""

import errno
import sqlite3

FULL_DISK = "The disk is full, so nothing was stored. Make room on it, and try again."
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite reports a quota, or no room for its shared memory, as a failed write.
SQLITE_NO_ROOM = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR_WRITE,
    sqlite3.SQLITE_IOERR_SHMSIZE,
)
POSTGRESQL_NO_ROOM = "53100"


def is_full_disk(error: BaseException | None) -> bool:
    """Return whether a full disk is behind the error. Its rollback may fail too."""
    while error is not None:
        if (
            getattr(error, "errno", None) in NO_ROOM
            or getattr(error, "sqlite_errorcode", None) in SQLITE_NO_ROOM
            or getattr(error, "sqlstate", None) == POSTGRESQL_NO_ROOM
        ):
            return True
        error = error.__cause__ or error.__context__
    return False
