"""Background jobs, for those who ask for them: queue, accept, cancel, list, and start a worker."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._paths import bundled
from ragjury._records.job import (
    GenerateRequest,
    Job,
    JobKind,
    JobRequest,
    JudgeRequest,
    ScoreRequest,
    ThemesRequest,
)
from ragjury._records.run import RunInfo
from ragjury._store import jobs, streams
from ragjury._store.blocks import packing
from ragjury._store.database import Transaction
from ragjury._store.erasure import log as erasure_log
from ragjury._store.schema import now

# A worker that has exited is not replaced sooner than this after its start.
_MIN_RESTART_INTERVAL_S = 5


@dataclass(frozen=True)
class _StartedWorker:
    process: "subprocess.Popen[bytes]"
    started_at: float

    def needs_replacing(self) -> bool:
        has_exited = self.process.poll() is not None
        return has_exited and time.monotonic() - self.started_at >= _MIN_RESTART_INTERVAL_S


# The worker that this process last started for each database.
_workers: dict[str, _StartedWorker] = {}
_workers_lock = threading.Lock()


def enqueue(
    workspace: Workspace,
    tx: Transaction,
    request: JobRequest,
    *,
    run_id: int | None = None,
    message: str = "",
) -> int:
    """Queue a job for a worker in the current user's name, and return its id."""
    return jobs.add(tx, request, author=workspace.actor.name, run_id=run_id, message=message)


def make_room(tx: Transaction, kind: JobKind, if_open: InputError) -> None:
    """Prepare for a new job of a kind that runs one at a time.

    This raises `if_open` if the previous job has not ended, and otherwise discards its input.
    """
    previous = jobs.latest(tx, kind=kind)
    if previous is None:
        return
    if previous.is_open:
        raise if_open
    jobs.discard_input(tx, previous.request)


def accept(workspace: Workspace, job: Job) -> None:
    """Accept the estimate of a job that is "ready", which queues it again."""
    request = job.request
    if not isinstance(request, ScoreRequest | GenerateRequest | JudgeRequest | ThemesRequest):
        raise TypeError(f"A {job.kind} job has no estimate to accept.")
    with workspace.write() as tx:
        if not jobs.requeue(tx, job.id, replace(request, accepted=True)):
            raise InputError("This job has been started or cancelled in the meantime.")


def cancel(workspace: Workspace, job: Job) -> None:
    """Cancel a job, and discard its input. What it has finished is kept."""
    with workspace.write() as tx:
        jobs.cancel(tx, job.id)
        jobs.discard_input(tx, job.request)


def list_jobs(
    workspace: Workspace, run: RunInfo | None = None, limit: int | None = None
) -> list[Job]:
    """List the scoring jobs of one run or of all runs, newest first."""
    with workspace.read() as tx:
        return jobs.list_jobs(tx, run_id=run.id if run else None, kind=JobKind.SCORE, limit=limit)


def latest(workspace: Workspace, kind: JobKind) -> Job | None:
    """Return the newest job of a kind."""
    with workspace.read("manage") as tx:
        return jobs.latest(tx, kind=kind)


def find(workspace: Workspace, job_id: int) -> Job | None:
    """Return a job as it stands now."""
    with workspace.read("manage") as tx:
        return jobs.find(tx, job_id)


def ensure_worker(workspace: Workspace, *, demo: bool = False) -> None:
    """Start a worker if work is waiting, unless this process has one running.

    The worker outlives this process, and exits when it has been idle for a while.
    """
    with workspace.read("manage") as tx:
        if not _has_waiting_work(tx):
            return
    with _workers_lock:
        worker = _workers.get(workspace.db.display_name)
        if worker is None or worker.needs_replacing():
            _workers[workspace.db.display_name] = _start_worker(demo=demo)


def _has_waiting_work(tx: Transaction) -> bool:
    if jobs.next_waiting(tx) is not None or erasure_log.has_abandoned(tx):
        return True
    return any(
        stream.is_behind
        or stream.is_retention_due(now())
        or packing.next_unpacked(tx, stream.run_id)
        for stream in streams.list_streams(tx)
    )


def _start_worker(*, demo: bool) -> _StartedWorker:
    arguments = ["-m", "ragjury", "worker", "--until-idle"]
    if demo:
        arguments.append("--demo")
    return _StartedWorker(start_python(*arguments), time.monotonic())


def start_python(*arguments: str) -> "subprocess.Popen[bytes]":
    """Start a Python that can import this RagJury, and that Ctrl-C here does not reach."""
    environment = dict(os.environ)
    if bundled("pyproject.toml").exists():  # This is a clone, which need not be installed.
        paths = filter(None, [str(bundled()), environment.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
    return subprocess.Popen(
        # -P keeps the user's files in the working folder from shadowing our libraries.
        [sys.executable, "-P", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
