"""Backing up the store into one SQLite file, and restoring that into either kind of database."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._readers.files import is_file
from ragjury._store import copying
from ragjury._store.database import Database, LockName, advisory_lock, close_database, open_database


@contextmanager
def _opened(path: Path) -> Iterator[Database]:
    database = open_database(path)
    try:
        yield database
    finally:
        close_database(database)


def back_up(workspace: Workspace, file: str | os.PathLike[str]) -> dict[str, int]:
    """As of one moment, while others go on working. Returns each table's number of rows."""
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (leaves ~ of no user as it is)
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and a backup replaces nothing.")
    try:
        # Beside its place, so that it appears there whole or not at all.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ragjury-") as folder:
            draft = Path(folder, "backup.db")
            with _opened(draft) as copy, workspace.read("manage") as source, copy.write() as target:
                counts = copying.copy(source, target)
            copying.seal(draft)
            draft.chmod(0o600)
            draft.rename(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return counts


def restore(workspace: Workspace, file: str | os.PathLike[str]) -> dict[str, int]:
    """All or nothing, and only into an empty store."""
    if not is_file(os.fspath(file)):
        raise InputError(f"There is no file {file}.")
    path = Path(file).expanduser()
    with tempfile.TemporaryDirectory() as folder:
        copying.checked_copy(path, draft := Path(folder, "backup.db"))
        try:
            with _opened(draft) as backup, backup.read() as source, workspace.write() as target:
                advisory_lock(target, LockName.IMPORTS)
                if not copying.is_empty(target):
                    raise InputError(
                        f"{workspace.db.display_name} is not empty, and restoring replaces "
                        "nothing. Point RAGJURY_DATABASE_URL at a new database."
                    )
                return copying.copy(source, target)
        except InputError as error:
            raise InputError(str(error).replace(str(draft.resolve()), str(path))) from None
