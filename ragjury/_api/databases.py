"""The Python API on whole databases: diagnosing one, and backing up RagJury's own."""

import os
from collections.abc import Sequence

from ragjury._core import backups
from ragjury._core.workspace import Address, open_workspace
from ragjury._features.db_health import diagnose_database, find_database
from ragjury._records.diagnosis import Diagnosis


def diagnose(
    url: str | None = None,
    *,
    checks: str | os.PathLike[str] | None = None,
    unique: str | Sequence[str] = (),
    drills: str | Sequence[str] = (),
    migration: str | None = None,
    database: Address = None,
) -> Diagnosis:
    """Check a database's health, read-only, and add the result to its history.

    Args:
        url: A PostgreSQL URL, a name from `ragjury.toml`, or "store" for RagJury's own. The default
            is the first that the settings name, or else the store.
        checks: A file of named queries, rules on the data, and thresholds.
        unique: `TABLE.COLUMN`s whose duplicate rate to measure.
        drills: "writes" and "backup". They write, but only to scratch objects.
        migration: SQL to rehearse on a scratch copy.
        database: RagJury's own, as in `evaluate`.

    Raises:
        InputError: An argument or the checks file cannot be used.
        ServiceError: The server cannot be reached.
    """
    workspace = open_workspace(database)
    return diagnose_database(
        workspace,
        find_database(workspace, url),
        checks=checks,
        unique=[unique] if isinstance(unique, str) else unique,
        drills=[drills] if isinstance(drills, str) else drills,
        ddl=migration,
    )


def backup(file: str | os.PathLike[str], *, database: Address = None) -> dict[str, int]:
    """Save RagJury's database to one new file. Returns each table's number of rows."""
    return backups.back_up(open_workspace(database), file)


def restore(file: str | os.PathLike[str], *, database: Address = None) -> dict[str, int]:
    """Load a backup into an empty database, of either kind. Returns each table's number of rows."""
    return backups.restore(open_workspace(database), file)
