"""Queueing drills on a database for the worker."""

from collections.abc import Sequence

from ragjury._core.jobs import enqueue
from ragjury._core.workspace import Workspace
from ragjury._features.db_health import diagnose
from ragjury._features.db_health.diagnose import DatabaseToDiagnose
from ragjury._records.job import DrillRequest, Job, JobKind
from ragjury._store import jobs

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


def latest_drill(workspace: Workspace, database: DatabaseToDiagnose) -> Job | None:
    """Return the newest job that drills this database."""
    with workspace.read("manage") as tx:
        drill_jobs = jobs.list_jobs(tx, kind=JobKind.DRILL, limit=_MAX_JOBS_SEARCHED)
    for job in drill_jobs:
        if job.request_as(DrillRequest).location == database.location:
            return job
    return None
