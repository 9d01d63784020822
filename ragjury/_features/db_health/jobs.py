"""Queueing drills on a database for the worker."""

from collections.abc import Sequence

from ragjury._core.workspace import Workspace
from ragjury._features.db_health import diagnose
from ragjury._features.db_health.diagnose import DatabaseToDiagnose
from ragjury._records.job import Job
from ragjury._store import jobs


def submit_drill(
    workspace: Workspace, target: DatabaseToDiagnose, drills: Sequence[str], ddl: str | None
) -> None:
    """By the target's name: its URL is never stored."""
    wanted = diagnose.wanted_drills(target, diagnose.read_checks(target), drills, ddl)
    request = {"database": target.name, "location": target.location, "drills": wanted, "ddl": ddl}
    with workspace.write() as tx:
        author = workspace.actor.name
        jobs.insert_job(
            tx, kind="drill", state="queued", by_worker=True, author=author, request=request
        )


def latest_drill(workspace: Workspace, target: DatabaseToDiagnose) -> Job | None:
    with workspace.read("manage") as tx:
        drills = jobs.list_jobs(tx, kind="drill", most=100)
    return next((job for job in drills if job.request["location"] == target.location), None)
