"""Work in the background: asking for it, watching it and stopping it."""

import os
import subprocess
import sys
import threading
import time

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._paths import bundled
from ragjury._records.job import Job
from ragjury._records.run import RunInfo
from ragjury._store import jobs, pending, streams

_RESPAWN_S = 5
# By database: the worker that this process started, and when.
_workers: dict[str, tuple["subprocess.Popen[bytes]", float]] = {}
_spawning = threading.Lock()


def accept(workspace: Workspace, job: Job) -> None:
    with workspace.write() as tx:
        if not jobs.accept(tx, job.id, job.request | {"accepted": True}):
            raise InputError("This job has been started or cancelled in the meantime.")


def cancel(workspace: Workspace, job: Job) -> None:
    with workspace.write() as tx:
        jobs.cancel(tx, job.id)
        if job.kind == "generate":
            pending.forget(tx, job.request["corpus"])


def list_jobs(
    workspace: Workspace, run: RunInfo | None = None, most: int | None = None
) -> list[Job]:
    """Newest first."""
    with workspace.read() as tx:
        return jobs.list_jobs(tx, run_id=run.id if run else None, kind="score", most=most)


def latest(workspace: Workspace, kind: str) -> Job | None:
    with workspace.read("manage") as tx:
        return next(iter(jobs.list_jobs(tx, kind=kind, most=1)), None)


def ensure_worker(workspace: Workspace, *, demo: bool = False) -> None:
    """Start one if work is waiting. It outlives this process, and ends when it has been idle."""
    with workspace.read("manage") as tx:
        if not (jobs.next_waiting(tx) or any(s.is_behind for s in streams.list_streams(tx))):
            return
    with _spawning:
        if known := _workers.get(workspace.db.display_name):
            process, started = known
            if process.poll() is None or time.monotonic() - started < _RESPAWN_S:
                return
        environment = dict(os.environ)
        if bundled("pyproject.toml").exists():  # a clone, which need not be installed
            paths = filter(None, [str(bundled()), environment.get("PYTHONPATH")])
            environment["PYTHONPATH"] = os.pathsep.join(paths)
        process = subprocess.Popen(
            # -P keeps the user's files in the working folder from hiding our libraries.
            [sys.executable, "-P", "-m", "ragjury", "worker", "--until-idle", *["--demo"] * demo],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        _workers[workspace.db.display_name] = process, time.monotonic()
