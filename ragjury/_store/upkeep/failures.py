"""Turning a database's failures into messages that name the cause."""

import binascii
import json
import os
import re
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2
import psycopg2.errors
from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from ragjury._disks import full_disk, full_temporary_folder
from ragjury._errors import DamagedStoreError, DiskFullError, InputError, ServiceError

URL_VARIABLE = "RAGJURY_DATABASE_URL"
_TOO_LARGE = "A number is too large for the database."
# Patterns in the drivers' error messages, each with the advice to add. The first match wins.
_ADVICE = (
    ("No space|I/O error|could not extend", "Free some space on its disk, and try again."),
    ("is locked|deadlock", "Another process is busy with it; try again."),
    ("authentication|does not exist|unable to open", f"Check {URL_VARIABLE}."),
    ("invalid page|could not read block", "Restore a backup with `ragjury restore`."),
    ("(?i)connect|server|database system|SSL", "See that it is running, and try again."),
)
_SQLITE_DAMAGE = re.compile("malformed|not a database|file format|not decode|no such (table|col)")
# With less room than this, any failure to read or write is put down to a full disk.
_NO_ROOM_BYTES = 2**20


def display_name(url: URL) -> str:
    """The path of a SQLite file, or else the URL without its password."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)


@contextmanager
def explained(url: URL) -> Iterator[None]:
    """Turn a driver's error into a `ServiceError`, unless a constraint was violated.

    A value that no database can take is the caller's fault, and so an `InputError`.
    """
    try:
        yield
    except UnicodeEncodeError as error:
        nearby = error.object[max(0, error.start - 30) : error.end + 30]
        raise InputError(f"{nearby!r} is not valid text.") from None
    except OverflowError as error:
        if "SQLite INTEGER" not in str(error):
            raise
        raise InputError(_TOO_LARGE) from None
    except (json.JSONDecodeError, binascii.Error, zlib.error, UnicodeDecodeError):
        # SQLite has no checksums, so it hands a damaged value on as it is.
        if url.get_backend_name() != "sqlite":
            raise
        raise damaged(display_name(url), "a stored value cannot be read") from None
    except ValueError as error:
        if "Invalid isoformat" in str(error) and url.get_backend_name() == "sqlite":
            raise damaged(display_name(url), "a stored time cannot be read") from None
        if "cannot contain NUL" not in str(error):
            raise
        raise InputError("A text with a NUL character in it cannot be stored.") from None
    except (DBAPIError, psycopg2.Error, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        if isinstance(cause, psycopg2.IntegrityError | sqlite3.IntegrityError):
            raise
        if isinstance(cause, psycopg2.errors.NumericValueOutOfRange):
            raise InputError(_TOO_LARGE) from None
        if isinstance(cause, sqlite3.Error) and (known := _of_file(display_name(url), cause)):
            raise known from None
        first_line = str(cause).strip().partition("\n")[0].rstrip(".")
        message = f"The database {display_name(url)} failed: {first_line}."
        raise ServiceError(f"{message} {_advice_for(first_line)}".strip()) from None


def _advice_for(driver_message: str) -> str:
    for pattern, advice in _ADVICE:
        if re.search(pattern, driver_message):
            return advice
    return ""


def damaged(file: str, sign: str) -> DamagedStoreError:
    """The error for a SQLite file that is damaged. `sign` is what shows that."""
    return DamagedStoreError(
        f"The database {file} is damaged: {sign}. Move it away, with any -wal and -shm file "
        f"beside it, and restore a backup with `ragjury restore`; or check {URL_VARIABLE}."
    )


def _of_file(file: str, error: sqlite3.Error) -> ServiceError | None:
    """What is wrong with a SQLite file, its folder or its disk, if the error is about those."""
    path = Path(file)
    if sign := _SQLITE_DAMAGE.search(str(error)):
        # The rest of that message is the stored text itself.
        return damaged(
            file, "a stored text cannot be read" if sign[0] == "not decode" else str(error)
        )
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code not in (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_READONLY,
    ):
        return None
    if path.is_dir():
        return ServiceError(f"The database {file} is a folder, not a file. Check {URL_VARIABLE}.")
    for needed in (path.parent, path):
        if os.path.exists(needed) and not os.access(needed, os.R_OK | os.W_OK):  # noqa: PTH110 (Path's can raise)
            return ServiceError(
                f"The database {file} cannot be used, since {needed} is read-only for this user. "
                f"Even reading needs the right to write there. Give it, or check {URL_VARIABLE}."
            )
    room = _room(path.parent)
    if code == sqlite3.SQLITE_FULL and room > _NO_ROOM_BYTES:
        # SQLite gives the same error for the temporary files in which it sorts.
        temporary = _sqlite_temporary_folder()
        if _room(Path(temporary)) < room:
            return full_temporary_folder(temporary)
    if code == sqlite3.SQLITE_FULL or room <= _NO_ROOM_BYTES:
        return DiskFullError(f"The database {file} failed. {full_disk(path.parent)}", file)
    return None


def _room(folder: Path) -> float:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return float("inf")


def _sqlite_temporary_folder() -> str:
    """See https://www.sqlite.org/tempfiles.html, section 5."""
    named = [os.environ.get(variable, "") for variable in ("SQLITE_TMPDIR", "TMPDIR")]
    candidates = [*named, "/var/tmp", "/usr/tmp", "/tmp"]
    return next((folder for folder in candidates if os.access(folder, os.W_OK | os.X_OK)), ".")


def damage_in(file: str) -> DamagedStoreError | None:
    """Check a whole SQLite file, and return the error for the first damage in it."""
    try:
        with closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=rw", uri=True)) as connection:
            (outcome,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if outcome == "ok" and connection.execute("PRAGMA foreign_key_check").fetchone():
                outcome = "a row refers to one that is missing"
    except sqlite3.Error as error:
        return damaged(file, str(error)) if _SQLITE_DAMAGE.search(str(error)) else None
    return None if outcome == "ok" else damaged(file, outcome.splitlines()[-1])
