"""Clearing what deleted rows leave in a SQLite file and in its write-ahead log."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ragjury._errors import ServiceError
from ragjury._store.database import Database

# While a checkpoint waits for readers, no one can write. So it waits briefly, and several times.
_CHECKPOINT_WAIT_S = 0.2
_CHECKPOINT_ATTEMPTS = 10
_VACUUM_WAIT_S = 60


def size_of(database: Database) -> int:
    """The bytes of a SQLite file and its log."""
    paths = (Path(database.display_name + suffix) for suffix in ("", "-wal"))
    return sum(path.stat().st_size for path in paths if path.exists())


@contextmanager
def _connected(database: Database, wait_s: float) -> Iterator[sqlite3.Connection]:
    """A connection outside the pool, since neither statement runs in a transaction."""
    try:
        with closing(sqlite3.connect(database.display_name, wait_s, isolation_level=None)) as raw:
            raw.execute("PRAGMA secure_delete = ON")
            yield raw
    except sqlite3.Error as error:
        raise ServiceError(
            f"The records are erased, but {database.display_name} could not be cleared of their "
            f"remains: {error}. Erase again to finish that."
        ) from None


def rewrite(database: Database) -> None:
    """Write the whole file anew, which leaves nothing of deleted rows. Writers wait meanwhile."""
    with _connected(database, _VACUUM_WAIT_S) as connection:
        connection.execute("VACUUM")


def empty_log(database: Database) -> bool:
    """Move the write-ahead log into the file, and cut it off. A long read can prevent that."""
    with _connected(database, _CHECKPOINT_WAIT_S) as connection:
        for _ in range(_CHECKPOINT_ATTEMPTS):
            # This does most of the copying, and blocks nobody.
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_blocked:
                return True
            time.sleep(_CHECKPOINT_WAIT_S)
    return False
