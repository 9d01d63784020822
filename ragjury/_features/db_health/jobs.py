"""Queueing drills on a database, and trials of its fixes, for the worker."""

from collections.abc import Sequence

from ragjury._core.jobs import enqueue
from ragjury._core.workspace import Workspace
from ragjury._diagnostics.drills.trial_results import fix_key
from ragjury._features.db_health import diagnose
from ragjury._features.db_health.diagnose import DatabaseToDiagnose
from ragjury._records.diagnosis import Check
from ragjury._records.job import DrillRequest, Job, JobKind, TrialRequest
from ragjury._store import jobs
from ragjury._store.database import Transaction

_MAX_JOBS_SEARCHED = 100


def submit_drill(
    workspace: Workspace, database: DatabaseToDiagnose, drills: Sequence[str], ddl: str | None
) -> None:
    """Queue drills on a database. The job holds the database's name, and never its URL."""
    file = diagnose.read_checks(workspace, database)
    drill_names = diagnose.checked_drills(database, file, drills, ddl)
    request = DrillRequest(database.name, database.location, list(drill_names), ddl)
    with workspace.write() as tx:
        enqueue(workspace, tx, request)


def submit_trial(workspace: Workspace, database: DatabaseToDiagnose, check: Check) -> None:
    """Queue a trial of a finding's fix, unless one of that fix has not ended yet."""
    key = fix_key(check)
    with workspace.write() as tx:
        job = _trial_jobs(tx, database.location).get(key)
        if not (job and job.is_open):
            enqueue(workspace, tx, TrialRequest(database.name, database.location, key))


def trial_jobs(workspace: Workspace, location: str) -> dict[str, Job]:
    """The newest job that tries each fix of a database, by `fix_key`."""
    with workspace.read("manage") as tx:
        return _trial_jobs(tx, location)


def _trial_jobs(tx: Transaction, location: str) -> dict[str, Job]:
    newest_last = reversed(jobs.list_jobs(tx, kind=JobKind.TRIAL, limit=_MAX_JOBS_SEARCHED))
    requests = ((job.request_as(TrialRequest), job) for job in newest_last)
    return {request.fix_key: job for request, job in requests if request.location == location}


def latest_drill(workspace: Workspace, database: DatabaseToDiagnose) -> Job | None:
    """Return the newest job that drills this database."""
    with workspace.read("manage") as tx:
        drill_jobs = jobs.list_jobs(tx, kind=JobKind.DRILL, limit=_MAX_JOBS_SEARCHED)
    for job in drill_jobs:
        if job.request_as(DrillRequest).location == database.location:
            return job
    return None
