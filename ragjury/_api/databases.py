"""The Python API on whole databases: diagnosing one, and backing up RagJury's own."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ragjury._api.project import Database, workspace_for
from ragjury._api.results.operations import ChecksSetup, DiagnosisResult, RowCounts
from ragjury._core import backups
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.db_health import (
    ChecksFile,
    database_names,
    diagnose_database,
    diagnosis_history,
    find_database,
    last_location,
    read_checks_file,
    replace_setup,
    saved_setup,
)
from ragjury._readers.documents import validated
from ragjury._readers.files import read_text
from ragjury._render.db_health import result_age, row_counts_document, setup_document


def diagnose(
    url: str | None = None,
    *,
    checks: str | os.PathLike[str] | None = None,
    unique: str | Sequence[str] = (),
    drills: str | Sequence[str] = (),
    migration: str | os.PathLike[str] | None = None,
    golden_set: str | os.PathLike[str] | None = None,
    database: Database = None,
) -> DiagnosisResult:
    """Check a database's health, read-only, and add the result to its history.

    Args:
        url: A PostgreSQL URL, a name from `ragjury.toml`, or "store" for RagJury's own. The default
            is the first that the settings name, or else the store.
        checks: A file of named queries, rules on the data, and thresholds. The set-up that is
            saved for the database is used too.
        unique: `TABLE.COLUMN`s whose duplicate rate to measure.
        drills: "writes" and "backup". They write, but only to scratch objects.
        migration: SQL to rehearse on a scratch copy, as a text or as the `Path` of its file.
        golden_set: A dataset or a file whose `relevant_ids` the vector stores must hold.
        database: RagJury's own, as in `evaluate`.

    Raises:
        InputError: An argument or the checks file cannot be used.
        ServiceError: The server cannot be reached.
    """
    workspace = workspace_for(database)
    ddl = read_text(Path(migration)) if isinstance(migration, os.PathLike) else migration
    try:
        found = find_database(workspace, url)
    except InputError as error:
        name = database_names(workspace)[0] if url is None else url
        is_named = name in database_names(workspace)
        location = last_location(workspace, name) if is_named else None
        raise InputError(f"{error}{_last_result(workspace, location)}") from None
    try:
        diagnosis = diagnose_database(
            workspace,
            found,
            checks=checks,
            unique=[unique] if isinstance(unique, str) else unique,
            drills=[drills] if isinstance(drills, str) else drills,
            ddl=ddl,
            golden_set=golden_set,
        )
    except ServiceError as error:
        raise ServiceError(f"{error}{_last_result(workspace, found.location)}") from None
    return DiagnosisResult(
        **{field.name: getattr(diagnosis, field.name) for field in fields(diagnosis)}
    )


def _last_result(workspace: Workspace, location: str | None) -> str:
    """What to add to the error about a database that could not be diagnosed."""
    readings = diagnosis_history(workspace, location) if location else []
    return f" {result_age(readings[-1].at)}" if readings else ""


def setup_checks(
    url: str | None = None,
    *,
    replace: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    database: Database = None,
) -> ChecksSetup:
    """Show what is saved to be checked on a PostgreSQL database, or replace it.

    This is the set-up of the Database page. `diagnose` uses it together with any checks file.

    Args:
        url: A PostgreSQL URL or a name from `ragjury.toml`, as in `diagnose`.
        replace: The new set-up: a checks file, or a dict of the same shape. `{}` removes it.
        database: RagJury's own, as in `evaluate`.

    Raises:
        InputError: The new set-up does not fit the database, or holds a password.
        ServiceError: The server, which is asked whether it fits, cannot be reached.
    """
    workspace = workspace_for(database)
    found = find_database(workspace, url)
    if replace is None:
        return ChecksSetup(setup_document(found, saved_setup(workspace, found), None))
    if isinstance(replace, str | os.PathLike):
        file = read_checks_file(replace)
    else:
        file = validated(replace, ChecksFile, "replace")
    return ChecksSetup(setup_document(found, file, replace_setup(workspace, found, file)))


def backup(file: str | os.PathLike[str], *, database: Database = None) -> RowCounts:
    """Save RagJury's database to one new file. Returns each table's number of rows."""
    counts = backups.back_up(workspace_for(database), file)
    return RowCounts(row_counts_document(f"Saved {file}", counts))


def restore(file: str | os.PathLike[str], *, database: Database = None) -> RowCounts:
    """Load a backup into an empty database, of either kind. Returns each table's number of rows."""
    counts = backups.restore(workspace_for(database), file)
    return RowCounts(row_counts_document(f"Restored {file}", counts))
