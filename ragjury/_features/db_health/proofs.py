"""The stored trials of fixes, which say whether a fix is proven."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ragjury._core.workspace import Workspace
from ragjury._diagnostics.drills.trial_results import Trial, fix_key
from ragjury._records.diagnosis import Check
from ragjury._store import diagnoses


@dataclass(frozen=True)
class StoredTrial:
    """A trial, with the location of the database that was copied and the time at which it ended."""

    database: str
    created_at: datetime
    trial: Trial


def keep_trial(workspace: Workspace, check: Check, stored: StoredTrial) -> None:
    """Store the trial of a finding's fix."""
    with workspace.write() as tx:
        report = stored.trial.as_dict()
        diagnoses.add_trial(tx, stored.database, fix_key(check), stored.created_at, report)


def latest_trials(
    workspace: Workspace, location: str, checks: Sequence[Check]
) -> dict[str, StoredTrial]:
    """The latest trial of each of these findings' fixes that has one, by `fix_key`."""
    keys = {fix_key(check) for check in checks if check.trial_tables}
    if not keys:
        return {}
    with workspace.read() as tx:
        rows = diagnoses.latest_trials(tx, location, keys)
    trials = {key: StoredTrial(location, at, Trial.from_dict(report)) for key, at, report in rows}
    if not workspace.actor.may("manage"):
        for stored in trials.values():
            _hide_conditions(stored.trial)
    return trials


def _hide_conditions(trial: Trial) -> None:
    """Blank the conditions in a trial's plans, which may hold another database's data."""
    for query in trial.queries:
        for timing in filter(None, (query.before, query.after)):
            for step in timing.plan:
                step["condition"] = ""


def with_outcomes(workspace: Workspace, location: str, checks: Sequence[Check]) -> list[Check]:
    """The checks, each with the outcome of the latest trial of the same SQL, if there was one."""
    trials = latest_trials(workspace, location, checks)
    return [
        replace(check, trial_outcome=stored.trial.outcome.value)
        if check.fix and (stored := trials.get(fix_key(check)))
        else check
        for check in checks
    ]
