"""Queueing new runs for the worker: imported files, and questions to a live system."""

from collections.abc import Sequence

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, unknown
from ragjury._features.datasets import versions as golden
from ragjury._features.runs import create as importing
from ragjury._features.scoring import plan as ordering
from ragjury._features.scoring.jobs import submit_plan
from ragjury._features.scoring.plan import Choice, Order
from ragjury._records.run import RunInfo
from ragjury._store import jobs


def store_and_queue(
    workspace: Workspace, drafts: Sequence[importing.Draft], name: str | None
) -> RunInfo:
    """Store them now, and leave their quick metrics to a worker. Returns the first."""
    stored = [
        run for run, _ in importing.store_all(workspace, drafts, name=name, choice=Choice([]))
    ]
    for run in stored:
        submit_plan(workspace, run, ordering.for_columns(workspace, run.columns, Order()))
    return stored[0]


def submit_run(
    workspace: Workspace, target: str, dataset: str, name: str | None, *, robustness: bool
) -> None:
    """Only a target that the settings name: a page must not choose what is called."""
    if target not in workspace.settings.targets:
        raise unknown("target", target, workspace.settings.targets)
    with workspace.write() as tx:
        if any(job.is_open for job in jobs.list_jobs(tx, kind="run", most=1)):
            raise InputError("A system is being asked already. Wait for that, or cancel it.")
        request = {
            "target": target,
            "golden": golden.version_named(tx, dataset).reference,
            "name": name and importing.free_name(tx, name, ""),
            "robustness": robustness,
        }
        author = workspace.actor.name
        jobs.insert_job(
            tx, kind="run", state="queued", by_worker=True, author=author, request=request
        )
