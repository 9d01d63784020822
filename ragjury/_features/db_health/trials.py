"""Trying a finding's fix on a copy of the database."""

from datetime import UTC, datetime

from ragjury._core.workspace import Workspace
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._diagnostics.drills import trial
from ragjury._diagnostics.drills.trial_results import CopySize, fix_key
from ragjury._diagnostics.postgres import Expectations
from ragjury._errors import InputError, not_found_error
from ragjury._features.db_health.diagnose import (
    DatabaseToDiagnose,
    diagnosis_history,
    scratch_server,
    stored_diagnosis,
)
from ragjury._features.db_health.proofs import StoredTrial, keep_trial
from ragjury._formatting import format_list, short_repr
from ragjury._records.diagnosis import Check, Diagnosis
from ragjury._records.job import ProgressCallback


def choose_finding(diagnosis: Diagnosis, name: str, subject: str | None) -> Check:
    """The finding of this check, which must have a fix. `subject` tells several apart."""
    findings = diagnosis.having("fail") + diagnosis.having("warn")
    of_check = [check for check in findings if check.name == name]
    if not of_check:
        if others := [check for check in diagnosis.checks if check.name == name]:
            raise InputError(f"The check {name} has found nothing to fix. {others[0].detail}")
        raise not_found_error("finding", name, list(dict.fromkeys(c.name for c in findings)))
    subjects = list(dict.fromkeys(check.subject for check in of_check))
    if subject is None and len(subjects) > 1:
        raise InputError(f"{name} has several findings. Give a subject: {format_list(subjects)}.")
    if subject is not None and subject not in subjects:
        raise not_found_error(f"subject of {name}", subject, subjects)
    chosen = [check for check in of_check if subject in (None, check.subject)]
    if with_fix := [check for check in chosen if check.fix]:
        return with_fix[0]
    raise InputError(f"There is no fix for {short_repr(chosen[0].subject)}. {chosen[0].detail}")


def latest_finding(workspace: Workspace, database: DatabaseToDiagnose, key: str) -> Check:
    """The finding in the latest diagnosis that has this `fix_key`."""
    for reading in diagnosis_history(workspace, database.location)[-1:]:
        for check in stored_diagnosis(workspace, reading).checks:
            if check.fix and fix_key(check) == key:
                return check
    raise InputError("The database has been checked again since, and no longer has this fix.")


def _source(workspace: Workspace, database: DatabaseToDiagnose) -> Address:
    workspace.require("manage")
    if database.address is None:
        raise InputError("Fixes are tried on PostgreSQL, and this is a SQLite file.")
    return database.address


def copy_size(
    workspace: Workspace, database: DatabaseToDiagnose, file: ChecksFile, check: Check
) -> CopySize:
    """How much trying a finding's fix would copy. It raises whatever would stop the trial."""
    source = _source(workspace, database)
    return trial.copy_size(source, scratch_server(database), file, check)


def run_trial(
    workspace: Workspace,
    database: DatabaseToDiagnose,
    expected: Expectations,
    check: Check,
    progress: ProgressCallback | None = None,
) -> StoredTrial:
    """Try a finding's fix on a copy, and store what that showed."""
    source = _source(workspace, database)
    report = progress or (lambda done, total: None)
    result = trial.try_fix(source, scratch_server(database), expected, check, report)
    stored = StoredTrial(database.location, datetime.now(UTC), result)
    keep_trial(workspace, check, stored)
    report(trial.STAGES, trial.STAGES)
    return stored
