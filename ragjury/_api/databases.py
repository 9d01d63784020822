"""The Python API on whole databases: diagnosing one, and backing up RagJury's own."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from ragjury._api.project import Database, workspace_for
from ragjury._api.results.operations import DiagnosisResult, RowCounts
from ragjury._core import backups
from ragjury._features.db_health import diagnose_database, find_database
from ragjury._readers.files import read_text
from ragjury._render.db_health import row_counts_document


def diagnose(
    url: str | None = None,
    *,
    checks: str | os.PathLike[str] | None = None,
    unique: str | Sequence[str] = (),
    drills: str | Sequence[str] = (),
    migration: str | os.PathLike[str] | None = None,
    database: Database = None,
) -> DiagnosisResult:
    """Check a database's health, read-only, and add the result to its history.

    Args:
        url: A PostgreSQL URL, a name from `ragjury.toml`, or "store" for RagJury's own. The default
            is the first that the settings name, or else the store.
        checks: A file of named queries, rules on the data, and thresholds.
        unique: `TABLE.COLUMN`s whose duplicate rate to measure.
        drills: "writes" and "backup". They write, but only to scratch objects.
        migration: SQL to rehearse on a scratch copy, as a text or as the `Path` of its file.
        database: RagJury's own, as in `evaluate`.

    Raises:
        InputError: An argument or the checks file cannot be used.
        ServiceError: The server cannot be reached.
    """
    workspace = workspace_for(database)
    ddl = read_text(Path(migration)) if isinstance(migration, os.PathLike) else migration
    diagnosis = diagnose_database(
        workspace,
        find_database(workspace, url),
        checks=checks,
        unique=[unique] if isinstance(unique, str) else unique,
        drills=[drills] if isinstance(drills, str) else drills,
        ddl=ddl,
    )
    return DiagnosisResult(
        **{field.name: getattr(diagnosis, field.name) for field in fields(diagnosis)}
    )


def backup(file: str | os.PathLike[str], *, database: Database = None) -> RowCounts:
    """Save RagJury's database to one new file. Returns each table's number of rows."""
    counts = backups.back_up(workspace_for(database), file)
    return RowCounts(row_counts_document(f"Saved {file}", counts))


def restore(file: str | os.PathLike[str], *, database: Database = None) -> RowCounts:
    """Load a backup into an empty database, of either kind. Returns each table's number of rows."""
    counts = backups.restore(workspace_for(database), file)
    return RowCounts(row_counts_document(f"Restored {file}", counts))
