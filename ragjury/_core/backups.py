"""Backing up the store into one SQLite file, and restoring that into SQLite or PostgreSQL."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ragjury._core.workspace import Workspace
from ragjury._disks import full_disk, full_temporary_folder, temporary_folder
from ragjury._errors import DamagedStoreError, DiskFullError, InputError
from ragjury._readers.files import is_file
from ragjury._store.database import (
    Database,
    LockName,
    advisory_lock,
    close_database,
    find_damage,
    open_database,
)
from ragjury._store.upkeep import copying
from ragjury._writers import write_error


@contextmanager
def _opened(path: Path) -> Iterator[Database]:
    database = open_database(path)
    try:
        yield database
    finally:
        close_database(database)


def back_up(workspace: Workspace, file: str | os.PathLike[str]) -> dict[str, int]:
    """Write a snapshot of the store to a new file, and return each table's number of rows.

    Other processes can keep working meanwhile.
    """
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (Path's raises for an unknown ~user)
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and a backup replaces nothing.")
    try:
        # It is written in the same folder and then renamed, so that it appears whole or not at all.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ragjury-") as folder:
            temporary = Path(folder, "backup.db")
            with (
                _opened(temporary) as backup,
                workspace.read("manage") as source,
                backup.write() as destination,
            ):
                row_counts = copying.copy(source, destination)
            copying.seal(temporary)
            temporary.chmod(0o600)
            temporary.rename(path)
    except OSError as error:
        raise write_error(path, error) from None
    except DiskFullError as error:
        if error.database in (None, workspace.db.display_name):
            raise
        # The user knows the backup's path, and not the one that it was being written under.
        raise DiskFullError(f"Cannot write {path}. {full_disk(path.parent)}") from None
    return row_counts


def restore(workspace: Workspace, file: str | os.PathLike[str]) -> dict[str, int]:
    """Restore a backup into an empty store, and return each table's number of rows.

    Either all of it is restored, or nothing is.
    """
    if not is_file(os.fspath(file)):
        raise InputError(f"There is no file {file}.")
    path = Path(file).expanduser()
    with temporary_folder() as folder:
        # Opening an older release's backup migrates it, so a copy is opened.
        temporary = Path(folder, "backup.db")
        copying.checked_copy(path, temporary)
        try:
            return _restore_from(workspace, temporary)
        except DiskFullError as error:
            if error.database == str(temporary.resolve()):
                raise full_temporary_folder() from None
            raise
        except DamagedStoreError:
            if damage := find_damage():
                raise damage from None
            raise InputError(f"{path} is a damaged backup. Nothing was restored.") from None
        except InputError as error:
            # The user knows the backup's path, and not the copy's.
            raise InputError(str(error).replace(str(temporary.resolve()), str(path))) from None


def _restore_from(workspace: Workspace, path: Path) -> dict[str, int]:
    with _opened(path) as backup, backup.read() as source, workspace.write() as destination:
        advisory_lock(destination, LockName.IMPORTS)
        if not copying.is_empty(destination):
            raise InputError(
                f"{workspace.db.display_name} is not empty, and restoring replaces nothing. "
                "Point RAGJURY_DATABASE_URL at a new database."
            )
        return copying.copy(source, destination)
