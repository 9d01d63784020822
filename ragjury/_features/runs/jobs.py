"""Queueing work on new runs for the worker: scoring imported files, and live runs."""

from collections.abc import Sequence

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.datasets import version_named
from ragjury._features.runs import create
from ragjury._features.runs.drafts import RunDraft, with_run_names
from ragjury._features.runs.redo import naming_of
from ragjury._features.runs.targets import find_target
from ragjury._features.scoring import PlanRequest, plan_scoring, submit_plan
from ragjury._records.job import JobKind, LiveRunRequest
from ragjury._records.run import RunInfo


def store_and_queue(
    workspace: Workspace, drafts: Sequence[RunDraft], name: str | None, *, replaces: bool = False
) -> RunInfo:
    """Store runs now, and leave their default metrics to a worker. Returns the first run."""
    stored = []
    for draft, run_name in with_run_names(drafts, name):
        with naming_of(workspace, run_name, draft.default_name, replaces=replaces) as naming:
            run = create.store_run(workspace, draft, naming)
        stored.append(workspace.current(run))
    for run in stored:
        submit_plan(workspace, run, plan_scoring(workspace, PlanRequest(run.columns, run=run)))
    return stored[0]


def submit_live_run(
    workspace: Workspace,
    target: str,
    dataset: str,
    name: str | None,
    *,
    robustness: bool,
    repeats: int | None = None,
) -> None:
    """Queue a live run of a target on a dataset.

    The target must be one that the settings name, because a page must not choose what is called.
    """
    if target not in workspace.settings.targets:
        raise not_found_error("target", target, workspace.settings.targets)
    find_target(workspace, target, {"repeats": repeats})
    busy = InputError("A live run is under way already. Wait for it, or cancel it.")
    with workspace.write() as tx:
        jobs.make_room(tx, JobKind.RUN, if_open=busy)
        request = LiveRunRequest(
            target=target,
            golden=version_named(tx, dataset).reference,
            name=name and create.free_run_name(tx, name, ""),
            robustness=robustness,
            repeats=repeats,
        )
        jobs.enqueue(workspace, tx, request)
