"""Queueing new runs for the worker: imported files, and questions to a live system."""

from collections.abc import Sequence

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.datasets import version_named
from ragjury._features.runs import create
from ragjury._features.scoring import ScoringOptions, ScoringPlan, for_columns, submit_plan
from ragjury._records.run import RunInfo
from ragjury._store import jobs


def store_and_queue(
    workspace: Workspace, drafts: Sequence[create.RunDraft], name: str | None
) -> RunInfo:
    """Store them now, and leave their quick metrics to a worker. Returns the first."""
    stored = [
        run for run, _ in create.store_all(workspace, drafts, name=name, choice=ScoringPlan([]))
    ]
    for run in stored:
        submit_plan(workspace, run, for_columns(workspace, run.columns, ScoringOptions()))
    return stored[0]


def submit_live_run(
    workspace: Workspace, target: str, dataset: str, name: str | None, *, robustness: bool
) -> None:
    """Only a target that the settings name: a page must not choose what is called."""
    if target not in workspace.settings.targets:
        raise not_found_error("target", target, workspace.settings.targets)
    with workspace.write() as tx:
        if any(job.is_open for job in jobs.list_jobs(tx, kind="run", most=1)):
            raise InputError("A system is being asked already. Wait for that, or cancel it.")
        request = {
            "target": target,
            "golden": version_named(tx, dataset).reference,
            "name": name and create.free_run_name(tx, name, ""),
            "robustness": robustness,
        }
        author = workspace.actor.name
        jobs.insert_job(
            tx, kind="run", state="queued", by_worker=True, author=author, request=request
        )
