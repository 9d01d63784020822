"""Taking turns at SQLite's one write lock.

SQLite keeps no queue. A waiting writer only checks now and then, so one that commits and begins
again at once can keep the lock for good. Here every waiting writer shows that it waits, by a shared
lock on the database's folder, and a newcomer lets those go first. The system ends that lock with
its process, so a kill leaves nothing behind.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

TIMEOUT_S = 60
# A newcomer gives way for no longer, since a waiting process may have been suspended.
_MAX_GIVING_WAY_S = 1
_POLL_S = 0.005
_URGENT_POLL_S = 0.001
# With no way to see who waits, a writer leaves them this long before it begins.
_GAP_S = 2 * _POLL_S


@contextmanager
def in_line(folder: Path, *, is_urgent: bool) -> Iterator[None]:
    """Let those who are waiting go first, unless this is urgent, and then show as waiting."""
    descriptor = _lockable(folder)
    if descriptor is None:
        if not is_urgent:
            time.sleep(_GAP_S)
        yield
        return
    try:
        if not is_urgent:
            _lock(descriptor, fcntl.LOCK_EX, _MAX_GIVING_WAY_S)
        _lock(descriptor, fcntl.LOCK_SH, 2 * _POLL_S)
        yield
    finally:
        # Closing alone would not end the lock if a child process has inherited the descriptor.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _lockable(folder: Path) -> int | None:
    # Not the database's file: closing that would end SQLite's own locks on it.
    if sys.platform != "win32":
        with suppress(OSError):
            return os.open(folder, os.O_RDONLY)
    return None


def _lock(descriptor: int, kind: int, patience_s: float) -> None:
    """Try for a lock. It only orders the writers, so they can go on without it."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(_URGENT_POLL_S)
        except OSError:  # The file system has no such locks. NFS has no exclusive one on a folder.
            if kind == fcntl.LOCK_EX:
                time.sleep(_GAP_S)
            return
        else:
            return


def begin_writing(connection: sqlite3.Connection, *, is_urgent: bool) -> None:
    """Begin a transaction with the write lock. SQLite's own wait checks only every 100 ms."""
    deadline = time.monotonic() + TIMEOUT_S
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                # Taking the lock late would fail at once, instead of waiting for another writer.
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    raise
                time.sleep(_URGENT_POLL_S if is_urgent else _POLL_S)
            else:
                return
    finally:
        connection.execute(f"PRAGMA busy_timeout = {TIMEOUT_S * 1000}")
