"""The Python API on whole databases: diagnosing one, and backing up RagJury's own."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ragjury._api.project import Database, workspace_for
from ragjury._api.results.operations import (
    ChecksSetup,
    CopyEstimate,
    DiagnosisResult,
    FixTrial,
    RowCounts,
)
from ragjury._core import backups
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.db_health import (
    ChecksFile,
    choose_finding,
    copy_size,
    database_names,
    diagnose_database,
    diagnosis_history,
    expectations,
    find_database,
    last_location,
    read_checks,
    read_checks_file,
    replace_setup,
    run_trial,
    saved_setup,
)
from ragjury._readers.documents import validated
from ragjury._readers.files import read_text
from ragjury._render.database.setups import setup_document
from ragjury._render.database.trials import size_document, trial_document
from ragjury._render.database.verdicts import result_age
from ragjury._render.db_health import row_counts_document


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


def try_fix(
    check: str,
    url: str | None = None,
    *,
    subject: str | None = None,
    checks: str | os.PathLike[str] | None = None,
    unique: str | Sequence[str] = (),
    golden_set: str | os.PathLike[str] | None = None,
    confirm: Callable[[CopyEstimate], object] | None = None,
    database: Database = None,
) -> FixTrial:
    """Diagnose a database, and try one finding's fix on a copy. The database is only read.

    Args:
        check: The name of the check that has the finding, such as "query_plan".
        url: The database, as in `diagnose`. So are `checks`, `unique`, `golden_set` and `database`.
        subject: The finding's table, index or query, if the check has several.
        confirm: Is told how much will be copied, before anything is. It may raise to stop.

    Raises:
        InputError: There is no such finding, its fix cannot be tried, or the copy is too large.
        ServiceError: The server cannot be reached, or no copy can be made.
    """
    workspace = workspace_for(database)
    source = find_database(workspace, url)
    keys = [unique] if isinstance(unique, str) else unique
    diagnosis = diagnose_database(
        workspace, source, checks=checks, unique=keys, golden_set=golden_set
    )
    finding = choose_finding(diagnosis, check, subject)
    file = read_checks(workspace, source, checks)
    size = copy_size(workspace, source, file, finding)
    if confirm:
        confirm(CopyEstimate(size_document(size)))
    expected = expectations(workspace, file, keys, golden_set)
    return FixTrial(trial_document(run_trial(workspace, source, expected, finding)))


def backup(file: str | os.PathLike[str], *, database: Database = None) -> RowCounts:
    """Save RagJury's database to one new file. Returns each table's number of rows."""
    counts = backups.back_up(workspace_for(database), file)
    return RowCounts(row_counts_document(f"Saved {file}", counts))


def restore(file: str | os.PathLike[str], *, database: Database = None) -> RowCounts:
    """Load a backup into an empty database, of either kind. Returns each table's number of rows."""
    counts = backups.restore(workspace_for(database), file)
    return RowCounts(row_counts_document(f"Restored {file}", counts))
