"""The lease that a process holds on a job while it works: heartbeats, progress and the ending."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ragjury._core.faults import explanation_of
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError, ServiceError, describe_error
from ragjury._formatting import short_repr
from ragjury._records.job import Job, JobEnding, JobProgress, JobRequest, JobState
from ragjury._records.llm import Usage
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._store import jobs, runs
from ragjury._store.database import Transaction

_HEARTBEAT_INTERVAL_S = 1
# The time left is estimated from the pace over this many of the latest heartbeats.
_PACE_HEARTBEATS = 60
_POLL_INTERVAL_S = 0.2


class Cancelled(RagJuryError):
    """The job was cancelled, or another process has taken it over."""


class JobLease:
    """One process's exclusive right to work on a job.

    Get one from `start_job` or `claim_next_job`, and do the work inside `working`. The work may set
    `ending`, if the job is not simply done.
    """

    def __init__(self, workspace: Workspace, job_id: int, token: str) -> None:
        self.job_id = job_id
        self.ending = JobEnding("done")
        self._workspace = workspace
        self._token = token
        self._progress: JobProgress | None = None
        # For each recent heartbeat, its time and the number of cases that were done.
        self._pace: deque[tuple[float, int]] = deque(maxlen=_PACE_HEARTBEATS)
        self._may_continue = True

    def report(self, done: int, total: int) -> None:
        """Note the progress for the next heartbeat. Unless all is done, this also calls `check`."""
        self._progress = JobProgress(done, total)
        if done < total:
            self.check()

    def check(self) -> None:
        """Raise `Cancelled` if the job was cancelled, or another process has taken it over."""
        if not self._may_continue:
            raise Cancelled("The scoring was cancelled. `ragjury score RUN` resumes it.")

    def renew(
        self,
        tx: Transaction,
        *,
        progress: JobProgress | None = None,
        request: JobRequest | None = None,
    ) -> bool:
        """Renew the lease in the caller's transaction, and return whether the work may continue."""
        self._may_continue = jobs.renew_lease(
            tx, self.job_id, self._token, progress=progress, request=request
        )
        return self._may_continue

    @contextmanager
    def working(self, if_interrupted: JobState = "interrupted") -> Iterator[None]:
        """Send heartbeats while the block runs, then record how it ended and release the lease.

        `if_interrupted` is the state in which Ctrl+C or a signal leaves the job.
        """
        has_ended = threading.Event()

        def send_heartbeats() -> None:
            while not has_ended.wait(_HEARTBEAT_INTERVAL_S):
                self._send_heartbeat()

        heartbeats = threading.Thread(target=send_heartbeats, daemon=True)
        heartbeats.start()
        try:
            yield
        except Cancelled:
            self.ending = JobEnding("cancelled")
            raise
        except Exception as error:
            known = error if isinstance(error, RagJuryError) else explanation_of(error)
            cause = str(known) if known else describe_error(error)
            self.ending = JobEnding("failed", message=storable(cause))
            raise
        except BaseException:
            self.ending = JobEnding(if_interrupted)
            raise
        finally:
            has_ended.set()
            heartbeats.join()
            self._release()

    def _send_heartbeat(self) -> None:
        progress = self._progress
        if progress is not None:
            progress = replace(progress, seconds_left=self._seconds_left(progress))
        # If the database has failed, the work itself reports that.
        with suppress(ServiceError), self._workspace.write() as tx:
            self.renew(tx, progress=progress)

    def _seconds_left(self, progress: JobProgress) -> float | None:
        # The count starts again when the judge's metrics follow the local ones.
        if self._pace and progress.done < self._pace[-1][1]:
            self._pace.clear()
        now = time.monotonic()
        self._pace.append((now, progress.done))
        earlier, done_earlier = self._pace[0]
        if progress.done <= done_earlier:
            return None
        return (progress.total - progress.done) * (now - earlier) / (progress.done - done_earlier)

    def _release(self) -> None:
        with suppress(ServiceError), self._workspace.write() as tx:
            # A job that was cancelled at the last moment must not go back to waiting.
            if not self.renew(tx) and self.ending.state in ("ready", "queued"):
                self.ending = replace(self.ending, state="cancelled")
            jobs.release_lease(tx, self.job_id, self._token, self.ending, self._progress)


def new_token() -> str:
    """Return a random token, such as identifies the holder of a lease."""
    return secrets.token_hex(8)


def start_job(
    workspace: Workspace,
    tx: Transaction,
    request: JobRequest,
    *,
    run_id: int | None = None,
    estimate: Usage | None = None,
) -> JobLease:
    """Record a job that this process carries out itself, and return the lease on it."""
    token = new_token()
    job_id = jobs.add(
        tx, request, author=workspace.actor.name, holder=token, run_id=run_id, estimate=estimate
    )
    return JobLease(workspace, job_id, token)


def claim_next_job(workspace: Workspace) -> tuple[Job, JobLease] | None:
    """Take the lease on the oldest job that waits for a worker, if there is one."""
    token = new_token()
    with workspace.write() as tx:
        job_id = jobs.next_waiting(tx)
        if job_id is None or not jobs.claim(tx, job_id, token):
            return None
        (job,) = jobs.list_jobs(tx, job_id=job_id)
    return job, JobLease(workspace, job_id, token)


def require_free(tx: Transaction, run: RunInfo, *, queued_too: bool = False) -> None:
    """Lock a run until the transaction ends, and raise if a job is scoring it.

    Two jobs on one run would pay for the same calls. With `queued_too`, a queued job counts.
    """
    runs.touch(tx, run.id)
    job = jobs.latest(tx, run_id=run.id)
    if job and (job.state == "running" or (queued_too and job.state == "queued")):
        raise _already_scoring(run)


def wait_until_free(workspace: Workspace, run: RunInfo) -> None:
    """Wait for the lease of a run's dead job to expire. Raise if the job is alive."""
    with workspace.read() as tx:
        job = jobs.latest(tx, run_id=run.id)
    if job:
        wait_for_job(workspace, job.id, _already_scoring(run))


def wait_for_job(workspace: Workspace, job_id: int, if_alive: InputError) -> None:
    """Wait until a job is not running, or raise `if_alive` as soon as it sends a heartbeat.

    The job of a process that was killed looks alive until its lease expires.
    """
    heartbeats = set()
    while True:
        with workspace.read() as tx:
            job = jobs.find(tx, job_id)
        if job is None or job.state != "running":
            return
        heartbeats.add(job.heartbeat_at)
        if len(heartbeats) > 1:
            raise if_alive
        time.sleep(_POLL_INTERVAL_S)


def _already_scoring(run: RunInfo) -> InputError:
    return InputError(
        f"{short_repr(run.name)} is being scored already. The Scoring page shows it, "
        "and can cancel it."
    )
