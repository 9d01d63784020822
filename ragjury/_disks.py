"""Temporary folders, and saying which disk is full when a write fails."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ragjury._errors import DiskFullError, ServiceError

_OTHER_FOLDER = "set TMPDIR to another folder"


def is_full(error: OSError) -> bool:
    """Whether a write failed for lack of room, on the disk or in the user's quota."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def full_disk(folder: Path) -> str:
    """Say that a folder's disk is full, and what to do."""
    return f"The disk of {folder.absolute()} is full. Free some space, and try again."


def full_temporary_folder(folder: str | None = None) -> DiskFullError:
    """The error for a temporary folder with no room left. The default is Python's."""
    return DiskFullError(
        f"The temporary folder {folder or tempfile.gettempdir()} is full. "
        f"Free some space there or {_OTHER_FOLDER}, and try again."
    )


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    """Explain a lack of room, in a block that writes nowhere but to the temporary folder."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        raise ServiceError(
            f"No temporary folder can be written to. Free some space or {_OTHER_FOLDER}."
        ) from None
    try:
        yield
    except OSError as error:
        if is_full(error):
            raise full_temporary_folder() from None
        if error.errno != errno.EFBIG and os.access(tempfile.gettempdir(), os.W_OK):
            raise
        raise ServiceError(
            f"Cannot write in the temporary folder {tempfile.gettempdir()}: {error.strerror}. "
            f"Free some space there or {_OTHER_FOLDER}."
        ) from None


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Make a folder that is removed on leaving. A lack of room in it is explained."""
    with writing_temporary_files(), tempfile.TemporaryDirectory(prefix="ragjury-") as folder:
        yield Path(folder)
