"""Queueing the workbench's work for the worker."""

from dataclasses import replace

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.judges.asking import Asker, Spending
from ragjury._features.judges.versions import find_judge
from ragjury._features.scoring import VersionedJudge
from ragjury._records.job import JobKind, JudgeRequest


def submit_judge_work(workspace: Workspace, request: JudgeRequest) -> None:
    """Queue work with a judge. The job stops after its estimate, until a person accepts that."""
    judge = find_judge(workspace, request.judge)
    # These refuse a recorded version, and a missing server or price, now and not in the worker.
    version = judge.version(request.version)
    VersionedJudge.of(judge, version)
    asker = Asker(workspace, version.definition, Spending(request.budget))
    busy = InputError("A judge is at work already. Wait for that job, or cancel it.")
    with workspace.write() as tx:
        jobs.make_room(tx, JobKind.JUDGE, if_open=busy)
        jobs.enqueue(workspace, tx, replace(request, budget=asker.session.usage_tracker.budget))
